// What cleared a node to start may no longer hold by the time that it is changed.

import type { Action, HostStep } from "../../model/action.ts";
import { CONTROL_PLANE, nodeRef, refOf } from "../../model/names.ts";
import { durationText, isWaived } from "../../model/reason.ts";
import type { Task } from "../../model/record.ts";
import { emulates } from "../../model/reversible.ts";
import type { Phase } from "../../model/traits.ts";
import { isOlder, isOsBehind, isSameVersion } from "../../model/version.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { isDaemon } from "../../model/world/podIndex.ts";
import { reversibleFromOn, runsComponentsAt, runsReversiblyAt } from "../cluster/components.ts";
import { watchedProblem } from "../cluster/health.ts";
import { adoptedBy, fleetOf } from "../cluster/pools.ts";
import { volumeObstacles } from "../drain/volumes.ts";
import { hasRejoined, mayChange, mayRunStep } from "../guard/index.ts";
import { awaitsSurvey } from "../maintenance/asked.ts";
import { askAboutReboot } from "../maintenance/tasks.ts";
import type { Pass } from "../pass.ts";
import { ensure, isRunning, request } from "../requests.ts";
import { etcdPatchFor } from "../upgrade/etcdPatch.ts";
import { minorsPassed } from "../upgrade/path.ts";
import { awaitDaemons } from "./daemons.ts";
import { podsLeftOn } from "./drain.ts";
import { editShows } from "./nodeStages.ts";
import {
  failed,
  goTo,
  isNameTaken,
  STAGE_DONE,
  STAGE_WAITS,
  type StageResult,
  type StageWork,
  touch,
  waitingFor,
} from "./task.ts";
import { testPodOn } from "./testPod.ts";

/** A drain may have taken long, so what cleared the node to start is checked again just before it is changed. */
export function checkBeforeChange(pass: Pass, task: Task): StageResult {
  if (!pass.apply(mayChange(pass, task))) {
    const overdue = pass.reached(task.stageAt + pass.spec.rollout.validationTimeoutSeconds * 1000);
    if (!overdue) return STAGE_WAITS;
    return task.touched ? failed("The rest of the control plane was not healthy enough to go on.") : goTo("putBack");
  }
  // S6: a volume may have been made there since the drain, or with drains turned off.
  if (task.kind === "remove" && !task.touched && volumeObstacles(pass, task.node).length > 0) return goTo("putBack");
  const node = pass.world.nodes.get(task.node);
  if (!node || task.kind === "components" || task.kind === "inService" || !pass.spec.drain.enabled) return STAGE_DONE;
  if (node.unschedulable && podsLeftOn(pass, task).length === 0) return STAGE_DONE;
  return goTo("drain");
}

/**
 * Asked before each step on a host and each try at it, until it is known to be under way: another member may have
 * failed since the last, or someone may have lifted the cordon (S7).
 */
function checkBeforeStep(pass: Pass, task: Task, key: string): StageResult {
  const outcome = pass.attempts.get(key)?.outcome;
  const isSettled = outcome?.state === "done" || (outcome?.state === "failed" && !outcome.retryable);
  if (isSettled || isRunning(pass, key) || task.kind === "forget" || pass.run.purpose === "delete") return STAGE_DONE;
  if (isNameTaken(pass, task)) return STAGE_DONE;
  const node = pass.world.nodes.get(task.node);
  const isDrained = task.kind === "update" || (task.kind === "remove" && node?.ready === true);
  // The cordon may have been lifted and put back while the run was halted, or nobody drove it.
  const isInUse = node?.unschedulable === false || (task.kind === "remove" && podsLeftOn(pass, task).length > 0);
  if (isDrained && pass.spec.drain.enabled && isInUse) return goTo("drain");
  if (pass.apply(mayRunStep(pass, task))) return STAGE_DONE;
  return waitingFor(() => "the rest of the control plane to be healthy");
}

/** With back-off this is about five minutes of a host that cannot be reached. */
const MOST_HOST_TRIES = 20;
const SLOW_MS = 60_000;

export const stepKey = (task: Task, name: string): string => `${task.id}-${name}`;

/** Done when the action has ended well. A real failure, or a retryable one that does not pass, fails the task. */
function carryOut(pass: Pass, task: Task, key: string, action: Action, title: string): StageResult {
  const checked = action.kind === "createMachine" ? STAGE_DONE : checkBeforeStep(pass, task, key);
  if (checked.is !== "done") return checked;
  const reply = request(pass, key, action, { failsForGood: true });
  if (reply.state === "done") return STAGE_DONE;
  if (reply.state === "failed") {
    const isFinal = !reply.retryable || (pass.attempts.get(key)?.misses ?? 0) >= MOST_HOST_TRIES;
    if (isFinal) return failed(reply.message, reply.fix);
    const fix = reply.fix ?? "refit keeps trying for a few minutes.";
    pass.holdOnRecord("note", { code: "ActionFailing", objects: [nodeRef(task.node)], message: reply.message, fix });
  }
  return waitingFor(() => title);
}

function runStep(
  pass: Pass,
  task: Task,
  name: string,
  more?: () => Pick<
    HostStep,
    "peer" | "labels" | "bootId" | "via" | "maintenance" | "reversibleFrom" | "leavesAddons" | "goesBack"
  >,
): StageResult {
  const id = stepKey(task, name);
  const attempt = pass.attempts.get(id);
  // Most nodes in flight are here in most passes, so the step is not spelled out for nothing.
  if (attempt && !attempt.outcome) return waitingFor(() => `the step "${name}"`);
  const { node, version, first = false } = task;
  const template = adoptedBy(pass.record, task.pool)?.template ?? {};
  const step = { id, node, name, controlPlane: task.pool === CONTROL_PLANE, version, first, template, ...more?.() };
  return carryOut(pass, task, id, { kind: "step", step }, `the step "${name}"`);
}

const runsKubeletAt = (node: NodeInfo, version: string): boolean =>
  node.kubeletVersion !== undefined && isSameVersion(node.kubeletVersion, version);

/** F12: what must be seen before a phase counts, or undefined once it has been. An exit status proves nothing. */
function missingProof(pass: Pass, task: Task, proof: Phase["proof"]): string | undefined {
  const node = pass.world.nodes.get(task.node);
  if (!node) return "its Node, which is gone";
  if (proof === "kubelet" && !runsKubeletAt(node, task.version)) {
    return `its kubelet to report ${task.version}; it reports ${node.kubeletVersion}`;
  }
  if (proof === "components" && !runsComponentsAt(pass, node, task.version)) {
    return `its API server, controller manager and scheduler to run ${task.version}`;
  }
  const os = pass.traits.os?.wanted;
  if (proof === "os" && isOsBehind(node, os)) return `its OS to be ${os}; it reports ${node.osImage}`;
  return proof === "boot" && node.bootId === task.bootId ? "it to come back with a new boot ID" : undefined;
}

/** The version alone does not tell whether the components can still be taken back. */
function missingWayBack(pass: Pass, task: Task, { when, proof }: Partial<Phase>): string | undefined {
  const node = pass.world.nodes.get(task.node);
  if (!node || proof !== "components" || when === "etcd") return undefined;
  if (when === "reversible")
    return runsReversiblyAt(pass, node, task.version) ? undefined : "its static pods to be the reversible ones";
  return reversibleFromOn(pass, node.name) && "its reversible static pods to be gone";
}

/** What a phase must know of the way back. Each is left out unless it holds. */
function wayBackOf({ record }: Pass, { from, version, reversibleFrom }: Task): Partial<HostStep> {
  return {
    ...(reversibleFrom && { reversibleFrom }),
    ...(record.reversible && emulates(record.reversible) && { leavesAddons: true }),
    ...(from !== undefined && isOlder(version, from) && { goesBack: true }),
  };
}

/** What is slow to show goes on record, so that `why` names it long before the time limit does. */
function awaitProof(pass: Pass, task: Task, awaited: string, since: number): StageResult {
  if (pass.reached(since + SLOW_MS)) {
    const message = `${task.node}: waiting for ${awaited.replace(/\.$/, "")}.`;
    const fix = "If this lasts, look at the node; the run halts after rollout.nodeTimeoutSeconds.";
    pass.holdOnRecord("note", { code: "NodeInProgress", objects: [nodeRef(task.node)], message, fix });
  }
  return waitingFor(() => awaited);
}

function noteConfigured(pass: Pass, node: string): void {
  const { configuration } = pass.run;
  if (!configuration?.controlPlane.includes(node)) return;
  const controlPlane = configuration.controlPlane.filter((name) => name !== node);
  pass.updateRun({ configuration: { ...configuration, controlPlane } });
}

export const phase: StageWork = (pass, untouched) => {
  const name = untouched.phases[0];
  if (name === undefined) return STAGE_DONE;
  // Maintenance that was asked of an open run may yet join this task, and spare the node a second drain.
  if (!untouched.touched && untouched.kind === "update" && awaitsSurvey(pass.run)) return STAGE_WAITS;
  const checked = !untouched.touched || untouched.recheck ? checkBeforeChange(pass, untouched) : STAGE_DONE;
  if (checked.is !== "done") return checked;
  const task = touch(pass, untouched);
  const reboots = (declared: Phase): boolean => declared.name === name && declared.when === "reboot";
  if (task.maintenance?.ifNeeded && pass.traits.phases.some(reboots))
    return askAboutReboot(pass, task, task.maintenance);
  const ran = runStep(pass, task, name, () => ({
    bootId: task.bootId,
    via: minorsPassed(pass, task.node, task.version),
    ...(task.maintenance && { maintenance: pass.run.maintenance }),
    ...wayBackOf(pass, task),
  }));
  if (ran.is !== "done") return ran;
  const { proof = "receipt", when } = pass.traits.phases.find((declared) => declared.name === name) ?? {};
  const patch = when === "etcd" && etcdPatchFor(pass, task.node);
  const missing = patch
    ? `its etcd member to run ${patch}`
    : (missingProof(pass, task, proof) ?? missingWayBack(pass, task, { when, proof }));
  const endedAt = pass.attempts.get(stepKey(task, name))?.endedAt ?? pass.now;
  if (missing) return awaitProof(pass, task, `${missing}, although the step "${name}" ended well`, endedAt);
  if (when === "configuration" && task.kind === "components") noteConfigured(pass, task.node);
  return { is: "moved", to: { stage: "phase", phases: task.phases.slice(1), ran: [...(task.ran ?? []), name] } };
};

function peerOf(pass: Pass): string | undefined {
  const peers = fleetOf(pass).controlPlane.nodes.filter((node) => !pass.tasks.has(node.name));
  return (peers.find((node) => !watchedProblem(pass, node)) ?? peers[0])?.name;
}

export const create: StageWork = (pass, untouched) => {
  const task = touch(pass, untouched);
  const template = adoptedBy(pass.record, task.pool)?.template ?? {};
  const { id, node: name, pool, zone, version } = task;
  const machine = { id, name, pool, zone, version, template, peer: peerOf(pass) };
  return carryOut(pass, task, `${task.id}/create`, { kind: "createMachine", machine }, "the machine");
};

export const join: StageWork = (pass, task) => {
  const pool = fleetOf(pass).pools.get(task.pool);
  return runStep(pass, task, task.phases[0] ?? "join", () => ({
    peer: peerOf(pass),
    labels: { ...pool?.labels, ...pool?.identity },
  }));
};

function labelNewNode(pass: Pass, task: Task): boolean {
  const pool = fleetOf(pass).pools.get(task.pool);
  // F19: the new node is idle until the old one is drained, and an autoscaler would take it for surplus.
  return editShows(pass, task, "label", {
    add: task.replaces ? ["shield"] : [],
    labels: { ...pool?.labels, ...pool?.identity },
  });
}

function missingHealth(pass: Pass, task: Task): string | undefined {
  const node = pass.world.nodes.get(task.node);
  if (!node) return "its Node to appear";
  if (task.kind === "add" && !labelNewNode(pass, task)) return "its labels";
  if (!node.ready) return "it to be Ready";
  // A new machine that lacks either would be replaced again, without end.
  const missing =
    task.kind === "add" ? (missingProof(pass, task, "kubelet") ?? missingProof(pass, task, "os")) : undefined;
  const pods = [...pass.world.pods.unreadyCritical.values()];
  const unhealthy = pods.find(
    (pod) =>
      pod.node === task.node &&
      isDaemon(pod) &&
      !isWaived(pass.run.accepted, "CriticalPodNotReady", [refOf("Pod", pod), pass.world.workloadRefOf(pod)]),
  );
  if (missing || unhealthy) return missing ?? `its critical pod ${unhealthy?.namespace}/${unhealthy?.name} to be Ready`;
  return task.pool === CONTROL_PLANE ? missingControlPlane(pass, task) : undefined;
}

/** F02: Ready is not enough. Its own processes must answer, steadily, from after the change. */
function missingControlPlane(pass: Pass, task: Task): string | undefined {
  const verdict = hasRejoined(pass, task);
  const served = pass.world.probes.get(task.node)?.probe?.apiServer.version;
  // A node that returns keeps its API server, which may be ahead of its kubelet.
  const isRight =
    served === undefined || task.kind === "return" || task.maintenance?.only || isSameVersion(served, task.version);
  if (pass.apply(verdict) && isRight) return undefined;
  if (!isRight) return `its API server to serve ${task.version}; it serves ${served}`;
  const cause = verdict.holds.findLast(({ isRecorded }) => isRecorded)?.reason().message;
  return `the control plane to be steadily healthy. ${cause ?? ""}`.trim();
}

/** Moving a node's control-plane components leaves its kubelet and its runtime as they were. */
const needsTestPod = ({ world }: Pass, { kind, node, untested, maintenance }: Task): boolean =>
  kind !== "components" &&
  (kind !== "inService" || maintenance?.kinds.includes("command") === true) &&
  !untested &&
  world.nodes.get(node)?.ready === true;

export const verify: StageWork = (pass, task) => {
  const machine = pass.world.machines.get(task.node);
  if (machine?.state === "failed") return failed(`Its machine failed: ${machine.problem ?? "no cause given"}`);
  const missing = missingHealth(pass, task);
  // Not after the other checks: what keeps the node's own pods from starting is told by the test pod too.
  const test = needsTestPod(pass, task) ? testPodOn(pass, task) : undefined;
  if (test?.state === "failed") {
    const waited = durationText(pass.spec.rollout.podStartSeconds);
    const way = task.pool === CONTROL_PLANE ? "" : `, or undo it with \`refit rollback ${task.pool}\``;
    const fix = task.maintenance?.only
      ? "If the change is the cause, undo it on the host."
      : `If the change is the cause, correct the manifest and apply again${way}.`;
    return failed(`It is Ready, but cannot start pods. Waited ${waited} for ${test.awaited}.`, fix);
  }
  if (test?.state === "untested") {
    pass.tell("progress", `${task.node}: going on without a test pod: ${test.cause}`, task);
    pass.putTask({ ...task, untested: true });
  }
  if (test?.state === "waiting") return awaitProof(pass, task, test.awaited, task.stageAt);
  return missing === undefined ? awaitDaemons(pass, task) : awaitProof(pass, task, missing, task.stageAt);
};

/** Only a host that will be used again needs wiping. */
export const reset: StageWork = (pass, task) =>
  pass.traits.machines === "spares" ? runStep(pass, task, "reset") : STAGE_DONE;

/** The Node goes last: deleting it frees its pods' names, which is safe only once the machine is off (F11). */
export const destroy: StageWork = (pass, task) => {
  const { node: name, machine: id } = task;
  const { machines, nodes } = pass.world;
  const action = { kind: "deleteMachine", name, id } as const;
  const deleted = carryOut(pass, task, `${task.id}/destroy`, action, "the machine to go");
  if (deleted.is !== "done") return deleted;
  const remains =
    id === undefined ? machines.has(name) : [...machines.values()].some(({ member }) => member?.id === id);
  if (remains) return waitingFor(() => "the machine to be gone");
  // Another machine may have taken the name.
  const node = machines.has(name) ? undefined : nodes.get(name);
  if (!node || (pass.run.purpose === "delete" && node.controlPlane)) return STAGE_DONE;
  ensure(pass, `${task.id}/deleteNode`, { kind: "deleteNode", node: name, uid: node.uid }, nodeRef(name));
  return waitingFor(() => "its Node to be deleted");
};
