// `why` while a run is open: the engine's reasons, and all else that the management cluster shows to be wrong.

import { explain, unique, type View } from "../../../core/index.ts";
import { refTo } from "../../../model/clusterApi/resources.ts";
import { isRoutine, type Reason } from "../../../model/reason.ts";
import { type ClusterMachine, type ManagedCluster, type NodeGroup, nodeGroupsOf } from "../cluster.ts";
import { type ManagedView, narrowed, standingReasons } from "./explain.ts";
import { nodeGroupReasons } from "./holds.ts";
import { refusalOfSets, STALL_MS } from "./progress.ts";

/** Cluster API's conditions follow a new Node by up to a minute, and the run has its own eye on it meanwhile. */
function isStarting({ world, record, now }: View, { node = "", createdAt }: ClusterMachine): boolean {
  const isYoung = now - createdAt < record.spec.rollout.nodeTimeoutSeconds * 1000;
  const hasTask = record.run?.tasks.some((task) => task.node === node) === true;
  return isYoung && (hasTask || world.nodes.get(node)?.ready === true);
}

/** Every rollout looks stalled between two of its steps. */
function isBetweenSteps({ object, seenAt }: ManagedCluster, nodeGroup: NodeGroup): boolean {
  const parts = [object, nodeGroup.owner, ...nodeGroup.sets, ...nodeGroup.machines];
  return !refusalOfSets(nodeGroup) && parts.some((part) => seenAt - (part?.changedAt ?? 0) < STALL_MS);
}

function faultsOf({ cluster, world }: ManagedView, view: View, nodeGroup: NodeGroup): Reason[] {
  const starting = new Set(nodeGroup.machines.filter((machine) => isStarting(view, machine)).map(refTo));
  return nodeGroupReasons(cluster, nodeGroup, world).filter((reason) => {
    const { code, objects } = reason;
    if (code === "NodeNotReady" || code === "ControlPlaneUnhealthy") return !objects.some((ref) => starting.has(ref));
    return code === "RolloutStalled" ? !isBetweenSteps(cluster, nodeGroup) : !isRoutine(reason);
  });
}

/** A Machine goes by its Node, or until it has one by its pool. Undefined for what the run has never heard of. */
function asTheEngineNames(
  { world, record }: View,
  nodeGroups: readonly NodeGroup[],
  subject: string,
): string | undefined {
  const machine = [...world.machines.values()].find(({ member }) => member?.id === subject);
  const name = machine ? (world.nodes.has(machine.node) ? machine.node : machine.pool) : subject;
  const { pool = name } = nodeGroups.find(({ owner }) => owner?.name === name) ?? {};
  const isKnown = pool === nodeGroups[0]?.pool || record.spec.pools.some((each) => each.name === pool);
  return isKnown || world.nodes.has(name) ? pool : undefined;
}

export function explainInRun(seen: ManagedView, view: View, subject: string | undefined): Reason[] {
  const nodeGroups = nodeGroupsOf(seen.cluster);
  const all = [...nodeGroups.flatMap((nodeGroup) => faultsOf(seen, view, nodeGroup)), ...standingReasons(seen)];
  const name = subject && asTheEngineNames(view, nodeGroups, subject);
  const ofRun = subject === undefined || name ? explain(view, name) : [];
  // The run may know of a node whose Machine has gone.
  const isOfCluster = !name || !view.world.nodes.has(name) || view.world.machines.has(name);
  const ofCluster = subject === undefined ? all : isOfCluster ? narrowed(seen, all, subject) : [];
  const isTold = ({ code, objects }: Reason): boolean =>
    ofRun.some((told) => told.code === code && told.objects.some((ref) => objects.includes(ref)));
  const added = ofCluster.filter((reason) => !isTold(reason));
  const isCause = (reason: Reason): boolean => !isRoutine(reason) && reason.code !== "CountsDisagree";
  const reasons = unique([...ofRun, ...added]);
  return [...reasons.filter(isCause), ...reasons.filter((reason) => !isCause(reason))];
}
