import { classOfCode, hasTag } from "../../model/codes.ts";
import { heldOutOn } from "../../model/heldOut.ts";
import { CONTROL_PLANE } from "../../model/names.ts";
import { isHalt, isRoutine, needsAttention, type Reason } from "../../model/reason.ts";
import type { Condition, NodeHeldOut, PoolStatus, ReversibleStatus, Status } from "../../model/report.ts";
import { isOlder, isSameVersion, oldestOf } from "../../model/version.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { censusOf } from "../cluster/census.ts";
import { isPlanned } from "../cluster/changing.ts";
import { componentVersionsOf, reversibleFromOn } from "../cluster/components.ts";
import { hasDrifted } from "../cluster/drift/index.ts";
import { dueOn } from "../cluster/drift/maintenance.ts";
import { watchedProblem } from "../cluster/health.ts";
import { fleetOf, goalAt, type Pool } from "../cluster/pools.ts";
import { reversibleReason, reversibleStatusOf } from "../cluster/reversible.ts";
import { onlyMaintains } from "../maintenance/asked.ts";
import { Memo } from "../memo.ts";
import { doingText } from "../tasks/describe.ts";
import { downgradeOf } from "../upgrade/path.ts";
import type { View } from "../view.ts";
import { explain } from "./why.ts";

function tally(values: readonly (string | undefined)[]): Record<string, number> {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value ?? "unknown", (counts.get(value ?? "unknown") ?? 0) + 1);
  return Object.fromEntries(counts);
}

const unproved = new Memo<ReadonlySet<string>>();

/** S14: a node may report the new version long before it has been tested and given back, and may fail in between. */
function isUnproved({ world, record }: View, node: string): boolean {
  const tasks = record.run?.tasks;
  const changed = (): string[] =>
    tasks?.flatMap(({ kind, touched, node: name }) => (touched && kind !== "drain" && kind !== "return" ? name : [])) ??
    [];
  return unproved.get(world, "", [tasks], () => new Set(changed())).has(node);
}

export function isUpdated(view: View, pool: Pool, node: NodeInfo): boolean {
  if (isUnproved(view, node.name)) return false;
  const goal = goalAt(pool, view.record.spec.version);
  const lags = pool.controlPlane && componentVersionsOf(view, node).some((version) => isOlder(version, goal.version));
  const { run } = view.record;
  if (onlyMaintains(run)) return !hasDrifted(view, node, pool, goal) && dueOn(run, node, false).length === 0;
  const isReversible = pool.controlPlane && reversibleFromOn(view, node.name) !== undefined;
  return !lags && !isReversible && !hasDrifted(view, node, pool, goal);
}

/** Components move before their kubelets, and after an abort may stay ahead of them. */
function componentTally(view: View, { controlPlane, nodes }: Pool): Pick<PoolStatus, "componentVersions"> {
  const seen = (controlPlane ? nodes : []).flatMap((node) => {
    const version = oldestOf(componentVersionsOf(view, node));
    return version ? { version, differs: !isSameVersion(version, node.kubeletVersion ?? version) } : [];
  });
  return seen.some(({ differs }) => differs) ? { componentVersions: tally(seen.map(({ version }) => version)) } : {};
}

/** S10: a machine that is being deleted counts in `replicas` and in nothing else. */
function poolStatusOf(view: View, pool: Pool): PoolStatus {
  const census = censusOf(view, pool);
  const staying = pool.nodes.filter((node) => !census.leaving.has(node.name));
  const ready = staying.filter((node) => (pool.controlPlane ? !watchedProblem(view, node) : node.ready));
  const busy = new Set(view.record.run?.tasks.map((task) => task.node));
  return {
    name: pool.name,
    desired: pool.replicas ?? census.size,
    replicas: census.machines.size,
    updated: staying.filter((node) => isUpdated(view, pool, node)).length,
    ready: ready.length,
    available: ready.filter((node) => !node.unschedulable && !busy.has(node.name)).length,
    deleting: census.leaving.size,
    versions: tally(pool.nodes.map((node) => node.kubeletVersion)),
    ...componentTally(view, pool),
    ...(view.traits.os && { osImages: tally(pool.nodes.map((node) => node.osImage)) }),
  };
}

function stateOf({ record: { run } }: View): Status["state"] {
  if (!run) return "idle";
  if (run.control === "abort") return "aborting";
  if (run.tasks.some((task) => task.failure) || run.holds.some(isHalt)) return "halted";
  return run.control === "pause" ? "paused" : "running";
}

const MOST_MESSAGES = 10;
const NO_API = "No API server answers.";

export const messagesOf = (reasons: readonly Reason[]): string =>
  reasons
    .slice(0, MOST_MESSAGES)
    .map(({ message }) => message)
    .join("\n");

/** What the conditions are made from, by the core or by a driver that counts its machines itself. */
export interface Circumstances {
  readonly pools: readonly PoolStatus[];
  readonly complete: boolean;
  readonly serves: boolean;
  readonly reasons: readonly Reason[];
  /** Those that need a person. */
  readonly causes: readonly Reason[];
  /** Undefined while nothing moves. */
  readonly progress: { readonly reason: string; readonly message: string } | undefined;
  readonly observedGeneration: number;
  /** Conditions are not stored, so each has the time of the last event known to bear on it. */
  changedAt(type: Condition["type"]): number;
}

export function conditionsOf(now: Circumstances): Condition[] {
  const { pools, complete, serves, reasons, causes, progress, observedGeneration } = now;
  const condition = (type: Condition["type"], holds: boolean, reason: string, message: string): Condition => {
    const lastTransitionTime = new Date(now.changedAt(type)).toISOString().replace(/\.\d+Z$/, "Z");
    return { type, status: holds ? "True" : "False", reason, message, observedGeneration, lastTransitionTime };
  };
  const short = (count: "ready" | "updated"): string =>
    pools
      .flatMap((pool) => (pool[count] < pool.desired ? `${pool.name}: ${pool[count]} of ${pool.desired} ${count}` : []))
      .join("; ");
  const [outdated, unready] = [short("updated"), short("ready")];
  const lacking = complete ? "" : outdated || unready || messagesOf(reasons);
  const paused = reasons.filter(({ code }) => code === "Paused");
  return [
    condition("Ready", complete, complete ? "Complete" : "Incomplete", lacking),
    condition("Available", serves, serves ? "Serving" : "ControlPlaneDown", unready || (serves ? "" : NO_API)),
    condition("UpToDate", outdated === "", outdated ? "Outdated" : "UpToDate", outdated),
    condition("Progressing", progress !== undefined, progress?.reason ?? "Idle", progress?.message ?? ""),
    condition("Paused", paused.length > 0, paused.length > 0 ? "Paused" : "NotPaused", messagesOf(paused)),
    condition("Blocked", causes.length > 0, causes[0]?.code ?? "NotBlocked", messagesOf(causes)),
  ];
}

function circumstancesOf(view: View, pools: readonly PoolStatus[], complete: boolean): Circumstances {
  const { run, history, observedGeneration } = view.record;
  const reasons = explain(view);
  const nodeChangedAt = [...view.world.nodes.values()].reduce((last, node) => Math.max(last, node.readyChangedAt), 0);
  const runChangedAt = run?.startedAt ?? history[0]?.endedAt ?? nodeChangedAt;
  const isLoneRestart =
    pools[0]?.replicas === 1 && run?.tasks.some((task) => task.pool === CONTROL_PLANE && isPlanned(view, task));
  const isExpected = ({ code }: Reason): boolean => code === "ApiUnreachable" && isLoneRestart === true;
  const causes = run ? reasons.filter((reason) => needsAttention(reason) && !isExpected(reason)) : [];
  const waiting = reasons.filter(
    ({ code }) => isRoutine({ code }) && (hasTag(code, "consequence") || classOfCode(code) === "waiting"),
  );
  const settledAt = run?.settledAt ?? runChangedAt;
  const times: Record<string, number> = { Available: nodeChangedAt, Paused: settledAt, Blocked: settledAt };
  return {
    ...{ pools, complete, reasons, observedGeneration },
    serves: view.world.api.state === "up" && (pools[0]?.ready ?? 0) > 0,
    causes: causes.length > 0 ? [...causes, ...waiting] : [],
    progress: run && { reason: reasons[0]?.code ?? "Running", message: messagesOf(reasons) },
    changedAt: (type) => times[type] ?? runChangedAt,
  };
}

function reversibleCondition(status: ReversibleStatus, like: Condition): Condition {
  const { message, fix } = reversibleReason(status);
  const reason = status.state.replace(/^./, (letter) => letter.toUpperCase());
  return {
    ...like,
    type: "Reversible",
    status: status.canGoBack ? "True" : "False",
    reason,
    message: `${message} ${fix}`,
  };
}

function heldOutStatus(node: NodeInfo): NodeHeldOut[] {
  const held = heldOutOn(node);
  return held
    ? [{ node: node.name, by: held.by, reason: held.reason, since: held.since, cordoned: node.unschedulable }]
    : [];
}

export function statusOf(view: View): Status {
  const { record } = view;
  const reversible = reversibleStatusOf(view);
  const fleet = fleetOf(view);
  const controlPlane = poolStatusOf(view, fleet.controlPlane);
  const pools = fleet.workers.map((pool) => poolStatusOf(view, pool));
  const all = [controlPlane, ...pools];
  const isWhole = ({ desired, replicas, updated, ready }: PoolStatus): boolean =>
    replicas === desired && updated === desired && ready === desired;
  const complete = !record.run && controlPlane.replicas > 0 && all.every(isWhole) && !downgradeOf(view);
  const conditions = conditionsOf(circumstancesOf(view, all, complete));
  const [ready] = conditions;
  return {
    cluster: record.spec.name,
    target: record.spec.version,
    complete,
    state: stateOf(view),
    step: record.upgrade?.step?.version,
    ...(reversible && { reversible }),
    controlPlane,
    pools,
    inFlight: (record.run?.tasks ?? []).map((task) => {
      const { node, pool, kind, stage, startedAt } = task;
      return { node, pool, kind, stage, startedAt, doing: doingText(view, task), failed: task.failure !== undefined };
    }),
    ...(record.run?.errandsOnly === "whole" && { errandsOnly: true }),
    ...(fleet.heldOut.length > 0 && { heldOut: fleet.heldOut.flatMap(heldOutStatus) }),
    conditions: reversible && ready ? [...conditions, reversibleCondition(reversible, ready)] : conditions,
  };
}
