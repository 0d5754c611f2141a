import { refOf } from "../../model/names.ts";
import type { PlanEviction } from "../../model/report.ts";
import type { Budget, PodInfo } from "../../model/world/objects.ts";
import type { World } from "../../model/world/world.ts";
import type { Rehearsal } from "./rehearse.ts";

export interface Pace {
  readonly workload: string;
  readonly budget: string;
  readonly evictions: number;
  /** For how long its budget was used up. */
  readonly disruptedSeconds: number;
}

/** A budget that is used up for less of the workers' time than this is not what the run waits for. */
const TELLING_SHARE = 0.3;

function budgetsByWorkload(world: World): Map<string, Budget> {
  const budgets = new Map<string, Budget>();
  for (const budget of world.pods.budgets.values()) {
    let last: PodInfo | undefined;
    for (const { pod } of world.pods.underBudget(budget.uid).slots) {
      if (!pod.owner || pod.owner !== last?.owner) budgets.set(world.workloadRefOf(pod), budget);
      last = pod;
    }
  }
  return budgets;
}

/** The time of the run during which at least `allowed` of the evicted pods had no Ready replacement. */
function spentSeconds(evictions: readonly PlanEviction[], allowed: number, endSeconds: number): number {
  const edges = evictions
    .flatMap(({ atSeconds, replacementReadySeconds }) => [
      { at: atSeconds, by: 1 },
      { at: Math.min(replacementReadySeconds ?? atSeconds, endSeconds), by: -1 },
    ])
    .sort((a, b) => a.at - b.at);
  let [missing, since, total] = [0, 0, 0];
  for (const { at, by } of edges) {
    if (missing >= allowed) total += at - since;
    missing += by;
    since = at;
  }
  return total;
}

/** The workload whose budget is used up for longest. */
export function paceOf(world: World, { evictions, seconds }: Rehearsal, workerSeconds: number): Pace | undefined {
  const byWorkload = new Map<string, PlanEviction[]>();
  for (const eviction of evictions) {
    if (!byWorkload.get(eviction.workload)?.push(eviction)) byWorkload.set(eviction.workload, [eviction]);
  }
  let pace: Pace | undefined;
  for (const [workload, budget] of budgetsByWorkload(world)) {
    const own = byWorkload.get(workload) ?? [];
    const disruptedSeconds = spentSeconds(own, Math.max(1, budget.expectedPods - budget.desiredHealthy), seconds);
    if (disruptedSeconds <= (pace?.disruptedSeconds ?? workerSeconds * TELLING_SHARE)) continue;
    pace = { workload, budget: refOf("PodDisruptionBudget", budget), evictions: own.length, disruptedSeconds };
  }
  return pace;
}
