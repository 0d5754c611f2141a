// The stages that take a node out of service and return it: its cordon, its load balancers, its volumes, its marks.

import { bears, isEdited, MARKS, type NodeEdit } from "../../model/marks.ts";
import {
  CONFIGURATION_ANNOTATION,
  CONTROL_PLANE,
  nodeRef,
  REVISION_ANNOTATION,
  RUN_ANNOTATION,
  UNFINISHED_ANNOTATION,
} from "../../model/names.ts";
import { durationText, listOf } from "../../model/reason.ts";
import type { Task } from "../../model/record.ts";
import { configurationMark } from "../cluster/drift/configuration.ts";
import { HALF_MAINTAINED } from "../cluster/drift/maintenance.ts";
import { fleetOf } from "../cluster/pools.ts";
import { ignoresCordon, podsToLeave } from "../drain/pods.ts";
import { mayCordon, mayKeepOut } from "../guard/index.ts";
import { doneWith } from "../maintenance/tasks.ts";
import type { Pass } from "../pass.ts";
import { ensure, isRunning } from "../requests.ts";
import { hasToldPutBack } from "../run/hooks.ts";
import {
  doneWhen,
  goTo,
  inOrder,
  STAGE_DONE,
  STAGE_WAITS,
  type StageResult,
  type StageWork,
  waitingFor,
} from "./task.ts";

/** True once the edit shows on the node, or the node is gone. */
export function editShows(pass: Pass, task: Task, purpose: string, edit: NodeEdit): boolean {
  const node = pass.world.nodes.get(task.node);
  if (!node || isEdited(node, edit)) return true;
  ensure(pass, `${task.id}/${purpose}`, { kind: "editNode", node: task.node, edit }, nodeRef(task.node));
  return false;
}

/** Whether the cordon is about to be sent, or sent again, later than the pass that cleared the node to start. */
function isCordonLate(pass: Pass, { id, startedAt }: Task): boolean {
  const attempt = pass.attempts.get(`${id}/cordon`);
  return attempt ? attempt.endedAt !== undefined && attempt.outcome?.state === "failed" : startedAt !== pass.now;
}

export const cordon: StageWork = (pass, task) => {
  const pool = fleetOf(pass).pools.get(task.pool);
  // A hook or a failing API may have held the node for long, so what let it start is checked again.
  if (pool && !task.touched && isCordonLate(pass, task)) {
    if (!pass.apply(mayKeepOut(pass, pool, task))) return goTo("putBack");
    if (!pass.apply(mayCordon(pass, pool, task))) return STAGE_WAITS;
  }
  const add = pass.spec.drain.loadBalancerSeconds > 0 ? (["cordon", "unbalance"] as const) : (["cordon"] as const);
  if (!editShows(pass, task, "cordon", { add })) {
    // The limit is the cordon's own, however long a gate held it back.
    const isAsked = pass.attempts.has(`${task.id}/cordon`);
    if (!isAsked && task.stageAt !== pass.now) pass.putTask({ ...task, stageAt: pass.now });
    return isAsked ? waitingFor(() => "the cordon") : STAGE_WAITS;
  }
  const tolerant = podsToLeave(pass.world, task.node).filter((pod) => ignoresCordon(pass.world, pod));
  if (tolerant.length > 0) pass.putTask({ ...task, tolerant: tolerant.map(({ uid }) => uid) });
  return STAGE_DONE;
};

/** F16, F18. Volumes of pods that stay, such as a DaemonSet's, will not detach and are not waited for. */
export const detach: StageWork = (pass, task) => {
  const { enabled, volumeDetachSeconds, loadBalancerSeconds } = pass.spec.drain;
  const node = pass.world.nodes.get(task.node);
  if (!node?.ready) return STAGE_DONE;
  const objects = [nodeRef(node.name)];
  const staying = node.volumesAttached.length === 0 ? [] : [...pass.world.pods.onNode(node.name).values()];
  const leaving = staying.length === 0 ? [] : podsToLeave(pass.world, node.name);
  const kept = staying.filter((pod) => !leaving.includes(pod)).flatMap((pod) => pass.world.volumesOf(pod));
  const attached = enabled
    ? node.volumesAttached.filter((name) => !kept.some((volume) => volume.attachedAs === name))
    : [];
  if (attached.length > 0 && !pass.reached(task.stageAt + volumeDetachSeconds * 1000)) {
    const message = `${listOf(attached)} must detach from ${node.name} before it is changed.`;
    const fix = `refit goes on after ${durationText(volumeDetachSeconds)}. See \`kubectl get volumeattachments\`.`;
    pass.hold("note", () => ({ code: "VolumeAttached", objects, message, fix }));
    return STAGE_WAITS;
  }
  // Counted from the end of the drain, which is certain to be after the node left the load balancer.
  if (loadBalancerSeconds > 0 && !pass.reached(task.stageAt + loadBalancerSeconds * 1000)) {
    const message = `${node.name} is out of load balancing; its connections get ${durationText(loadBalancerSeconds)} to end.`;
    pass.hold("note", () => ({ code: "LoadBalancerDraining", objects, message, fix: "Nothing to do." }));
    return STAGE_WAITS;
  }
  if (attached.length > 0)
    pass.tell("progress", `${node.name}: going on with ${listOf(attached)} still attached`, task);
  return STAGE_DONE;
};

/** The edit is sent even when the node already looks right: the watch may not yet show the cordon that it undoes. */
export function undoMarks(pass: Pass, task: Task, edit: NodeEdit): StageResult {
  const node = pass.world.nodes.get(task.node);
  if (!node) return STAGE_DONE;
  if (isRunning(pass, `${task.id}/cordon`) || isRunning(pass, `steer/${task.node}`)) return STAGE_WAITS;
  // An eviction that is still on its way must not find the node back in service.
  if (podsToLeave(pass.world, task.node).some(({ uid }) => isRunning(pass, uid))) return STAGE_WAITS;
  const action = { kind: "editNode", node: task.node, edit } as const;
  const reply = ensure(pass, `${task.id}/${task.stage}`, action, nodeRef(task.node));
  return reply.state === "done" && isEdited(node, edit) ? STAGE_DONE : waitingFor(() => "the node to be edited");
}

export const release: StageWork = (pass, task) => {
  if (task.kind === "components") {
    const wasUnfinished = pass.world.nodes.get(task.node)?.annotations[UNFINISHED_ANNOTATION] === task.kind;
    return wasUnfinished ? undoMarks(pass, task, { annotations: { [UNFINISHED_ANNOTATION]: null } }) : STAGE_DONE;
  }
  const maintained = doneWith(task.maintenance?.kinds ?? []);
  if (task.kind === "inService") return undoMarks(pass, task, maintained);
  const annotations = {
    ...maintained.annotations,
    // `--force` may yet be asked of this run, and goes by these.
    ...(!task.maintenance?.only && { [REVISION_ANNOTATION]: task.revision, [RUN_ANNOTATION]: pass.run.id }),
    [UNFINISHED_ANNOTATION]: null,
    ...(pass.run.configuration &&
      !task.missesConfiguration &&
      !task.maintenance?.only && { [CONFIGURATION_ANNOTATION]: configurationMark(pass.run) ?? null }),
  };
  return undoMarks(pass, task, { remove: MARKS.filter((mark) => mark !== "shield"), annotations });
};

/** S11: a node that was changed half-way keeps its cordon and is marked, so that the next run takes it first. */
export const putBack: StageWork = (pass, task) => {
  const node = pass.world.nodes.get(task.node);
  if (task.kind === "return" || task.kind === "inService") return STAGE_DONE;
  const unfinished = task.maintenance?.only ? HALF_MAINTAINED : task.kind;
  if (task.touched && task.kind !== "drain")
    return undoMarks(pass, task, { annotations: { [UNFINISHED_ANNOTATION]: unfinished } });
  const staysOut = node !== undefined && UNFINISHED_ANNOTATION in node.annotations && bears(node, "cordon");
  if (staysOut) return STAGE_DONE;
  return inOrder(
    () => restoreBalancing(pass, task),
    () => doneWhen(hasToldPutBack(pass, task)),
    () => undoMarks(pass, task, { remove: ["cordon", "unbalance"] }),
  );
};

/** The only API server stays in its balancer, since the drain needs it. */
function balancedMachine(pass: Pass, task: Task): string | undefined {
  const isLone = task.pool === CONTROL_PLANE && fleetOf(pass).controlPlane.nodes.length <= 1;
  return pass.traits.balancers && task.kind === "remove" && !isLone ? task.machine : undefined;
}

/** F18: connections end before the pods behind them do. */
export const withdraw: StageWork = (pass, task) => {
  const machine = balancedMachine(pass, task);
  if (machine === undefined) return STAGE_DONE;
  const objects = [nodeRef(task.node)];
  const action = { kind: "group", order: { do: "withdraw", machine } } as const;
  const reply = ensure(pass, `${task.id}/withdraw`, action, nodeRef(task.node));
  if (reply.state === "held") {
    pass.hold("note", () => ({ code: "LoadBalancerDraining", objects, message: reply.message, fix: "Nothing to do." }));
  }
  return reply.state === "done" ? STAGE_DONE : waitingFor(() => "it to leave its load balancers");
};

/** For a node that goes back unchanged. A detached machine left its balancers with its group. */
function restoreBalancing(pass: Pass, task: Task): StageResult {
  const machine = balancedMachine(pass, task);
  const { member, state } = pass.world.machines.get(task.node) ?? {};
  if (machine === undefined || member?.id !== machine || member.detached || state === "deleting") return STAGE_DONE;
  if (isRunning(pass, `${task.id}/withdraw`)) return STAGE_WAITS;
  const action = { kind: "group", order: { do: "restore", machine } } as const;
  const reply = ensure(pass, `${task.id}/restore`, action, nodeRef(task.node));
  return reply.state === "done" ? STAGE_DONE : waitingFor(() => "it to be back in its load balancers");
}
