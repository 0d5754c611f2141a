import { isRoutine, type Reason } from "../../../model/reason.ts";
import type { World } from "../../../model/world/world.ts";
import type { ClusterMachine, ManagedCluster, NodeGroup } from "../cluster.ts";
import { hasFailed, hasJoined } from "./counts.ts";
import { deletionReasons } from "./deletion.ts";
import { clusterHolds, deferralReasons, pausedReasons } from "./pauses.ts";
import { notCreatedReasons, pendingReasons, stallReasons, unreadyReason } from "./progress.ts";
import { noServerReason } from "./servers.ts";

function machineReasons(
  cluster: ManagedCluster,
  nodeGroup: NodeGroup,
  machine: ClusterMachine,
  world?: World,
): Reason[] {
  const paused = pausedReasons(machine);
  if (machine.deleting) return [...paused, ...deletionReasons(machine, world, cluster.seenAt)];
  const unbound = hasJoined(machine) || hasFailed(machine) ? undefined : noServerReason(cluster, nodeGroup, machine);
  const reason = unbound ?? unreadyReason(machine, nodeGroup === cluster.controlPlane);
  return reason ? [...paused, reason] : paused;
}

/** All that Cluster API waits for on the way to its own spec. `world` is the workload cluster, when it is seen. */
export function nodeGroupReasons(cluster: ManagedCluster, nodeGroup: NodeGroup, world?: World): Reason[] {
  const ofCluster = clusterHolds(cluster);
  const blocking = [...ofCluster, ...pausedReasons(nodeGroup.owner)];
  const isSuspended = blocking.some(({ code }) => code === "Paused" || code === "ClusterDeleting");
  return [
    ...blocking,
    ...deferralReasons(cluster, nodeGroup, false),
    ...notCreatedReasons(cluster, nodeGroup),
    ...(isSuspended ? [] : stallReasons(cluster, nodeGroup)),
    ...nodeGroup.machines.flatMap((machine) => machineReasons(cluster, nodeGroup, machine, world)),
    ...pendingReasons(cluster, nodeGroup).filter((reason) => ofCluster.length === 0 || isRoutine(reason)),
  ];
}
