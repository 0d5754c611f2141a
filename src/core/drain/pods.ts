import { nodeRef, refOf } from "../../model/names.ts";
import { listOf, type Reason } from "../../model/reason.ts";
import type { DrainPolicy } from "../../model/spec/policy.ts";
import { type DrainRule, ruleFor } from "../../model/world/drainRules.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { isDaemon, isFinished, isTestPod } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { volumeReason } from "./volumes.ts";

export const podName = (pod: PodInfo): string => `${pod.namespace}/${pod.name}`;

/** It shows a container state that starting does not pass through. */
export const hasError = (pod: PodInfo): boolean => /BackOff|Err|Invalid|OOMKilled/.test(pod.trouble ?? "");

/** What a reason about the pod names, and so what a waiver can name. */
export const objectsOf = (world: World, pod: PodInfo): string[] => [
  refOf("Pod", pod),
  world.workloadRefOf(pod),
  nodeRef(pod.node ?? ""),
];

/** As with kubectl: mirror pods cannot be evicted, and a DaemonSet would put its pod straight back. */
export const mustLeave = (pod: PodInfo): boolean =>
  !pod.mirror && !isTestPod(pod) && (!isDaemon(pod) || isFinished(pod));

export const drainRulesOn = (world: World, node = ""): readonly DrainRule[] | undefined =>
  world.machines.get(node)?.member?.drainRules;

/** A pod that was left to complete, and has, is evicted after all: its group would wait until the object is gone. */
export function behaviorOf(rules: readonly DrainRule[], pod: PodInfo): DrainRule["behavior"] {
  const behavior = ruleFor(rules, pod)?.behavior ?? "evict";
  return behavior === "wait" && isFinished(pod) ? "evict" : behavior;
}

/** The pods that a drain of the node evicts. */
export function podsToLeave(world: World, node: string): PodInfo[] {
  const pods: PodInfo[] = [];
  for (const pod of world.pods.onNode(node).values()) if (mustLeave(pod)) pods.push(pod);
  const rules = drainRulesOn(world, node);
  return rules ? pods.filter((pod) => behaviorOf(rules, pod) === "evict") : pods;
}

const toleratesCordon = ({ placement }: PodInfo): boolean =>
  placement.tolerations?.some(
    ({ key, operator, effect }) =>
      (key ? key === "node.kubernetes.io/unschedulable" : operator === "Exists") &&
      (effect || "NoSchedule") === "NoSchedule",
  ) ?? false;

/** Its controller sets `nodeName`, so its replacement never meets the scheduler. */
export const isPinned = (world: World, pod: PodInfo): boolean =>
  pod.owner !== undefined && (pod.pinned === true || world.workloads.get(pod.owner.uid)?.pinned === true);

/** Whether its replacement can come back to a cordoned node. */
export const ignoresCordon = (world: World, pod: PodInfo): boolean => toleratesCordon(pod) || isPinned(world, pod);

/** An entry of `emptyDirOf` is a namespace, or a workload with or without its kind. */
function mayLoseEmptyDir(world: World, { emptyDir, emptyDirOf = [] }: DrainPolicy, pod: PodInfo): boolean {
  if (emptyDir === "Delete" || pod.safeToEvict === true || emptyDirOf.includes(pod.namespace)) return true;
  const workload = world.workloadRefOf(pod);
  return emptyDirOf.includes(workload) || emptyDirOf.includes(workload.slice(workload.indexOf("/") + 1));
}

/** S6: why policy does not let refit evict the pod. `removing`: its machine goes too. */
export function refusalOf(world: World, policy: DrainPolicy, pod: PodInfo, removing: boolean): Reason | undefined {
  if (isFinished(pod) || pod.terminating) return undefined;
  const refuse = (code: Reason["code"], problem: string, fix: string): Reason => ({
    code,
    objects: objectsOf(world, pod),
    message: `Pod ${podName(pod)} on ${pod.node} ${problem}.`,
    fix,
  });
  if (!pod.owner && policy.ownerless === "Block") {
    const fix = "Move or delete the pod yourself, or set drain.ownerless: Delete.";
    return refuse("PodHasNoController", "has no controller, so nothing would bring it back", fix);
  }
  if (pod.emptyDirs.length > 0 && !mayLoseEmptyDir(world, policy, pod)) {
    const fix = `If the data may go, pass --delete-emptydir-data-of ${world.workloadRefOf(pod)} or list it in drain.emptyDirOf. For all pods: --delete-emptydir-data, or drain.emptyDir: Delete.`;
    return refuse("PodHasLocalData", `would lose its emptyDir ${listOf(pod.emptyDirs)}`, fix);
  }
  const volume = removing && policy.localVolumes === "Block" && world.volumesOf(pod).find(({ local }) => local);
  return volume ? volumeReason(world, { volume, node: pod.node ?? "", pod }) : undefined;
}
