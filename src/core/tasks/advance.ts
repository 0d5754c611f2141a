import { isHeldOut } from "../../model/heldOut.ts";
import { CONTROL_PLANE } from "../../model/names.ts";
import { durationText } from "../../model/reason.ts";
import type { Stage, Task, Timings } from "../../model/record.ts";
import { withFinished } from "../../model/timeline.ts";
import { fleetOf } from "../cluster/pools.ts";
import type { Evictor } from "../drain/evictor.ts";
import { errandFor } from "../errands/heldOut.ts";
import { failErrand } from "../errands/pursue.ts";
import { giveBack, holdOut } from "../errands/stages.ts";
import { windowIsOpen } from "../guard/gates.ts";
import { groupsAreActive } from "../guard/groups.ts";
import { keepWatchOnPeers } from "../guard/quorum.ts";
import type { Pass } from "../pass.ts";
import { noteProven } from "../run/canary.ts";
import { noteWork } from "../run/details.ts";
import { noteDuration } from "../run/durations.ts";
import { nodeHookLetsGo } from "../run/hooks.ts";
import { hasDownloadFor } from "../upgrade/prepare.ts";
import { snapshotFor } from "../upgrade/snapshots.ts";
import { ALLOW, type Verdict } from "../verdict.ts";
import { doingText, progressReason } from "./describe.ts";
import { drain } from "./drain.ts";
import { moveLeader, removeMember } from "./etcdStages.ts";
import { create, destroy, join, phase, reset, verify } from "./hostStages.ts";
import { cordon, detach, putBack, release, withdraw } from "./nodeStages.ts";
import {
  doneWhen,
  isArrival,
  isNameTaken,
  STAGE_DONE,
  STAGE_WAITS,
  STAGES_OF,
  type StageResult,
  type StageWork,
} from "./task.ts";

const WORK: Readonly<Record<Stage, StageWork>> = {
  beforeDrain: (pass, task) => doneWhen(nodeHookLetsGo(pass, "BeforeNodeDrain", task)),
  moveLeader,
  cordon,
  withdraw,
  drain,
  detach,
  afterDrain: (pass, task) => doneWhen(nodeHookLetsGo(pass, "AfterNodeDrain", task)),
  phase,
  removeMember,
  reset,
  destroy,
  create,
  join,
  verify,
  // An abort must not depend on a hook that may be the very reason for it.
  afterReady: (pass, task) => doneWhen(pass.run.control === "abort" || nodeHookLetsGo(pass, "AfterNodeReady", task)),
  release,
  holdOut,
  giveBack,
  putBack,
};

const TOLD_STAGES: readonly Stage[] = ["drain", "phase", "join", "verify", "reset", "destroy"];
/** Those that take long, and after which the peers must have been steadily healthy. Each has a time limit. */
const LONG_STAGES: readonly Stage[] = ["drain", "detach", "phase", "reset", "destroy"];

function noteTiming(pass: Pass, task: Task): void {
  const isWorker = task.pool !== CONTROL_PLANE;
  const kinds: Partial<Record<Task["kind"], keyof Timings | false>> = {
    // Swapping manifests says nothing of how long the distribution's own upgrade takes.
    components: pass.record.reversible?.final === undefined && pass.record.reversible ? false : "controlPlane",
    update: isWorker && "node",
    add: isWorker && "machine",
  };
  const name = kinds[task.kind];
  if (!name || task.workAt === undefined || task.maintenance) return;
  // The rehearsal adds the control plane's steady time itself.
  const took = (pass.now - task.workAt) / 1000 - (isWorker ? 0 : pass.spec.rollout.steadySeconds);
  noteDuration(pass, name, took);
}

function finish(pass: Pass, task: Task): void {
  pass.dropTask(task);
  if (task.stage === "putBack") {
    const isHalfChanged = task.touched && task.kind !== "drain";
    const asItWas = isHeldOut(pass.world.nodes.get(task.node)) ? "still held out" : "back in service, unchanged";
    const how = isHalfChanged ? "left half-changed" : asItWas;
    noteWork(pass, task, isHalfChanged ? "half-changed" : "unchanged");
    pass.tell("putBack", `${task.node}: ${how}`, task);
    return;
  }
  noteWork(pass, task, "done");
  pass.updateRun({ settledAt: pass.now });
  const { timeline } = pass.record;
  if (timeline?.run === pass.run.id) pass.updateRecord({ timeline: withFinished(timeline, task, pass.now) });
  if (task.first) pass.updateStep({ firstDone: true });
  if (task.kind === "update" || task.kind === "add" || task.kind === "inService") noteProven(pass, task);
  if (pass.run.purpose === "delete" && task.pool === CONTROL_PLANE) {
    pass.updateRun({ passed: [...pass.run.passed, `deleted/${task.node}`] });
  }
  const gone = task.kind === "remove" || task.kind === "forget";
  const states = { components: "control plane", drain: "held out", return: "returned" };
  const state = gone
    ? "removed"
    : `${(states as Record<string, string>)[task.kind] ?? "in service"} at ${task.version}`;
  pass.tell("finished", `${task.node}: ${state} (${durationText((pass.now - task.startedAt) / 1000)})`, task);
}

function fail(pass: Pass, task: Task, message: string, fix?: string): void {
  noteWork(pass, task, "failed");
  if (task.kind === "return") {
    failErrand(pass, task, message);
    pass.dropTask(task);
    pass.tell("putBack", `${task.node}: still held out`, task);
    return;
  }
  const failure = { at: pass.now, message: message.slice(-4000), fix };
  pass.tell("failed", `${task.node}: failed`, pass.putTask({ ...task, failure }));
}

function endStage(pass: Pass, task: Task): void {
  if (task.stage === "verify") noteTiming(pass, task);
  const stages = STAGES_OF[task.kind];
  const next = task.stage === "putBack" ? undefined : stages[stages.indexOf(task.stage) + 1];
  if (next) pass.putTask({ ...task, stage: next, stageAt: pass.now });
  else finish(pass, task);
}

/** Whether the groups of a machine that is to be removed will act on that. */
function groupsWillRemove(pass: Pass, { kind, pool: name }: Task): Verdict {
  const pool = kind === "remove" ? fleetOf(pass).pools.get(name) : undefined;
  return pool ? groupsAreActive(pool) : ALLOW;
}

/** The machine has been handed back to a group that is suspended. Nothing is in flight for it, so it is safe to leave. */
export const awaitsSuspendedGroup = (pass: Pass, task: Task): boolean =>
  task.touched && !groupsWillRemove(pass, task).allowed;

const isSuspended = (pass: Pass, task: Task): boolean => !pass.apply(groupsWillRemove(pass, task));

/** The time for which a group is suspended must not use up the stage's limit. */
function waitOutSuspension(pass: Pass, task: Task): StageResult {
  if (pass.reached(task.stageAt + (pass.spec.rollout.nodeTimeoutSeconds * 1000) / 4))
    pass.putTask({ ...task, stageAt: pass.now });
  return STAGE_WAITS;
}

function workOnStage(pass: Pass, task: Task, evictor: Evictor): StageResult {
  if (task.stage !== "putBack" && isSuspended(pass, task)) return waitOutSuspension(pass, task);
  const prepared = task.kind === "return" ? STAGE_DONE : snapshotFor(pass, task);
  if (prepared.is !== "done") return prepared;
  return hasDownloadFor(pass, task) ? WORK[task.stage](pass, pass.tasks.get(task.node) ?? task, evictor) : STAGE_WAITS;
}

/** Takes the task through as many stages as are already over. */
function advance(pass: Pass, node: string, evictor: Evictor): void {
  for (let before = pass.tasks.get(node); before && !before.failure; before = pass.tasks.get(node)) {
    const result = workOnStage(pass, before, evictor);
    const task = pass.tasks.get(node) ?? before;
    if (result.is === "done") endStage(pass, task);
    else if (result.is === "moved") pass.putTask({ ...task, ...result.to, stageAt: pass.now });
    else if (result.is === "failed") fail(pass, task, result.message, result.fix);
    else {
      const seconds = pass.spec.rollout.nodeTimeoutSeconds;
      if (result.awaited && pass.reached(task.stageAt + seconds * 1000))
        fail(pass, task, `Waited ${durationText(seconds)} for ${result.awaited().replace(/\.$/, "")}.`);
      return;
    }
  }
}

/** Whether work on a node that is still unchanged should be undone instead (S8, F23). */
function isCalledOff(pass: Pass, task: Task, isStopping: boolean): boolean {
  if (task.touched || task.failure || task.stage === "putBack") return false;
  const node = pass.world.nodes.get(task.node);
  const pool = fleetOf(pass).pools.get(task.pool);
  const isErrand = task.kind === "drain" || task.kind === "return";
  if (isErrand && (!node || errandFor(pass, task.node)?.do !== task.kind)) return true;
  if (pass.run.errandsOnly && !isErrand) return true;
  // A return disrupts nothing, and its last write cannot be called back.
  if (task.kind === "return") return isStopping && task.stage !== "giveBack";
  if (isStopping || !pool || (!node && (task.kind === "update" || task.kind === "inService"))) return true;
  return isSuspended(pass, task) || (node?.ready === true && !pass.apply(windowIsOpen(pass, pool)));
}

/** A group's new machine needs no watching once it is on its way out again, or nobody is to wait for it. */
function isMoot(pass: Pass, task: Task): boolean {
  // A suspended group would never remove the machine, and the run must be able to end.
  if (awaitsSuspendedGroup(pass, task))
    return pass.run.control === "abort" || groupsWillRemove(pass, task).holds[0]?.waitPolicy === "final";
  if (!isArrival(task)) return false;
  const { member, state } = pass.world.machines.get(task.node) ?? {};
  return (
    pass.run.control === "abort" || task.stage === "putBack" || member?.id !== task.machine || state === "deleting"
  );
}

/** Oldest first, so that the node that has waited longest gets a budget when it opens. */
export function advanceTasks(pass: Pass, tasks: readonly Task[], evictor: Evictor, isStopping: boolean): void {
  for (const before of tasks) {
    if (isMoot(pass, before) || (before.stage !== "destroy" && isNameTaken(pass, before))) pass.dropTask(before);
    else if (isCalledOff(pass, before, isStopping)) pass.putTask({ ...before, stage: "putBack", stageAt: pass.now });
    advance(pass, before.node, evictor);
    const task = pass.tasks.get(before.node);
    if (!task || task.failure) continue;
    if (task.pool === CONTROL_PLANE && LONG_STAGES.includes(task.stage)) pass.apply(keepWatchOnPeers(pass, task.node));
    pass.hold("note", () => progressReason(pass, task));
    const moved = task.stage !== before.stage || task.phases !== before.phases;
    if (moved && TOLD_STAGES.includes(task.stage))
      pass.tell("progress", `${task.node}: ${doingText(pass, task)}`, task);
  }
}
