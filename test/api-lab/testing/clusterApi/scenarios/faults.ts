import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { it } from "vitest";
import {
  annotationsOf,
  CORE,
  DELETE_FIRST,
  isAvailable,
  isDeleting,
  PRE_DRAIN,
  PRE_TERMINATE,
  type Thing,
} from "../objects.ts";
import { nodeOf, type Operator, operatorOf, type Refit, type Setting, TO } from "./operator.ts";

const EARLIER_PATCH = "v1.33.3";
const isNominated = (machine: Thing): boolean => annotationsOf(machine).includes(DELETE_FIRST);

/** Once the pool has its version and no new machine is up, returns its two old Machines. */
async function atTheStartOf(
  operator: Operator,
  refit: Refit,
  pool: string,
): Promise<{ nominated: Thing; other: Thing }> {
  await refit.until(`${pool} makes a Machine`, async () => (await operator.machines(pool)).length === 3);
  const old = (await operator.machines(pool)).filter(({ spec }) => spec.version !== TO);
  return { nominated: old.find(isNominated), other: old.find((machine) => !isNominated(machine)) };
}

async function die(operator: Operator, machine: Thing): Promise<void> {
  await operator.workload.nodes.setReady(nodeOf(machine), "Unknown");
  await operator.played.until("Cluster API to see the dead Node", async () =>
    (await operator.machines()).some((each) => each.metadata.name === machine.metadata.name && !isAvailable(each)),
  );
}

export function faultScenarios(setting: () => Setting): void {
  it("gets past a Node that dies after the version is set, whether or not Cluster API has chosen the healthy one", async (context) => {
    const { expect } = context;
    const sizes = { controlPlane: 1, pools: { watched: 2, unwatched: 2 }, poolVersion: EARLIER_PATCH };
    const operator = await operatorOf(setting(), context, { name: "dying", version: TO, topology: false, ...sizes });
    const { played, workload } = operator;
    const observer = await workload.observe();
    const settings = { pools: [{ name: "watched" }, { name: "unwatched" }], repair: { afterSeconds: 5 } };
    const flags = await operator.manifest(settings);

    played.hosts.isHeld = true;
    const first = operator.start("apply", ...flags, "--stop-after", "watched");
    const watched = await atTheStartOf(operator, first, "watched");
    await die(operator, watched.other);
    await first.until("the nomination moves to the dead one", async () => {
      const nominated = (await operator.machines("watched")).filter(isNominated);
      return String(nominated.map(nodeOf)) === nodeOf(watched.other);
    });
    played.hosts.isHeld = false;
    expect(await first.ended).toMatchObject({ status: 0 });

    played.hosts.isHeld = true;
    const second = operator.start("apply", ...flags);
    const unwatched = await atTheStartOf(operator, second, "unwatched");
    await second.kill();
    await die(operator, unwatched.other);
    played.hosts.isHeld = false;
    const chosen = await played.until("Cluster API to choose", () => operator.deleting("unwatched"));
    expect(nodeOf(chosen)).toBe(nodeOf(unwatched.nominated));
    expect(await operator.run("apply", ...flags)).toMatchObject({ status: 0 });

    // A healthy node is cordoned only once two new ones serve.
    const { nodeChanges } = await observer.report();
    for (const [pool, { nominated }] of Object.entries({ watched, unwatched })) {
      const cordon = nodeChanges.findIndex(({ node, change }) => node === nodeOf(nominated) && change === "cordoned");
      const added = nodeChanges
        .slice(0, Math.max(cordon, 0))
        .filter(({ node, change }) => change === "added" && node.startsWith(`host-${pool}`));
      expect(added).toHaveLength(2);
    }
    expect([(await operator.look()).status.complete, await operator.marks()]).toEqual([true, []]);
  });

  it("tells another terminal of a dead control-plane node and of the rollout that it stalls", async (context) => {
    const { expect } = context;
    const shape = { name: "ailing", version: EARLIER_PATCH, topology: false, controlPlane: 3, pools: {} };
    const operator = await operatorOf(setting(), context, shape);
    const { played, workload } = operator;
    played.hosts.isHeld = true;
    const refit = operator.start("apply", ...(await operator.manifest({})));
    await refit.until("a Machine is made", async () => (await operator.machines()).length === 4);
    const dead = (await operator.machines()).find((machine) => isAvailable(machine) && !isNominated(machine));
    await die(operator, dead);
    played.hosts.isHeld = false;

    expect((await operator.why("ControlPlaneUnhealthy")).objects).toContain(`Node/${nodeOf(dead)}`);
    expect((await operator.why("RolloutStalled")).objects).toContain("KubeadmControlPlane/ailing/ailing-cp");
    expect((await operator.machines()).filter(isDeleting)).toEqual([]);

    await workload.nodes.setReady(nodeOf(dead), true);
    expect(await refit.ended).toMatchObject({ status: 0 });
  });

  it("stands still while the Cluster is paused, follows drain rules, and counts the Machine that is being deleted", async (context) => {
    const { expect } = context;
    const shape = { name: "paused", version: EARLIER_PATCH, topology: false, controlPlane: 1, pools: { general: 1 } };
    const operator = await operatorOf(setting(), context, shape);
    const { played, workload } = operator;
    const { things } = played;
    const [[server], [worker]] = [await operator.machines("control-plane"), await operator.machines("general")];
    await workload.api.create({ kind: "Namespace", metadata: { name: "storage", labels: { tier: "storage" } } });
    await workload.workloads.deployment({ name: "web", stopMs: 2000 });
    await workload.workloads.deployment({ name: "disk", namespace: "storage" });
    await workload.workloads.pod({ name: "agent" });
    await workload.workloads.pod({ name: "build", labels: { [`${CORE}/drain`]: "wait-completed" } });
    await workload.settled();
    const agents = [{ selector: { matchLabels: { app: "agent" } } }];
    await things.create("MachineDrainRule", { name: "agents" }, { drain: { behavior: "Skip" }, pods: agents });
    const storage = [{ namespaceSelector: { matchLabels: { tier: "storage" } } }];
    await things.create(
      "MachineDrainRule",
      { name: "storage-last" },
      { drain: { behavior: "Drain", order: 100 }, pods: storage },
    );
    const theirHook = `${PRE_TERMINATE}/archive`;
    await things.patch(worker, { metadata: { annotations: { [theirHook]: "archiver" } } });
    const go = join(workload.folder, "go");
    const hook = { name: "go", on: ["AfterNodeDrain"], command: ["sh", "-c", 'test -e "$0" || exit 75', go] };
    const refit = operator.start("apply", ...(await operator.manifest({ hooks: { commands: [hook] } })));
    const isCordoned = async (): Promise<boolean> =>
      (await workload.api.get(`Node/${nodeOf(server)}`)).spec.unschedulable === true;

    await refit.until("the control-plane node is cordoned", isCordoned);
    const cluster = await operator.the("Cluster");
    await things.patch(cluster, { spec: { paused: true } });
    await refit.until("the node is back in service", async () => !(await isCordoned()));
    await writeFile(go, "");
    expect((await operator.run("why")).output).toContain("Cluster paused is paused by spec.paused");
    expect((await operator.look()).status).toMatchObject({ state: "running", inFlight: [] });
    expect(annotationsOf(await operator.deleting("control-plane"))).toContain(`${PRE_DRAIN}/refit`);
    await things.patch(cluster, { spec: { paused: false } });

    await refit.until("only the build and the storage are left", async () => {
      const pods = await workload.api.list(`Pod?fieldSelector=spec.nodeName=${nodeOf(worker)}`);
      return !pods.some(({ metadata }) => metadata.labels.app === "web");
    });
    const held = (await operator.look(nodeOf(worker))).reasons.filter(({ code }) => code === "HeldByDrainRule");
    expect(held.map(({ message }) => message)).toEqual([
      expect.stringMatching(/default\/build .* until it completes/),
      expect.stringMatching(/storage\/disk-.* leaves after pod default\/build, by MachineDrainRule storage-last/),
    ]);
    await workload.api.patch("Pod/default/build/status", { status: { phase: "Succeeded" } });

    await refit.until("the last old Machine waits at their hook", async () =>
      (await operator.look()).reasons.some(({ message }) => message.includes(theirHook)),
    );
    const evictions = (await operator.evictions()).map(({ pod, by }) => `${pod.split("-")[0]} by ${by}`);
    expect(evictions).toSatisfy(
      ([first, ...rest]) => first === "web by refit" && String(rest.sort()) === "build by refit,disk by refit",
    );
    const counts = {
      complete: false,
      pools: [{ desired: 1, replicas: 2, updated: 1, ready: 1, available: 1, deleting: 1 }],
    };
    expect((await operator.look()).status).toMatchObject(counts);
    const general = await operator.the("MachineDeployment");
    await things.patch(general, { metadata: { annotations: { [`${CORE}/paused`]: "" } } });
    await operator.why("Paused");
    const claimed = { replicas: 2, upToDateReplicas: 2, readyReplicas: 2, availableReplicas: 2 };
    await played.until("the status to miscount", async () => {
      await things.patch(general, { status: claimed }, "status");
      return (await operator.look()).reasons.some(({ message }) => message.includes("upToDateReplicas: 2"));
    });
    expect((await operator.look()).status).toMatchObject(counts);

    await things.patch(general, { metadata: { annotations: { [`${CORE}/paused`]: null } } });
    await things.patch(worker, { metadata: { annotations: { [theirHook]: null } } });
    const warned = expect.stringMatching(/until default\/build completes.*leave default\/agent running/);
    expect(await refit.ended).toMatchObject({ status: 0, output: warned });
  });
}
