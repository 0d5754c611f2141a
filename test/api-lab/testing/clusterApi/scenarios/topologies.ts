import { it } from "vitest";
import { DEFER } from "../objects.ts";
import { FROM, operatorOf, type Setting, TO, VIA } from "./operator.ts";

export function topologyScenarios(setting: () => Setting): void {
  it("names the lifecycle hook and the new pool that it holds, and ends only when the last hook lets go", async (context) => {
    const { expect } = context;
    const shape = { name: "hooked", version: FROM, topology: true, controlPlane: 1, pools: { general: 1 } };
    const operator = await operatorOf(setting(), context, shape);
    const { played } = operator;
    const letBegin = await played.block("the backup is running", "BeforeClusterUpgrade", FROM, VIA);
    const letEnd = await played.block("smoke tests are running", "AfterClusterUpgrade", TO);
    const refit = operator.start("apply", ...(await operator.manifest({})));
    await refit.until(
      "the version is written",
      async () => (await operator.the("Cluster")).spec.topology.version === VIA,
    );
    const cluster = await operator.the("Cluster");
    const machineDeployments = [
      ...cluster.spec.topology.workers.machineDeployments,
      { name: "extra", class: "worker", replicas: 1 },
    ];
    await played.things.patch(cluster, { spec: { topology: { workers: { machineDeployments } } } });

    await operator.why("HookBlocking");
    for (const subject of [[], ["extra"]]) {
      const { status, output } = await operator.run("why", ...subject);
      expect([status, output]).toEqual([0, expect.stringContaining("BeforeClusterUpgrade: the backup is running")]);
      expect(output).toContain("Pool extra is in the topology, and its MachineDeployment is not created yet");
    }
    expect(played.log.made).toEqual([]);

    await letBegin();
    await refit.until("the last hook blocks", async () =>
      (await operator.look()).reasons.some(({ message }) =>
        message.includes("AfterClusterUpgrade: smoke tests are running"),
      ),
    );
    expect((await operator.run("status")).output).toContain("is on its way");
    expect([refit.isRunning(), (await operator.look()).status.complete]).toEqual([true, false]);
    await letEnd();
    const { status, output } = await refit.ended;
    // The pools of this cluster have "hook" in their names, and their rollouts are no hooks.
    const blocking = output
      .split("HookBlocking: ")
      .slice(1)
      .map((said) => /^[^◎]*?(\w+ClusterUpgrade):/.exec(said)?.[1]);
    expect([status, new Set(blocking)]).toEqual([0, new Set(["BeforeClusterUpgrade", "AfterClusterUpgrade"])]);
    expect(operator.turns.slice(-3)).toEqual(["control-plane", "general", "extra"].map((pool) => `${pool} ${TO}`));
    expect([played.log.made.length, played.log.refused]).toEqual([6, []]);

    await played.block("volumes are being copied", "BeforeClusterDelete");
    await played.things.delete(cluster);
    expect((await operator.run("status")).output).toContain("hooked is being deleted.");
    expect((await operator.look()).status.complete).toBe(false);
    const refused = await operator.run("upgrade", "--to", "v1.33.5", "--yes");
    expect(refused).toMatchObject({ status: 3, output: expect.stringContaining("ClusterDeleting") });
  });

  it("says what an abort leaves to Cluster API, and then lifts its deferral from a pool of no Machines", async (context) => {
    const { expect } = context;
    const shape = { name: "aborted", version: VIA, topology: true, controlPlane: 1, pools: { general: 1, spare: 0 } };
    const operator = await operatorOf(setting(), context, shape);
    const { played } = operator;
    const abortWhen = async (what: string, probe: () => Promise<unknown>): Promise<string> => {
      const refit = operator.start("apply", ...(await operator.manifest({})));
      await refit.until(what, probe);
      await operator.run("abort");
      return (await refit.ended).output;
    };
    const isAt = async (pool: string): Promise<boolean> => {
      const machines = await operator.machines(pool);
      return machines.length === 1 && machines[0].spec.version === TO;
    };

    const letBegin = await played.block("the backup is running", "BeforeClusterUpgrade", VIA, TO);
    const early = await abortWhen(
      "the version is written",
      async () => (await operator.the("Cluster")).spec.topology.version === TO,
    );
    expect(early).toContain(`The control plane has been given ${TO}, and Cluster API carries on by itself.`);
    expect(early).toContain(`general stays at ${VIA}, held by refit's annotation`);
    expect(early).not.toMatch(/, unchanged\.|refit rollback/);
    await letBegin();
    await played.until("Cluster API to finish the control plane", () => isAt("control-plane"));

    played.hosts.isHeld = true;
    const late = await abortWhen("general rolls", async () => (await operator.machines("general")).length === 2);
    expect(late).toContain(`general has been given ${TO}, and Cluster API carries on by itself.`);
    expect(late).not.toContain("refit rollback");
    played.hosts.isHeld = false;
    await played.until("Cluster API to finish the pool", () => isAt("general"));

    expect(await operator.why("PoolDeferred", "spare")).toMatchObject({
      fix: expect.stringContaining(`refit upgrade --to ${TO}`),
    });
    expect((await operator.look()).status.complete).toBe(false);
    expect(await operator.run("upgrade", "--to", TO, "--yes")).toMatchObject({ status: 0 });
    expect(JSON.stringify((await operator.the("Cluster")).spec.topology)).not.toContain(DEFER);
    expect((await operator.the("MachineDeployment", "spare")).spec.template.spec.version).toBe(TO);
    const next = await operator.run("plan", "--to", "v1.33.5");
    expect(next).toMatchObject({ status: 0, output: expect.not.stringContaining("from an earlier run") });
  });
}
