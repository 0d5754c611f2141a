import { operatorOf } from "../../knowledge/operators.ts";
import { refOf } from "../../model/names.ts";
import { listOf, plural, type Reason } from "../../model/reason.ts";
import type { Budget, PodInfo } from "../../model/world/objects.ts";
import { type BudgetPods, isFinished } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { damagedNodes } from "../cluster/corrections.ts";
import { Memo } from "../memo.ts";
import type { View } from "../view.ts";
import { hasError, podName } from "./pods.ts";
import { replicasOf } from "./replicas.ts";

/** A pod that has not become Ready in this time, on top of what its siblings took, is not merely starting. */
const START_ALLOWANCE_MS = 600_000;

export const budgetRef = (budget: Budget): string => refOf("PodDisruptionBudget", budget);
export const budgetName = (budget: Budget): string => `${budget.namespace}/${budget.name}`;

/** The eviction API does not look at budgets for these. */
export const ignoresBudgets = (pod: PodInfo): boolean => pod.terminating || pod.phase === "Pending" || isFinished(pod);

/** Whether evicting the pod takes one of the budget's allowed disruptions. */
export function spends(pod: PodInfo, budget: Budget): boolean {
  if (ignoresBudgets(pod)) return false;
  if (pod.ready) return true;
  const isWhole = budget.currentHealthy >= budget.desiredHealthy && budget.desiredHealthy > 0;
  return !budget.alwaysEvictsUnhealthy && !isWhole;
}

/** By a budget's samples, of which one budget may have thousands. */
const operated = new WeakMap<readonly PodInfo[], boolean>();

function hasOperatorsPods({ samples }: BudgetPods): boolean {
  const answer = operated.get(samples) ?? samples.some((pod) => operatorOf(pod) !== undefined);
  operated.set(samples, answer);
  return answer;
}

/**
 * Operators such as Rook and Longhorn loosen their budgets when they see a cordon, and KubeVirt and Strimzi move a pod
 * when they see an eviction of it. So the numbers of these budgets do not tell whether a drain can end.
 */
export const isOperatorManaged = (world: World, budget: Budget): boolean =>
  budget.owner !== undefined ||
  /^(rook-ceph-|instance-manager-)/.test(budget.name) ||
  hasOperatorsPods(world.pods.underBudget(budget.uid));

/** The pod is not Ready, and not merely starting. */
export const isSick = ({ now }: View, pod: PodInfo, startSeconds = 0): boolean =>
  !pod.ready &&
  !pod.terminating &&
  !isFinished(pod) &&
  (hasError(pod) || now - pod.createdAt > START_ALLOWANCE_MS + 1000 * startSeconds);

export const neverAllows = (budget: Budget): boolean =>
  budget.observed && budget.disruptionsAllowed <= 0 && budget.desiredHealthy >= budget.expectedPods;

/**
 * With a number for `minAvailable`, Kubernetes expects only the pods that exist. So between the end of a StatefulSet's
 * pod and the start of the next, the budget looks as if it could never open.
 */
export function awaitsMissingPods(world: World, budget: Budget): boolean {
  if (typeof budget.minAvailable !== "number") return false;
  const { size, samples } = world.pods.underBudget(budget.uid);
  const missing = new Map<string, number>();
  for (const replicas of samples.flatMap((pod) => replicasOf(world, pod) ?? [])) {
    // A budget for some of a workload's pods, such as its primary, may not select the next.
    const isPartial = replicas.some(({ uid }) => !world.pods.budgetIdsOf(uid).includes(budget.uid));
    if (!isPartial) missing.set(replicas.uid, Math.max(0, (replicas.declared ?? 0) - replicas.count(Boolean)));
  }
  return [...missing.values()].reduce((sum, count) => sum + count, size) > budget.minAvailable;
}

/** L1: no budget holds a Pending pod, and it gets another chance once its damaged node is drained. */
const isMovedByCorrection = (view: View, { phase, node = "" }: PodInfo): boolean =>
  phase === "Pending" && damagedNodes(view).has(node);

const starting = new Memo<boolean>();

/** The budget's pods that are unhealthy and not on their way back. */
function sickPodsOf(view: View, budget: Budget): PodInfo[] {
  const { world, now } = view;
  const under = world.pods.underBudget(budget.uid);
  // Each pod of each node that is about to start asks, and one budget may have thousands that are starting.
  const areStarting = starting.get(world, budget.uid, [world.pods.budgetStamp(budget.uid), now], () =>
    [...under.unready].every((pod) => !pod.trouble && now - pod.createdAt <= START_ALLOWANCE_MS),
  );
  if (areStarting) return [];
  const pods = [...under.values()];
  const startSeconds = pods.reduce((most, pod) => Math.max(most, pod.startSeconds ?? 0), 0);
  return pods.filter((pod) => isSick(view, pod, startSeconds) && !isMovedByCorrection(view, pod));
}

export function overlapReason(pod: PodInfo, budgets: readonly Budget[]): Reason {
  return {
    code: "BudgetsOverlap",
    objects: [refOf("Pod", pod), ...budgets.map(budgetRef)],
    message: `Pod ${podName(pod)} is selected by the budgets ${listOf(budgets.map(budgetName))}, so every eviction of it fails.`,
    fix: "Change their selectors so that only one matches. Waiting will not help.",
  };
}

/** Why a drain should not begin to wait for the budget; undefined when it is open, or will be once its pods are Ready. */
export function deadlockOf(view: View, pod: PodInfo, budget: Budget): Reason | undefined {
  if (budget.disruptionsAllowed > 0 || !spends(pod, budget)) return undefined;
  const sick = sickPodsOf(view, budget);
  if (sick.length === 0 && (!neverAllows(budget) || isOperatorManaged(view.world, budget))) return undefined;
  const workload = view.world.workloadRefOf(pod);
  if (sick.length > 0) {
    const names = sick.map((other) => `${podName(other)} (${other.trouble ?? "not Ready"})`);
    return {
      code: "WorkloadUnhealthy",
      objects: [budgetRef(budget), workload, ...sick.map((other) => refOf("Pod", other))],
      message: `Budget ${budgetName(budget)} allows no eviction because its workload is already unhealthy: ${listOf(names, 3)}.`,
      fix: "Fix the workload. With unhealthyPodEvictionPolicy: AlwaysAllow on the budget, unhealthy pods can be evicted.",
    };
  }
  if (awaitsMissingPods(view.world, budget)) {
    return {
      code: "BudgetBusy",
      objects: [budgetRef(budget), workload],
      message: `Budget ${budgetName(budget)} needs ${plural(budget.desiredHealthy, "healthy pod")}, and allows no eviction until the missing pods of ${workload} are back.`,
      fix: `If they do not come, see \`kubectl -n ${pod.namespace} get events\`.`,
    };
  }
  return {
    code: "BudgetNeverAllows",
    objects: [budgetRef(budget), workload],
    message: `Budget ${budgetName(budget)} wants ${budget.desiredHealthy} of ${budget.expectedPods} pods healthy, so ${podName(pod)} can never be evicted.`,
    fix: `Add a replica or loosen the budget. For a one-replica Deployment, --surge-single-replicas starts a second pod first. If a webhook moves the pod when asked to evict it, pass --accept BudgetNeverAllows:${budgetName(budget)}.`,
  };
}

/** A budget's count of healthy pods lags behind the evictions that it has granted, and those that refit is sending. */
function busyText({ observed, currentHealthy, desiredHealthy }: Budget): string {
  if (!observed) return "whose status is not up to date";
  if (currentHealthy > desiredHealthy) return "which allows no more evictions than those under way";
  const has = currentHealthy < desiredHealthy ? `only ${currentHealthy}` : "none to spare";
  return `which needs ${plural(desiredHealthy, "healthy pod")} and has ${has}`;
}

export function busyReason(pod: PodInfo, budget: Budget): Reason {
  return {
    code: "BudgetBusy",
    objects: [budgetRef(budget), refOf("Pod", pod), `Node/${pod.node}`],
    message: `Pod ${podName(pod)} on ${pod.node} waits for budget ${budgetName(budget)}, ${busyText(budget)}.`,
    fix: `It is evicted as soon as the budget opens. If that takes long, see \`kubectl -n ${pod.namespace} get pods\`.`,
  };
}
