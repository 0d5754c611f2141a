// S2, S4: whether the control plane is healthy, by its own processes' answers. No caller chooses how old one may be.

import { CONTROL_PLANE, nodeRef } from "../../model/names.ts";
import { durationText, listOf } from "../../model/reason.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { lacksPeers, waitingReason } from "../cluster/census.ts";
import { controlPlaneChanges } from "../cluster/changing.ts";
import { type Excused, etcdProblems, probedProblem, watchedProblem } from "../cluster/health.ts";
import { fleetOf } from "../cluster/pools.ts";
import { isHurtByNewBinaries, revertsHarmlessly } from "../cluster/reversible.ts";
import { controlPlaneHeldOut } from "../errands/heldOut.ts";
import { isRunning, sendingAt } from "../requests.ts";
import { ALLOW, allOf, askAgainAt, askOnce, inTurn, unless, type Verdict, wait } from "../verdict.ts";
import type { RunView, View } from "../view.ts";

/** Hosts are asked only while something waits on the answer, and then this often. */
const PROBE_EVERY_MS = 2000;
/** An older answer counts for nothing. The time that the slowest host takes to answer is added. */
const FRESH_MS = 3000;
/** While a control-plane node is being changed, its peers are asked this often, so that their steady time runs on. */
const WATCH_EVERY_MS = 5000;

interface Demand {
  readonly excused?: Excused;
  /** Every node must have been healthy for `steadySeconds`. */
  readonly steady?: boolean;
  /** Stricter than fresh: an answer to a probe sent before this cannot show what the caller has just done. */
  readonly since?: number;
  /** For a node that is joining: its own member is a learner with no name, which cannot be told from a stray one. */
  readonly ignoresMembers?: boolean;
  /** On the way back from new binaries, for work that takes no healthy process away: see `isHurtByNewBinaries`. */
  readonly toleratesHurt?: boolean;
}

function probing(view: RunView, node: string, sendAt: number): Verdict {
  const key = `probe/${node}`;
  return isRunning(view, key) ? ALLOW : sendingAt(view, sendAt, { key, action: { kind: "probe", node } });
}

function withoutFreshAnswer({ world, now }: View, nodes: readonly string[], since: number): string[] {
  const answers = nodes.flatMap((node) => world.probes.get(node) ?? []);
  const slowestMs = Math.max(0, ...answers.map(({ askedAt, answeredAt }) => answeredAt - askedAt));
  return nodes.filter((node) => {
    const last = world.probes.get(node);
    return !last || last.askedAt < since || now - last.answeredAt > FRESH_MS + slowestMs;
  });
}

function areSteady({ world, spec }: RunView, nodes: readonly string[]): Verdict {
  const { steadySeconds } = spec.rollout;
  const isSteady = (node: string): boolean => {
    const { healthySince, answeredAt = 0 } = world.probes.get(node) ?? {};
    return healthySince !== undefined && answeredAt - healthySince >= steadySeconds * 1000;
  };
  if (nodes.every(isSteady)) return ALLOW;
  return wait("timed", () => ({
    code: "ControlPlaneSettling",
    objects: nodes.map(nodeRef),
    message: `The control plane must be seen healthy for ${durationText(steadySeconds)} without a break.`,
    fix: "Nothing to do; rollout.steadySeconds sets the time.",
  }));
}

const checking = (nodes: readonly string[]): Verdict =>
  wait("timed", () => ({
    code: "Checking",
    objects: nodes.map(nodeRef),
    message: `Asking ${listOf(nodes)} for the health of the control plane.`,
    fix: "Nothing to do.",
  }));

/** Every control-plane node has just said that it is healthy, and etcd's membership is in order. */
export function controlPlaneIsHealthy(view: RunView, demand: Demand = {}): Verdict {
  const { excused = () => false, since = 0 } = demand;
  const nodes = fleetOf(view).controlPlane.nodes.filter(({ name }) => !excused(name));
  const names = nodes.map(({ name }) => name);
  const unanswered = withoutFreshAnswer(view, names, since);
  // Such a node's etcd member is not what the new binaries broke, and still counts.
  const isLetOff = (node: NodeInfo): boolean =>
    demand.toleratesHurt === true &&
    isHurtByNewBinaries(view, node) &&
    view.world.probes.get(node.name)?.probe?.etcd.healthy === true;
  const judged = nodes.filter((node) => !isLetOff(node));
  const problems = judged.flatMap((node) => watchedProblem(view, node) ?? probedProblem(view, node.name) ?? []);
  if (unanswered.length === 0 && !demand.ignoresMembers) problems.push(...etcdProblems(view, excused));
  const dueAt = (node: string): number =>
    unanswered.includes(node) ? view.now : (view.world.probes.get(node)?.answeredAt ?? 0) + PROBE_EVERY_MS;
  return inTurn(
    () => allOf(names.map((node) => probing(view, node, dueAt(node)))),
    () => unless("timed", problems, true),
    () => (unanswered.length > 0 ? checking(unanswered) : ALLOW),
    () =>
      demand.steady
        ? areSteady(
            view,
            judged.map(({ name }) => name),
          )
        : ALLOW,
  );
}

/** S2. A node that refit is changing may stop at any moment, so that even a fresh answer from it proves nothing. */
export const controlPlaneLetsWorkersGo = (view: RunView): Verdict =>
  inTurn(
    () => controlPlaneIsHealthy(view),
    () => unless("timed", controlPlaneChanges(view), true),
  );

/** S2. A worker's cordon that is on its way was cleared against a whole control plane, and must arrive at one. */
export function noCordonIsOnItsWay(view: RunView): Verdict {
  const task = [...view.tasks.values()].find(
    ({ id, pool, stage, stageAt }) =>
      pool !== CONTROL_PLANE && stage === "cordon" && (stageAt === view.now || isRunning(view, `${id}/cordon`)),
  );
  if (!task) return ALLOW;
  const waiting = wait("note", () => ({
    code: "WaitingForTurn",
    objects: [nodeRef(task.node)],
    message: `The control plane is changed once the cordon of ${task.node} has gone through.`,
    fix: "Nothing to do.",
  }));
  return allOf([waiting, askAgainAt(view.now + PROBE_EVERY_MS)]);
}

/** An eviction stops no member, so it goes by the watches and the last probes. Hosts are asked only when those disagree. */
export function controlPlaneLooksHealthy(view: RunView, except: string): Verdict {
  const { nodes } = fleetOf(view).controlPlane;
  const own = nodes.some(({ name }) => name === except) ? except : "";
  return askOnce(view, `looks healthy/${own}`, () => {
    const others = nodes.filter(({ name }) => name !== own);
    const isInDoubt = others.some((node) => watchedProblem(view, node) ?? probedProblem(view, node.name));
    return isInDoubt ? controlPlaneIsHealthy(view, { excused: (node) => node === own }) : ALLOW;
  });
}

export const noneIsHeldOut = (view: View, except?: string): Verdict =>
  unless("final", [controlPlaneHeldOut(view, except) ?? []].flat());

/** S4: the node's processes may stop only while all its peers are there, and have been steadily healthy until now. */
export function mayStopMember(view: RunView, node: string): Verdict {
  const { controlPlane } = fleetOf(view);
  if (controlPlaneHeldOut(view, node)) return noneIsHeldOut(view, node);
  if (!lacksPeers(view, controlPlane, node))
    return controlPlaneIsHealthy(view, {
      excused: (name) => name === node,
      steady: true,
      toleratesHurt: revertsHarmlessly(view, node),
    });
  const message = `The control plane has lost a machine, so ${node} stays until another serves.`;
  return wait("timed", () => waitingReason(controlPlane, message));
}

/** Always allows. Without it, each step on the node would begin by waiting out `steadySeconds` anew. */
export function keepWatchOnPeers(view: RunView, node?: string): Verdict {
  const peers = fleetOf(view).controlPlane.nodes.filter(({ name }) => name !== node);
  const dueAt = (name: string): number => (view.world.probes.get(name)?.answeredAt ?? 0) + WATCH_EVERY_MS;
  return allOf(peers.map(({ name }) => probing(view, name, dueAt(name))));
}
