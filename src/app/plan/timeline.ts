import { passesPointOfNoReturn, type View } from "../../core/index.ts";
import { CONTROL_PLANE } from "../../model/names.ts";
import type { Task } from "../../model/record.ts";
import type { PlanEviction, PlanStep, PointOfNoReturn, RunEvent } from "../../model/report.ts";

export interface Span extends PlanStep {
  readonly kind: Task["kind"] | "replace";
}

/** A task that the rehearsal saw to its end. */
export interface Finished {
  readonly task: Task;
  readonly startSeconds: number;
  readonly endSeconds: number;
}

export function finishedOf({ kind, task, at }: RunEvent, zero: number): Finished | undefined {
  if (kind !== "finished" || !task) return undefined;
  return { task, startSeconds: Math.max(0, task.startedAt - zero) / 1000, endSeconds: (at - zero) / 1000 };
}

function spanOf({ task, startSeconds, endSeconds }: Finished): Span {
  const { node, pool, kind, from, version } = task;
  return { node, pool, kind, from: from ?? version, to: version, startSeconds, endSeconds };
}

function merged(added: Span, removed: Span): Span {
  return {
    ...removed,
    kind: "replace",
    to: added.to,
    startSeconds: Math.min(added.startSeconds, removed.startSeconds),
    endSeconds: Math.max(added.endSeconds, removed.endSeconds),
  };
}

/** Names the replacement that a task is half of. A group does not say which machine is for which, so they pair in turn. */
function replacements(): (task: Task) => string | undefined {
  const counts = new Map<string, number>();
  return ({ kind, node, pool, version, replaces, machine }) => {
    if (kind !== "add" && kind !== "remove" && kind !== "forget") return undefined;
    if (machine === undefined) return kind === "add" ? replaces : node;
    const key = `${pool} ${version} ${kind}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return `${pool} ${version} ${counts.get(key)}`;
  };
}

/** In order of start. The two halves of a replacement become one span, under the old node's name. */
export function timelineOf(finished: readonly Finished[]): Span[] {
  const spans: Span[] = [];
  const halves = new Map<string, { index: number; span: Span }>();
  const replacedBy = replacements();
  for (const entry of finished) {
    const span = spanOf(entry);
    const adds = span.kind === "add";
    const old = replacedBy(entry.task);
    const other = old === undefined ? undefined : halves.get(old);
    if (old !== undefined && other && (other.span.kind === "add") !== adds) {
      spans[other.index] = adds ? merged(span, other.span) : merged(other.span, span);
      halves.delete(old);
      continue;
    }
    if (old !== undefined) halves.set(old, { index: spans.length, span });
    spans.push(span);
  }
  return spans.sort((a, b) => a.startSeconds - b.startSeconds);
}

export function stepsOf(timeline: readonly Span[]): PlanStep[] {
  return timeline.filter(({ kind }) => kind !== "components").map(({ kind: _, ...step }) => step);
}

/** From the first worker's cordon or eviction to the end of the last worker's step. */
export function workerSecondsOf(timeline: readonly Span[], evictions: readonly PlanEviction[]): number {
  const workers = timeline.filter(({ pool }) => pool !== CONTROL_PLANE);
  const names = new Set(workers.map(({ node }) => node));
  const firstEviction = evictions.find(({ node }) => names.has(node))?.atSeconds ?? Number.POSITIVE_INFINITY;
  const end = workers.reduce((latest, { endSeconds }) => Math.max(latest, endSeconds), 0);
  return workers[0] ? Math.round((end - Math.min(workers[0].startSeconds, firstEviction)) * 1000) / 1000 : 0;
}

export function pointOfNoReturnIn(view: View, finished: readonly Finished[]): PointOfNoReturn | undefined {
  const passes = passesPointOfNoReturn(view);
  const [first] = finished.filter(({ task }) => passes(task)).sort((a, b) => a.startSeconds - b.startSeconds);
  if (!first) return undefined;
  // A new machine gets another name in the run, so it goes by the node that it replaces, as in the steps.
  const { node, pool, machine, replaces, version } = first.task;
  const replacedInGroup =
    machine && finished.find(({ task }) => task.kind === "remove" && task.pool === pool)?.task.node;
  return { atSeconds: first.startSeconds, node: replaces ?? replacedInGroup ?? node, version };
}
