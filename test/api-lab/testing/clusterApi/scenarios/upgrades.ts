import { it } from "vitest";
import { FROM, type Operator, operatorOf, type Setting, TO, VIA } from "./operator.ts";

async function serve({ workload }: Operator) {
  await workload.workloads.deployment({ name: "web", replicas: 4, budget: { maxUnavailable: 1 } });
  await workload.settled();
  return workload.observe();
}

async function writtenBy({ management }: Operator, namespace: string): Promise<string[]> {
  const writes = (await management.requests()).filter(({ verb }) => !["get", "list", "watch"].includes(verb));
  const own = writes.filter(({ uri }) => uri.includes(`/namespaces/${namespace}/`));
  return [...new Set(own.map(({ verb, resource }) => `${verb} ${resource}`))].sort();
}

/** Kills refit once a machine of that pool and version has come up, and applies again. Returns all that it printed. */
async function applyWithKill(operator: Operator, flags: string[], made: string) {
  const first = operator.start("apply", ...flags);
  await first.until(`a machine of ${made}`, () => operator.played.log.made.includes(made));
  await first.kill();
  const { status, output } = await operator.run("apply", ...flags);
  return { status, output: (await first.ended).output + output };
}

export function upgradeScenarios(setting: () => Setting): void {
  it("takes a plain cluster up two minors through a kill, and keeps its pools from a minor that cannot join", async (context) => {
    const { expect } = context;
    const pools = { general: 2, manual: 1 };
    const shape = { name: "plain", version: FROM, topology: false, controlPlane: 3, pools, onDelete: "manual" };
    const operator = await operatorOf(setting(), context, shape);
    const observer = await serve(operator);

    const { status, output } = await applyWithKill(operator, await operator.manifest({}), `control-plane ${VIA}`);

    expect(status).toBe(0);
    expect(output).not.toMatch(/HookBlocking|kcp-cleanup|RolloutStalled|ControlPlaneUnhealthy/);
    const order = ["control-plane", "general", "manual"];
    expect(operator.turns).toEqual([VIA, TO].flatMap((version) => order.map((pool) => `${pool} ${version}`)));
    expect(operator.played.log).toMatchObject({ made: { length: 12 }, unnominated: [] });
    expect(await observer.report()).toMatchObject({ breaches: [], deletions: {}, marksLeft: [] });
    expect(new Set((await operator.evictions()).map(({ by }) => by))).toEqual(new Set(["refit"]));
    expect(await operator.marks()).toEqual([]);

    const rollback = await operator.run("rollback", "general", "--yes");
    expect(rollback).toMatchObject({
      status: 3,
      output: expect.stringMatching(/general cannot go back to v1.32.8: .* minor, v1.33/),
    });
    const pinned = await operator.run(
      "apply",
      ...(await operator.manifest({ pools: [{ name: "general", version: VIA }] })),
    );
    expect(pinned).toMatchObject({ status: 3, output: expect.stringContaining("general cannot be rolled to v1.32.8") });
    const general = await operator.the("MachineDeployment", "general");
    expect(general.spec.template.spec.version).toBe(TO);

    await operator.played.things.patch(general, { spec: { template: { spec: { version: VIA } } } });
    const stalled = await operator.played.until("the MachineSet's refusal", async () =>
      (await operator.look("general")).reasons.find(({ message }) => message.includes("KubeadmVersionSkew")),
    );
    expect(stalled).toMatchObject({ code: "RolloutStalled", fix: expect.stringContaining(`refit upgrade --to ${TO}`) });
    expect(await operator.run("upgrade", "--to", TO, "--yes")).toMatchObject({ status: 0 });
    expect([(await operator.look()).status.complete, await operator.marks()]).toEqual([true, []]);
    expect(operator.played.log.made).toHaveLength(12);
  });

  it("takes a topology with a MachinePool up two minors through a kill, and writes only its Cluster and marks", async (context) => {
    const { expect } = context;
    const sizes = { controlPlane: 1, pools: { front: 2, back: 1 }, machinePools: { batch: 1 } };
    const operator = await operatorOf(setting(), context, { name: "classy", version: FROM, topology: true, ...sizes });
    const { workers } = (await operator.the("Cluster")).spec.topology;
    // Cluster API by itself would take them in the topology's order.
    const flags = await operator.manifest({ pools: [{ name: "batch" }, { name: "back" }, { name: "front" }] });

    const { status, output } = await applyWithKill(operator, flags, `front ${VIA}`);

    expect(status).toBe(0);
    expect(output).not.toMatch(/HookBlocking|RolloutStalled/);
    const order = ["control-plane", "batch", "back", "front"];
    expect(operator.turns).toEqual([VIA, TO].flatMap((version) => order.map((pool) => `${pool} ${version}`)));
    expect(operator.played.log).toMatchObject({ made: { length: 10 }, refused: [] });
    expect(await writtenBy(operator, "classy")).toEqual(["patch clusters", "patch machines"]);
    expect([(await operator.the("Cluster")).spec.topology.workers, await operator.marks()]).toEqual([workers, []]);
    const pools = [2, 1, 1].map((replicas) => ({ replicas, updated: replicas }));
    expect((await operator.look()).status).toMatchObject({ target: TO, complete: true, pools });
  });
}
