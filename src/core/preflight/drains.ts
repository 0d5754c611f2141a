import { refOf } from "../../model/names.ts";
import { isWaived } from "../../model/reason.ts";
import type { OperatorFacts } from "../../model/survey.ts";
import type { Budget, PodInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import { budgetRef } from "../drain/budgets.ts";
import { obstacleOf } from "../drain/obstacles.ts";
import { podName, podsToLeave } from "../drain/pods.ts";
import type { View } from "../view.ts";
import type { Issue } from "./observation.ts";
import { needsItsOperator, operatorBudgets, operatorChecks } from "./operators.ts";
import type { PoolChange, Scope } from "./scope.ts";

/** A pod that a drain will evict. */
export interface Leaver {
  readonly pod: PodInfo;
  readonly node: string;
  readonly change: PoolChange;
}

const FAILING = /BackOff|Err/;
const BUDGET_FAULTS = ["BudgetNeverAllows", "BudgetsOverlap", "WorkloadUnhealthy"];

export function leaversOf({ world, record }: View, { touched }: Scope): Leaver[] {
  const leavers: Leaver[] = [];
  for (const [node, change] of record.spec.drain.enabled ? touched : []) {
    for (const pod of podsToLeave(world, node)) {
      if (!isFinished(pod) && !pod.terminating) leavers.push({ pod, node, change });
    }
  }
  return leavers;
}

/** A budget's verdict reads all its pods, so it is asked once for pods that it cannot tell apart. */
function budgetObstacles(view: View, leavers: readonly Leaver[]): Issue[] {
  const { world, record } = view;
  // What policy refuses is told elsewhere, and must not hide a fault of the pod's budget.
  const drain = { ...record.spec.drain, emptyDir: "Delete", ownerless: "Delete" } as const;
  const lenient = { ...view, record: { ...record, spec: { ...record.spec, drain } } };
  const verdicts = new Map<string, (Issue & { nodes: string[] }) | undefined>();
  for (const { pod, node } of leavers) {
    const ids = world.pods.budgetIdsOf(pod.uid);
    if (ids.length === 0) continue;
    const overlaps = ids.length > 1;
    const key = overlaps ? pod.uid : `${ids[0]} ${pod.owner?.uid} ${pod.ready} ${pod.phase}`;
    if (!verdicts.has(key)) {
      const reason = obstacleOf(lenient, pod, false);
      const subject = overlaps ? podName(pod) : undefined;
      const severity = reason?.code === "BudgetBusy" ? "warning" : "blocker";
      verdicts.set(key, reason && { ...reason, severity, cause: ids.toSorted().join(), subject, nodes: [] });
    }
    verdicts.get(key)?.nodes.push(node);
  }
  return [...verdicts.values()].filter((verdict) => verdict !== undefined);
}

/** Said before the run, so that nobody puts it down to the upgrade afterwards. */
function failingPods({ world }: View, leavers: readonly Leaver[], told: ReadonlySet<string>): Issue[] {
  const failing = leavers.filter(({ pod }) => !pod.ready && !pod.critical && FAILING.test(pod.trouble ?? ""));
  return failing
    .filter(({ pod }) => !told.has(refOf("Pod", pod)))
    .map(({ pod }) => ({
      code: "WorkloadUnhealthy",
      severity: "warning",
      objects: [world.workloadRefOf(pod), refOf("Pod", pod)],
      cause: world.workloadRefOf(pod),
      subject: podName(pod),
      message: `Pod ${podName(pod)} is already unhealthy (${pod.trouble}), though it holds up no drain now.`,
      fix: `See \`kubectl -n ${pod.namespace} describe pod ${pod.name}\`.`,
    }));
}

export function budgetChecks(view: View, leavers: readonly Leaver[], facts: OperatorFacts | undefined): Issue[] {
  const obstacles = budgetObstacles(view, leavers);
  const told = new Set(obstacles.flatMap(({ objects }) => objects));
  return [...obstacles, ...failingPods(view, leavers, told), ...operatorChecks(view, leavers, facts, told)];
}

/** Budgets that someone outside a rehearsal will open: an operator, a pod's controller, or whoever waived the finding. */
export function budgetsLeftToOthers(view: View, leavers: readonly Leaver[]): Set<string> {
  const accepted = view.record.run?.accepted ?? [];
  const found = budgetObstacles(view, leavers);
  const obstacles = found.filter(({ code }) => BUDGET_FAULTS.includes(code));
  const refilling = found.flatMap(({ code, objects }) => (code === "BudgetBusy" ? objects : []));
  const isAccepted = ({ code, objects }: Issue): boolean => isWaived(accepted, code, objects);
  const waived = obstacles.filter(isAccepted).flatMap(({ objects }) => objects);
  // No operator cures unhealthy pods or overlapping selectors.
  const faulty = new Set(obstacles.flatMap(({ code, objects }) => (code === "BudgetNeverAllows" ? [] : objects)));
  const isLeft = (budget: Budget): boolean =>
    isWaived(accepted, "BudgetOperatorManaged", [budgetRef(budget)]) ||
    (needsItsOperator(budget) && !faulty.has(budgetRef(budget)));
  const ofOperators = [...operatorBudgets(view, leavers).keys()].filter(isLeft).map(budgetRef);
  return new Set([...waived, ...refilling, ...ofOperators].filter((ref) => ref.startsWith("PodDisruptionBudget/")));
}
