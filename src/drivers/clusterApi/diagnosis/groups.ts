// The cluster as the engine sees it: machines and their groups.

import { resolveLimit } from "../../../core/index.ts";
import { NOMINATED, REFIT_HOOK, SKIPPED_CHECKS } from "../../../model/clusterApi/names.ts";
import { isRoutine, type Reason } from "../../../model/reason.ts";
import type { Group, Machine } from "../../../model/world/machines.ts";
import { type ClusterMachine, hasOnlyNodes, type ManagedCluster, type NodeGroup, nodeGroupsOf } from "../cluster.ts";
import { hasFailed, hasJoined } from "./counts.ts";
import { fateOf, finishingReason } from "./ending.ts";
import { nodeGroupReasons } from "./holds.ts";
import { deletingReasons, pausedReasons } from "./pauses.ts";
import { isRolling, joinsByKubeadm } from "./progress.ts";

function stateOf(machine: ClusterMachine): Machine["state"] {
  if (machine.deleting) return "deleting";
  if (hasFailed(machine)) return "failed";
  return hasJoined(machine) ? "running" : "provisioning";
}

function machinesOf(nodeGroup: NodeGroup): Machine[] {
  const { pool, ref: group, owner, machines } = nodeGroup;
  if (hasOnlyNodes(nodeGroup)) {
    return (owner?.nodes ?? []).map((node) => ({ name: node, node, pool, zone: undefined, state: "running" }));
  }
  return machines.map((machine) => {
    const { name, node = name, failureDomain: zone, failure, providerId, createdAt, outdated, annotations } = machine;
    const marks = { preDrainHooked: REFIT_HOOK in annotations, nominated: NOMINATED in annotations };
    const member = { id: name, group, providerId, createdAt, outdated, ...marks, drainRules: machine.drainRules };
    const told = { name, node, pool, zone, state: stateOf(machine), ...(failure && { problem: failure }) };
    // A MachinePool's limits are its infrastructure provider's, and unknown here: a pre-drain hook might never be removed.
    return owner?.kind === "MachinePool" ? told : { ...told, member };
  });
}

function limitsOf({ owner, desired }: NodeGroup, isControlPlane: boolean): Group["limits"] {
  if (owner?.onDelete) return { surge: 0, unavailable: 1 };
  const surge = resolveLimit(owner?.maxSurge ?? 1, desired, Math.ceil);
  const unavailable = isControlPlane
    ? 0
    : Math.min(desired, resolveLimit(owner?.maxUnavailable ?? 0, desired, Math.floor));
  return { surge, unavailable: surge === 0 ? Math.max(1, unavailable) : unavailable };
}

/** The engine judges the health of nodes for itself, and knows which of them it is taking down. */
const isHold = (reason: Reason): boolean =>
  !isRoutine(reason) && reason.code !== "NodeNotReady" && reason.code !== "ControlPlaneUnhealthy";

/** What keeps Cluster API from going on. Under OnDelete, a pool's outdated Machines are refit's to delete. */
export function holdsOf(cluster: ManagedCluster, nodeGroup: NodeGroup): Reason[] {
  const awaitsRefit = nodeGroup !== cluster.controlPlane && nodeGroup.owner?.onDelete === true && isRolling(nodeGroup);
  return nodeGroupReasons(cluster, nodeGroup).filter(
    (hold) => isHold(hold) && !(awaitsRefit && hold.code === "RolloutStalled"),
  );
}

/** A topology gives its pools no other version. Elsewhere a MachineSet keeps kubeadm's rule, unless told not to. */
function followsOf({ entry, owner }: NodeGroup): Group["follows"] {
  if (entry) return "version";
  const isSkipped = /\b(All|KubeadmVersionSkew)\b/.test(owner?.annotations[SKIPPED_CHECKS] ?? "");
  return joinsByKubeadm(owner) && !isSkipped ? "minor" : undefined;
}

/** A paused Machine holds the others only once it is being deleted. */
function suspensionOf(cluster: ManagedCluster, { owner, machines }: NodeGroup): Reason | undefined {
  const objects = [cluster.object, cluster.controlPlane.owner, owner, ...machines.filter(({ deleting }) => deleting)];
  return [...deletingReasons(cluster), ...objects.flatMap(pausedReasons)][0];
}

function groupOf(cluster: ManagedCluster, nodeGroup: NodeGroup): Group {
  const { ref: name, pool, desired, version, owner } = nodeGroup;
  return {
    name,
    pool,
    desired,
    version,
    limits: limitsOf(nodeGroup, nodeGroup === cluster.controlPlane),
    unsettled: owner?.unobserved ?? false,
    onDelete: owner?.onDelete ?? false,
    holds: holdsOf(cluster, nodeGroup),
    follows: followsOf(nodeGroup),
    suspended: suspensionOf(cluster, nodeGroup),
    finishing: nodeGroup === cluster.controlPlane ? finishingReason(cluster) : undefined,
    fate: fateOf(cluster, nodeGroup),
  };
}

export function machinesAndGroupsIn(cluster: ManagedCluster): { machines: Machine[]; groups: Group[] } {
  const nodeGroups = nodeGroupsOf(cluster);
  return {
    machines: nodeGroups.flatMap(machinesOf),
    groups: nodeGroups.map((nodeGroup) => groupOf(cluster, nodeGroup)),
  };
}
