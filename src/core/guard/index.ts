// The one place that says whether a disruption may start or go on. Each question is named for the moment at which it
// is asked, and the guard decides what must hold then and how fresh its evidence must be.

import { CONTROL_PLANE, nodeRef, TEST_POD_NAMESPACE } from "../../model/names.ts";
import { listOf } from "../../model/reason.ts";
import type { Task } from "../../model/record.ts";
import type { NodeInfo, PodInfo } from "../../model/world/objects.ts";
import { damagedNodes } from "../cluster/corrections.ts";
import { criticalPodProblems, type Excused, watchedProblem, wentDownInRun, workerProblems } from "../cluster/health.ts";
import { fleetOf, isUnfinished, type Pool, poolNameOf } from "../cluster/pools.ts";
import { isHurtByNewBinaries, revertsHarmlessly } from "../cluster/reversible.ts";
import { podsToLeave } from "../drain/pods.ts";
import { drainRulesAllow } from "../drain/rules.ts";
import { isInRepair } from "../errands/heldOut.ts";
import { isArrival } from "../tasks/task.ts";
import { ALLOW, allOf, askOnce, inTurn, refuse, unless, type Verdict, wait } from "../verdict.ts";
import type { RunView, View } from "../view.ts";
import { canaryOf, canaryState } from "./canary.ts";
import { failedGatesPass, gatesPass, windowIsOpen } from "./gates.ts";
import { groupsAreActive, lastUpgradeHasEnded } from "./groups.ts";
import { canStillSpare } from "./limits.ts";
import {
  controlPlaneIsHealthy,
  controlPlaneLetsWorkersGo,
  controlPlaneLooksHealthy,
  mayStopMember,
  noCordonIsOnItsWay,
  noneIsHeldOut,
} from "./quorum.ts";
import {
  indexOf,
  movedInRun,
  movedWorkloadsHaveRecovered,
  noFailureStops,
  noWorkloadIsFailing,
  podsOf,
} from "./regressions.ts";
import { storageHasRecovered } from "./storage.ts";

export { canaryState, mayFollowCanary } from "./canary.ts";

/** A node that is down holds up the pools in `rolled`. It holds up the others only if the run may be the cause. */
function workersAreHealthy(view: RunView, rolled: (pool: string) => boolean, except?: string): Verdict {
  const excused = (node: string): boolean => node === except || view.tasks.has(node);
  const isElsewhere = (name: string): boolean => {
    const node = view.world.nodes.get(name);
    const pool = node && poolNameOf(node, view.spec);
    return node !== undefined && !(pool !== undefined && rolled(pool)) && !wentDownInRun(view, node);
  };
  const down = workerProblems(view, (node) => excused(node) || isElsewhere(node));
  return unless("timed", [...down, ...criticalPodProblems(view, excused)]);
}

/** A node that is half-changed, damaged, or to be replaced because it is unhealthy need not be healthy to get its turn. */
function isKnownBad(view: View, pool: Pool, node: NodeInfo): boolean {
  if (damagedNodes(view).has(node.name)) return true;
  if (isInRepair(view, node) && (pool.controlPlane || !node.ready)) return true;
  return isUnfinished(node) || (pool.controlPlane && pool.replaces && watchedProblem(view, node) !== undefined);
}

/** S2, S4, S8, S14: whether work may begin on the node, or with none named, anywhere in the pool. */
export function mayStart(view: RunView, pool: Pool, node?: NodeInfo): Verdict {
  const except = node && isKnownBad(view, pool, node) ? node.name : undefined;
  const undoesDamage = except !== undefined && damagedNodes(view).has(except);
  const demand = { excused: (name: string) => name === except, steady: true };
  const verdict = askOnce(view, `start/${pool.name}/${except}`, () =>
    inTurn(
      () => (pool.controlPlane ? noneIsHeldOut(view, except) : ALLOW),
      () => groupsAreActive(pool),
      () => windowIsOpen(view, pool),
      () => failedGatesPass(view, pool),
      () =>
        allOf([
          undoesDamage ? ALLOW : workersAreHealthy(view, (name) => name === pool.name, except),
          pool.controlPlane ? controlPlaneIsHealthy(view, demand) : controlPlaneLetsWorkersGo(view),
        ]),
      () => (undoesDamage ? ALLOW : noWorkloadIsFailing(view)),
      () => gatesPass(view, pool),
    ),
  );
  // L1: a node that is down or half-changed may be the very reason that the storage is degraded.
  if (!verdict.allowed || !node?.ready || except !== undefined) return verdict;
  return allOf([verdict, storageHasRecovered(view, pool, node.name)]);
}

/** S4, S8. Gates and workers do not hold the way back, since the new binaries may be why they fail (L1). */
export function mayRevert(view: RunView, pool: Pool, node: NodeInfo): Verdict {
  const isBad = isUnfinished(node) || isHurtByNewBinaries(view, node);
  const excused = (name: string): boolean => isBad && name === node.name;
  return inTurn(
    () => windowIsOpen(view, pool),
    () => controlPlaneIsHealthy(view, { excused, steady: true, toleratesHurt: revertsHarmlessly(view, node.name) }),
  );
}

/** What must hold all through the soak of a reversible upgrade. It may take days, so hosts are not probed for it. */
export const isSoakingWell = (view: RunView): Verdict =>
  allOf([
    workersAreHealthy(view, () => true),
    controlPlaneLooksHealthy(view, ""),
    ...[...fleetOf(view).pools.values()].map((pool) => gatesPass(view, pool)),
  ]);

/** A new machine disrupts nothing, so windows and gates do not hold it. */
export const mayAddMachine = (view: RunView, { controlPlane: steady }: Pool): Verdict =>
  askOnce(view, `add/${steady}`, () =>
    inTurn(
      () => (steady ? noneIsHeldOut(view) : ALLOW),
      () => controlPlaneIsHealthy(view, { steady }),
    ),
  );

/** Nor do they hold the removal of a machine that is down, or that never joined. */
export const mayRemoveDeadMachine = (view: RunView, pool: Pool, name: string): Verdict =>
  inTurn(
    () => (pool.controlPlane ? noneIsHeldOut(view) : ALLOW),
    () =>
      controlPlaneIsHealthy(view, {
        excused: (node) => node === name,
        steady: pool.controlPlane && !view.world.nodes.has(name),
      }),
  );

/** S5: for a node that is still unchanged. If this refuses, the node goes back into service. */
export function mayKeepOut(view: RunView, pool: Pool, task: Task): Verdict {
  return canStillSpare(view, pool, task) ? controlPlaneLooksHealthy(view, task.node) : refuse();
}

/** A hook may have held the node for long, so what let it start is checked again. */
export function mayCordon(view: RunView, pool: Pool, { node }: Task): Verdict {
  if (!view.world.nodes.get(node)?.ready) return ALLOW;
  return inTurn(
    () => failedGatesPass(view, pool),
    () => (pool.controlPlane ? mayStopMember(view, node) : controlPlaneLetsWorkersGo(view)),
    () => gatesPass(view, pool),
  );
}

export const mayDrain = (view: RunView, { node }: Task): Verdict => controlPlaneLooksHealthy(view, node);

export const podsAreTheProof = (view: RunView): boolean =>
  Boolean(canaryOf(view)?.untested?.length) && canaryState(view) === "proving";

/** The usual case, in which `mayMovePod` allows whatever the pod. */
export const mayMoveAnyPod = (view: RunView): boolean => !movedInRun(view)?.failing.length && !podsAreTheProof(view);

/** Where no test pod could be had, real pods are the proof, so they go one at a time: first those with siblings. */
function mayTryChangedNodes(view: RunView, pod: PodInfo, isLeaving: (pod: PodInfo) => boolean): Verdict {
  if (!podsAreTheProof(view)) return ALLOW;
  const untested = canaryOf(view)?.untested?.map(({ node }) => node) ?? [];
  const { world } = view;
  const isOnItsWay = (other: PodInfo): boolean => other.node !== undefined || other.trouble === undefined;
  const moved = indexOf(movedInRun(view)?.workloads ?? []);
  const isStarting = [...world.pods.unready.values()].some(
    (other) => moved.has(other.owner?.uid ?? "") && isOnItsWay(other),
  );
  const neighbours = podsToLeave(world, pod.node ?? "");
  const isStopping = neighbours.some((other) => other !== pod && (other.terminating || isLeaving(other)));
  const hasSiblings = (one: PodInfo): boolean =>
    podsOf(view, one.owner?.uid ?? "").some((other) => other !== one && other.ready) &&
    world.pods.budgetsOf(one.uid).every(({ disruptionsAllowed }) => disruptionsAllowed > 0);
  const isNext =
    hasSiblings(pod) ||
    !neighbours.some((other) => other.ready && hasSiblings(other) && drainRulesAllow(view, other).allowed);
  if (isNext && !isStarting && !isStopping) return ALLOW;
  return wait("note", () => ({
    code: "WaitingForCanary",
    objects: untested.map(nodeRef),
    message: `No test pod could run on ${listOf(untested)}, so pods move one at a time until one is Ready there.`,
    fix: `Nothing to do. With the right to create pods in ${TEST_POD_NAMESPACE}, refit tests each changed node itself.`,
  }));
}

/** S14. A pod that is not Ready has nothing to lose, and one on a damaged node is better off anywhere else. */
export function mayMovePod(view: RunView, pod: PodInfo, isLeaving: (pod: PodInfo) => boolean): Verdict {
  if (mayMoveAnyPod(view) || !pod.ready || isLeaving(pod) || damagedNodes(view).has(pod.node ?? "")) return ALLOW;
  const verdict = noFailureStops(view, pod);
  return verdict.allowed ? mayTryChangedNodes(view, pod, isLeaving) : verdict;
}

/** S2, S4: before a node is first changed, and again when its task was retried or adopted. */
export function mayChange(view: RunView, { pool, node, kind, touched }: Task): Verdict {
  if (pool === CONTROL_PLANE) return allOf([mayStopMember(view, node), noCordonIsOnItsWay(view)]);
  // Holding a node out changes nothing on its host, and a worker that has been begun is best finished.
  return kind === "drain" || touched ? controlPlaneIsHealthy(view) : controlPlaneLetsWorkersGo(view);
}

/** S4: before each step on a host, and each try at it. A worker that has been begun is best finished. */
export function mayRunStep(view: RunView, { pool, kind, node }: Task): Verdict {
  // By now the node that is being removed has left etcd, and is no part of its quorum.
  if (pool !== CONTROL_PLANE || (kind === "remove" && view.traits.datastore === "etcd")) return ALLOW;
  if (kind !== "add") return mayStopMember(view, node);
  return controlPlaneIsHealthy(view, { excused: (name) => name === node, ignoresMembers: true });
}

/** The nodes that a change of etcd's leader or members does not wait for. Removing a dead member only helps the quorum. */
export const leavingWith =
  ({ tasks }: RunView, task: Task): Excused =>
  (node) =>
    node === task.node || (task.kind === "forget" && tasks.has(node));

/** S4. `since` is when etcd was last acted on: only a later answer can show the effect. */
export function mayChangeMembers(view: RunView, task: Task, since: number): Verdict {
  const steady = task.stage === "removeMember" && view.world.nodes.get(task.node)?.ready === true;
  return controlPlaneIsHealthy(view, { excused: leavingWith(view, task), since, steady });
}

/** F02: a changed control-plane node is back when all of the control plane has been steadily healthy since the change. */
export function hasRejoined(view: RunView, task: Task): Verdict {
  // A group's machine may have come to stand in for one that is unhealthy, and that goes next.
  const excused = (node: string): boolean => isArrival(task) && node !== task.node;
  const steadyAt = task.stageAt + view.spec.rollout.steadySeconds * 1000;
  const verdict = controlPlaneIsHealthy(view, { excused, steady: true, toleratesHurt: true });
  const isLateEnough = (view.world.probes.get(task.node)?.askedAt ?? 0) >= steadyAt;
  return isLateEnough ? verdict : { ...verdict, allowed: false };
}

/**
 * A run is over only when the control plane is healthy, no node has gone down in it, and all that it moved is back.
 * With repair, any pool's node that is down is work still to do.
 */
export const mayFinish = (view: RunView): Verdict =>
  allOf([
    workersAreHealthy(view, () => view.spec.repair.enabled),
    controlPlaneIsHealthy(view),
    movedWorkloadsHaveRecovered(view),
    lastUpgradeHasEnded(fleetOf(view).controlPlane),
  ]);
