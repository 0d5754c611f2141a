import { hasTag, type ReasonCode } from "../../model/codes.ts";
import { groupBy } from "../../model/groupBy.ts";
import { durationText, isHalt, type Reason } from "../../model/reason.ts";
import type { Outcome } from "../../model/report.ts";
import type { Budget, PodInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { ignoresBudgets, spends } from "../drain/budgets.ts";
import { podsToLeave } from "../drain/pods.ts";
import { isUnschedulable } from "../drain/replicas.ts";
import type { View } from "../view.ts";
import { type Misfit, misfitOf } from "./misfits.ts";
import { fellShort } from "./outcome.ts";

// Where a rehearsal came to a stop, read from its simulated cluster and put in terms of the real one.

/** A budget that is spent, with the limit under which the drain would have ended. */
export interface SpentBudget {
  readonly namespace: string;
  readonly name: string;
  /** How many of its pods stay healthy under that limit. */
  readonly keeps: number;
  readonly limit: { readonly minAvailable: number } | { readonly maxUnavailable: number };
}

export interface Stall {
  /** The workload whose new pod does not become Ready. Without one, what the engine's reason was about. */
  readonly subject: string;
  readonly nodes: readonly string[];
  /** Undefined when no pod explains it. */
  readonly misfit?: Misfit;
  readonly budget?: SpentBudget;
  /** The safety rule that waits for the pod, where no budget does. */
  readonly guard?: ReasonCode;
  /** With this `drain.timeoutSeconds` it would only have been slow. */
  readonly timeoutSeconds?: number;
  /** What the engine said, when there is no `misfit`. */
  readonly account?: string;
  /** Another rehearsal, in which pods landed elsewhere, got through. */
  readonly byChance?: true;
}

/** The reasons that wait for a workload's pod, each with the code under which it is waived. */
const GUARDS: Partial<Record<ReasonCode, ReasonCode>> = {
  LastReadyPod: "LastReadyPod",
  PodHasNowhereToGo: "PodHasNowhereToGo",
  WorkloadRegressed: "WorkloadRegressed",
  WaitingForWorkload: "WorkloadRegressed",
  CriticalPodNotReady: "CriticalPodNotReady",
};

function podAt(world: World, ref: string): PodInfo | undefined {
  const [kind, namespace = "", name] = ref.split("/");
  return kind === "Pod" ? [...world.pods.inNamespace(namespace).values()].find((pod) => pod.name === name) : undefined;
}

export const nodesIn = ({ objects }: Reason): string[] => objects.flatMap((ref) => /^Node\/(.*)/.exec(ref)?.[1] ?? []);

function spentBudget(world: World, budget: Budget, node: string | undefined): SpentBudget {
  const { namespace, name, currentHealthy, expectedPods, minAvailable } = budget;
  const left = [...world.pods.underBudget(budget.uid).values()].filter(
    (pod) => pod.node === node && spends(pod, budget),
  );
  const keeps = Math.max(0, currentHealthy - Math.max(1, left.length));
  const limit = typeof minAvailable === "number" ? { minAvailable: keeps } : { maxUnavailable: expectedPods - keeps };
  return { namespace, name, keeps, limit };
}

/** What is wrong with the first of the pods that is not Ready. Undefined when all are. */
function troubleAmong(
  view: View,
  pods: readonly PodInfo[],
  node: string | undefined,
): Omit<Stall, "nodes"> | undefined {
  const unready = pods.filter((pod) => !pod.ready && !pod.terminating && !isFinished(pod));
  const pod = unready.find(isUnschedulable) ?? unready.find(({ trouble }) => trouble) ?? unready[0];
  if (!pod) return undefined;
  const subject = view.world.workloadRefOf(pod);
  if (isUnschedulable(pod)) return { subject, misfit: misfitOf(view, pod, node) };
  if (pod.trouble !== undefined) {
    const clause = `is taken to fail as the one before it does (${pod.trouble})`;
    return { subject, misfit: { clause, isFailing: true, remedy: `mend the failing pods of ${subject}` } };
  }
  const startSeconds = Math.ceil(pod.startSeconds ?? 0);
  if (startSeconds === 0) {
    const clause = "is not Ready now, and is taken to stay so";
    return { subject, misfit: { clause, isFailing: true, remedy: `mend the failing pods of ${subject}` } };
  }
  const timeoutSeconds = 2 * startSeconds + view.record.spec.drain.timeoutSeconds;
  const clause = `takes ${durationText(startSeconds)} to start, which is longer than a drain may wait`;
  return {
    subject,
    timeoutSeconds,
    misfit: { clause, remedy: `set drain.timeoutSeconds: ${timeoutSeconds} in the manifest` },
  };
}

function stallAtBudget(view: View, budget: Budget, node: string | undefined): Stall | undefined {
  const pods = [...view.world.pods.underBudget(budget.uid).values()];
  const subject = pods[0] && pods.length < budget.expectedPods && view.world.workloadRefOf(pods[0]);
  const missing = subject
    ? { subject, misfit: { clause: "is missing, and its controller has not made it" } }
    : undefined;
  const trouble = troubleAmong(view, pods, node) ?? missing;
  const nodes = node === undefined ? [] : [node];
  return trouble && { ...trouble, nodes, budget: spentBudget(view.world, budget, node) };
}

function stallAtGuard(view: View, pod: PodInfo, guard: ReasonCode, node: string | undefined): Stall | undefined {
  const siblings = [...view.world.pods.ownedBy(pod.owner?.uid ?? "").values()];
  const trouble = troubleAmong(view, [pod, ...siblings], node);
  return trouble && { ...trouble, nodes: node === undefined ? [] : [node], guard };
}

/** For a drain that is getting nowhere, while its node is still cordoned. */
export function stallsOfDrain(view: View, node: string): Stall[] {
  const pods = podsToLeave(view.world, node).filter((pod) => !ignoresBudgets(pod));
  const byHolder = groupBy(pods, (pod) => view.world.pods.budgetIdsOf(pod.uid)[0] ?? pod.owner?.uid ?? "");
  return [...byHolder.values()].flatMap(([pod]) => {
    const [budget] = view.world.pods.budgetsOf(pod.uid);
    const isShut = budget !== undefined && budget.disruptionsAllowed <= 0;
    return (isShut ? stallAtBudget(view, budget, node) : stallAtGuard(view, pod, "LastReadyPod", node)) ?? [];
  });
}

function stallsOfReason(view: View, real: World, reason: Reason, ofDrains: readonly Stall[]): Stall[] {
  const { world } = view;
  const [node] = nodesIn(reason);
  const pod = reason.objects.map((ref) => podAt(world, ref)).find(Boolean);
  const guard = GUARDS[reason.code];
  if (pod && guard) {
    const misfit = (): Misfit => misfitOf(view, pod, node);
    const stall = stallAtGuard(view, pod, guard, node);
    return [stall ?? { subject: world.workloadRefOf(pod), nodes: nodesIn(reason), misfit: misfit(), guard }];
  }
  const [budget] = pod ? world.pods.budgetsOf(pod.uid) : [];
  if (pod && budget && reason.code === "StallPredicted") {
    const [misfit, spent] = [misfitOf(view, pod, node), spentBudget(world, budget, node)];
    return [{ subject: world.workloadRefOf(pod), nodes: nodesIn(reason), misfit, budget: spent }];
  }
  if (budget && reason.code === "WorkloadUnhealthy") return [stallAtBudget(view, budget, node) ?? []].flat();
  if (reason.code === "DrainTimedOut") return ofDrains.filter(({ nodes }) => nodes[0] === node);
  // A drain that has failed its node, or that a group carries out, is still to be seen.
  const isCordoned = (name: string): boolean =>
    world.nodes.get(name)?.unschedulable === true && real.nodes.get(name)?.unschedulable !== true;
  return nodesIn(reason)
    .filter(isCordoned)
    .flatMap((name) => stallsOfDrain(view, name));
}

function isInvented(real: World, ref: string): boolean {
  const [kind, name = ""] = ref.split("/");
  return kind === "Pod" ? !podAt(real, ref) : kind === "Node" && !real.nodes.has(name) && !real.machines.has(name);
}

/** Undefined for a reason that holds of the real cluster as it is. */
function unexplained(real: View, reason: Reason): Stall | undefined {
  const objects = reason.objects.filter((ref) => !isInvented(real.world, ref));
  const isReal = objects.length === reason.objects.length;
  const hasFailed = real.record.run?.tasks.some(({ failure }) => failure) === true;
  const isOfRun = reason.code === "DrainTimedOut" || reason.code === "NotChecked" || (isHalt(reason) && !hasFailed);
  if (hasTag(reason.code, "inviolable") || (isReal && !isOfRun)) return undefined;
  const account = isReal && reason.code !== "DrainTimedOut" ? reason.message : `It would end with ${reason.code}.`;
  return { subject: objects[0] ?? `Cluster/${real.record.spec.name}`, nodes: nodesIn(reason), account };
}

/**
 * Parts the reasons with which a rehearsal ended into predictions, and those that are true already. `last` is its last
 * view, and `ofDrains` what was seen as each of its drains timed out.
 */
export function stallsIn(
  real: View,
  last: View,
  outcome: Outcome,
  ofDrains: readonly Stall[],
): { stalls: Stall[]; outcome: Outcome } {
  if (!fellShort(outcome)) return { stalls: [], outcome };
  const [stalls, facts]: [Stall[], Reason[]] = [[], []];
  for (const reason of outcome.reasons) {
    const explained = stallsOfReason(last, real.world, reason, ofDrains);
    const found =
      explained.length > 0 || hasTag(reason.code, "consequence") ? explained : [unexplained(real, reason) ?? []].flat();
    if (found.length === 0) facts.push(reason);
    for (const stall of found)
      stalls.push({ ...stall, nodes: stall.nodes.filter((name) => real.world.nodes.has(name)) });
  }
  const reasons = stalls.length > 0 ? facts.filter(({ code }) => !hasTag(code, "consequence")) : facts;
  return { stalls, outcome: { ...outcome, reasons } };
}
