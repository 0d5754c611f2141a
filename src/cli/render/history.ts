import type { Work } from "../../model/details.ts";
import { isErrandRun, kindOf, type NodeChange, type RunStory, resultText, versionsText } from "../../model/history.ts";
import { durationText } from "../../model/reason.ts";
import type { PastRun } from "../../model/record.ts";
import { heading, type Line, paragraph, sections, table, toned } from "../terminal/lines.ts";
import { WORK } from "./plan.ts";
import { timeText } from "./reasons.ts";

const MOST_ROWS = 200;

export function historyLines(runs: readonly PastRun[]): Line[] {
  if (runs.length === 0) return ["No run has ended yet."];
  const rows = runs.map((run) => [
    run.id,
    kindOf(run),
    durationText((run.endedAt - run.startedAt) / 1000),
    isErrandRun(run) ? "" : versionsText(run.from, run.to),
    resultText(run),
    String(run.nodesChanged),
    run.by,
    run.reason ?? "",
  ]);
  return table([heading("RUN (UTC)", "KIND", "TOOK", "VERSION", "RESULT", "NODES", "BY", "REASON"), ...rows]);
}

/** Those with no value are left out. */
export function runFacts(run: RunStory): [string, string][] {
  const facts: [string, string | undefined][] = [
    ["Kind", run.kind],
    ["Work", run.work],
    ["Result", resultText(run)],
    ["By", run.by],
    ["Reason", run.reason],
    ["Version", isErrandRun(run) ? "" : versionsText(run.from, run.to)],
    ["Started", timeText(run.startedAt)],
    ["Took", durationText(run.seconds)],
    ["Nodes", `${run.nodesChanged} changed`],
    ["Skipped", run.skipped.join(", ")],
    ["Held out", run.heldOut?.join(", ")],
    ["Waivers", run.accepted.join(", ")],
    ["Snapshots", run.snapshots.join(", ")],
  ];
  return facts.filter((fact): fact is [string, string] => !!fact[1]);
}

const WORDS: Record<string, string> = WORK;

function workCells({ pool, kind, from, to, phases, outcome, failedIn }: Omit<Work, "count">): string[] {
  const versions = kind === "remove" || kind === "forget" ? (from ?? "") : versionsText(from, to);
  return [pool, WORDS[kind] ?? kind, versions, phases.join(", "), failedIn ? `${outcome} in ${failedIn}` : outcome];
}

const OF_WORK = ["Pool", "Work", "Version", "Phases", "Outcome"];

/** Each with its titles first. */
export const nodeRows = (nodes: readonly NodeChange[]): string[][] => [
  ["Node", ...OF_WORK, "Started", "Took"],
  ...nodes.map((node) => [node.node, ...workCells(node), timeText(node.startedAt), durationText(node.seconds)]),
];
export const workRows = (works: readonly Work[]): string[][] => [
  [...OF_WORK, "Steps"],
  ...works.map((work) => [...workCells(work), String(work.count)]),
];

const tableOf = ([titles = [], ...rows]: readonly string[][]): Line[] =>
  rows.length > 0 ? table([heading(...titles.map((title) => title.toUpperCase())), ...rows]) : [];

/** A long run is summed up, and only what did not end well is listed. */
export function runLines(run: RunStory, width: number): Line[] {
  const isLong = run.nodes.length > MOST_ROWS;
  const listed = isLong ? run.nodes.filter(({ outcome }) => outcome !== "done") : run.nodes;
  const notes = [isLong && "For every node, pass --report FILE or -o json.", run.missing];
  return sections(
    [
      [toned("faint", "Run "), toned("strong", run.id)],
      ...runFacts(run).flatMap(([name, value]) => paragraph(toned("faint", name.padEnd(11)), value, width)),
    ],
    isLong ? tableOf(workRows(run.works)) : [],
    tableOf(nodeRows(listed)),
    notes.flatMap((note) => (note ? paragraph("", note, width) : [])),
  );
}
