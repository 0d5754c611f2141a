// The drain rules of a group's machine: pods that stay, pods that run to their end, and the order of the rest.

import { nodeRef, refOf } from "../../model/names.ts";
import type { Reason } from "../../model/reason.ts";
import { type DrainRule, ruleFor } from "../../model/world/drainRules.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { isDown } from "../cluster/down.ts";
import { ALLOW, type Verdict, wait } from "../verdict.ts";
import type { View } from "../view.ts";
import { behaviorOf, drainRulesOn, mustLeave, podName } from "./pods.ts";

/** The running pods of the node that its rules keep from being evicted in that way. */
export function podsKeptOn(world: World, node: string, behavior: "skip" | "wait"): PodInfo[] {
  const rules = drainRulesOn(world, node);
  if (!rules) return [];
  const isKept = (pod: PodInfo): boolean => mustLeave(pod) && !isFinished(pod) && behaviorOf(rules, pod) === behavior;
  return [...world.pods.onNode(node).values()].filter(isKept);
}

function isUp(view: View, name = ""): boolean {
  const node = view.world.nodes.get(name);
  return node !== undefined && !isDown(view, node);
}

/** The pods that the node's drain lets run to their end. On a node that is down, none can. */
export const podsAwaitedOn = (view: View, node: string): PodInfo[] =>
  isUp(view, node) ? podsKeptOn(view.world, node, "wait") : [];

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

function earlierThan(view: View, pod: PodInfo, rules: readonly DrainRule[], order: number): PodInfo | undefined {
  const { world } = view;
  return [...world.pods.onNode(pod.node ?? "").values()].find((other) => {
    const { behavior = "evict", order: own = 0 } = ruleFor(rules, other) ?? {};
    if (own >= order || behavior === "skip" || !mustLeave(other) || isFinished(other)) return false;
    // A node that is down cannot confirm that a pod has stopped.
    return isUp(view, pod.node) || (behavior === "evict" && !other.terminating);
  });
}

/** It binds a pod that would be moved ahead of its node's turn, too. */
export function drainRulesAllow(view: View, pod: PodInfo): Verdict {
  const rules = drainRulesOn(view.world, pod.node);
  if (!rules) return ALLOW;
  const { order = 0, source = "" } = ruleFor(rules, pod) ?? {};
  if (behaviorOf(rules, pod) !== "evict")
    return wait("note", () => reasonAbout(pod, `is not evicted, by ${source}`, "Nothing to do."));
  const mayHaveEarlier = order > 0 || rules.some((rule) => rule.order < order);
  const earlier = mayHaveEarlier ? earlierThan(view, pod, rules, order) : undefined;
  if (!earlier) return ALLOW;
  const by = source || ruleFor(rules, earlier)?.source;
  return wait("note", () => reasonAbout(pod, `leaves after pod ${podName(earlier)}, by ${by}`, "Nothing to do."));
}
