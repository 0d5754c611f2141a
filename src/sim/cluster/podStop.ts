import { changedPod } from "../../model/objects/changedPod.ts";
import { likelyStopSeconds } from "../../model/stopTimes.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import type { Truth } from "../truth.ts";
import { fillVacancies, noteLeaving } from "./controllers.ts";
import { releaseVolumes } from "./volumes.ts";

/** Removes the object at once, whatever its kubelet does. */
export function removePod(truth: Truth, pod: PodInfo, eviction?: number): void {
  truth.dropPod(pod);
  if (!pod.terminating) noteLeaving(truth, pod, eviction);
  releaseVolumes(truth, pod);
  fillVacancies(truth, pod);
}

export function stopLater(truth: Truth, pod: PodInfo, graceSeconds: number): void {
  const { stops } = truth.state.timings;
  const seconds = stops ? likelyStopSeconds(stops, truth.world, pod, graceSeconds) : graceSeconds;
  truth.after(seconds, { kind: "podStops", uid: pod.uid });
}

/** What a DELETE does. `eviction` is the index of the eviction that asked for it. */
export function deletePod(truth: Truth, pod: PodInfo, graceSeconds = pod.graceSeconds, eviction?: number): void {
  if (pod.node === undefined || isFinished(pod) || graceSeconds === 0) {
    removePod(truth, pod, eviction);
    return;
  }
  stopLater(truth, pod, graceSeconds);
  if (pod.terminating) return;
  truth.putPod(changedPod(pod, { terminating: true }));
  if (truth.world.pods.pending.size > 0) truth.openedNodes.add(pod.node);
  noteLeaving(truth, pod, eviction);
}

/** The pod's time to stop is over. Only its kubelet can confirm that it stopped (F11). */
export function finishStop(truth: Truth, uid: string): void {
  const pod = truth.world.pods.all.get(uid);
  if (!pod) return;
  if (pod.node === undefined || truth.kubeletWorks(pod.node)) removePod(truth, pod);
  else truth.state.hanging.add(uid);
}
