// Keeps the record of the workloads that refit has moved, by which the guard judges them (S14).

import { isInstanceManager } from "../../knowledge/operators.ts";
import type { Moved, MovedWorkload } from "../../model/record.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import type { Evictor } from "../drain/evictor.ts";
import { hasError } from "../drain/pods.ts";
import {
  failingPodOf,
  indexOf,
  isExcused,
  isFailing,
  isShort,
  lateAt,
  movedInRun,
  podsOf,
  showsError,
  withMore,
} from "../guard/regressions.ts";
import type { Pass } from "../pass.ts";
import type { View } from "../view.ts";

/** A pod with no readiness probe is Ready until it crashes, so a workload is watched for a while after it recovers. */
const WATCHED_MS = 300_000;
/** With more on record than this, that while is not waited out: the record must stay small. */
const MOST_WATCHED = 2000;
const PRUNE_EVERY_MS = 30_000;
/** A pod in a crash loop is Ready for a moment between crashes, so an error counts for this long. */
const ERROR_LASTS_MS = 30_000;
/** A pod that was not Ready for this long before refit touched its workload is not merely starting. */
const LONG_UNREADY_MS = 600_000;

/** Undefined for a workload that was already failing, which halts nothing. */
function baselineOf(view: View, controller: string): MovedWorkload | undefined {
  let [ready, startSeconds] = [0, 0];
  for (const pod of podsOf(view, controller)) {
    if (pod.terminating) continue;
    if (!pod.ready && (hasError(pod) || view.now - pod.createdAt > LONG_UNREADY_MS)) return undefined;
    ready += Number(pod.ready);
    startSeconds = Math.max(startSeconds, pod.startSeconds ?? 0);
  }
  return [controller, ready, Math.ceil(startSeconds)];
}

/** Puts on record the workloads whose Ready pods this pass evicts, so that they are stored before the evictions go. */
export function noteMoved(pass: Pass): void {
  const moved = movedInRun(pass) ?? { run: pass.run.id, workloads: [], prunedAt: pass.now, failing: [] };
  const more = new Map<string, MovedWorkload | undefined>();
  for (const { action } of pass.intents.values()) {
    if (action.kind !== "evict" && action.kind !== "deletePod") continue;
    const pod = pass.world.pods.all.get(action.pod.uid);
    // It is not moved, and has no successor when its machine is removed.
    if (!pod || isInstanceManager(pod)) continue;
    const { owner, ready } = pod;
    if (!ready || !owner || owner.kind === "Job" || more.has(owner.uid) || indexOf(moved.workloads).has(owner.uid))
      continue;
    more.set(owner.uid, baselineOf(pass, owner.uid));
  }
  const healthy = [...more.values()].filter((workload) => workload !== undefined);
  if (healthy.length > 0) pass.updateRecord({ moved: { ...moved, workloads: withMore(moved.workloads, healthy) } });
}

/** The UIDs of the moved workloads that have a failing pod. It costs the pods that are not Ready, and no more. */
function suspectsIn(pass: Pass, { workloads }: Moved): Set<string> {
  const [index, suspects] = [indexOf(workloads), new Set<string>()];
  const soonestLateMs = pass.spec.rollout.podStartSeconds * 1000;
  for (const pod of pass.world.pods.unready.values()) {
    if (pod.trouble === undefined && !pass.reached(pod.createdAt + soonestLateMs)) continue;
    const workload = index.get(pod.owner?.uid ?? "");
    if (workload && isFailing(pass, pod, workload)) suspects.add(workload[0]);
    else if (workload) pass.reached(lateAt(pass, pod, workload));
  }
  return suspects;
}

function failingIn(pass: Pass, moved: Moved): Moved["failing"] {
  const known = new Map(moved.failing.map((entry) => [entry.uid, entry]));
  return [...new Set([...known.keys(), ...suspectsIn(pass, moved)])].flatMap((uid) => {
    if (isExcused(pass, uid)) return [];
    const entry = known.get(uid) ?? { uid, since: pass.now };
    const pod = failingPodOf(pass, indexOf(moved.workloads).get(uid));
    const isRecent = (lastsMs: number): boolean =>
      entry.errorAt !== undefined && !pass.reached(entry.errorAt + lastsMs);
    if (!pod) return isRecent(ERROR_LASTS_MS) ? entry : [];
    // Renewed now and then, since each renewal is a write.
    return showsError(pass, pod) && !isRecent(ERROR_LASTS_MS / 3) ? { ...entry, errorAt: pass.now } : entry;
  });
}

function stillWatched(pass: Pass, { workloads, failing }: Moved, evictor: Evictor): MovedWorkload[] {
  const isYoung = ({ createdAt }: PodInfo): boolean => pass.now - createdAt < WATCHED_MS;
  return workloads.filter(
    (workload) =>
      isShort(pass, workload, evictor.leavingOf(workload[0])) ||
      (workloads.length <= MOST_WATCHED && podsOf(pass, workload[0]).some(isYoung)) ||
      failing.some(({ uid }) => uid === workload[0]),
  );
}

export function reconcileMoved(pass: Pass, evictor: Evictor): void {
  let moved = movedInRun(pass);
  if (!moved) return;
  const failing = failingIn(pass, moved);
  const before = moved.failing;
  if (failing.length !== before.length || failing.some((entry, index) => entry !== before[index]))
    moved = { ...moved, failing };
  if (moved.workloads.length > 0 && Math.abs(pass.now - moved.prunedAt) >= PRUNE_EVERY_MS) {
    const workloads = stillWatched(pass, moved, evictor);
    moved = {
      ...moved,
      prunedAt: pass.now,
      workloads: workloads.length < moved.workloads.length ? workloads : moved.workloads,
    };
  }
  if (moved !== pass.record.moved) pass.updateRecord({ moved });
}

/** As a correction begins. */
export function excuseDamage(pass: Pass): void {
  const moved = movedInRun(pass);
  if (!moved) return;
  const damaged = moved.workloads.filter((workload) => isShort(pass, workload)).map(([uid]) => uid);
  pass.updateRecord({ moved: { ...moved, damaged, failing: [] } });
}

/** A run leaves on record only what has not recovered, for `validate`. */
export function forgetRecovered(pass: Pass): void {
  const { moved } = pass.record;
  if (!moved) return;
  const workloads = moved.workloads.filter((workload) => isShort(pass, workload));
  pass.updateRecord({
    moved: workloads.length > 0 ? { run: moved.run, prunedAt: pass.now, workloads, failing: [] } : undefined,
  });
}
