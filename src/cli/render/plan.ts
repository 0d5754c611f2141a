import type { PlanReport } from "../../app/plan/report.ts";
import type { Span as Stretch } from "../../app/plan/timeline.ts";
import type { Timing } from "../../app/plan/timings.ts";
import { maintenanceText, selectionText } from "../../model/maintenance.ts";
import { durationText, listOf, plural } from "../../model/reason.ts";
import { sameCommandWith } from "../invocation.ts";
import { fact, heading, type Line, paragraph, type Span, sections, table, toned } from "../terminal/lines.ts";
import { addonStepLines } from "./addonSteps.ts";
import { orderLines } from "./addons.ts";
import { hostWorkLines, policyLines, workloadLines } from "./consequenceLines.ts";
import { findingList } from "./reasons.ts";
import { savingsText } from "./savings.ts";
import { areBudgetsUnseen, uncheckedText } from "./unchecked.ts";

const MOST_ROWS = 24;
export const WORK: Record<Stretch["kind"], string> = {
  components: "components",
  inService: "in service",
  update: "in place",
  replace: "replace",
  add: "add",
  remove: "remove",
  forget: "forget",
  drain: "hold out",
  return: "return",
};
const SOURCES: Record<Timing["source"], string> = {
  flag: "from the flag",
  manifest: "from the manifest",
  history: "as in past runs",
  default: "by default",
};

/** Too many rows to read become one for each pool, version and kind of work. */
function condensed(timeline: readonly Stretch[]): readonly Stretch[] {
  if (timeline.length <= MOST_ROWS) return timeline;
  const groups = new Map<string, { all: Stretch; count: number }>();
  for (const stretch of timeline) {
    const key = `${stretch.pool} ${stretch.to} ${stretch.kind}`;
    const { all, count } = groups.get(key) ?? { all: stretch, count: 0 };
    const node = count === 0 ? stretch.node : plural(count + 1, "node");
    groups.set(key, {
      all: { ...all, node, endSeconds: Math.max(all.endSeconds, stretch.endSeconds) },
      count: count + 1,
    });
  }
  return [...groups.values()].map(({ all }) => all);
}

function bar(
  { startSeconds, endSeconds }: Pick<Stretch, "startSeconds" | "endSeconds">,
  totalSeconds: number,
  cells: number,
): Span {
  const cellOf = (seconds: number): number => Math.round((seconds / Math.max(totalSeconds, 1)) * cells);
  const first = Math.min(cellOf(startSeconds), cells - 1);
  return toned("accent", " ".repeat(first) + "█".repeat(Math.max(1, cellOf(endSeconds) - first)));
}

function timelineLines({ timeline, addonSteps = [], estimate }: PlanReport, width: number): Line[] {
  const all = [
    ...addonSteps.map((step) => ({ ...step, node: step.addon, pool: "-", work: "add-on" })),
    ...condensed(timeline).map((stretch) => ({ ...stretch, work: WORK[stretch.kind] })),
  ].sort((a, b) => a.startSeconds - b.startSeconds);
  if (all.length === 0) return [];
  const rows = all.map((stretch) => {
    const { node, pool, work, to, startSeconds, endSeconds } = stretch;
    return { stretch, cells: [node, pool, work, to, durationText(startSeconds), durationText(endSeconds)] };
  });
  const titles = ["NODE", "POOL", "WORK", "VERSION", "START", "END"];
  const widest = (title: string, column: number): number =>
    Math.max(title.length, ...rows.map(({ cells }) => cells[column]?.length ?? 0)) + 2;
  const room = Math.min(30, width - 1 - titles.map(widest).reduce((sum, each) => sum + each));
  const drawn = rows.map(({ stretch, cells }) => (room < 8 ? cells : [...cells, bar(stretch, estimate.seconds, room)]));
  return table([heading(...titles), ...drawn]);
}

export function pathText({ from, path, workerPath }: PlanReport): string {
  if (path.length === 0) return workerPath.length > 0 ? `workers to ${workerPath.join(", then ")}` : "";
  const differs = workerPath.length > 0 && workerPath.join() !== path.join();
  return [...(from ? [from] : []), ...path].join(" → ") + (differs ? `; workers go to ${listOf(workerPath)}` : "");
}

export const workText = ({ maintenance }: PlanReport): string =>
  maintenance ? maintenanceText(maintenance.asked) : "";
export const chosenText = ({ selection }: PlanReport): string => (selection ? selectionText(selection) : "");

export function dueText({ maintenance }: PlanReport): string {
  if (!maintenance) return "";
  const { due, chosen } = maintenance;
  const named = due.map(({ node, updates, reboot, certificatesExpireAt: expiry }) => {
    const causes = [
      updates && `updates of ${listOf(updates, 3)}`,
      reboot,
      expiry !== undefined && `a certificate expires on ${new Date(expiry).toISOString().slice(0, 10)}`,
    ].filter(Boolean);
    return causes.length > 0 ? `${node} (${causes.join("; ")})` : node;
  });
  return `on ${due.length} of ${plural(chosen, "node")}${due.length > 0 ? `: ${listOf(named, 10)}` : ""}`;
}

export function timingsText({ timings, timeline, estimate }: PlanReport): string {
  const has = (...kinds: Stretch["kind"][]): boolean => timeline.some(({ kind }) => kinds.includes(kind));
  const used: [boolean, string, Timing][] = [
    [estimate.prepareSeconds > 0, "hosts to fetch a version", timings.prepare],
    [has("components"), "a node's control plane", timings.controlPlane],
    [has("update"), "a drained node", timings.node],
    [has("inService"), "work on a node in service", timings.node],
    [has("add", "replace"), "a new machine", timings.machine],
    [estimate.evictions > 0 && timings.stop.source === "history", "a pod to stop", timings.stop],
  ];
  return used
    .filter(([isUsed]) => isUsed)
    .map(([, what, { seconds, source }]) => `${durationText(seconds)} for ${what} (${SOURCES[source]})`)
    .join(", ");
}

export function timeTakenText({ estimate, rehearsed }: PlanReport): string {
  const workers = estimate.workerSeconds > 0 ? `, ${durationText(estimate.workerSeconds)} of it on workers` : "";
  const { seconds, lowSeconds, highSeconds } = estimate;
  const range = `${durationText(lowSeconds)} to ${durationText(highSeconds)}`;
  const total = rehearsed ? `likely ${durationText(seconds)} (${range})` : `blocked after ${durationText(seconds)}`;
  return `${total}${workers}; ${plural(estimate.evictions, "eviction")}`;
}

export function supposesText({ supposes }: PlanReport): string {
  return supposes.length > 0 ? `that ${listOf(supposes)}; as things are, the run would stop before its end` : "";
}

export const keptText = ({ kept }: PlanReport): string =>
  kept.length > 0 ? `from an earlier run: ${kept.join(" ")}. Turn one off with --unset FLAG.` : "";

export function paceText({ pace, findings, rehearsed }: PlanReport): string {
  // The rehearsal gets past the budgets that findings name by taking them to be open.
  const named = findings.flatMap(({ objects }) =>
    objects.filter((object) => object.startsWith("PodDisruptionBudget/")),
  );
  const shut = [...new Set(named)];
  const proviso = shut.length > 0 ? `, once ${listOf(shut, 3)} ${shut.length === 1 ? "lets" : "let"} pods go` : "";
  if (pace) {
    const spent = `${pace.evictions === 1 ? "uses" : "use"} up ${pace.budget} for ${durationText(pace.disruptedSeconds)}`;
    return `set by ${pace.workload}: its ${plural(pace.evictions, "eviction")} ${spent}`;
  }
  if (!rehearsed) return "not known, since the rehearsal did not reach the end";
  if (areBudgetsUnseen(findings)) return "set by the nodes alone; budgets that were not seen may slow it";
  return `set by the nodes themselves${proviso || "; no budget holds them up for long"}`;
}

export function noReturnText({ pointOfNoReturn: point }: PlanReport): string {
  if (!point) return "";
  const when = `after ${durationText(point.atSeconds)}, when ${point.node} starts on ${point.version}`;
  return `${when}: the point of no return, short of an etcd restore`;
}

function estimateLines(plan: PlanReport, width: number): Line[] {
  const { windows, timeline } = plan;
  if (timeline.length === 0) return [];
  return [
    ...fact("Time", timeTakenText(plan), width),
    ...fact("No undo", noReturnText(plan), width),
    ...fact("Supposes", supposesText(plan), width),
    ...fact("Pace", paceText(plan), width),
    ...fact("Faster", savingsText(plan), width),
    ...fact("Windows", windows.length > 0 ? `${windows.length} needed: ${listOf(windows)}` : "", width),
    ...fact("Assumes", timingsText(plan), width),
  ];
}

export function verdictText({
  ok,
  findings,
  timeline,
  changes,
  cluster,
  rehearsed,
  supposes,
  maintenance,
}: PlanReport): string {
  const blockers = findings.filter(({ severity }) => severity === "blocker").length;
  if (!ok) return `The plan has ${plural(blockers, "blocker")}.`;
  if (!changes && !maintenance && findings.some(({ code }) => code === "Reversible"))
    return "Nothing to do until you finalize or roll back.";
  if (!changes && maintenance?.chosen === 0 && findings.some(({ code }) => code === "NodeHeldOut"))
    return "Nothing to do: every chosen node is held out.";
  if (!changes) return `Nothing to do: ${maintenance ? "it is due on no node" : `${cluster} is as it should be`}.`;
  if (!rehearsed) return "The run may go ahead, but will stop before its end unless the warnings are seen to.";
  if (supposes.length > 0) return "The run may go ahead, but is predicted to stop before its end.";
  return timeline.length > 0 ? "Nothing blocks the plan." : "No node is taken out of service.";
}

function verdictLines(plan: PlanReport, width: number): Line[] {
  const unchecked = uncheckedText(plan.findings);
  return [
    [plan.ok ? toned("good", "✔ ") : toned("bad", "✗ "), verdictText(plan)],
    ...(unchecked ? paragraph("  ", unchecked, width) : []),
  ];
}

export interface ShownPlan extends PlanReport {
  /** Clears every blocker. */
  readonly command?: string;
}

/** Adds the command, where flags are all that the blockers need. */
export function withCommand(plan: PlanReport): ShownPlan {
  const blockers = plan.findings.filter(({ severity }) => severity === "blocker");
  if (blockers.length === 0 || !blockers.every(({ flags }) => flags)) return plan;
  return { ...plan, command: sameCommandWith(blockers.flatMap(({ flags = [] }) => flags)) };
}

/** Never wrapped, so that it can be copied. */
const commandLines = ({ command }: ShownPlan): Line[] => (command ? ["  If you agree, run:", `    ${command}`] : []);

export function planLines(plan: ShownPlan, width: number): Line[] {
  return sections(
    [
      [toned("faint", "Plan for "), toned("strong", plan.cluster)],
      ...fact("Path", pathText(plan), width),
      ...fact("Kept", keptText(plan), width),
      ...fact("Only", chosenText(plan), width),
      ...fact("Work", workText(plan), width),
      ...fact("Due", dueText(plan), width),
    ],
    orderLines(plan.addonsNeeded ?? [], plan.path, width),
    timelineLines(plan, width),
    policyLines(plan, width),
    hostWorkLines(plan, width),
    addonStepLines(plan),
    workloadLines(plan, width),
    estimateLines(plan, width),
    findingList(plan.findings, width),
    [...verdictLines(plan, width), ...commandLines(plan)],
  );
}
