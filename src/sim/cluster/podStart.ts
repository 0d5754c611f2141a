import { changedPod } from "../../model/objects/changedPod.ts";
import type { PlanEviction } from "../../model/report.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import type { Truth } from "../truth.ts";
import { attachVolumes } from "./volumes.ts";

/** For a pod whose start-up time neither it nor a sibling tells. */
const DEFAULT_START_SECONDS = 20;

export function startSecondsOf(truth: Truth, pod: PodInfo): number {
  if (pod.startSeconds !== undefined) return pod.startSeconds;
  for (const sibling of pod.owner ? truth.world.pods.ownedBy(pod.owner.uid).values() : []) {
    if (sibling.startSeconds !== undefined) return sibling.startSeconds;
  }
  return DEFAULT_START_SECONDS;
}

/** Adds to the record of the eviction that this pod answers, if there is one. */
export function noteReplacement(truth: Truth, uid: string, news: Partial<PlanEviction>): void {
  const { heirs, evictions } = truth.state;
  const index = heirs.get(uid);
  const eviction = index === undefined ? undefined : evictions[index];
  if (index !== undefined && eviction) evictions[index] = { ...eviction, ...news };
}

/** The kubelet takes up a pod that is bound to its node. */
export function startPod(truth: Truth, pod: PodInfo): void {
  if (pod.node === undefined || pod.terminating || !truth.kubeletWorks(pod.node)) return;
  if (attachVolumes(truth, pod, pod.node)) {
    truth.state.awaitingVolume.delete(pod.uid);
    truth.after(startSecondsOf(truth, pod), { kind: "podStarts", uid: pod.uid });
  } else truth.state.awaitingVolume.add(pod.uid);
}

export function retryVolumeWaits(truth: Truth): void {
  for (const uid of truth.state.awaitingVolume) {
    const pod = truth.world.pods.all.get(uid);
    if (pod) startPod(truth, pod);
  }
}

/** The kubelet tries again the pods that a fault has kept from starting. */
export function retryStuckPods(truth: Truth, node: string): void {
  for (const pod of truth.world.pods.onNode(node).values()) {
    if (pod.trouble !== undefined && !pod.component && !truth.state.sick.has(pod.uid)) startPod(truth, pod);
  }
}

/** The pod's start-up time is over. Returns it if that made it Ready. */
export function finishStart(truth: Truth, uid: string): PodInfo | undefined {
  const pod = truth.world.pods.all.get(uid);
  if (pod?.node === undefined || pod.ready || pod.terminating || !truth.kubeletWorks(pod.node)) return undefined;
  const { hosts, sick, faults } = truth.state;
  if (hosts.get(pod.node)?.cannotStartPods) {
    // A real kubelet tells the cause in an Event, and nowhere in the pod's status.
    truth.putPod(changedPod(pod, { phase: "Pending", trouble: "ContainerCreating" }));
    return undefined;
  }
  const crashes = faults.crashing?.includes(pod.owner?.name ?? "") && pod.createdAt > truth.state.startedAt;
  if (crashes && pod.trouble !== "CrashLoopBackOff")
    truth.state.crashedAt = new Map(truth.state.crashedAt).set(uid, truth.now);
  const trouble = sick.get(uid) ?? (crashes ? "CrashLoopBackOff" : undefined);
  truth.putPod(changedPod(pod, { phase: "Running", ready: trouble === undefined, trouble }));
  if (trouble !== undefined) return undefined;
  noteReplacement(truth, uid, { replacementReadySeconds: truth.elapsedSeconds });
  truth.state.heirs.delete(uid);
  return pod;
}
