// Workload controllers. Each makes one pod for each that it loses, so a dump taken mid-rollout keeps its shape.

import { changedPod } from "../../model/objects/changedPod.ts";
import type { NodeTerm, PodInfo } from "../../model/world/objects.ts";
import { isDaemon, isFinished, ordinalOf } from "../../model/world/podIndex.ts";
import type { Vacancy } from "../state.ts";
import type { Truth } from "../truth.ts";
import { startSecondsOf } from "./podStart.ts";
import { bind, schedule } from "./scheduler.ts";

/** These replace a pod as soon as it is terminating. Any other waits until it is gone, and uses its name again. */
const EAGER_KINDS = ["ReplicaSet", "ReplicationController", "Job"];

/** A file may declare any number of replicas. */
const MOST_HELD_BACK = 100;

export function activePodsOf(truth: Truth, ownerUid: string): PodInfo[] {
  return [...truth.world.pods.ownedBy(ownerUid).values()].filter((pod) => !pod.terminating && !isFinished(pod));
}

/** A pod like `model` that has no node yet, under a new name unless one is given. */
export function newPodLike(truth: Truth, model: PodInfo, name?: string): PodInfo {
  const uid = truth.newId();
  return changedPod(model, {
    uid,
    name: name ?? `${model.owner?.name}-${uid}`,
    node: undefined,
    createdAt: truth.now,
    phase: "Pending",
    ready: false,
    trouble: undefined,
    terminating: false,
    startSeconds: startSecondsOf(truth, model),
  });
}

/** As its controller makes a DaemonSet's pod. It matters only after a preemption, when the node may have no room. */
function tiedTo(node: string, pod: PodInfo): PodInfo {
  const nodeAffinity: NodeTerm[] = [{ labels: [], names: [{ key: "metadata.name", operator: "In", values: [node] }] }];
  return changedPod(pod, { placement: { ...pod.placement, nodeAffinity } });
}

function fill(truth: Truth, { pod: old, eviction, sickness }: Vacancy, name?: string): void {
  const pod = newPodLike(truth, old, name);
  if (isDaemon(old) && !truth.world.nodes.has(old.node ?? "")) return;
  if (sickness !== undefined) truth.state.sick.set(pod.uid, sickness);
  if (eviction !== undefined) truth.state.heirs.set(pod.uid, eviction);
  const isPinned = old.pinned || truth.world.workloads.get(old.owner?.uid ?? "")?.pinned;
  if (isDaemon(old) && old.node !== undefined && truth.state.preempted?.has(truth.world.workloadRefOf(old)))
    schedule(truth, tiedTo(old.node, pod));
  else if ((isDaemon(old) || isPinned) && old.node !== undefined && truth.world.nodes.has(old.node))
    bind(truth, pod, old.node);
  else if (!isPinned) schedule(truth, pod);
}

/** The pod has just been marked as terminating. `eviction` is the index of the eviction that did it. */
export function noteLeaving(truth: Truth, pod: PodInfo, eviction: number | undefined): void {
  if (!pod.owner || isFinished(pod)) return;
  const { world, state } = truth;
  const vacancy = { pod, eviction, sickness: state.sick.get(pod.uid) };
  if (EAGER_KINDS.includes(pod.owner.kind)) {
    const wanted = world.workloads.get(pod.owner.uid)?.replicas;
    if (wanted === undefined || world.pods.ownedBy(pod.owner.uid).active < wanted) fill(truth, vacancy);
  } else {
    state.vacancies.set(pod.owner.uid, [...(state.vacancies.get(pod.owner.uid) ?? []), vacancy]);
  }
}

/** An ordered StatefulSet whose last pod is not Ready has yet to make those that come after it. */
export function noteHeldBack(truth: Truth, last: PodInfo): void {
  const set = truth.world.workloads.get(last.owner?.uid ?? "");
  if (!set?.ordered || truth.state.vacancies.has(set.uid)) return;
  const { size } = truth.world.pods.ownedBy(set.uid);
  const missing = ordinalOf(last) === size - 1 ? (set.replicas ?? 0) - size : 0;
  const vacancies = Array.from({ length: Math.max(0, Math.min(missing, MOST_HELD_BACK)) }, (_, index): Vacancy => {
    const name = `${set.name}-${size + index}`;
    const claims = last.claims.map((claim) => claim.replace(last.name, name));
    return { pod: changedPod(last, { uid: truth.newId(), name, claims }), eviction: undefined, sickness: undefined };
  });
  if (vacancies.length > 0) truth.state.vacancies.set(set.uid, vacancies);
}

function isTurnOf(truth: Truth, pod: PodInfo, ownerUid: string, vacancies: readonly Vacancy[]): boolean {
  if (!truth.world.workloads.get(ownerUid)?.ordered) return true;
  const comesBefore = (other: PodInfo): boolean => ordinalOf(other) < ordinalOf(pod);
  if (vacancies.some((vacancy) => comesBefore(vacancy.pod))) return false;
  return [...truth.world.pods.ownedBy(ownerUid).values()].filter(comesBefore).every(({ ready }) => ready);
}

/** One of the owner's pods has gone, or has become Ready. */
export function fillVacancies(truth: Truth, { owner }: PodInfo): void {
  const vacancies = owner && truth.state.vacancies.get(owner.uid);
  if (!owner || !vacancies) return;
  const due = vacancies.filter(
    ({ pod }) => !truth.world.pods.all.has(pod.uid) && isTurnOf(truth, pod, owner.uid, vacancies),
  );
  const left = vacancies.filter((vacancy) => !due.includes(vacancy));
  if (left.length > 0) truth.state.vacancies.set(owner.uid, left);
  else truth.state.vacancies.delete(owner.uid);
  for (const vacancy of due) fill(truth, vacancy, isDaemon(vacancy.pod) ? undefined : vacancy.pod.name);
}
