import {
  canRollTogether,
  fellShort,
  fleetOf,
  isOperatorManaged,
  limitsOf,
  type Pool,
  poolsAtOnce,
  sharedLimitOf,
  type View,
} from "../../core/index.ts";
import { groupBy } from "../../model/groupBy.ts";
import { CONTROL_PLANE, poolRef, refOf } from "../../model/names.ts";
import type { PlanEviction } from "../../model/report.ts";
import type { Budget, NodeInfo } from "../../model/world/objects.ts";
import type { World } from "../../model/world/world.ts";
import type { Rehearsal } from "./rehearse.ts";
import type { Span } from "./timeline.ts";
import { budgetSeconds, type PoolWork, type Settings, type StepWork, secondsSaved } from "./workerModel.ts";

/** What a change of one setting would save, with all others as they are. An estimate. */
export interface Saving {
  /** Its path in the manifest, in the pool, or in the budget. */
  readonly setting: string;
  /** The pool or the budget. Left out for a setting of the whole cluster. */
  readonly object?: string;
  readonly value: number;
  readonly seconds: number;
}

interface Change extends Omit<Saving, "seconds"> {
  readonly settings: Partial<Settings>;
}

/** Less than this is within the model's own error. */
const WORTH_TELLING = { seconds: 60, share: 0.05 };
/** No advice goes past these shares of a pool's nodes, or of a budget's pods. */
const BOLDEST = { nodes: 1 / 3, pods: 1 / 2 };

/** A node that took longer than this many times the quickest one did is taken to have waited. */
const MOST_OVER_QUICKEST = 1.15;

const allowedBy = ({ expectedPods, desiredHealthy }: Budget): number => Math.max(1, expectedPods - desiredHealthy);
const budgetRef = (budget: Budget): string => refOf("PodDisruptionBudget", budget);
const sizeOf = (pool: Pool): number => (pool.replaces ? pool.replicas : undefined) ?? pool.nodes.length;
const workerCount = (pools: readonly Pool[]): number => pools.reduce((count, pool) => count + sizeOf(pool), 0);
/** They take up part of a shared limit, and none of the other pools' own. */
const alreadyOut = (pools: readonly Pool[]): number =>
  pools.flatMap(({ nodes }) => nodes).filter(({ ready, unschedulable }) => !ready || unschedulable).length;

function poolWorkOf(spans: readonly Span[], { surge }: { surge: number }): PoolWork {
  const durations = spans.map(({ startSeconds, endSeconds }) => endSeconds - startSeconds).sort((a, b) => a - b);
  // The slower nodes waited for budgets, which the model counts by themselves.
  const nodeSeconds = Math.min(durations[durations.length >> 2] ?? 0, MOST_OVER_QUICKEST * (durations[0] ?? 0));
  return { name: spans[0]?.pool ?? "", nodes: spans.length, nodeSeconds, surges: surge > 0 };
}

function budgetWorkOf(world: World, spans: readonly Span[], evictions: readonly PlanEviction[]): StepWork["budgets"] {
  const tallies = [...world.pods.budgets.values()].map((budget) => ({
    budget,
    timed: 0,
    seconds: 0,
    evictionsByPool: new Map<string, number>(),
  }));
  const byWorkload = new Map<string, (typeof tallies)[number]>();
  for (const tally of tallies)
    for (const pod of world.pods.underBudget(tally.budget.uid).samples) byWorkload.set(world.workloadRefOf(pod), tally);
  const pools = new Map(spans.map(({ node, pool }) => [node, pool]));
  for (const { workload, node, atSeconds, replacementReadySeconds } of evictions) {
    const [tally, pool] = [byWorkload.get(workload), pools.get(node)];
    if (!tally || pool === undefined) continue;
    tally.evictionsByPool.set(pool, (tally.evictionsByPool.get(pool) ?? 0) + 1);
    if (replacementReadySeconds === null) continue;
    tally.timed++;
    tally.seconds += replacementReadySeconds - atSeconds;
  }
  return tallies.flatMap(({ budget, timed, seconds, evictionsByPool }) =>
    timed > 0 ? { ref: budgetRef(budget), roundSeconds: seconds / timed, evictionsByPool } : [],
  );
}

/** One for each version that the workers are taken to. */
function stepsOf(view: View, now: Settings, timeline: readonly Span[], all: readonly PlanEviction[]): StepWork[] {
  const kinds: Span["kind"][] = ["update", "replace", "inService"];
  const changed = timeline.filter(({ pool, kind }) => pool !== CONTROL_PLANE && kinds.includes(kind));
  return [...groupBy(changed, ({ to }) => to).values()].map((spans) => {
    const start = spans[0].startSeconds;
    const end = spans.reduce((last, { endSeconds }) => Math.max(last, endSeconds), 0);
    const evictions = all.filter(({ atSeconds }) => atSeconds >= start && atSeconds < end);
    const pools = [...groupBy(spans, ({ pool }) => pool)].map(([pool, own]) =>
      poolWorkOf(own, { surge: now.maxSurge.get(pool) ?? 0 }),
    );
    return { seconds: end - start, pools, budgets: budgetWorkOf(view.world, spans, evictions) };
  });
}

/** By the resource that is scarcest. */
function roomFor({ pods }: World, nodes: readonly NodeInfo[]): number {
  const shareOf = (used: (name: string) => number, size: (node: NodeInfo) => number): number =>
    nodes.reduce((sum, { name }) => sum + used(name), 0) / nodes.reduce((sum, node) => sum + size(node), 0) || 0;
  const shares = (["milliCpu", "memoryBytes"] as const).map((key) =>
    shareOf(
      (name) => pods.loadOf(name).requests[key],
      ({ allocatable }) => allocatable[key],
    ),
  );
  const ofPods = shareOf(
    (name) => pods.loadOf(name).pods,
    ({ maxPods }) => maxPods,
  );
  return Math.max(1, Math.floor(nodes.length * (1 - Math.max(ofPods, ...shares))));
}

function settingsOf(view: View): Settings {
  const { spec } = view.record;
  const { canary, maxUnavailable } = spec.rollout;
  const { workers } = fleetOf(view);
  const byPool = (key: "unavailable" | "surge"): Map<string, number> =>
    new Map(workers.map((pool) => [pool.name, limitsOf(pool, sizeOf(pool))[key]]));
  const nodes = workers.flatMap((pool) => pool.nodes);
  return {
    canaryNodes: canary.nodes,
    soakSeconds: canary.soakSeconds,
    poolsAtOnce: poolsAtOnce(view),
    sharedLimit:
      maxUnavailable === undefined
        ? Infinity
        : Math.max(1, sharedLimitOf(maxUnavailable, workerCount(workers)) - alreadyOut(workers)),
    roomFor: spec.drain.enabled ? roomFor(view.world, nodes) : nodes.length,
    maxUnavailable: byPool("unavailable"),
    maxSurge: byPool("surge"),
    allowed: new Map([...view.world.pods.budgets.values()].map((budget) => [budgetRef(budget), allowedBy(budget)])),
  };
}

/** A first shared limit is a tenth of the workers, as a pool's own is by default, and holds no pool below its own. */
function sharedLimitChange(view: View, now: Settings): Change[] {
  const { workers } = fleetOf(view);
  const count = workerCount(workers);
  const first = Math.max(2, Math.floor(count / 10), ...now.maxUnavailable.values());
  const sharedLimit = Number.isFinite(now.sharedLimit) ? 2 * now.sharedLimit : first;
  const value = sharedLimit + alreadyOut(workers);
  if (workers.length < 2 || !canRollTogether(view) || value > BOLDEST.nodes * count) return [];
  const settings = { sharedLimit, poolsAtOnce: now.poolsAtOnce === 1 ? Infinity : now.poolsAtOnce };
  return [{ setting: "rollout.maxUnavailable", value, settings }];
}

/** A group that has limits of its own goes by those, and a surge onto spare servers by how many there are. */
function poolChange({ traits }: View, now: Settings, pool: Pool): Change[] {
  const key = (now.maxSurge.get(pool.name) ?? 0) > 0 ? "maxSurge" : "maxUnavailable";
  const value = 2 * (now[key].get(pool.name) ?? 0);
  const isOpen =
    key === "maxSurge" ? traits.machines !== "spares" && value <= sizeOf(pool) : value <= BOLDEST.nodes * sizeOf(pool);
  if (!isOpen || pool.groups.some(({ limits }) => limits)) return [];
  const settings = { [key]: new Map(now[key]).set(pool.name, value) };
  return [{ setting: `strategy.${key}`, object: poolRef(pool.name), value, settings }];
}

function budgetChange({ world }: View, now: Settings, steps: readonly StepWork[]): Change[] {
  let slowest = { ref: "", seconds: 0 };
  for (const { budgets, pools } of steps) {
    for (const budget of budgets) {
      const seconds = budgetSeconds(budget, pools, now);
      if (seconds > slowest.seconds) slowest = { ref: budget.ref, seconds };
    }
  }
  const budget = [...world.pods.budgets.values()].find((one) => budgetRef(one) === slowest.ref);
  const allowed = budget ? 2 * allowedBy(budget) : Infinity;
  // Half of a quorum's members is one too many, and an operator sets its budget for its data's sake.
  if (!budget || allowed >= BOLDEST.pods * budget.expectedPods || isOperatorManaged(world, budget)) return [];
  const settings = { allowed: new Map(now.allowed).set(slowest.ref, allowed) };
  return budget.minAvailable === undefined
    ? [{ setting: "spec.maxUnavailable", object: slowest.ref, value: allowed, settings }]
    : [{ setting: "spec.minAvailable", object: slowest.ref, value: budget.expectedPods - allowed, settings }];
}

/** The settings that would each shorten the run by enough to tell, the largest saving first. */
export function savingsOf(view: View, { outcome, evictions }: Rehearsal, timeline: readonly Span[]): Saving[] {
  if (fellShort(outcome)) return [];
  const now = settingsOf(view);
  const steps = stepsOf(view, now, timeline, evictions);
  const least = Math.max(
    WORTH_TELLING.seconds,
    WORTH_TELLING.share * steps.reduce((sum, { seconds }) => sum + seconds, 0),
  );
  const workedOn = new Set(steps.flatMap(({ pools }) => pools.map(({ name }) => name)));
  // Among many pools, only a large one can hold enough of the time.
  const largest = fleetOf(view)
    .workers.filter(({ name }) => workedOn.has(name))
    .sort((a, b) => sizeOf(b) - sizeOf(a))
    .slice(0, 1 / WORTH_TELLING.share);
  const changes: Change[] = [
    ...sharedLimitChange(view, now),
    ...largest.flatMap((pool) => poolChange(view, now, pool)),
    { setting: "rollout.canary.nodes", value: 1, settings: { canaryNodes: 1 } },
    { setting: "rollout.canary.soakSeconds", value: 0, settings: { soakSeconds: 0 } },
    ...budgetChange(view, now, steps),
  ];
  const savings = changes.map(({ settings, ...change }) => {
    const seconds = steps.reduce((sum, step) => sum + secondsSaved(step, now, { ...now, ...settings }), 0);
    return { ...change, seconds: Math.round(seconds) };
  });
  return savings.filter(({ seconds }) => seconds >= least).sort((a, b) => b.seconds - a.seconds);
}
