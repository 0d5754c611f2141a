// The drain rules of a group's machine: pods that stay, pods that run to their end, and the order of the rest.

import { nodeRef, refOf } from "../../model/names.ts";
import type { Reason } from "../../model/reason.ts";
import { type DrainRule, ruleFor } from "../../model/world/drainRules.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { ALLOW, type Verdict, wait } from "../verdict.ts";
import { drainRulesOn, mustLeave, podName } from "./pods.ts";

/** The pods that the node's drain lets run to their end. On a node that is down, none can. */
export function podsAwaitedOn(world: World, node: string): PodInfo[] {
  const rules = drainRulesOn(world, node);
  if (!rules || world.nodes.get(node)?.ready !== true) return [];
  const isAwaited = (pod: PodInfo): boolean =>
    mustLeave(pod) && !isFinished(pod) && ruleFor(rules, pod)?.behavior === "wait";
  return [...world.pods.onNode(node).values()].filter(isAwaited);
}

const reasonAbout = (pod: PodInfo, message: string, fix: string): Reason => ({
  code: "HeldByDrainRule",
  objects: [refOf("Pod", pod), nodeRef(pod.node ?? "")],
  message: `Pod ${podName(pod)} on ${pod.node} ${message}.`,
  fix,
});

export const awaitedReason = (world: World, pod: PodInfo): Reason =>
  reasonAbout(
    pod,
    `is not evicted: ${ruleFor(drainRulesOn(world, pod.node) ?? [], pod)?.source} has the drain wait until it completes, with no time limit`,
    "Let it finish, or delete it yourself.",
  );

function earlierThan(world: World, pod: PodInfo, rules: readonly DrainRule[], order: number): PodInfo | undefined {
  const isUp = world.nodes.get(pod.node ?? "")?.ready === true;
  return [...world.pods.onNode(pod.node ?? "").values()].find((other) => {
    const { behavior = "evict", order: own = 0 } = ruleFor(rules, other) ?? {};
    if (own >= order || behavior === "skip" || !mustLeave(other) || isFinished(other)) return false;
    // A node that is down cannot confirm that a pod has stopped.
    return isUp || (behavior === "evict" && !other.terminating);
  });
}

/** It binds a pod that would be moved ahead of its node's turn, too. */
export function drainRulesAllow(world: World, pod: PodInfo): Verdict {
  const rules = drainRulesOn(world, pod.node);
  if (!rules) return ALLOW;
  const { behavior = "evict", order = 0, source = "" } = ruleFor(rules, pod) ?? {};
  if (behavior !== "evict")
    return wait("note", () => reasonAbout(pod, `is not evicted, by ${source}`, "Nothing to do."));
  const mayHaveEarlier = order > 0 || rules.some((rule) => rule.order < order);
  const earlier = mayHaveEarlier ? earlierThan(world, pod, rules, order) : undefined;
  if (!earlier) return ALLOW;
  const by = source || ruleFor(rules, earlier)?.source;
  return wait("note", () => reasonAbout(pod, `leaves after pod ${podName(earlier)}, by ${by}`, "Nothing to do."));
}
