// `status` and `why` for a cluster that Cluster API manages. The Machines are counted, and no status is believed.

import { unique } from "../../../core/index.ts";
import { REFIT_HOOK } from "../../../model/clusterApi/names.ts";
import { refTo } from "../../../model/clusterApi/resources.ts";
import { RefitError } from "../../../model/errors.ts";
import { poolRef } from "../../../model/names.ts";
import { listOf, type Reason } from "../../../model/reason.ts";
import type { Spec } from "../../../model/spec/spec.ts";
import { isOlder, type Version } from "../../../model/version.ts";
import type { World } from "../../../model/world/world.ts";
import { clusterRef, hasOnlyNodes, type ManagedCluster, type NodeGroup, nodeGroupsOf } from "../cluster.ts";
import { isVersion } from "../outdated.ts";
import { disagreementOf } from "./counts.ts";
import { machineObjects } from "./deletion.ts";
import { finishingReason } from "./ending.ts";
import { nodeGroupReasons } from "./holds.ts";
import { deferralReasons } from "./pauses.ts";
import { behindReasons } from "./progress.ts";
import { talosReasons } from "./talos.ts";
import { kubectl } from "./words.ts";

export interface ManagedView {
  readonly cluster: ManagedCluster;
  /** What refit was asked for. Without it, each object is measured against its own spec. */
  readonly spec: Spec | undefined;
  /** The workload cluster itself, when it is seen. */
  readonly world: World | undefined;
}

export function goalOf({ cluster, spec }: ManagedView, nodeGroup: NodeGroup): Version | undefined {
  const isOfTopology = nodeGroup.entry !== undefined || nodeGroup === cluster.controlPlane;
  const own = isOfTopology ? cluster.version : nodeGroup.version;
  if (!spec) return own;
  if (nodeGroup === cluster.controlPlane) return spec.version;
  const pool = spec.pools.find(({ name }) => name === nodeGroup.pool);
  return pool && !pool.defer ? (pool.version ?? spec.version) : own;
}

/** Pools that the manifest has and the cluster lacks. */
export const absentPools = ({ cluster, spec }: ManagedView): Spec["pools"] =>
  spec?.pools.filter(({ name }) => !cluster.workers.some(({ pool }) => pool === name)) ?? [];

export const absentReason = (pool: string): Reason => ({
  code: "PoolNotCreated",
  objects: [poolRef(pool)],
  message: `Pool ${pool} is in the manifest, and is not created in the management cluster.`,
  fix: "Apply its objects there with kubectl: refit changes versions, and creates no pool.",
});

function unaskedReasons(seen: ManagedView): Reason[] {
  const { cluster, spec } = seen;
  const served = cluster.controlPlane.version;
  if (spec && served && isOlder(spec.version, served) && !isVersion(served, spec.version)) {
    const message = `${spec.version} is older than the control plane's ${served}, and Kubernetes cannot be downgraded.`;
    return [{ code: "Downgrade", objects: [clusterRef(cluster)], message, fix: `Choose ${served} or later.` }];
  }
  const unasked = nodeGroupsOf(cluster).filter(
    (nodeGroup) => !isVersion(goalOf({ ...seen, spec: undefined }, nodeGroup), goalOf(seen, nodeGroup)),
  );
  if (unasked.length === 0) return [];
  const pools = unasked.map(({ pool }) => pool);
  const message = `No run is open, and Cluster API has not been given the spec's version for ${listOf(pools)}.`;
  return [
    { code: "NotRunning", objects: pools.map(poolRef), message, fix: "See `refit plan`, then run `refit apply`." },
  ];
}

function hooksLeft(cluster: ManagedCluster): Reason[] {
  const preDrainHooked = nodeGroupsOf(cluster).flatMap(({ machines }) =>
    machines.filter(({ annotations }) => REFIT_HOOK in annotations),
  );
  return preDrainHooked.map((machine) => ({
    code: "GateLeftBehind",
    objects: machineObjects(machine),
    message: `Machine ${machine.name} has refit's hook annotation ${REFIT_HOOK}, and no open run is seen. Its deletion ${machine.deleting ? "waits" : "would wait"} before the drain for ever.`,
    fix: `If a run is open, \`refit resume\` or \`refit abort\` releases it. If not: ${kubectl("annotate", machine, `${REFIT_HOOK}-`)}`,
  }));
}

function uncountedReasons({ world }: ManagedView, nodeGroup: NodeGroup): Reason[] {
  if (world || !hasOnlyNodes(nodeGroup) || nodeGroup.desired === 0) return [];
  const message = `${nodeGroup.pool} has no Machines and its Nodes are not seen, so its counts are its MachinePool's own.`;
  return [
    {
      code: "NotChecked",
      objects: [nodeGroup.ref],
      message,
      fix: "Look at it live, with the workload cluster in reach.",
    },
  ];
}

/** What holds whether or not refit has a run open. */
export function standingReasons(seen: ManagedView): Reason[] {
  const { cluster } = seen;
  return nodeGroupsOf(cluster).flatMap((nodeGroup) => [
    ...disagreementOf(nodeGroup),
    ...talosReasons(cluster, nodeGroup),
    ...uncountedReasons(seen, nodeGroup),
  ]);
}

/** Why the cluster is not where its objects, or the spec, want it, while refit has no run open. */
export function explainManaged(seen: ManagedView): Reason[] {
  const { cluster, world } = seen;
  return unique([
    ...nodeGroupsOf(cluster).flatMap((nodeGroup) => [
      ...nodeGroupReasons(cluster, nodeGroup, world),
      ...deferralReasons(cluster, nodeGroup, true),
      ...behindReasons(cluster, nodeGroup),
    ]),
    ...[finishingReason(cluster) ?? []].flat(),
    ...hooksLeft(cluster),
    ...absentPools(seen).map(({ name }) => absentReason(name)),
    ...unaskedReasons(seen),
    ...standingReasons(seen),
  ]);
}

/** Those that bear on a pool, a Machine or a Node. What holds the control plane holds whatever waits for it. */
export function narrowed(seen: ManagedView, reasons: readonly Reason[], subject: string): Reason[] {
  const { cluster } = seen;
  const nodeGroups = nodeGroupsOf(cluster);
  const refsOf = ({ pool, ref, machines }: NodeGroup): string[] => [
    poolRef(pool),
    ref,
    ...machines.flatMap(machineObjects),
  ];
  const isSubject = ({ name, node }: { name: string; node?: string }): boolean => name === subject || node === subject;
  const whole = nodeGroups.find(({ pool, owner }) => pool === subject || owner?.name === subject);
  const nodeGroup =
    whole ?? nodeGroups.find(({ machines, owner }) => machines.some(isSubject) || owner?.nodes.includes(subject));
  if (!nodeGroup && !absentPools(seen).some(isSubject)) {
    const fix = `Give the name of a Machine or a node, or one of: ${nodeGroups.map(({ pool }) => pool).join(", ")}.`;
    throw new RefitError("input", `The cluster has no Machine, node or pool "${subject}".`, { fix });
  }
  const machine = whole ? undefined : nodeGroup?.machines.find(isSubject);
  const isDone = machine && nodeGroup && !machine.outdated && isVersion(machine.version, goalOf(seen, nodeGroup));
  const refs = new Set(isDone ? machineObjects(machine) : [poolRef(subject), ...(nodeGroup ? refsOf(nodeGroup) : [])]);
  const names = (reason: Reason, wanted: ReadonlySet<string>): boolean =>
    reason.objects.some((each) => wanted.has(each));
  const own = reasons.filter((reason) => names(reason, refs));
  if (isDone) return own;
  const waits = own.some(({ code }) => code === "WaitingForControlPlane" || code === "PoolNotCreated");
  const above = new Set(waits ? refsOf(cluster.controlPlane) : []);
  const isOfCluster = ({ objects }: Reason): boolean =>
    objects.length === 1 && cluster.object !== undefined && objects[0] === refTo(cluster.object);
  return unique([...own, ...reasons.filter((reason) => isOfCluster(reason) || names(reason, above))]);
}
