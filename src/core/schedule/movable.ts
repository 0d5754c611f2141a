import { STEER_TAINT } from "../../model/marks.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { asksToStay } from "../drain/doNotDisrupt.ts";
import { isPinned } from "../drain/pods.ts";
import { isBatch } from "../drain/replicas.ts";
import { tolerates } from "../fit/index.ts";

/** S13, as far as the pod's own fields tell. A Job may end before its node's turn, and a pod that tolerates refit's taint could land on another old node. */
export function looksMovable(pod: PodInfo): boolean {
  if (!pod.ready || pod.terminating || !pod.owner || isBatch(pod) || asksToStay(pod)) return false;
  const hasLocalData = pod.hostPaths.length > 0 || (pod.emptyDirs.length > 0 && pod.safeToEvict !== true);
  return !hasLocalData && !tolerates(pod, STEER_TAINT);
}

/** S13, for the pod. A claim whose volume is unknown may be local. */
export function movesFreely(world: World, pod: PodInfo): boolean {
  if (!looksMovable(pod) || isPinned(world, pod)) return false;
  return world.volumesOf(pod).filter(({ local }) => !local).length === pod.claims.length;
}

/** Whether all the pods of the pod's workload are there, Ready, and staying. In the middle of its own rollout, no. */
export function isWorkloadWhole(world: World, pod: PodInfo, isLeaving: (pod: PodInfo) => boolean): boolean {
  const { slots } = world.pods.ownedBy(pod.owner?.uid ?? "");
  const isPresent = (sibling: PodInfo): boolean => !sibling.terminating && !isFinished(sibling);
  let present = 0;
  for (const { pod: sibling } of slots) {
    if (!isPresent(sibling)) continue;
    if (!sibling.ready) return false;
    present++;
  }
  if (present < (world.workloadOf(pod)?.replicas ?? Number.POSITIVE_INFINITY)) return false;
  for (const { pod: sibling } of slots) if (isPresent(sibling) && isLeaving(sibling)) return false;
  return true;
}

/** Its place depends on other pods, so room for it can be judged only once its siblings have landed. */
export const mindsOthers = ({ placement }: PodInfo): boolean =>
  placement.antiAffinity !== undefined || placement.affinity !== undefined || placement.spread !== undefined;
