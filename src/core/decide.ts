import type { Attempt, Intent } from "../model/action.ts";
import { nodeRef } from "../model/names.ts";
import { durationText, type Reason } from "../model/reason.ts";
import type { ClusterRecord, PastRun } from "../model/record.ts";
import type { Outcome, RunEvent } from "../model/report.ts";
import { hasGroups } from "../model/traits.ts";
import { addonsAfter } from "./addonRun/due.ts";
import { advanceAddon, isAddonBusy } from "./addonRun/work.ts";
import { controlPlaneSpan } from "./cluster/components.ts";
import { noControlPlane } from "./cluster/health.ts";
import { fleetOf } from "./cluster/pools.ts";
import { Evictor } from "./drain/evictor.ts";
import { reconcileSurges } from "./drain/surge.ts";
import { heldOutReason, holdsVersionStep } from "./errands/heldOut.ts";
import { pursueErrands } from "./errands/pursue.ts";
import { mayGoOn, movedWorkloadsHaveRecovered } from "./guard/regressions.ts";
import { onlyMaintains } from "./maintenance/asked.ts";
import { pursueMaintenance, thenMaintenance } from "./maintenance/pursue.ts";
import { unsafeSelection, unsupportedMaintenance } from "./maintenance/refusals.ts";
import { clearDueMarks, surveyHosts } from "./maintenance/survey.ts";
import { Pass } from "./pass.ts";
import { asTold } from "./report/told.ts";
import { clearMachineMarks } from "./rollout/delegate.ts";
import { isAtRest } from "./rollout/groupState.ts";
import { takeUpNewGroups, unsupportedByGroups } from "./rollout/groups.ts";
import { adoptStartingPoints, reconcileHeldPools } from "./rollout/pools.ts";
import { reattachMachines } from "./rollout/reattach.ts";
import { reconcileCanary } from "./run/canary.ts";
import { noteHeldOut } from "./run/details.ts";
import { timeStops } from "./run/durations.ts";
import { abandonFailed, supersedeHalt } from "./run/halts.ts";
import { isHeldAfterReady, recordedBlockOf } from "./run/hooks.ts";
import { clearMarks, reconcileLabels, reconcileMarks } from "./run/marks.ts";
import { forgetRecovered, noteMoved, reconcileMoved } from "./run/moved.ts";
import { closeRun } from "./run/runs.ts";
import { noteStorage } from "./run/storage.ts";
import { moveAhead } from "./schedule/moveAhead.ts";
import { advanceTasks, awaitsSuspendedGroup } from "./tasks/advance.ts";
import { progressReason } from "./tasks/describe.ts";
import { stepKey } from "./tasks/hostStages.ts";
import { failureReason } from "./tasks/task.ts";
import { clearTestPods, reconcileTestPods } from "./tasks/testPod.ts";
import type { Advance } from "./upgrade/milestones.ts";
import { isUnprepared } from "./upgrade/preparation.ts";
import { createCluster, deleteCluster, pursueSpec } from "./upgrade/pursue.ts";
import type { View } from "./view.ts";

export interface Situation extends View {
  readonly attempts: ReadonlyMap<string, Attempt>;
  /**
   * The UIDs of the pods that `attempts` has asked to leave, less any that are terminating or gone. It only spares a
   * search: any more keys may be among them, and by default they are all those of `attempts`.
   */
  readonly askedPods?: ReadonlySet<string>;
  /** The process has been asked to stop at a safe point. */
  readonly windingDown: boolean;
}

export interface Decision {
  /** The very object that came in when nothing changed. Otherwise it must be stored before any intent is acted on. */
  readonly record: ClusterRecord;
  readonly intents: readonly Intent[];
  readonly events: readonly RunEvent[];
  /** When to decide again even if nothing is observed. */
  readonly wakeAt: number | undefined;
  /** Set when there is no more to drive. */
  readonly result: Outcome["result"] | undefined;
  /** Why all that is held back is held back, causes first. Ask before the world changes again. */
  reasons(): Reason[];
}

type Result = Decision["result"];

const MOST_RECORDED_HOLDS = 10;
const hasFailure = (pass: Pass): boolean =>
  isUnprepared(pass) || pass.tasksWhere((task) => task.failure !== undefined).length > 0;
/** A node that only waits for its last hook is safe to leave: the hook stays owed. */
const isQuiet = (pass: Pass): boolean =>
  pass.tasksWhere((task) => !task.failure && !isHeldAfterReady(pass, task) && !awaitsSuspendedGroup(pass, task))
    .length === 0 &&
  pass.run.surges.length === 0 &&
  !isAddonBusy(pass);
const clusterRef = (pass: Pass): string[] => [`Cluster/${pass.spec.name}`];

/** Nothing can be stored, so nothing is decided; steps on hosts run on. */
function waitForApi(pass: Pass, error: string, windingDown: boolean): Result {
  pass.hold("patient", () => ({
    code: "ApiUnreachable",
    objects: clusterRef(pass),
    message: `The Kubernetes API does not answer (${error}). Nothing new starts until it does.`,
    fix: "This is normal while a lone control-plane node restarts. If it lasts, see `refit node logs NODE`.",
  }));
  for (const task of pass.tasks.values()) {
    const outcome = pass.attempts.get(stepKey(task, task.phases[0] ?? ""))?.outcome;
    const failure = outcome?.state === "failed" && !outcome.retryable ? { at: pass.now, ...outcome } : task.failure;
    pass.hold("note", () => (failure ? failureReason({ ...task, failure }) : progressReason(pass, task)));
  }
  return windingDown ? "interrupted" : undefined;
}

const closes = (result: Result): result is PastRun["result"] =>
  result === "completed" || result === "stopped" || result === "aborted";

/** No run ends, or is left, before its marks are gone. If they cannot be removed, it stays open and says so. */
function endWith(pass: Pass, result: Outcome["result"]): Result {
  const marks = [
    pass.world.api.state === "up" ? clearMarks(pass) : "clear",
    pass.world.api.state === "up" ? clearTestPods(pass) : "clear",
    closes(result) && pass.world.api.state === "up" ? clearDueMarks(pass) : "clear",
    closes(result) && pass.traits.machines === "self-rolling" ? clearMachineMarks(pass) : "clear",
  ];
  if (marks.includes("clearing")) return undefined;
  if (marks.includes("failing")) return "blocked";
  if (closes(result)) forgetRecovered(pass);
  if (closes(result)) noteHeldOut(pass);
  return result;
}

/** A pause, an abort, a halt or an interruption: untouched nodes go back, touched ones go on, nothing starts. */
function windDown(pass: Pass, windingDown: boolean, isHalted: boolean): Result {
  const { control, controlBy = "someone" } = pass.run;
  const objects = clusterRef(pass);
  for (const task of pass.tasksWhere(({ failure }) => failure !== undefined))
    pass.hold("final", () => failureReason(task));
  if (control === "pause") {
    pass.hold("patient", () => ({
      code: "Paused",
      objects,
      message: `Paused by ${controlBy}.`,
      fix: "Run `refit resume`.",
    }));
  }
  const result = control === "abort" ? "aborted" : isHalted ? "halted" : windingDown ? "interrupted" : undefined;
  if (!result) return undefined;
  const isSafe = isQuiet(pass) && (control !== "abort" || pass.tasks.size === 0);
  // A group may take minutes to take a machine back, which a process that is asked to stop leaves to the next.
  const isUndone = isSafe && (control !== "abort" || reattachMachines(pass));
  const ended = isUndone ? endWith(pass, result) : isSafe && windingDown ? endWith(pass, "interrupted") : undefined;
  if (ended) return ended;
  const message = "Bringing the nodes in flight to a safe state, and removing refit's marks from the nodes.";
  pass.hold("note", () => ({ code: "Stopping", objects, message, fix: "Nothing to do." }));
  return undefined;
}

/** Nothing else starts while an add-on moves. Those that no version step has come to go last. */
function pursueWithAddons(pass: Pass): Advance {
  const advance = pass.run.addon ? "waiting" : pursueSpec(pass);
  return advance === "done" && !addonsAfter(pass, pass.spec.version) ? "waiting" : advance;
}

function pursue(pass: Pass): Advance {
  const unsupported =
    (hasGroups(pass.traits) && unsupportedByGroups(pass)) || unsupportedMaintenance(pass) || unsafeSelection(pass);
  if (unsupported) pass.hold("final", () => unsupported);
  if (unsupported) return "waiting";
  if (pass.run.purpose === "delete") return deleteCluster(pass) ? "done" : "waiting";
  if (pass.run.purpose === "forget") return pass.tasks.size === 0 ? "done" : "waiting";
  if (pass.run.purpose === "create" && !createCluster(pass)) return "waiting";
  if (takeUpNewGroups(pass)) return "waiting";
  const { controlPlane } = fleetOf(pass);
  if (controlPlane.nodes.length === 0) {
    // A group's new machine may serve the API before it has a Node. That wait has the group's own limits.
    if (!controlPlane.grouped || isAtRest(pass, controlPlane, new Set()))
      pass.hold("final", () => noControlPlane(pass));
    return "waiting";
  }
  if (pass.run.from === undefined) pass.updateRun({ from: controlPlaneSpan(pass)?.oldest ?? pass.spec.version });
  if (pass.run.lastNodeAt === undefined) {
    pass.updateRun({ lastNodeAt: fleetOf(pass).nodes.reduce((last, { createdAt }) => Math.max(last, createdAt), 0) });
  }
  adoptStartingPoints(pass);
  if (!surveyHosts(pass)) return "waiting";
  if (onlyMaintains(pass.run)) return pursueMaintenance(pass);
  const advance = pursueWithAddons(pass);
  reconcileHeldPools(pass);
  return !reconcileLabels(pass) && advance === "done" ? "waiting" : thenMaintenance(pass, advance);
}

function pursueWithErrands(pass: Pass): Advance {
  const isThrough = pursueErrands(pass);
  if (pass.run.errandsOnly)
    return isThrough && pass.tasks.size === 0 && pass.apply(movedWorkloadsHaveRecovered(pass)) ? "done" : "waiting";
  const held = holdsVersionStep(pass);
  if (held) pass.hold("final", () => held);
  const advance = held ? "waiting" : pursue(pass);
  return isThrough ? advance : "waiting";
}

/** L1: a run with nothing in flight ends when waiting cannot help, or has not helped in time. */
function isBlocked(pass: Pass): boolean {
  const has = (waitPolicy: string): boolean => pass.holds.some((hold) => hold.waitPolicy === waitPolicy);
  const isStalled = pass.tasks.size === 0 && !has("patient");
  const blockedSince = isStalled && has("timed") ? (pass.run.blockedSince ?? pass.now) : undefined;
  if (blockedSince !== pass.run.blockedSince) pass.updateRun({ blockedSince });
  if (blockedSince === undefined) return isStalled && has("final");
  const seconds = pass.spec.rollout.validationTimeoutSeconds;
  if (!pass.reached(blockedSince + seconds * 1000)) return false;
  pass.hold("note", () => ({
    code: "ValidationTimedOut",
    objects: clusterRef(pass),
    message: `Nothing could be done for ${durationText(seconds)}.`,
    fix: "Clear the causes named here, then run `refit resume`.",
  }));
  return true;
}

/** A run that has done all that the groups' templates allow has ended well: updating the next ones is a person's step. */
function dueEnd(pass: Pass): "blocked" | "stopped" {
  const awaitsTemplates = pass.holds.every(({ reason }) => reason().code === "TemplateNotUpdated");
  return awaitsTemplates && pass.run.nodesChanged > 0 ? "stopped" : "blocked";
}

/** The run that errands have interrupted is left open, as they found it. */
const wellEnded = ({ run }: Pass): Result => (run.errandsOnly === "interlude" ? "interrupted" : "completed");

function drive(pass: Pass, evictor: Evictor): Result {
  const known = new Set(pass.tasks.keys());
  const advance = pursueWithErrands(pass);
  const stop = isUnprepared(pass) ? "halted" : advance === "stopped" ? advance : undefined;
  const started = pass.tasksWhere(({ node }) => !known.has(node));
  advanceTasks(pass, started, evictor, false);
  if (!stop) moveAhead(pass, evictor);
  const result = stop ?? (advance === "done" ? wellEnded(pass) : isBlocked(pass) ? dueEnd(pass) : undefined);
  if (pass.run.purpose === "delete") return result;
  if (result && pass.tasks.size === 0 && isQuiet(pass)) return endWith(pass, result);
  reconcileMarks(pass);
  return undefined;
}

function work(pass: Pass, { windingDown, askedPods }: Situation): Result {
  const { generation, observedGeneration } = pass.record;
  if (generation !== observedGeneration) pass.updateRecord({ observedGeneration: generation });
  if (pass.run.control === "abort") abandonFailed(pass);
  else supersedeHalt(pass);
  const evictor = new Evictor(pass, askedPods);
  reconcileMoved(pass, evictor);
  reconcileCanary(pass);
  const hasRegressed = pass.run.control !== "abort" && !pass.apply(mayGoOn(pass));
  const isHalted = (): boolean => hasRegressed || hasFailure(pass);
  const isStopping = (): boolean => windingDown || pass.run.control !== "run" || isHalted();
  advanceTasks(pass, [...pass.tasks.values()], evictor, isStopping());
  advanceAddon(pass, isStopping());
  const result = isStopping() ? windDown(pass, windingDown, isHalted()) : drive(pass, evictor);
  reconcileSurges(pass);
  reconcileTestPods(pass);
  noteMoved(pass);
  timeStops(pass);
  noteStorage(pass);
  for (const node of pass.run.skipped) {
    const message = `${node} is left out of this run.`;
    pass.hold("note", () => ({
      code: "NodeSkipped",
      objects: [nodeRef(node)],
      message,
      fix: "The next run takes it up again.",
    }));
  }
  for (const node of fleetOf(pass).heldOut)
    if (!pass.tasks.has(node.name)) pass.hold("note", () => heldOutReason(pass, node));
  if (result && pass.run.errandsOnly === "interlude") pass.updateRun({ errandsOnly: undefined });
  const holds = unique(pass.recordedReasons)
    .slice(0, MOST_RECORDED_HOLDS)
    .map(({ code, objects, message, fix }) => ({
      ...{ code, objects: [...objects], message, fix },
      ...(code === "HookBlocking" && { since: recordedBlockOf(pass.run, objects)?.since ?? pass.now }),
    }));
  if (JSON.stringify(holds) !== JSON.stringify(pass.run.holds)) pass.updateRun({ holds });
  return result;
}

export function unique(reasons: readonly Reason[]): Reason[] {
  return [...new Map(reasons.map((reason) => [`${reason.code} ${reason.message}`, reason])).values()];
}

/** What to do next. It does no I/O and reads no clock: the same situation always gives the same decision. */
export function decide(situation: Situation): Decision {
  const { record, world, attempts, windingDown, now } = situation;
  if (!record.run)
    return { record, intents: [], events: [], wakeAt: undefined, result: "completed", reasons: () => [] };
  const pass = new Pass(situation, record.run, attempts);
  const result =
    world.api.state === "down" && record.run.purpose !== "delete"
      ? waitForApi(pass, world.api.error, windingDown)
      : work(pass, situation);
  const { holds, notes } = pass;
  return {
    record: closes(result) ? closeRun(pass.record, result, now) : pass.record,
    intents: result ? [] : [...pass.intents.values()],
    events: pass.events,
    wakeAt: pass.wakeAt,
    result,
    reasons() {
      const reasons = unique([...holds.map((hold) => hold.reason()), ...notes.flatMap((note) => note())]);
      // What has outlasted the run's patience was no passing matter.
      return result === "blocked" ? reasons : asTold(pass, reasons);
    },
  };
}
