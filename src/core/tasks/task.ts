import { CONTROL_PLANE, nodeRef } from "../../model/names.ts";
import { listOf, type Reason } from "../../model/reason.ts";
import type { Goal, Stage, Task } from "../../model/record.ts";
import { emulates, emulationText } from "../../model/reversible.ts";
import type { Phase } from "../../model/traits.ts";
import { isOlder, newestOf } from "../../model/version.ts";
import { settledVersionsOf } from "../cluster/components.ts";
import { fleetOf } from "../cluster/pools.ts";
import type { Evictor } from "../drain/evictor.ts";
import type { Pass } from "../pass.ts";

/** Each kind's stages, in order. `putBack` may take the place of any. */
export const STAGES_OF: Readonly<Record<Task["kind"], readonly [Stage, ...Stage[]]>> = {
  components: ["phase", "verify", "release"],
  inService: ["phase", "verify", "release"],
  update: [
    "beforeDrain",
    "moveLeader",
    "cordon",
    "drain",
    "detach",
    "afterDrain",
    "phase",
    "verify",
    "afterReady",
    "release",
  ],
  add: ["create", "join", "verify", "afterReady", "release"],
  remove: [
    "beforeDrain",
    "moveLeader",
    "cordon",
    "withdraw",
    "drain",
    "detach",
    "afterDrain",
    "removeMember",
    "reset",
    "destroy",
  ],
  forget: ["removeMember", "destroy"],
  drain: ["beforeDrain", "moveLeader", "cordon", "drain", "detach", "afterDrain", "holdOut"],
  return: ["verify", "afterReady", "giveBack"],
};

/** What came of working on a stage. `advance` carries it out. */
export type StageResult =
  | { readonly is: "done" }
  /** With `awaited`, the task fails once the stage has taken `rollout.nodeTimeoutSeconds`. Without, the wait has a limit of its own. */
  | { readonly is: "waiting"; readonly awaited?: () => string }
  /** The task goes on at once with that stage, or with the next of its phases. */
  | { readonly is: "moved"; readonly to: Pick<Task, "stage"> & Partial<Pick<Task, "phases" | "ran">> }
  | { readonly is: "failed"; readonly message: string; readonly fix?: string };

export const STAGE_DONE: StageResult = { is: "done" };
export const STAGE_WAITS: StageResult = { is: "waiting" };
export const doneWhen = (isDone: boolean): StageResult => (isDone ? STAGE_DONE : STAGE_WAITS);
export const waitingFor = (awaited: () => string): StageResult => ({ is: "waiting", awaited });
export const goTo = (stage: Stage): StageResult => ({ is: "moved", to: { stage } });
export const failed = (message: string, fix?: string): StageResult => ({ is: "failed", message, fix });

/** The parts of a stage, each begun only when the one before it is done. */
export function inOrder(...parts: readonly (() => StageResult)[]): StageResult {
  return parts.reduce((result, part) => (result.is === "done" ? part() : result), STAGE_DONE);
}

/** Works on one stage of a task. It may note things on the task, but only its result moves the task on. */
export type StageWork = (pass: Pass, task: Task, evictor: Evictor) => StageResult;

export type NewTask = Pick<Task, "node" | "pool" | "kind"> &
  Partial<
    Pick<
      Task,
      | "from"
      | "reversibleFrom"
      | "maintenance"
      | "phases"
      | "first"
      | "replaces"
      | "zone"
      | "machine"
      | "stage"
      | "touched"
      | "startedAt"
      | "workAt"
    >
  >;

export function taskOf(
  runId: string,
  sequence: number,
  now: number,
  goal: Omit<Goal, "template">,
  task: NewTask,
): Task {
  return {
    id: `${runId}-${sequence}`,
    version: goal.version,
    revision: goal.revision,
    stage: STAGES_OF[task.kind][0],
    phases: [],
    startedAt: now,
    stageAt: now,
    touched: false,
    ...task,
  };
}

/** It watches over a machine that a group has made. Nothing was changed for it, so it can be dropped at any time. */
export const isArrival = (task: Task): boolean => task.kind === "add" && task.machine !== undefined;

/** The group has made another machine with the name of the one to remove, so the Node is no longer that one's. */
export function isNameTaken({ world }: Pass, { kind, node, machine }: Task): boolean {
  const id = world.machines.get(node)?.member?.id;
  return kind === "remove" && machine !== undefined && id !== undefined && id !== machine;
}

function intentText(task: Task): string {
  const { kind, node, version, from, replaces } = task;
  if (isArrival(task)) return `${node}: joined at ${version}`;
  if (task.maintenance?.only) return `${node}: due for ${listOf(task.maintenance.kinds)}`;
  if (kind === "components" && from === version && !task.reversibleFrom) return `${node}: updating its control plane`;
  const isBack = from !== undefined && isOlder(version, from);
  if (kind === "components") {
    const how = task.reversibleFrom ? emulationText({ from: task.reversibleFrom, version }) : "";
    return `${node}: moving its control plane ${isBack ? "back " : ""}to ${version}${how}`;
  }
  if (kind === "add") return `${node}: adding at ${version}${replaces ? `, in place of ${replaces}` : ""}`;
  if (kind === "drain") return `${node}: draining, to hold it out`;
  if (kind === "return") return `${node}: returning`;
  if (kind !== "update") return `${node}: removing`;
  if (isBack) return `${node}: going back from ${from} to ${version}`;
  return from === version ? `${node}: updating` : `${node}: upgrading from ${from} to ${version}`;
}

export function startTask(pass: Pass, goal: Omit<Goal, "template">, fields: NewTask): "started" {
  const sequence = pass.run.sequence + 1;
  pass.updateRun({ sequence });
  const task = pass.putTask(taskOf(pass.run.id, sequence, pass.now, goal, fields));
  pass.tell("started", intentText(task), task);
  return "started";
}

export const phasesFor = ({ traits }: Pass, cause: Phase["when"]): string[] =>
  traits.phases.filter(({ when }) => when === cause).map(({ name }) => name);

/** S17: it is on record that the way back has opened, or closed, before any host acts on that. */
function noteWayBack(pass: Pass, { kind, pool, phases, version, reversibleFrom }: Task): void {
  const { reversible } = pass.record;
  const upgrades =
    kind === "add" || [...phasesFor(pass, "version"), ...phasesFor(pass, "etcd")].includes(phases[0] ?? "");
  if (reversibleFrom) {
    const settled = fleetOf(pass).controlPlane.nodes.flatMap(({ name }) => settledVersionsOf(pass, name));
    pass.updateRecord({ reversible: { from: reversible?.from ?? newestOf(settled) ?? reversibleFrom, version } });
  } else if (
    reversible &&
    !reversible.final &&
    pool === CONTROL_PLANE &&
    upgrades &&
    isOlder(reversible.from, version)
  ) {
    pass.updateRecord({ reversible: { ...reversible, final: true } });
    if (emulates(reversible)) pass.tell("milestone", `From here on ${version} cannot be rolled back`);
  }
}

/** From here on the only way is forward, for the node and for the version step (S3). */
export function touch(pass: Pass, task: Task): Task {
  if (task.touched && !task.recheck) return task;
  const step = pass.record.upgrade?.step;
  if (step && !step.moved && task.version === step.version && !task.maintenance?.only) pass.updateStep({ moved: true });
  if (!task.maintenance?.only) noteWayBack(pass, task);
  const { bootId = pass.world.nodes.get(task.node)?.bootId, workAt = pass.now } = task;
  return pass.putTask({ ...task, touched: true, recheck: undefined, workAt, stageAt: pass.now, bootId });
}

export const isLeaving = (task: Task | undefined): boolean =>
  (task?.kind === "remove" || task?.kind === "forget") && task.stage !== "putBack";

export function failureReason({ node, pool, kind, failure }: Task): Reason {
  const cordoned = kind === "update" ? " It is half-changed and stays cordoned." : "";
  const skip = pool === CONTROL_PLANE ? "" : ` or leave the node out with \`refit node skip ${node}\`,`;
  const ways = [
    `See \`refit node logs ${node}\`. Try again with \`refit node retry ${node}\`,${skip} then run \`refit resume\`.`,
    `If its machine is dead for good, run \`refit node forget ${node}\`. To end the run, use \`refit abort\`.`,
  ].join(" ");
  return {
    code: "NodeFailed",
    objects: [nodeRef(node)],
    message: `${node} failed, and the run is halted.${cordoned}\n${failure?.message}`,
    fix: failure?.fix ? `${failure.fix} ${ways}` : ways,
  };
}
