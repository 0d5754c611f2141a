// S14: whether the pods that refit has moved have become Ready again. A workload is known here by its pods' controller,
// so that a rollout of its owner's, which makes another ReplicaSet, is not taken for refit's doing.

import { nodeRef, refOf } from "../../model/names.ts";
import { isWaived, type Reason } from "../../model/reason.ts";
import type { Moved, MovedWorkload } from "../../model/record.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { isFinished, ordinalOf } from "../../model/world/podIndex.ts";
import { isCorrecting } from "../cluster/corrections.ts";
import { fleetOf, poolNameOf } from "../cluster/pools.ts";
import { hasError, podName } from "../drain/pods.ts";
import { givesWay } from "../fit/preemption.ts";
import { sendingAt } from "../requests.ts";
import { ALLOW, allOf, askAgainAt, askOnce, unless, type Verdict, wait } from "../verdict.ts";
import type { RunView, View } from "../view.ts";

const SANDBOX_ERROR = /^FailedCreatePodSandBox/;
const READ_WARNING_EVERY_MS = 10_000;
/** Events are read for this many failing workloads. */
const MOST_NAMED = 10;

const indexes = new WeakMap<readonly MovedWorkload[], Map<string, MovedWorkload>>();

/** By the controller's UID. */
export function indexOf(workloads: readonly MovedWorkload[]): ReadonlyMap<string, MovedWorkload> {
  const index = indexes.get(workloads) ?? new Map(workloads.map((entry) => [entry[0], entry]));
  indexes.set(workloads, index);
  return index;
}

/** Hands the index on, since building it anew for each eviction would cost a large cluster its square. */
export function withMore(workloads: readonly MovedWorkload[], more: readonly MovedWorkload[]): MovedWorkload[] {
  const [all, index] = [workloads.concat(more), indexes.get(workloads)];
  indexes.delete(workloads);
  for (const entry of more) index?.set(entry[0], entry);
  if (index) indexes.set(all, index);
  return all;
}

export const movedInRun = ({ record, run }: RunView): Moved | undefined =>
  record.moved?.run === run.id ? record.moved : undefined;

export function podsOf({ world }: View, controller: string): PodInfo[] {
  const pods: PodInfo[] = [];
  for (const { pod } of world.pods.ownedBy(controller).slots) if (!isFinished(pod)) pods.push(pod);
  return pods;
}

const isServing = ({ ready, terminating }: PodInfo): boolean => ready && !terminating;

/** Whether it has fewer Ready pods than before it was moved, and than its owner now wants, were `leaving` more to go. */
export function isShort(view: View, [uid, readyBefore]: MovedWorkload, leaving = 0): boolean {
  const staying = view.world.pods.ownedBy(uid).ready - leaving;
  return staying < readyBefore && staying < (view.world.workloads.get(uid)?.replicas ?? podsOf(view, uid).length);
}

/** When a pod that shows no error has had all the time that it should need. */
export const lateAt = ({ record }: View, pod: PodInfo, [, , startSeconds]: MovedWorkload): number =>
  pod.createdAt + (2 * startSeconds + record.spec.rollout.podStartSeconds) * 1000;

/** How many pods an ordered StatefulSet does not make while this one is not Ready. */
function heldBackBy(view: View, pod: PodInfo, controller: string): number {
  const { ordered, replicas = 0 } = view.world.workloads.get(controller) ?? {};
  if (!ordered) return 0;
  const made = podsOf(view, controller).filter((other) => ordinalOf(other) > ordinalOf(pod)).length;
  return Math.max(0, replicas - 1 - ordinalOf(pod) - made);
}

/** For a pod that is not Ready: whether it is more than just starting. */
export function isFailing(view: View, pod: PodInfo, workload: MovedWorkload): boolean {
  if (pod.node !== undefined || pod.trouble === undefined)
    return hasError(pod) || view.now >= lateAt(view, pod, workload);
  // Between a lone control-plane node and its successor, the wait is for that machine, and has its own limit.
  if (givesWay(pod, view.world) || fleetOf(view).controlPlane.nodes.length === 0) return false;
  // A pod that has no node may be waiting for the very node that it left. Its time of creation is in whole seconds.
  const { tasks = [], accepted = [] } = view.record.run ?? {};
  const isStranded = ({ node, trouble, createdAt }: PodInfo): boolean =>
    node === undefined &&
    trouble !== undefined &&
    !tasks.some(({ kind, startedAt }) => kind === "add" || startedAt <= createdAt + 1000);
  if (!isStranded(pod) || isWaived(accepted, "PodHasNowhereToGo", [view.world.workloadRefOf(pod)])) return false;
  // As many as were missing before refit moved the workload are not refit's doing.
  const [uid, readyBefore] = workload;
  const missingBefore = (view.world.workloads.get(uid)?.replicas ?? readyBefore) - readyBefore;
  return podsOf(view, uid).filter(isStranded).length + heldBackBy(view, pod, uid) > missingBefore;
}

const warningKey = ({ uid }: PodInfo): string => `warning/${uid}`;

export function lastWarningOf({ attempts }: RunView, pod: PodInfo): string | undefined {
  const outcome = attempts.get(warningKey(pod))?.outcome;
  return outcome?.state === "done" ? outcome.note : undefined;
}

/** Always allows. It keeps `lastWarningOf` up to date. */
export function readingWarnings(view: RunView, pod: PodInfo): Verdict {
  const { namespace, name, uid } = pod;
  const key = warningKey(pod);
  const { endedAt } = view.attempts.get(key) ?? { endedAt: Number.NEGATIVE_INFINITY };
  const intent = { key, action: { kind: "readPodWarning", pod: { namespace, name, uid } } } as const;
  return sendingAt(view, endedAt === undefined ? undefined : endedAt + READ_WARNING_EVERY_MS, intent);
}

export const showsError = (view: RunView, pod: PodInfo): boolean =>
  hasError(pod) || (pod.phase === "Pending" && SANDBOX_ERROR.test(lastWarningOf(view, pod) ?? ""));

/** Its state, and what its kubelet or the scheduler last said of it. */
export function errorTextOf(pod: PodInfo, warning: string | undefined): string {
  return [pod.trouble ?? "not Ready", warning?.replace(/\.$/, "")].filter(Boolean).join(": ");
}

/** The workload's worst pod; undefined while none is failing, as between two crashes. */
export function failingPodOf(view: View, workload: MovedWorkload | undefined): PodInfo | undefined {
  if (!workload || !isShort(view, workload)) return undefined;
  const failing = podsOf(view, workload[0]).filter(
    (pod) => !pod.ready && !pod.terminating && isFailing(view, pod, workload),
  );
  return failing.find(hasError) ?? failing[0];
}

function regressionReason(view: View, pod: PodInfo, warning?: string): Reason {
  const workload = view.world.workloadRefOf(pod);
  const node = view.world.nodes.get(pod.node ?? "");
  const pool = node && !node.controlPlane ? poolNameOf(node, view.record.spec) : undefined;
  return {
    code: "WorkloadRegressed",
    objects: [workload, refOf("Pod", pod), ...(node ? [nodeRef(node.name)] : [])],
    message: `${workload} was healthy until refit moved its pods. Pod ${podName(pod)} ${node ? `on ${node.name}` : "has no node, and"} does not become Ready (${errorTextOf(pod, warning)}).`,
    fix:
      `See \`kubectl -n ${pod.namespace} describe pod ${pod.name}\`. Fix the workload and run \`refit resume\`; ` +
      `if the change is the cause, correct the manifest or run \`refit rollback ${pool ?? "POOL"}\`. ` +
      `To go on regardless, apply with \`--accept WorkloadRegressed:${workload}\`.`,
  };
}

type Failing = Moved["failing"][number];

function waitingFor(view: RunView, { uid }: Failing, pod: PodInfo | undefined): Verdict {
  const [sample = pod] = podsOf(view, uid);
  const workload = sample ? view.world.workloadRefOf(sample) : uid;
  const state = pod
    ? `pod ${podName(pod)}${pod.node ? ` on ${pod.node}` : ""} is not Ready (${errorTextOf(pod, lastWarningOf(view, pod))})`
    : "its pods have only just recovered";
  const reason: Reason = {
    code: "WaitingForWorkload",
    objects: [workload, ...(pod ? [refOf("Pod", pod)] : [])],
    message: `refit moved pods of ${workload}, and ${state}. No other node is taken out meanwhile.`,
    fix: pod
      ? `See \`kubectl -n ${pod.namespace} describe pod ${pod.name}\`. If this lasts, the run halts.`
      : "Nothing to do.",
  };
  // The halt is this wait's time limit.
  return unless("patient", [reason], true);
}

function eachFailing(view: RunView, judge: (entry: Failing, pod: PodInfo | undefined) => Verdict): Verdict {
  const { failing = [], workloads = [] } = movedInRun(view) ?? {};
  const named = failing.toSorted((a, b) => Number(!a.errorAt) - Number(!b.errorAt)).slice(0, MOST_NAMED);
  return allOf(named.map((entry) => judge(entry, failingPodOf(view, indexOf(workloads).get(entry.uid)))));
}

/** Refuses, with the reasons for a halt, once a workload has been failing for too long. */
export function mayGoOn(view: RunView): Verdict {
  const { podStartSeconds, validationTimeoutSeconds } = view.spec.rollout;
  return eachFailing(view, ({ since, errorAt }, pod) => {
    // A halt puts draining nodes back. Their room would end it, and the same drains would start again, for ever.
    if (!pod || (pod.node === undefined && view.tasks.size > 0)) return ALLOW;
    const haltAt = since + Math.min(validationTimeoutSeconds, errorAt ? podStartSeconds : Infinity) * 1000;
    const halt = (): Verdict => unless("final", [regressionReason(view, pod, lastWarningOf(view, pod))], true);
    return allOf([readingWarnings(view, pod), view.now < haltAt ? askAgainAt(haltAt) : halt()]);
  });
}

/** No node is taken out while any moved workload is failing. */
export const noWorkloadIsFailing = (view: RunView): Verdict =>
  askOnce(view, "failing", () => eachFailing(view, (entry, pod) => waitingFor(view, entry, pod)));

/** An error may be the fault of the changed nodes, so it stops all evictions. A pod that is only late stops its own workload's. */
export function noFailureStops(view: RunView, { owner }: PodInfo): Verdict {
  const stops = movedInRun(view)?.failing.some(({ uid, errorAt }) => errorAt || uid === owner?.uid);
  return stops ? noWorkloadIsFailing(view) : ALLOW;
}

/** Whether the workload has been waived, or was damaged by the very change that is being undone. */
export function isExcused(view: RunView, uid: string): boolean {
  const [pod] = podsOf(view, uid);
  if (pod && isWaived(view.run.accepted, "WorkloadRegressed", [view.world.workloadRefOf(pod)])) return true;
  return movedInRun(view)?.damaged?.includes(uid) === true && isCorrecting(view);
}

function recoveryOf(view: RunView, workload: MovedWorkload): Verdict {
  const [uid] = workload;
  const unready = podsOf(view, uid).filter((pod) => !isServing(pod));
  const known = view.world.workloads.get(uid);
  const ref = unready[0] ? view.world.workloadRefOf(unready[0]) : known ? refOf(known.kind, known) : uid;
  const mayStayPending = (pod: PodInfo): boolean =>
    pod.node === undefined && !!pod.trouble && !isFailing(view, pod, workload);
  if (isExcused(view, uid) || (view.tasks.size === 0 && unready.some(mayStayPending))) return ALLOW;
  // A pod that is starting has a limit of its own. One that its controller does not make, or that does not stop, has none.
  const isStarting = unready.some((pod) => !pod.terminating);
  return wait(isStarting ? "patient" : "timed", () => ({
    code: "WaitingForWorkload",
    objects: [ref],
    message: `The pods of ${ref} that refit moved are not all Ready yet.`,
    fix: isStarting
      ? "Nothing to do."
      : "If this lasts, see why its controller makes no new pod: `kubectl describe` shows its events.",
  }));
}

/** Whether all that the run has moved is as healthy as it was. */
export function movedWorkloadsHaveRecovered(view: RunView): Verdict {
  const short = movedInRun(view)?.workloads.filter((workload) => isShort(view, workload)) ?? [];
  return allOf([noWorkloadIsFailing(view), ...short.map((workload) => recoveryOf(view, workload))]);
}

/** For `validate`, whether or not the run that moved them is still open. */
export function regressionsOf(view: View): Reason[] {
  const pods = view.record.moved?.workloads.flatMap((workload) => failingPodOf(view, workload) ?? []) ?? [];
  return pods.map((pod) => regressionReason(view, pod));
}
