// The topology controller: hands the Cluster's version to the control plane, then to one pool at a time, between hooks.
import {
  annotationsOf,
  CORE,
  controlPlaneRef,
  controlPlaneSpec,
  DEFER,
  deploymentSpec,
  type Entry,
  isDeleting,
  machineSpec,
  ownedBy,
  poolOf,
  type Thing,
} from "../objects.ts";
import { isControlPlaneStable, isUpgrading, minorOf, poolsOf, type Scene, versionOf } from "./scene.ts";

const OWNED = { [`topology.${CORE}/owned`]: "" };
const PENDING = `runtime.${CORE}/pending-hooks`;
type Topology = NonNullable<Thing["spec"]["topology"]>;

const isControlPlaneUpgrading = ({ controlPlane, machines }: Scene): boolean =>
  !!controlPlane && ownedBy(controlPlane, machines).some(({ spec }) => spec.version !== controlPlane.spec.version);
const isAnyPoolUpgrading = (scene: Scene): boolean => poolsOf(scene).some((pool) => isUpgrading(scene, pool));

/** Why the Cluster's webhook would refuse this change of version. */
export function refusalOf(scene: Scene, from: string, to: string): string | undefined {
  if (minorOf(to) < minorOf(from) || minorOf(to) > minorOf(from) + 1) return `${from} to ${to} is not one minor up`;
  if (annotationsOf(scene.cluster).includes(PENDING)) return "AfterClusterUpgrade is pending";
  if (scene.controlPlane?.spec.version !== from || isControlPlaneUpgrading(scene))
    return `the control plane is not at ${from}`;
  const late = poolsOf(scene).find((each) => versionOf(each) !== from || isUpgrading(scene, each));
  return late && `${late.metadata.name} is not at ${from}`;
}

function createPool(
  { things, cluster }: Scene,
  kind: "MachineDeployment" | "MachinePool",
  entry: Entry,
  version: string,
): Promise<Thing> {
  const name = `${things.cluster}-${entry.name}-x7k2p`;
  const labels = { ...OWNED, [`topology.${CORE}/${kind === "MachinePool" ? "pool" : "deployment"}-name`]: entry.name };
  const spec =
    kind === "MachinePool"
      ? {
          clusterName: things.cluster,
          replicas: entry.replicas,
          template: { spec: machineSpec(things.cluster, version) },
        }
      : deploymentSpec(things.cluster, name, version, entry.replicas, labels);
  return things.create(kind, { name, labels }, spec, cluster);
}

/** True when every pool has the version, and all its machines too. */
async function reconcilePools(scene: Scene, { version, workers }: Topology): Promise<boolean> {
  let isDone = !isAnyPoolUpgrading(scene);
  for (const entry of [...workers.machineDeployments, ...(workers.machinePools ?? [])]) {
    const pool = poolsOf(scene).find((each) => poolOf(each) === entry.name);
    if (pool && versionOf(pool) === version) continue;
    isDone = false;
    const kind = workers.machineDeployments.includes(entry) ? "MachineDeployment" : "MachinePool";
    if (!pool) await createPool(scene, kind, entry, version);
    else if (!(DEFER in (entry.metadata?.annotations ?? {})) && !isAnyPoolUpgrading(scene)) {
      await scene.things.patch(pool, { spec: { template: { spec: { version } } } });
      break;
    }
  }
  return isDone;
}

/** Returns the hook that blocks, with its message. */
async function advance(scene: Scene, topology: Topology): Promise<string | undefined> {
  const { things, cluster, controlPlane } = scene;
  const { version } = topology;
  const blocking = async (hook: string, ...versions: string[]): Promise<string | undefined> =>
    (await scene.answerOf(hook, ...versions))?.replace(/^/, `${hook}: `);
  const setPending = (hooks: string | null) =>
    things.patch(cluster, { metadata: { annotations: { [PENDING]: hooks } } });
  // The stand-in deletes no cluster, as if BeforeClusterDelete never let go.
  if (isDeleting(cluster)) return blocking("BeforeClusterDelete");
  if (!controlPlane) {
    const spec = controlPlaneSpec(things.cluster, version, topology.controlPlane.replicas);
    await things.create("KubeadmControlPlane", { name: `${things.cluster}-cp`, labels: OWNED }, spec, cluster);
    await things.patch(cluster, { spec: { controlPlaneRef: controlPlaneRef(things.cluster) } });
  } else if (controlPlane.spec.version !== version) {
    if (isControlPlaneUpgrading(scene) || isAnyPoolUpgrading(scene)) return undefined;
    const before = await blocking("BeforeClusterUpgrade", controlPlane.spec.version, version);
    if (before) return before;
    await setPending("AfterClusterUpgrade");
    await things.patch(controlPlane, { spec: { version } });
  } else if (isControlPlaneStable(scene) && (await reconcilePools(scene, topology))) {
    if (!annotationsOf(cluster).includes(PENDING)) return undefined;
    const after = await blocking("AfterClusterUpgrade", version);
    if (after) return after;
    await setPending(null);
  }
  return undefined;
}

export async function reconcileTopology(scene: Scene, topology: Topology): Promise<void> {
  const hook = await advance(scene, topology);
  const rolling = poolsOf(scene).filter((pool) => isUpgrading(scene, pool));
  const lines = [
    ...(hook ? [`Following hooks are blocking upgrade: ${hook}`] : []),
    ...rolling.map(({ kind, metadata }) => `${kind} ${metadata.name} is upgrading`),
  ];
  const told =
    lines.length > 0
      ? { status: "False", reason: "ClusterUpgrading", message: ["Cluster is upgrading", ...lines].join("\n  * ") }
      : { status: "True", reason: "ReconcileSucceeded", message: "" };
  await scene.things.setConditions(scene.cluster, { type: "TopologyReconciled", ...told });
}
