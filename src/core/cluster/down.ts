// Which nodes that are not Ready may be given up.

import { nodeRef, poolRef } from "../../model/names.ts";
import { listOf } from "../../model/reason.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { isInRepair } from "../errands/heldOut.ts";
import { resolveLimit } from "../guard/limits.ts";
import { ALLOW, allOf, askAgainAt, type Verdict, wait } from "../verdict.ts";
import type { RunView, View } from "../view.ts";
import { fleetOf, type Pool, poolNameOf } from "./pools.ts";

/** A node that is down is removed first and at any time, so a short flap must not count. */
const DOWN_AFTER_MS = 60_000;

const downAt = ({ record }: View, node: NodeInfo): number =>
  node.readyChangedAt + Math.min(DOWN_AFTER_MS, record.spec.repair.afterSeconds * 1000);

const repairAt = ({ record }: View, node: NodeInfo): number =>
  node.readyChangedAt + record.spec.repair.afterSeconds * 1000;

export const isDown = (view: View, node: NodeInfo): boolean => !node.ready && view.now >= downAt(view, node);

const notReadyIn = (view: RunView, pool: Pool): NodeInfo[] =>
  fleetOf(view).notReady.filter(
    (node) =>
      (view.tasks.get(node.name)?.kind ?? "remove") === "remove" &&
      poolNameOf(node, view.spec) === pool.name &&
      !isInRepair(view, node),
  );

const mostDownIn = ({ record }: View, pool: Pool): number =>
  Math.max(1, resolveLimit(record.spec.repair.maxUnhealthy, pool.nodes.length, Math.floor));

/** For a plan: whether repair will replace the pool's nodes that stay down. */
export const isRepairable = (view: View, pool: Pool): boolean =>
  view.record.spec.repair.enabled && pool.nodes.filter(({ ready }) => !ready).length <= mostDownIn(view, pool);

/** Many down at once point to a cause that they share, such as the network, and that new machines would share too. */
const hasTooManyDown = (view: RunView, pool: Pool): boolean => notReadyIn(view, pool).length > mostDownIn(view, pool);

/** S5: its removal counts against the limit as if it were back, since it well may be. */
export const mayComeBack = (view: RunView, pool: Pool, node: NodeInfo): boolean =>
  !node.ready && (!isDown(view, node) || hasTooManyDown(view, pool));

export function nodesToRepair(view: RunView, pool: Pool): NodeInfo[] {
  if (!view.spec.repair.enabled || hasTooManyDown(view, pool)) return [];
  return notReadyIn(view, pool).filter((node) => view.now >= repairAt(view, node));
}

/** Whether the pool's nodes that are down may be given up, and when the answers above change with time alone. */
export function mayGiveUpNodes(view: RunView, pool: Pool): Verdict {
  const nodes = notReadyIn(view, pool);
  const { enabled } = view.spec.repair;
  if (nodes.length === 0 || !(enabled || pool.replaces || pool.replicas !== undefined)) return ALLOW;
  const moments = nodes.flatMap((node) => [downAt(view, node), ...(enabled ? [repairAt(view, node)] : [])]);
  const timers = moments.filter((moment) => moment > view.now).map(askAgainAt);
  const isTold = hasTooManyDown(view, pool) && (enabled || (pool.replaces && nodes.some((node) => isDown(view, node))));
  if (!isTold) return allOf(timers);
  const names = nodes.map(({ name }) => name);
  const tooMany = wait("note", () => ({
    code: "RepairBraked",
    objects: [poolRef(pool.name), ...names.map(nodeRef)],
    message: `${listOf(names)} are down. With more than ${mostDownIn(view, pool)} down in ${pool.name}, refit gives none of them up.`,
    fix: "Look for a common cause, such as the network. repair.maxUnhealthy sets the brake.",
  }));
  return allOf([...timers, tooMany]);
}
