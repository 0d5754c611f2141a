// How an upgrade ends: when Cluster API calls it over, and what Cluster API does with one that refit has left.

import { PENDING_HOOKS } from "../../../model/clusterApi/names.ts";
import { CONTROL_PLANE } from "../../../model/names.ts";
import { plural, type Reason } from "../../../model/reason.ts";
import { clusterRef, deferralOf, hasOnlyNodes, type ManagedCluster, type NodeGroup, nodeGroupsOf } from "../cluster.ts";
import { clusterHolds, isPending } from "./pauses.ts";
import { isRolling } from "./progress.ts";

/** Every Machine has the topology's version, and the hooks that follow an upgrade have not all let go. */
export function finishingReason(cluster: ManagedCluster): Reason | undefined {
  const hooks = cluster.object?.annotations[PENDING_HOOKS]?.split(",") ?? [];
  const isBusy = (nodeGroup: NodeGroup): boolean => isPending(cluster, nodeGroup) || isRolling(nodeGroup);
  if (!hooks.includes("AfterClusterUpgrade") || nodeGroupsOf(cluster).some(isBusy)) return undefined;
  return (
    clusterHolds(cluster)[0] ?? {
      code: "WaitingForGroup",
      objects: [clusterRef(cluster)],
      message: `Cluster API has yet to end the upgrade to ${cluster.version}, by calling AfterClusterUpgrade.`,
      fix: `If this lasts, see the TopologyReconciled condition of Cluster ${cluster.name}.`,
    }
  );
}

/** Undefined where nothing is under way or owed. */
export function fateOf(cluster: ManagedCluster, nodeGroup: NodeGroup): string | undefined {
  const { pool, machines, version } = nodeGroup;
  const subject = pool === CONTROL_PLANE ? "The control plane" : pool;
  const pending = isPending(cluster, nodeGroup);
  const deferral = pending ? deferralOf(cluster, nodeGroup) : undefined;
  if (deferral?.ours) {
    return `${subject} stays at ${version}, held by refit's annotation ${deferral.annotation}. The topology takes no other version until \`refit upgrade --to ${cluster.version}\` has moved it.`;
  }
  const left = machines.filter(({ outdated }) => pending || outdated).length;
  if (deferral || hasOnlyNodes(nodeGroup) || (!pending && left === 0)) return undefined;
  const given = `${subject} has been given ${pending ? cluster.version : version}`;
  if (nodeGroup.owner?.onDelete)
    return `${given}, and Cluster API replaces its ${plural(left, "old Machine")} as each is deleted.`;
  return `${given}, and Cluster API carries on by itself. It replaces the ${plural(left, "old Machine")} with its own drain, and without refit's gates, hooks or windows.`;
}
