// S14: what refit may believe of a changed node, of a canary, and of the workloads that it has moved.

import type { Action } from "../../model/action.ts";
import { CONTROL_PLANE, REVISION_ANNOTATION, UNFINISHED_ANNOTATION } from "../../model/names.ts";
import type { ClusterRecord } from "../../model/record.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import type { World } from "../../model/world/world.ts";
import type { Breaches, Scene } from "./scene.ts";

/** The longest that a crash can take to reach refit, and an eviction that it had sent to arrive. */
const UNSEEN_MS = 8000;

/** A pod that crashes in the place of a Ready one that this run evicted, and has done so for long enough to be seen. */
function crashingHeirs({ truth, record }: Scene): PodInfo[] {
  const { world, state, now } = truth;
  const { accepted = [], startedAt = now } = record?.run ?? {};
  if (accepted.some((code) => code.startsWith("WorkloadRegressed")) || record?.adopted.some(({ undoes }) => undoes))
    return [];
  // A StatefulSet makes the new pod once the old one is gone, which may be after an abort and in the next run.
  const startSeconds = truth.elapsedSeconds - (now - startedAt) / 1000;
  const heirs = [...state.heirs].flatMap(([uid, index]) => {
    const eviction = state.evictions[index];
    return (eviction?.wasReady && eviction.atSeconds >= startSeconds && world.pods.all.get(uid)) || [];
  });
  const crashing = (pod: PodInfo): boolean => pod.trouble === "CrashLoopBackOff" && !pod.terminating;
  // The pod that was failing may itself have been the first to be evicted.
  const wasFailing = (heir: PodInfo): boolean =>
    [...world.pods.ownedBy(heir.owner?.uid ?? "").values()].some(
      (pod) => crashing(pod) && pod.createdAt < heir.createdAt,
    ) || state.evictions.find(({ workload }) => workload === world.workloadRefOf(heir))?.wasReady === false;
  return heirs.filter(
    (pod) =>
      crashing(pod) &&
      pod.createdAt > startedAt &&
      now - (state.crashedAt?.get(pod.uid) ?? now) > UNSEEN_MS &&
      !wasFailing(pod) &&
      isBelowScale(truth.world, pod),
  );
}

function isBelowScale({ pods, workloads }: World, { owner }: PodInfo): boolean {
  const ready = [...pods.ownedBy(owner?.uid ?? "").values()].filter((pod) => pod.ready && !pod.terminating);
  return ready.length < (workloads.get(owner?.uid ?? "")?.replicas ?? 0);
}

export function* proofRules(scene: Scene, action: Action): Breaches {
  const { world, state } = scene.truth;
  if (
    action.kind === "editNode" &&
    (action.edit.annotations?.[REVISION_ANNOTATION] !== undefined ||
      action.edit.annotations?.[UNFINISHED_ANNOTATION] === null)
  ) {
    const task = scene.record?.run?.tasks.find(({ node }) => node === action.node);
    // One that is kept for the quorum's sake after it has failed is not called good by that.
    const isProven =
      !task?.untested && !scene.newcomers.get(action.node)?.hasFailed && scene.record?.run?.control !== "abort";
    if (isProven && task?.pool !== CONTROL_PLANE && state.hosts.get(action.node)?.cannotStartPods)
      yield ["S14", `${action.node} was called done, and cannot start pods`];
  }
  const pod = action.kind === "evict" ? world.pods.all.get(action.pod.uid) : undefined;
  const heir =
    pod?.ready && !pod.terminating && crashingHeirs(scene).find(({ owner }) => owner?.uid === pod.owner?.uid);
  if (heir) yield ["S14", `${pod.name} was evicted while ${heir.name}, which refit had moved, was crashing`];
}

export function* proofRecordRules(scene: Scene, before: ClusterRecord, after: ClusterRecord): Breaches {
  const { world, state, now } = scene.truth;
  const { soakSeconds } = scene.spec.rollout.canary;
  const [was, is] = [before.run?.canary, after.run?.canary];
  for (const name of is?.nodes.filter((node) => !was?.nodes.includes(node)) ?? []) {
    if (state.hosts.get(name)?.cannotStartPods) yield ["S14", `${name} was taken for a canary, and cannot start pods`];
  }
  for (const name of is?.soaked && !was?.soaked ? is.nodes : []) {
    const node = world.nodes.get(name);
    if (!node?.ready || now - node.readyChangedAt < soakSeconds * 1000 - UNSEEN_MS)
      yield ["S14", `the canary ${name} passed without having been Ready for its whole soak`];
  }
  const [heir] =
    before.run && after.history[0]?.result === "completed" && !after.run
      ? crashingHeirs({ ...scene, record: before })
      : [];
  if (heir) yield ["S14", `the run completed while ${heir.name}, which it had moved, was crashing`];
  for (const name of before.run && !after.run ? world.pods.testPods.keys() : [])
    yield ["S11", `the run ended with ${name} left`];
}
