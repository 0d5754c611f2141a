import type { ReasonCode } from "../../model/codes.ts";
import { groupBy } from "../../model/groupBy.ts";
import { refOf } from "../../model/names.ts";
import { durationText, type Finding, listOf, plural } from "../../model/reason.ts";
import type { Preempted } from "../../model/report.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { zoneOf } from "../cluster/pools.ts";
import { isLoneNode } from "../guard/eviction.ts";
import type { View } from "../view.ts";
import { withWaivers } from "./accepts.ts";
import { LONE_NODE_REMEDY, type Misfit } from "./misfits.ts";
import { findingsFrom, type Issue } from "./observation.ts";
import { bySeverity, isBlocker, mayStopTheRun } from "./outcome.ts";
import type { SpentBudget, Stall } from "./stalls.ts";

// Findings that only a rehearsal can make.

/** What each safety rule does while it waits for the pod, and what a waiver of it gives up. */
const GUARDS: Partial<Record<ReasonCode, { readonly does: string; readonly consent: string }>> = {
  LastReadyPod: { does: "refit does not take the workload's last Ready pod", consent: "let the workload be down" },
  PodHasNowhereToGo: { does: "refit does not remove the machine", consent: "let the pod wait" },
  WorkloadRegressed: { does: "refit halts, since the workload was healthy before", consent: "go on without that pod" },
  CriticalPodNotReady: {
    does: "refit takes no node out, since the pod is critical",
    consent: "go on without that pod",
  },
};

const OF_UNREADY_PODS = ["LastReadyPod", "WorkloadUnhealthy"];

const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** The budget that each of the stalls would have got past. */
export const loosestBudget = (stalls: readonly Stall[]): SpentBudget | undefined =>
  stalls.flatMap(({ budget }) => budget ?? []).sort((a, b) => a.keeps - b.keeps)[0];

function patchOf({ namespace, name, limit }: SpentBudget): string {
  const spec = { minAvailable: null, maxUnavailable: null, ...limit };
  return `loosen the budget: \`kubectl -n ${namespace} patch pdb ${name} --type merge -p '${JSON.stringify({ spec })}'\``;
}

function nodeRemedy(world: World, { wantsNode }: Misfit, names: readonly string[]): string | undefined {
  const size = ({ allocatable }: NodeInfo): number => allocatable.milliCpu * allocatable.memoryBytes;
  const nodes = names.flatMap((name) => world.nodes.get(name) ?? []).sort((a, b) => size(b) - size(a));
  const places = groupBy(nodes, (node) => (wantsNode === "inEachZone" && zoneOf(node)) || "");
  const models = [...places.values()].map(([{ name }]) => name);
  if (!wantsNode) return undefined;
  return models.length === 0
    ? "add a node where it can run"
    : `add a node like ${models.length > 1 ? "each of " : ""}${listOf(models)}`;
}

function predictionOf({ world, record }: View, stalls: readonly [Stall, ...Stall[]]): Issue {
  const [{ subject, misfit, account, timeoutSeconds, byChance }] = stalls;
  const nodes = [...new Set(stalls.flatMap((stall) => stall.nodes))].sort();
  const overrule = `If the prediction is wrong, pass --accept StallPredicted:${subject}`;
  const finding = { code: "StallPredicted", severity: "blocker", nodes } as const;
  if (!misfit) {
    const message = `The rehearsal predicts that the run stops at ${subject}. ${account}`;
    return { ...finding, objects: [subject], message, fix: `${overrule}. Otherwise see to that first.` };
  }
  const budget = loosestBudget(stalls);
  const guards = [...new Set(stalls.flatMap(({ guard }) => guard ?? []))];
  const waits = guards.flatMap((code) => GUARDS[code]?.does ?? []);
  if (budget) waits.unshift(`budget ${budget.namespace}/${budget.name} lets no other pod go`);
  const where = nodes.length > 0 ? `the drain of ${listOf(nodes)} stalls` : "the run stalls";
  const lock = budget && misfit.rule ? `: the ${misfit.rule} and the budget of ${subject} lock each other` : "";
  const pod = lock ? "A new pod" : `A new pod of ${subject}`;
  const waivers = guards.map((code) => `pass --accept ${code}:${subject} to ${GUARDS[code]?.consent}`);
  const past =
    timeoutSeconds === undefined && !(budget && misfit.isFailing)
      ? [...(budget ? [patchOf(budget)] : []), ...waivers].join(", and ")
      : "";
  const ways = [misfit.remedy ?? nodeRemedy(world, misfit, nodes), past].filter(Boolean).join(". Or ");
  const chance = byChance ? " This depends on where pods happen to land: some rehearsals get through." : "";
  const limit = durationText(record.spec.drain.timeoutSeconds);
  return {
    ...finding,
    objects: [
      ...new Set(stalls.map((stall) => stall.subject)),
      ...(budget ? [refOf("PodDisruptionBudget", budget)] : []),
    ],
    message: `The rehearsal predicts that ${where}${lock}. ${pod} ${misfit.clause}. Until it is Ready, ${waits.join(", and ")}.${chance}`,
    fix: `${capitalised(ways)}. ${overrule}; a drain that makes no progress for ${limit} is given up.`,
  };
}

const names = (finding: Finding, ref: string): boolean => finding.objects.includes(ref);

/** Whether preflight has said the same of the cluster as it is now. */
function isTold({ subject, budget, guard }: Stall, findings: readonly Finding[]): boolean {
  return findings.filter(isBlocker).some((finding) => {
    if (budget && names(finding, refOf("PodDisruptionBudget", budget))) return true;
    const isOfCause = finding.code === guard || finding.code === "PodHasNowhereToGo" || !(budget ?? guard);
    return isOfCause && names(finding, subject);
  });
}

/** Another replica would have nowhere to run either, so the usual fix would only lead to a stall. */
function forLoneNode(finding: Finding): Finding {
  if (finding.code !== "BudgetNeverAllows" || !isBlocker(finding)) return finding;
  return { ...finding, fix: `The cluster has no other node. ${capitalised(LONE_NODE_REMEDY)}.` };
}

/** By workload. Those that stall at one budget for the same reason go under the first of them. */
function byCause(stalls: readonly Stall[]): Map<string, [Stall, ...Stall[]]> {
  const firsts = new Map<string, string>();
  return groupBy(stalls, ({ subject, budget, misfit }) => {
    const key = budget ? `${budget.namespace}/${budget.name} ${misfit?.clause}` : subject;
    if (!firsts.has(key)) firsts.set(key, subject);
    return firsts.get(key) ?? subject;
  });
}

/** Adds one finding for each cause of a stall. One that follows from a waived finding only warns. */
export function withStalls(view: View, findings: readonly Finding[], stalls: readonly Stall[]): Finding[] {
  const untold = stalls.filter((stall) => !isTold(stall, findings));
  const foreseen = new Set(findings.filter(mayStopTheRun).flatMap(({ objects }) => objects));
  const predictions = [...byCause(untold)].map(
    ([subject, own]): Issue => ({
      ...predictionOf(view, own),
      severity: foreseen.has(subject) ? "warning" : "blocker",
    }),
  );
  const judged = withWaivers(predictions, view.record.run?.accepted ?? []);
  const idle = new Set(judged.flatMap(({ code, objects }) => (code === "AcceptUnused" ? objects : [])));
  const stalled = new Set(predictions.flatMap(({ objects }) => objects));
  const isKept = ({ code, severity, objects }: Finding): boolean => {
    if (code === "AcceptUnused") return objects.some((ref) => idle.has(ref));
    // It says that the pod may wait, which the rehearsal has disproved.
    return code !== "PodHasNowhereToGo" || severity !== "warning" || !objects.some((ref) => stalled.has(ref));
  };
  return bySeverity([
    ...findings.filter(isKept).map((finding) => (isLoneNode(view) ? forLoneNode(finding) : finding)),
    ...findingsFrom(judged.filter(({ code }) => code !== "AcceptUnused")),
  ]);
}

/**
 * Preflight takes a pod that has no node to stay so, but an earlier drain may make room for it. `placed` are the UIDs
 * of those that found a node in a rehearsal that got through as things are.
 */
export function withPlaced({ world }: View, findings: readonly Finding[], placed: ReadonlySet<string>): Finding[] {
  if (placed.size === 0) return [...findings];
  const unready = [...world.pods.all.values()].filter((pod) => !pod.ready && !pod.terminating && !isFinished(pod));
  const byWorkload = groupBy(unready, (pod) => world.workloadRefOf(pod));
  const recovers = (ref: string): boolean => byWorkload.get(ref)?.every(({ uid }) => placed.has(uid)) === true;
  const isDisproved = (finding: Finding): boolean =>
    isBlocker(finding) && OF_UNREADY_PODS.includes(finding.code) && finding.objects.some(recovers);
  const softened = (finding: Finding): Finding => ({
    ...finding,
    severity: "warning",
    message: `${finding.message} In the rehearsal, an earlier drain makes room for what is Pending.`,
  });
  return bySeverity(findings.map((finding) => (isDisproved(finding) ? softened(finding) : finding)));
}

/** `preempted` is by the victims' workload. */
export function preemptionFindings(preempted: ReadonlyMap<string, Preempted>): Finding[] {
  return findingsFrom(
    [...preempted].map(([workload, { pods, by, gaveWay }]) => ({
      code: "PodsPreempted",
      severity: gaveWay ? "info" : "warning",
      objects: [workload],
      cause: "",
      subject: workload,
      message: `In the rehearsal the scheduler preempts ${plural(pods, "pod")} of ${workload}, to make room for ${by}.`,
      fix: gaveWay
        ? "Nothing to do."
        : "Nothing, if they may be interrupted. Otherwise add a node; preemption can break a budget.",
    })),
  );
}
