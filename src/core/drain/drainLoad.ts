import type { PodInfo } from "../../model/world/objects.ts";
import type { World } from "../../model/world/world.ts";
import { Memo } from "../memo.ts";
import { ignoresBudgets } from "./budgets.ts";
import { asksToStay } from "./doNotDisrupt.ts";
import { drainRulesOn, podsToLeave } from "./pods.ts";

/** What a drain needs to know of its pods in every pass, so that it need not read them while they only wait. */
export interface DrainLoad {
  readonly pods: readonly PodInfo[];
  /** A pod has two steps to take: to be evicted, and to stop. */
  readonly steps: number;
  readonly longestGraceSeconds: number;
  readonly askingToStay: readonly PodInfo[];
  /** The budgets over those that are not terminating. Undefined unless each of them is Ready, and under just one. */
  readonly budgets: readonly string[] | undefined;
}

export function drainLoadOf(world: World, pods: readonly PodInfo[]): DrainLoad {
  let [steps, longestGraceSeconds] = [0, 0];
  let budgets: string[] | undefined = [];
  for (const pod of pods) {
    steps += pod.terminating ? 1 : 2;
    longestGraceSeconds = Math.max(longestGraceSeconds, pod.graceSeconds);
    if (pod.terminating || !budgets) continue;
    const [budget, overlapping] = world.pods.budgetIdsOf(pod.uid);
    if (budget === undefined || overlapping !== undefined || !pod.ready || ignoresBudgets(pod)) budgets = undefined;
    else if (!budgets.includes(budget)) budgets.push(budget);
  }
  return { pods, steps, longestGraceSeconds, askingToStay: pods.filter(asksToStay), budgets };
}

const loads = new Memo<DrainLoad>();

/** Of all the pods that must leave the node. */
export const drainLoadOn = (world: World, node: string): DrainLoad =>
  loads.get(world, node, [world.pods.nodeStamp(node), drainRulesOn(world, node)], () =>
    drainLoadOf(world, podsToLeave(world, node)),
  );
