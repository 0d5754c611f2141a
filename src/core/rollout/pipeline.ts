import { nodeRef, poolRef } from "../../model/names.ts";
import { plural, type Reason } from "../../model/reason.ts";
import type { Swap } from "../../model/record.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { isAvailable } from "../cluster/census.ts";
import { damagedNodes } from "../cluster/corrections.ts";
import { etcdViewOf } from "../cluster/health.ts";
import type { Pool } from "../cluster/pools.ts";
import { fleetOf, isUnfinished } from "../cluster/pools.ts";
import { obstaclesOn, unschedulableIfRemoved } from "../drain/obstacles.ts";
import { mayStart } from "../guard/index.ts";
import { Allowance } from "../guard/limits.ts";
import { sharedLimitReason, sharedSpare } from "../guard/sharedLimit.ts";
import type { Pass } from "../pass.ts";
import { inDrainOrder } from "../schedule/choose.ts";
import { memberOn } from "../tasks/etcdStages.ts";
import type { Verdict } from "../verdict.ts";
import type { RunView, View } from "../view.ts";

// The one way by which a node gets its turn: candidates, budget, guard, start. The methods beside this file (in place,
// replace, refill, delegate) say only which nodes, in which order, and what starting one means.

/** `blocked`: all that is left waits for something that refit cannot bring about. */
export type PoolProgress = "done" | "busy" | "blocked";

export interface Batch {
  readonly pool: Pool;
  /** In order. It may be lazy, and is not begun unless the allowance has a start left. */
  readonly candidates: Iterable<NodeInfo>;
  readonly allowance: Allowance;
  /** By default, what the allowance says. */
  hasBudget?(node: NodeInfo): boolean;
  /** Why the node cannot be drained. It is passed over, and never cordoned (S5, F07). */
  obstaclesOf(node: NodeInfo): readonly Reason[];
  /** By default, `mayStart`. */
  guard?(node: NodeInfo): Verdict;
  /** A method may yet put the node off: for a `later` pass, or with `stop` all the rest as well. */
  start(node: NodeInfo): "started" | "later" | "stop";
}

export interface BatchResult {
  readonly started: number;
  /** The guard or the method has put a node off. That passes, or has a limit of its own. */
  readonly isHeld: boolean;
  readonly isObstructed: boolean;
}

/** Every reason that it finds is in the pass when it returns. */
export function startNodes(pass: Pass, batch: Batch): BatchResult {
  const { pool, allowance } = batch;
  const result = { started: 0, isHeld: false, isObstructed: false };
  let shared = allowance.starts > 0 && allowance.isCounted ? sharedSpare(pass, pool) : Number.POSITIVE_INFINITY;
  for (const node of allowance.starts > 0 ? batch.candidates : []) {
    if (pass.tasks.has(node.name)) continue;
    if (!(batch.hasBudget?.(node) ?? allowance.canTakeOut(node))) {
      if (isAvailable(node)) break;
      continue;
    }
    if (shared <= 0 && isAvailable(node)) {
      result[waitForSharedLimit(pass) === "busy" ? "isHeld" : "isObstructed"] = true;
      break;
    }
    if (reportObstacles(pass, batch.obstaclesOf(node))) {
      result.isObstructed = true;
      continue;
    }
    const outcome = pass.apply(batch.guard?.(node) ?? mayStart(pass, pool, node)) ? batch.start(node) : "stop";
    if (outcome === "started") {
      allowance.takeOut(node);
      if (isAvailable(node)) shared--;
      result.started++;
    } else result.isHeld = true;
    if (outcome === "stop" || allowance.starts <= 0) break;
  }
  return result;
}

/** For a pool that has a node to take out, and finds the shared limit used up. */
export function waitForSharedLimit(pass: Pass): "busy" | "blocked" {
  // A group's new machine gets its task only once it has joined.
  const isBooting = ({ nodeless }: Pool): boolean => nodeless.some(({ state }) => state === "provisioning");
  const isMoving = pass.tasks.size > 0 || fleetOf(pass).workers.some((pool) => pool.grouped && isBooting(pool));
  pass.hold(isMoving ? "note" : "timed", () => sharedLimitReason(pass, isMoving));
  return isMoving ? "busy" : "blocked";
}

/** For starts that the pool's counts do not limit: one control-plane node (S4), or machines that are only surged. */
export const allowanceFor = (starts: number): Allowance =>
  new Allowance({ unavailable: Infinity, surge: 0 }, { desired: 0, available: 0 }, starts);

/** True when there are any. */
export function reportObstacles(pass: Pass, obstacles: readonly Reason[]): boolean {
  for (const obstacle of obstacles) pass.hold("timed", () => obstacle);
  return obstacles.length > 0;
}

/** A machine that goes for good must also leave each of its pods somewhere to run (F15). */
export function obstaclesToRemoval(view: View, node: string, needsRoom: boolean): Reason[] {
  const obstacles = obstaclesOn(view, node, true);
  return obstacles.length > 0 || !needsRoom ? obstacles : unschedulableIfRemoved(view, node);
}

/** Whether a node may still get a turn in this run: it is not in flight, skipped, or put back after a drain timed out. */
export function awaitsTurn({ run, tasks }: RunView): (node: { readonly name: string }) => boolean {
  const passedOver = new Set([...run.skipped, ...run.stuck.map(({ node }) => node)]);
  return ({ name }) => !tasks.has(name) && !passedOver.has(name);
}

/** For nodes that need work. True when the drain of any has timed out. */
export function reportStuck(pass: Pass, nodes: readonly NodeInfo[]): boolean {
  const { skipped, stuck } = pass.run;
  const own = stuck.filter(({ node }) => !skipped.includes(node) && nodes.some(({ name }) => name === node));
  for (const { node, message } of own) {
    pass.hold("final", () => ({
      code: "DrainTimedOut",
      objects: [nodeRef(node)],
      message,
      fix: `${node} is back in service, unchanged. Clear the cause and run \`refit resume\`, or leave it out with \`refit node skip ${node}\`.`,
    }));
  }
  return own.length > 0;
}

export const tasksIn = (pass: Pass, pool: Pool): number => pass.tasksWhere((task) => task.pool === pool.name).length;

export const swapsIn = ({ record }: View, pool: Pool): Swap[] => record.swaps.filter((swap) => swap.pool === pool.name);

export const turnReason = (pool: Pool, waiting: number, limit: string): Reason => ({
  code: "WaitingForTurn",
  objects: [poolRef(pool.name)],
  message: `${plural(waiting, "node")} of ${pool.name} still to go, ${limit}.`,
  fix: pool.controlPlane ? "Nothing to do." : "Nothing to do; a higher limit would let more go at once.",
});

/** A half-changed or damaged node first, then by name, and etcd's leader last, so that it stands down once. */
export function inControlPlaneOrder(view: View, nodes: readonly NodeInfo[]): NodeInfo[] {
  const etcd = etcdViewOf(view);
  const leads = (node: NodeInfo): boolean =>
    etcd?.leaderId !== undefined && memberOn(etcd, node.name)?.id === etcd.leaderId;
  const rank = (node: NodeInfo): number =>
    isUnfinished(node) || damagedNodes(view).has(node.name) ? 0 : leads(node) ? 2 : 1;
  return nodes.toSorted((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1));
}

/** Workers that are out of service first, which costs the limit nothing, and then the quickest drains. */
export function* outOfServiceFirst(pass: Pass, nodes: readonly NodeInfo[]): Generator<NodeInfo> {
  yield* nodes.filter((node) => !isAvailable(node));
  yield* inDrainOrder(pass, nodes.filter(isAvailable));
}
