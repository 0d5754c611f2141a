import { bears } from "../../model/marks.ts";
import type { Version } from "../../model/version.ts";
import type { NodeInfo, PodInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { isAvailable } from "../cluster/census.ts";
import { driftInputs, isOutdated, outdatedNodes } from "../cluster/drift/index.ts";
import { adoptedBy, fleetOf, goalAt, type Pool } from "../cluster/pools.ts";
import { mustLeave } from "../drain/pods.ts";
import { canaryState } from "../guard/canary.ts";
import { FilterCache, Memo } from "../memo.ts";
import type { Pass } from "../pass.ts";
import { hasHandlers } from "../run/hooks.ts";
import type { View } from "../view.ts";
import { isConfined } from "./confined.ts";
import { isRoomy } from "./room.ts";

export const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : +(a.name > b.name));

const lines = new Memo<readonly NodeInfo[]>();

/**
 * The pool's nodes that are still to be drained, those in flight among them. Any fixed order would do: what matters is
 * that all workloads leave the same nodes first, so that those nodes are empty when their turn comes.
 */
export function lineOf(view: View, pool: Pool): readonly NodeInfo[] {
  const goal = adoptedBy(view.record, pool.name);
  const outdated = goal ? outdatedNodes(view, pool, goal) : [];
  return lines.get(view.world, pool.name, [outdated], () => outdated.toSorted(byName));
}

/** Whether a drain of its node has yet to evict it. */
export const isEvictable = (pod: PodInfo): boolean => !pod.terminating && !isFinished(pod) && mustLeave(pod);

const evictable = new Memo<readonly PodInfo[]>();

/** The running pods that a drain of the node has yet to evict. */
export function evictablePodsOn(world: World, node: string): readonly PodInfo[] {
  return evictable.get(world, node, [world.pods.nodeStamp(node)], () =>
    [...world.pods.onNode(node).values()].filter(isEvictable),
  );
}

/** Nodes in flight whose pods have not all left. */
export function drainingNodes(pass: Pass): string[] {
  const draining = pass.tasksWhere(
    ({ kind, stage }) =>
      (kind === "update" || kind === "remove" || kind === "drain") &&
      ["beforeDrain", "cordon", "withdraw", "drain"].includes(stage),
  );
  return draining.map((task) => task.node);
}

export const versionOf = ({ record, spec }: Pass): Version => record.upgrade?.step?.version ?? spec.version;

const available = new FilterCache<NodeInfo>();

export const availableNodes = (view: View): readonly NodeInfo[] =>
  available.filter(view.world, "", [], fleetOf(view).nodes, isAvailable);

const unsteered = new FilterCache<NodeInfo>();

/** The pool's old or upgraded nodes that take pods and do not steer them away. */
function unsteeredIn(pass: Pass, pool: Pool, version: Version, old: boolean): readonly NodeInfo[] {
  const goal = goalAt(pool, version);
  const test = (node: NodeInfo): boolean =>
    isAvailable(node) && !bears(node, "steer") && isOutdated(pass, node, pool, goal) === old;
  const inputs = driftInputs(pass, pool, goal);
  return unsteered.filter(pass.world, `${pool.name} ${old}`, inputs, pool.nodes, test);
}

/** The upgraded nodes that take pods; none until the steering shows on every old node that is not on its way out. */
export function landingNodes(pass: Pass): readonly NodeInfo[] {
  const version = versionOf(pass);
  const pools = fleetOf(pass).workers.filter(({ deferred }) => !deferred);
  const isSteered = (pool: Pool): boolean =>
    unsteeredIn(pass, pool, version, true).every(({ name }) => pass.tasks.has(name));
  const upgraded: NodeInfo[] = [];
  return pools.every(isSteered) ? upgraded.concat(...pools.map((pool) => unsteeredIn(pass, pool, version, false))) : [];
}

/** With fewer workers than this, a zone of a full cluster has about one node's worth of room. */
const FEW_WORKERS = 30;

/**
 * In a small, full cluster, pods that move ahead fill a zone's upgraded nodes. The confined pods on its last old node
 * then have nowhere to go, and that risk outweighs the little time that the moves save.
 */
function isCramped(pass: Pass): boolean {
  const { world } = pass;
  const { workers } = fleetOf(pass);
  if (workers.reduce((count, { nodes }) => count + nodes.length, 0) >= FEW_WORKERS) return false;
  const nodes = workers.flatMap((pool) => pool.nodes);
  const hasConfined = ({ name }: NodeInfo): boolean =>
    evictablePodsOn(world, name).some((pod) => isConfined(world, nodes, pod));
  return !isRoomy(world, ...nodes) && nodes.some(hasConfined);
}

export function mayMoveAhead(pass: Pass): boolean {
  const { rollout, drain } = pass.spec;
  // A hook that prepares a node for its drain would come too late for pods that had already been moved.
  if (!rollout.moveAhead || !rollout.steer || !drain.enabled || hasHandlers(pass, "BeforeNodeDrain")) return false;
  return pass.run.purpose === "change" && !pass.run.errandsOnly && canaryState(pass) === "passed" && !isCramped(pass);
}
