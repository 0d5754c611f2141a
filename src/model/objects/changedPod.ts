import type { PodInfo } from "../world/objects.ts";

/**
 * As `{ ...pod, ...changes }`. V8 gives the result of each spread a layout of its own, and all code that reads pods
 * slows down once it has met more than four. This copy has the layout of a pod that was just read.
 */
export function changedPod(pod: PodInfo, changes: Partial<PodInfo>): PodInfo {
  const copy = {
    uid: pod.uid,
    node: pod.node,
    owner: pod.owner,
    phase: pod.phase,
    ready: pod.ready,
    terminating: pod.terminating,
    createdAt: pod.createdAt,
    mirror: pod.mirror,
    namespace: pod.namespace,
    trouble: pod.trouble,
    startSeconds: pod.startSeconds,
    graceSeconds: pod.graceSeconds,
    name: pod.name,
    labels: pod.labels,
    component: pod.component,
    images: pod.images,
    critical: pod.critical,
    priority: pod.priority,
    neverPreempts: pod.neverPreempts,
    requests: pod.requests,
    placement: pod.placement,
    emptyDirs: pod.emptyDirs,
    ephemerals: pod.ephemerals,
    hostPaths: pod.hostPaths,
    claims: pod.claims,
    safeToEvict: pod.safeToEvict,
    doNotDisrupt: pod.doNotDisrupt,
    runsOnce: pod.runsOnce,
    pinned: pod.pinned,
  } satisfies Record<keyof PodInfo, unknown>;
  return Object.assign(copy, changes);
}
