import { nodeRef, refOf } from "../../model/names.ts";
import { durationText, type Reason } from "../../model/reason.ts";
import type { Run, Task } from "../../model/record.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { fleetOf } from "../cluster/pools.ts";
import { busyReason } from "../drain/budgets.ts";
import { beginWait, isWaitedFor, waitEndsAt } from "../drain/doNotDisrupt.ts";
import { type DrainLoad, drainLoadOf, drainLoadOn } from "../drain/drainLoad.ts";
import type { Evictor } from "../drain/evictor.ts";
import { obstacleOf } from "../drain/obstacles.ts";
import { ignoresCordon, podName, refusalOf } from "../drain/pods.ts";
import { awaitedReason, podsAwaitedOn } from "../drain/rules.ts";
import { beginSurge, surgeFor } from "../drain/surge.ts";
import { volumeObstacles } from "../drain/volumes.ts";
import { mayDrain, mayMoveAnyPod, mayMovePod } from "../guard/index.ts";
import { canStillSpare } from "../guard/limits.ts";
import type { Pass } from "../pass.ts";
import { ensure } from "../requests.ts";
import { roomKeptBy } from "../schedule/confinedFirst.ts";
import { editShows } from "./nodeStages.ts";
import { failed, goTo, STAGE_DONE, STAGE_WAITS, type StageResult, type StageWork } from "./task.ts";

function loadLeftOn(pass: Pick<Pass, "world">, task: Task): DrainLoad {
  const all = drainLoadOn(pass.world, task.node);
  // A machine that is down cannot confirm that its pods have stopped. Destroying it does (F11).
  const isDown = (task.kind === "remove" || task.kind === "drain") && pass.world.nodes.get(task.node)?.ready === false;
  // A pod that tolerates the cordon may be put straight back, and would be evicted for ever.
  const cameBack = (pod: PodInfo): boolean =>
    task.tolerant !== undefined &&
    pod.owner !== undefined &&
    ignoresCordon(pass.world, pod) &&
    !task.tolerant.includes(pod.uid);
  if (!isDown && (task.tolerant === undefined || !all.pods.some(cameBack))) return all;
  return drainLoadOf(
    pass.world,
    all.pods.filter((pod) => !(isDown && pod.terminating) && !cameBack(pod)),
  );
}

/** The pods that the drain still waits for. */
export const podsLeftOn = (pass: Pick<Pass, "world">, task: Task): readonly PodInfo[] => loadLeftOn(pass, task).pods;

/** A process that only explains the run has sent no eviction, and knows of a denial from the record. */
function denialOf(pass: Pass, pod: PodInfo, evictor: Evictor, recorded: Run["holds"]): Reason | undefined {
  if (pass.attempts.has(pod.uid)) return evictor.denialOf(pod);
  const hold = recorded.find(({ code, objects }) => code === "EvictionDenied" && objects[0] === refOf("Pod", pod));
  return hold && { ...hold, code: "EvictionDenied" };
}

function waitingReason(pass: Pass, task: Task, pod: PodInfo, evictor: Evictor, recorded: Run["holds"]): Reason {
  const denial = pod.terminating ? undefined : denialOf(pass, pod, evictor, recorded);
  if (denial) return denial;
  const obstacle = obstacleOf(pass, pod, task.kind === "remove");
  if (obstacle) return { ...obstacle, objects: [...new Set([...obstacle.objects, nodeRef(task.node)])] };
  const [budget] = pod.terminating ? [] : pass.world.pods.budgetsOf(pod.uid);
  const refusal = evictor.guard.mayEvict(pod).holds[0]?.reason();
  const isBudgetShut = budget && budget.disruptionsAllowed <= 0;
  if (refusal && (!isBudgetShut || refusal.code === "DoNotDisrupt" || refusal.code === "HeldByDrainRule"))
    return refusal;
  if (budget) return busyReason(pod, budget);
  const isDown = pass.world.nodes.get(task.node)?.ready === false;
  return {
    code: "PodTerminating",
    objects: [refOf("Pod", pod), nodeRef(task.node)],
    message: `Pod ${podName(pod)} on ${task.node} has not stopped yet${isDown ? ", and cannot while the node is down" : ""}.`,
    fix: isDown
      ? `Bring the node back. Once the machine is known to be off for good, run \`refit node forget ${task.node}\`.`
      : `Its grace period is ${durationText(pod.graceSeconds)}. If it stays longer, look at its finalizers.`,
  };
}

/** F14: the node is unchanged, so it goes back into service, and the run still reports it. */
function giveUp(pass: Pass, task: Task, message: string): StageResult {
  if (task.touched) return failed(message);
  const { stuck } = pass.run;
  // The record must stay small even if every drain times out.
  const kept = stuck.length < 50 ? message.slice(0, 500) : `The drain of ${task.node} timed out.`;
  pass.updateRun({ stuck: [...stuck, { node: task.node, message: kept }] });
  return goTo("putBack");
}

function moveOff(pass: Pass, task: Task, pod: PodInfo, evictor: Evictor, bypass: boolean): boolean {
  if (pod.terminating || refusalOf(pass.world, pass.spec.drain, pod, task.kind === "remove")) return false;
  const isGoing = bypass ? evictor.delete(pod) : evictor.evict(pod);
  const denial = isGoing ? undefined : evictor.denialOf(pod);
  if (denial) pass.holdOnRecord("note", denial);
  const surge = isGoing ? undefined : surgeFor(pass, pod);
  if (surge) beginSurge(pass, surge);
  return isGoing;
}

/** Whether `moveOff` would do nothing for any of the pods: each is stopping, or is in the queue at a busy budget. */
function onlyWaits(pass: Pass, task: Task, { budgets }: DrainLoad, evictor: Evictor): boolean {
  if (!budgets?.every((budget) => evictor.hasQueue(budget))) return false;
  return !evictor.hasAskedOn(task.node) && !pass.spec.drain.surgeSingleReplicas && mayMoveAnyPod(pass);
}

function timedOutText(pass: Pass, task: Task, causes: readonly Reason[]): string {
  // Of the fixes, only a waiver cannot be read off the cause.
  const told = causes.map(({ code, message, fix }) => (code === "LastReadyPod" ? `${message} ${fix}` : message));
  return `The drain of ${task.node} made no progress for ${durationText(pass.spec.drain.timeoutSeconds)}. ${told.join(" ")}`;
}

/** S7: a cordon ends well only once every pod that came before it has been seen. */
function hasSeenAllPods(pass: Pass, task: Task): boolean {
  const key = `${task.id}/cordon`;
  const attempt = pass.attempts.get(key);
  if (!attempt || (attempt.endedAt !== undefined && attempt.outcome?.state === "done")) return true;
  ensure(pass, key, { kind: "editNode", node: task.node, edit: { add: ["cordon"] } }, nodeRef(task.node));
  return false;
}

export const drain: StageWork = (pass, task, evictor) => {
  const { enabled } = pass.spec.drain;
  const node = pass.world.nodes.get(task.node);
  if (!node || !enabled) return STAGE_DONE;
  // Someone has lifted the cordon, so evicted pods could come straight back. If it was theirs, the node was never
  // counted against the limit (S5).
  const pool = fleetOf(pass).pools.get(task.pool);
  if (!node.unschedulable && !task.touched && pool && !canStillSpare(pass, pool, task)) return goTo("putBack");
  const isCordoned = node.unschedulable || editShows(pass, task, "cordon", { add: ["cordon"] });
  const load = loadLeftOn(pass, task);
  const { pods } = load;
  // S6: one may have been made since the node was chosen. It is waited for, since an ephemeral one outlasts its pod briefly.
  const volumes = task.kind === "remove" && pods.length === 0 ? volumeObstacles(pass, task.node) : [];
  const awaited = podsAwaitedOn(pass, task.node);
  if (pods.length + volumes.length + awaited.length === 0 && isCordoned && hasSeenAllPods(pass, task))
    return STAGE_DONE;
  for (const pod of awaited) pass.hold("note", () => awaitedReason(pass.world, pod));
  // A pod that is left to complete has no time limit, and its end counts as progress for those that leave after it.
  if (awaited.length > 0) lastProgressAt(pass, task, drainLoadOf(pass.world, [...pods, ...awaited]).steps, evictor);
  const standing = awaited.length > 0 ? "inTime" : drainStanding(pass, task, load, evictor);
  const { holds } = pass.run;
  const reasonOf = (pod: PodInfo): Reason => waitingReason(pass, task, pod, evictor, holds);
  if (standing === "over")
    return giveUp(pass, task, timedOutText(pass, task, [...volumes.slice(0, 2), ...pods.slice(0, 2).map(reasonOf)]));
  for (const volume of volumes) pass.hold("note", () => volume);
  if (!isCordoned || !pass.apply(mayDrain(pass, task))) return STAGE_WAITS;
  if (standing === "inTime" && onlyWaits(pass, task, load, evictor)) {
    pass.note(() => pods.map(reasonOf));
    return STAGE_WAITS;
  }
  const isLeaving = (pod: PodInfo): boolean => evictor.isLeaving(pod);
  const kept = roomKeptBy(pass, task, isLeaving);
  for (const pod of pods) {
    if (!pass.apply(mayMovePod(pass, pod, isLeaving))) continue;
    const forRoom = kept?.reasonToWait(pod);
    if (forRoom) pass.hold("note", () => forRoom);
    else if (moveOff(pass, task, pod, evictor, standing === "bypass")) kept?.noteEvicted(pod);
    else pass.hold("note", () => reasonOf(pod));
  }
  return STAGE_WAITS;
};

// L1: a drain's time limit. It counts from the last progress, so that only a drain that is stuck meets it.

/** Progress is stored this many times at most within the limit, since each time is a write of the record. */
const NOTES_PER_LIMIT = 10;
/** For deleted pods to stop. */
const DELETION_SECONDS = 600;

/**
 * When a pod last left this node, or one ahead of it in the queue for budgets. Only a new low counts, so pods that
 * come and go cannot keep a drain open for ever.
 */
function lastProgressAt(pass: Pass, task: Task, left: number, evictor: Evictor): number {
  const { timeoutSeconds } = pass.spec.drain;
  const ahead = evictor.joinQueue(left);
  const last = task.progress && task.progress.at >= task.stageAt ? task.progress : undefined;
  if (last) {
    const hasMoved = left < last.left || ahead < last.ahead;
    if (!hasMoved || last.bypassing || !pass.reached(last.at + (timeoutSeconds * 1000) / NOTES_PER_LIMIT))
      return last.at;
  }
  pass.putTask({ ...task, progress: { at: pass.now, left: Math.min(left, last?.left ?? left), ahead } });
  return pass.now;
}

/** `bypass`: the limit has passed, and policy says to delete the pods that are left. */
function drainStanding(pass: Pass, task: Task, load: DrainLoad, evictor: Evictor): "inTime" | "bypass" | "over" {
  const { timeoutSeconds, onTimeout, gracePeriodSeconds } = pass.spec.drain;
  let since = lastProgressAt(pass, task, load.steps, evictor);
  for (const pod of load.askingToStay) {
    if (!isWaitedFor(pass, pod)) continue;
    beginWait(pass, task);
    since = Math.max(since, waitEndsAt(pass, task, pod));
  }
  // On a node that is down, no pod is using its grace period.
  const usesGrace = load.pods.length > 0 && pass.world.nodes.get(task.node)?.ready === true;
  const graceSeconds = usesGrace ? (gracePeriodSeconds ?? load.longestGraceSeconds) : 0;
  const hasPassed = (seconds: number): boolean => pass.reached(since + seconds * 1000);
  if (onTimeout === "GiveUp") return hasPassed(timeoutSeconds + graceSeconds) ? "over" : "inTime";
  const current = pass.tasks.get(task.node) ?? task;
  if (!current.progress?.bypassing && !hasPassed(timeoutSeconds)) return "inTime";
  // The deletions must not count as progress, or each would start the wait for the next anew.
  if (current.progress && !current.progress.bypassing)
    pass.putTask({ ...current, progress: { ...current.progress, bypassing: true } });
  return hasPassed(2 * timeoutSeconds + DELETION_SECONDS + graceSeconds) ? "over" : "bypass";
}
