// The disruption controller.
import type { Budget, PodInfo } from "../../model/world/objects.ts";
import type { BudgetPods } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import type { Truth } from "../truth.ts";

type Demand = Pick<Budget, "expectedPods" | "desiredHealthy">;

const SCALABLE_KINDS = ["ReplicaSet", "ReplicationController", "StatefulSet"];
const UNSCALABLE_KINDS = ["Job", "DaemonSet"];

const amountOf = (limit: number | string, total: number): number =>
  typeof limit === "number" ? limit : Math.ceil((Number.parseInt(limit, 10) * total) / 100);

/** What the controllers of a budget's pods tell of its size. */
interface Scale {
  /** Their replicas, each counted once; undefined when one of them has no known scale. */
  readonly replicas: number | undefined;
  readonly hasUnscalable: boolean;
  readonly hasCustom: boolean;
  readonly workloadStamp: number;
}

/** By the budget's samples. One budget may cover thousands of controllers, and is refreshed at every eviction. */
const scales = new WeakMap<readonly PodInfo[], Scale>();

function replicasOf(samples: readonly PodInfo[], world: World): number | undefined {
  let total = 0;
  for (const workload of new Set(samples.map((pod) => world.workloadOf(pod)))) {
    if (workload?.replicas === undefined) return undefined;
    total += workload.replicas;
  }
  return total;
}

function scaleOf({ samples }: BudgetPods, world: World): Scale {
  const known = scales.get(samples);
  if (known?.workloadStamp === world.workloadStamp) return known;
  const kinds = samples.map(({ owner }) => owner?.kind ?? "");
  const scale = {
    replicas: replicasOf(samples, world),
    hasUnscalable: kinds.some((kind) => UNSCALABLE_KINDS.includes(kind)),
    hasCustom: kinds.some((kind) => !SCALABLE_KINDS.includes(kind)),
    workloadStamp: world.workloadStamp,
  };
  scales.set(samples, scale);
  return scale;
}

/** Undefined when the controller gives up on the budget. */
function demandOf(budget: Budget, pods: BudgetPods, world: World): Demand | undefined {
  const { minAvailable, maxUnavailable } = budget;
  if (typeof minAvailable === "number") return { expectedPods: pods.size, desiredHealthy: minAvailable };
  const limit = minAvailable ?? maxUnavailable;
  if (limit === undefined) return { expectedPods: 0, desiredHealthy: 0 };
  const { replicas, hasUnscalable, hasCustom } = scaleOf(pods, world);
  // A custom resource has a scale if the budget was ever worked out.
  if (hasUnscalable || (hasCustom && !budget.observed)) return undefined;
  // Where the scale cannot be worked out, the real controller's last word stands.
  const scale = pods.size > 0 ? replicas : undefined;
  if (scale === undefined && budget.observed) return budget;
  const expectedPods = scale ?? pods.size;
  const amount = amountOf(limit, expectedPods);
  return { expectedPods, desiredHealthy: minAvailable === undefined ? Math.max(0, expectedPods - amount) : amount };
}

function refresh(truth: Truth, budget: Budget): void {
  const pods = truth.world.pods.underBudget(budget.uid);
  const demand = demandOf(budget, pods, truth.world);
  if (!demand) {
    if (budget.disruptionsAllowed > 0) truth.apply({ kind: "budget", put: { ...budget, disruptionsAllowed: 0 } });
    return;
  }
  const { expectedPods, desiredHealthy } = demand;
  const currentHealthy = pods.healthy;
  const disruptionsAllowed = expectedPods > 0 ? Math.max(0, currentHealthy - desiredHealthy) : 0;
  const same =
    budget.observed &&
    budget.expectedPods === expectedPods &&
    budget.desiredHealthy === desiredHealthy &&
    budget.currentHealthy === currentHealthy &&
    budget.disruptionsAllowed === disruptionsAllowed;
  if (same) return;
  // Spelled out, for the reason given at `changedPod`.
  const put = {
    uid: budget.uid,
    namespace: budget.namespace,
    name: budget.name,
    labels: budget.labels,
    owner: budget.owner,
    selector: budget.selector,
    minAvailable: budget.minAvailable,
    maxUnavailable: budget.maxUnavailable,
    alwaysEvictsUnhealthy: budget.alwaysEvictsUnhealthy,
    observed: true,
    expectedPods,
    currentHealthy,
    desiredHealthy,
    disruptionsAllowed,
  } satisfies Record<keyof Budget, unknown>;
  truth.apply({ kind: "budget", put });
}

export function refreshBudgets(truth: Truth): void {
  if (truth.staleBudgets.size === 0) return;
  for (const uid of truth.staleBudgets.take()) {
    const budget = truth.world.pods.budgets.get(uid);
    if (budget) refresh(truth, budget);
  }
}
