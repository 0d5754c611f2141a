import { hasTag, isCode } from "../../model/codes.ts";
import { RefitError } from "../../model/errors.ts";
import { isHeldOut } from "../../model/heldOut.ts";
import { nodeRef, poolRef } from "../../model/names.ts";
import { isHalt, listOf, type Reason } from "../../model/reason.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { isOutdated } from "../cluster/drift/index.ts";
import { dueOn } from "../cluster/drift/maintenance.ts";
import { validateCluster } from "../cluster/health.ts";
import { fleetOf, goalAt, isUnfinished, type Pool, poolNameOf } from "../cluster/pools.ts";
import { reversibleReason, reversibleStatusOf } from "../cluster/reversible.ts";
import { decide, unique } from "../decide.ts";
import { doNotDisruptOn } from "../drain/doNotDisrupt.ts";
import { obstaclesOn } from "../drain/obstacles.ts";
import { heldOutReason } from "../errands/heldOut.ts";
import { regressionsOf } from "../guard/regressions.ts";
import { capacityChecks } from "../preflight/capacity.ts";
import { scopeOf } from "../preflight/scope.ts";
import { deferredReason, needsWork } from "../rollout/pools.ts";
import { downgradeOf } from "../upgrade/path.ts";
import type { View } from "../view.ts";
import { asTold } from "./told.ts";

export const unfinishedReason = ({ name, unschedulable }: NodeInfo): Reason => ({
  code: "NodeUnfinished",
  objects: [nodeRef(name)],
  message: `${name} was left half-changed${unschedulable ? " and stays cordoned" : ""}.`,
  fix: "The next `refit apply` finishes it first.",
});

function idleReasons(view: View): Reason[] {
  const { spec } = view.record;
  const behind = [...fleetOf(view).pools.values()].filter((pool) => needsWork(view, pool, spec.version));
  const due = behind.filter((pool) => !pool.deferred).map((pool) => pool.name);
  const notRunning: Reason = {
    code: "NotRunning",
    objects: due.map(poolRef),
    message: `No run is open, and ${listOf(due)} ${due.length === 1 ? "is" : "are"} not as the spec says.`,
    fix: "See `refit plan`, then run `refit apply`.",
  };
  const reversible = reversibleStatusOf(view);
  const cause = downgradeOf(view) ?? (reversible ? reversibleReason(reversible) : due.length > 0 && notRunning);
  return [
    ...(cause ? [cause] : []),
    ...view.world.groups.flatMap(({ holds = [] }) => holds),
    ...validateCluster(view),
    ...regressionsOf(view),
    ...behind.filter((pool) => pool.deferred).map(deferredReason),
  ];
}

/** The engine's own reasons, worked out again; what only the driving process can see comes from the record. */
function runReasons(view: View): Reason[] {
  const holds = view.record.run?.holds ?? [];
  const recorded = asTold(
    view,
    holds.flatMap(({ code, objects, message, fix }) => (isCode(code) ? { code, objects, message, fix } : [])),
  );
  const derived = decide({ ...view, attempts: new Map(), windingDown: false }).reasons();
  const isOverruled = ({ code }: Reason): boolean =>
    code === "Checking"
      ? recorded.length > 0
      : (code === "Preparing" || code === "AddonUpgrading") && recorded.some((one) => isHalt(one) || one.code === code);
  return unique([...recorded, ...derived.filter((reason) => !isOverruled(reason))]);
}

/** While anything is in flight a spare may only be on loan, and the run gives its own reasons. */
function spareShortages(view: View): Reason[] {
  const { run, swaps } = view.record;
  if (view.traits.machines !== "spares" || swaps.length > 0 || (run?.tasks.length ?? 0) > 0) return [];
  return capacityChecks(view, scopeOf(view))
    .filter(({ code, severity }) => code === "NoSpareMachine" && severity === "blocker")
    .map(({ code, objects, message, fix }) => ({ code, objects, message, fix }));
}

function about(
  view: View,
  reasons: readonly Reason[],
  pool: Pool | undefined,
  node: NodeInfo | undefined,
  name: string,
): Reason[] {
  const isOwnNode = (object: string): boolean =>
    pool?.name === name ? pool.nodes.some((member) => nodeRef(member.name) === object) : object === nodeRef(name);
  const own = reasons.filter(({ objects }) => objects.some(isOwnNode));
  if (!pool || view.record.run?.tasks.some((task) => task.node === name)) return own;
  const goal = goalAt(pool, view.record.spec.version);
  const waiting = (node ? [node] : pool.nodes).filter(
    (member) => isOutdated(view, member, pool, goal) || dueOn(view.record.run, member, false).length > 0,
  );
  if (waiting.length === 0 && (node || !needsWork(view, pool, goal.version))) return own;
  const pools = reasons.filter(({ objects }) => objects.includes(poolRef(pool.name)));
  const general = reasons.filter(({ code }) => hasTag(code, "holdsEveryNode"));
  const isInFlight = (member: NodeInfo): boolean =>
    view.record.run?.tasks.some((task) => task.node === member.name) === true;
  const obstacles = waiting
    .filter((member) => isOutdated(view, member, pool, goal))
    .flatMap((member) => [
      ...obstaclesOn(view, member.name, pool.replaces),
      ...(isInFlight(member) ? [] : doNotDisruptOn(view, member.name)),
    ]);
  return unique([...own, ...obstacles, ...general, ...pools]);
}

/** Why the cluster, a pool or a node is not where the spec wants it. Empty when it is. */
export function explain(view: View, subject?: string): Reason[] {
  const { world, record } = view;
  const unfinished = [...world.nodes.values()]
    .filter((node) => isUnfinished(node) && !isHeldOut(node))
    .map(unfinishedReason);
  const reasons = unique([
    ...(record.run ? runReasons(view) : idleReasons(view)),
    ...spareShortages(view),
    ...(view.driverReasons?.(view) ?? []),
    ...unfinished,
    ...fleetOf(view).heldOut.map((node) => heldOutReason(view, node)),
  ]);
  if (subject === undefined) return reasons;
  const { pools } = fleetOf(view);
  const node = world.nodes.get(subject);
  const pool = pools.get(node ? (poolNameOf(node, record.spec) ?? "") : subject);
  if (node || pool || record.run?.tasks.some((task) => task.node === subject))
    return about(view, reasons, pool, node, subject);
  const fix = `Give a node's name, or one of: ${[...pools.keys()].join(", ")}.`;
  throw new RefitError("input", `The cluster has no node or pool "${subject}".`, { fix });
}
