// S5: `rollout.maxUnavailable`, the limit that all worker pools share on top of their own.

import { nodeRef, poolRef } from "../../model/names.ts";
import { listOf, plural, type Reason } from "../../model/reason.ts";
import type { Limit } from "../../model/spec/scalars.ts";
import { censusOf, isAvailable } from "../cluster/census.ts";
import { fleetOf, type Pool, revisionOn } from "../cluster/pools.ts";
import { onlyMaintains } from "../maintenance/asked.ts";
import { Memo } from "../memo.ts";
import type { View } from "../view.ts";
import { resolveLimit } from "./resolveLimit.ts";

const templateChanges = new Memo<boolean>();

/**
 * Whether a shared limit lets the pools roll together. S14: one pool's canary proves nothing of another's new template.
 * And a group that rolls by itself cannot be held to a limit, or called back, once it has its version.
 */
export function canRollTogether(view: View): boolean {
  if (view.traits.machines === "self-rolling") return false;
  const fleet = fleetOf(view);
  const hasNewTemplate = ({ grouped, deferred, nodes, revision }: Pool): boolean =>
    !grouped && !deferred && nodes.some((node) => revisionOn(node) !== revision);
  return (
    onlyMaintains(view.record.run) ||
    !templateChanges.get(view.world, "", [fleet], () => fleet.workers.some(hasNewTemplate))
  );
}

/** A shared limit takes the place of the default of one pool at a time. A higher `poolConcurrency` still holds. */
export function poolsAtOnce(view: View): number {
  const { poolConcurrency, maxUnavailable } = view.record.spec.rollout;
  const isLifted = maxUnavailable !== undefined && poolConcurrency === 1 && canRollTogether(view);
  return isLifted ? Number.POSITIVE_INFINITY : poolConcurrency;
}

/** Rounded down as a pool's own limit is, and one node may be out when it comes to nothing. */
export const sharedLimitOf = (limit: Limit, workers: number): number =>
  Math.max(1, resolveLimit(limit, workers, Math.floor));

interface Standing {
  readonly limit: number;
  /** How many nodes in service the pools are short of, together. */
  readonly unavailable: number;
  /** By pool, the nodes in service beyond its size. Negative when it is short. */
  readonly surplus: ReadonlyMap<string, number>;
}

const standings = new Memo<Standing>();

function standingOf(view: View, limit: Limit): Standing {
  const fleet = fleetOf(view);
  return standings.get(view.world, "", [fleet, view.record.run?.tasks, view.record.swaps], () => {
    const surplus = new Map<string, number>();
    let [workers, unavailable] = [0, 0];
    for (const pool of fleet.workers) {
      const { size, available } = censusOf(view, pool);
      // Machines that a pool is yet to be given are not unavailable, or a pool that waits to grow would stop the others.
      const desired = Math.min(size, pool.replicas ?? size);
      workers += desired;
      unavailable += Math.max(0, desired - available);
      surplus.set(pool.name, available - desired);
    }
    return { limit: sharedLimitOf(limit, workers), unavailable, surplus };
  });
}

/**
 * How many more of the pool's nodes that are in service the shared limit lets go. A node whose replacement serves
 * already costs nothing. Negative when the pools are past the limit, and this one has a part in that.
 */
export function sharedSpare(view: View, pool: Pool): number {
  const { maxUnavailable } = view.record.spec.rollout;
  if (maxUnavailable === undefined || pool.controlPlane) return Number.POSITIVE_INFINITY;
  const { limit, unavailable, surplus } = standingOf(view, maxUnavailable);
  const own = surplus.get(pool.name) ?? 0;
  return own < 0 ? limit - unavailable : own + Math.max(0, limit - unavailable);
}

/** With work in flight it is a matter of turns. With none, nodes that are out for other reasons have spent the limit. */
export function sharedLimitReason(view: View, isMoving: boolean): Reason {
  const { workers } = fleetOf(view);
  const { limit, surplus } = standingOf(view, view.record.spec.rollout.maxUnavailable ?? 1);
  const pools = workers.map(({ name }) => poolRef(name));
  const allows = `rollout.maxUnavailable lets ${plural(limit, "worker")} be unavailable across all pools`;
  if (isMoving) {
    const fix = "Nothing to do; a higher rollout.maxUnavailable would let more go at once.";
    return { code: "WaitingForTurn", objects: pools, message: `${allows}, and that many are out.`, fix };
  }
  const names = workers.flatMap(({ nodes }) => nodes.flatMap((node) => (isAvailable(node) ? [] : node.name)));
  const short = [...surplus].flatMap(([pool, count]) => (count < 0 ? pool : []));
  return {
    code: "LimitSpent",
    objects: [...pools, ...names.map(nodeRef)],
    message: `${allows}, and that is taken up by ${names.length > 0 ? `${listOf(names)}, cordoned or not Ready` : `machines that are missing from ${listOf(short)}`}.`,
    fix: "Return them to service, or raise rollout.maxUnavailable in the manifest.",
  };
}
