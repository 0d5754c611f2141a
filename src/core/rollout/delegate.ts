// The delegate method, for groups that roll by themselves. refit puts a pre-drain hook on each machine, says which
// should go next, and drains it when the group deletes it.

import type { GroupOrder } from "../../model/action.ts";
import { nodeRef, poolRef } from "../../model/names.ts";
import type { Reason } from "../../model/reason.ts";
import type { Goal } from "../../model/record.ts";
import type { Member } from "../../model/world/machines.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { desiredOf, isAvailable, waitingReason } from "../cluster/census.ts";
import { isDown } from "../cluster/down.ts";
import { needsVersion } from "../cluster/drift/version.ts";
import { isBehind } from "../cluster/groupVersions.ts";
import type { Pool } from "../cluster/pools.ts";
import { isNewInRun } from "../cluster/pools.ts";
import { obstaclesOn } from "../drain/obstacles.ts";
import { volumeObstacles } from "../drain/volumes.ts";
import { groupsAreActive, lastUpgradeHasEnded } from "../guard/groups.ts";
import { mayStart } from "../guard/index.ts";
import { limitsOf } from "../guard/limits.ts";
import type { Pass } from "../pass.ts";
import { ensure, isRunning, mayBeUnseen } from "../requests.ts";
import { MOST_UNMARK_TRIES } from "../run/marks.ts";
import {
  type GroupMethod,
  type GroupRollout,
  groupsText,
  isDeleting,
  limitsUnderCanary,
  machinesOf,
  markMoved,
  memberOf,
  removeFromControlPlane,
  removeWorkers,
  startRemoval,
} from "./groupState.ts";
import { awaitsTurn, inControlPlaneOrder, outOfServiceFirst, reportObstacles, tasksIn } from "./pipeline.ts";
import { removeOutdated } from "./refill.ts";

type Marks = Omit<Extract<GroupOrder, { do: "mark" }>, "do" | "machine">;

function mark(pass: Pass, purpose: string, node: string, { id }: Member, marks: Marks): boolean {
  const action = { kind: "group", order: { do: "mark", machine: id, ...marks } } as const;
  return ensure(pass, `${purpose}/${id}`, action, nodeRef(node)).state === "done";
}

/** True when every machine that can have the hook has it. */
function addPreDrainHooks(pass: Pass, nodes: readonly { readonly name: string }[]): boolean {
  const open = nodes.filter(
    ({ name }) => memberOf(pass, name) && !memberOf(pass, name)?.preDrainHooked && !isDeleting(pass, name),
  );
  for (const { name } of open) {
    const member = memberOf(pass, name);
    if (member) mark(pass, "gateMachine", name, member, { preDrainHooked: true });
  }
  return open.length === 0;
}

/** F09: keeps as many nominated as the group may choose at once. True when they all show. */
function nominate(pass: Pass, pool: Pool, waiting: readonly NodeInfo[]): boolean {
  const members = waiting.filter(({ name }) => memberOf(pass, name) && !isDeleting(pass, name));
  const isFree = ({ name }: NodeInfo): boolean => obstaclesOn(pass, name, true).length === 0;
  const isChosen = ({ name }: NodeInfo): boolean =>
    memberOf(pass, name)?.nominated === true || mayBeUnseen(pass, `nominate/${memberOf(pass, name)?.id}`);
  const chosen = members.filter(isChosen);
  const { surge, unavailable } = limitsOf(pool, desiredOf(pool));
  const others = members.filter((node) => !isChosen(node));
  // A group takes a nominated machine before a dead one, and the pool may then be unable to spare it.
  const dead = pool.controlPlane ? [] : members.filter(({ ready }) => !ready);
  const wanted = [...new Set([...dead, ...chosen])].filter(isFree).slice(0, surge + unavailable);
  if (wanted.length < surge + unavailable) {
    // S5: the group takes a cordoned node for available, and would choose another that the pool cannot spare.
    const order = pool.controlPlane ? inControlPlaneOrder(pass, others) : outOfServiceFirst(pass, others);
    for (const node of order)
      if (!wanted.includes(node) && isFree(node) && wanted.push(node) >= surge + unavailable) break;
  }
  const pending = [...new Set([...chosen, ...wanted])].flatMap((node) => {
    const [member, nominated] = [memberOf(pass, node.name), wanted.includes(node)];
    if (!member || (member.nominated ?? false) === nominated) return [];
    mark(pass, nominated ? "nominate" : "unnominate", node.name, member, { nominated });
    return nominated ? node : [];
  });
  return pending.length === 0;
}

/** S8: the write is repeated until it shows, and a window may close or a gate fail between two tries. */
function setVersion(pass: Pass, pool: Pool, goal: Goal): void {
  const key = `setVersion/${pool.name}/${goal.version}`;
  if (!isRunning(pass, key) && !pass.apply(mayStart(pass, pool))) return;
  markMoved(pass, goal);
  const action = { kind: "group", order: { do: "setVersion", pool: pool.name, version: goal.version } } as const;
  if (!pass.attempts.has(key)) pass.tell("milestone", `${pool.name}: setting its version to ${goal.version}`);
  const reply = ensure(pass, key, action, poolRef(pool.name));
  const why = reply.state === "held" ? ` ${reply.message}` : "";
  pass.holdOnRecord("timed", waitingReason(pool, `Waiting for ${groupsText(pool)} to take ${goal.version}.${why}`));
}

/** Drains the machines that the group is deleting, and that wait at their pre-drain hook. */
function drainChosen(pass: Pass, pool: Pool, { goal, waiting, atRest }: GroupRollout): boolean {
  const isWaiting = awaitsTurn(pass);
  const awaitsDrain = ({ name }: { name: string }): boolean =>
    isDeleting(pass, name) && memberOf(pass, name)?.preDrainHooked === true && isWaiting({ name });
  for (const { name } of pool.nodeless.filter(awaitsDrain)) {
    if (!pool.controlPlane || tasksIn(pass, pool) === 0) startRemoval(pass, pool, goal, name);
  }
  const chosen = pool.nodes.filter(awaitsDrain);
  if (chosen.length === 0) return false;
  if (pool.controlPlane) {
    // Without surge the group is one short until this machine has gone, and cannot be at rest.
    const isComing = pool.nodeless.some(({ state }) => state !== "deleting");
    return (atRest || !isComing) && removeFromControlPlane(pass, pool, goal, chosen);
  }
  const limits = limitsUnderCanary(pass, pool, true);
  // L1: a machine that waits at its hook uses up the group's surge, so the group can do nothing about a dead one.
  const isTaken = !pool.groups.some((group) => isBehind(pool, group, goal));
  const dead = waiting.filter(
    (node) => isTaken && memberOf(pass, node.name) && !isDeleting(pass, node.name) && isDown(pass, node),
  );
  const order = [...chosen.filter((node) => !isAvailable(node)), ...dead, ...chosen.filter(isAvailable)];
  return !limits || removeWorkers(pass, pool, goal, order, limits);
}

/** F22: where Kubernetes is built into the image, a new version brings the old kubelet, and so would every replacement. */
function misbuiltReasons(pass: Pass, pool: Pool, { goal, waiting }: GroupRollout): Reason[] {
  const isFresh = (node: NodeInfo): boolean =>
    isNewInRun(pass.run, node) && memberOf(pass, node.name)?.outdated === false && !isDeleting(pass, node.name);
  return waiting
    .filter((node) => isFresh(node) && node.kubeletVersion && needsVersion(node, pool, goal))
    .map(({ name, kubeletVersion }) => ({
      code: "MachineNotJoined",
      objects: [nodeRef(name), poolRef(pool.name)],
      message: `${name} was made for ${goal.version} and runs ${kubeletVersion}, so no more of ${pool.name} are drained.`,
      fix: `Point the machine template of ${groupsText(pool)} at an image for ${goal.version}.`,
    }));
}

/** S7, S8: the group cannot drain a machine behind refit's back, since all have the hook before the version is set. */
export const delegate: GroupMethod = (pass, pool, rollout) => {
  const { goal, waiting, toReplace } = rollout;
  const awaitsVersion = pool.groups.some((group) => isBehind(pool, group, goal));
  if ((awaitsVersion || toReplace.length > 0) && !pass.apply(groupsAreActive(pool))) return true;
  // A machine that has yet to join was made before the version, too.
  const booting = pool.nodeless.filter(({ member }) => awaitsVersion || member?.outdated);
  // S5: a version once set cannot be taken back, so one node at least must be able to go.
  const canGo = ({ name }: NodeInfo): boolean => !reportObstacles(pass, obstaclesOn(pass, name, true));
  // S6: from then on, nothing holds back a machine that can have no hook.
  const losesData = ({ name }: NodeInfo): boolean =>
    !memberOf(pass, name) && reportObstacles(pass, volumeObstacles(pass, name));
  const canBegin = awaitsVersion && !waiting.some(losesData) && (waiting.length === 0 || waiting.some(canGo));
  // The hook holds up repair and scale-down too, so none is put while the pool still waits for its window.
  const hasHooks = machinesOf(pass, pool).some(({ member }) => member?.preDrainHooked);
  const mayBegin = (): boolean => canBegin && pass.apply(lastUpgradeHasEnded(pool)) && pass.apply(mayStart(pass, pool));
  if (awaitsVersion && !hasHooks && !mayBegin()) return true;
  const isHooked = addPreDrainHooks(pass, [...toReplace, ...booting]);
  if (!awaitsVersion && reportObstacles(pass, misbuiltReasons(pass, pool, rollout))) return true;
  const isNominated = nominate(pass, pool, waiting);
  if (canBegin && isHooked && isNominated) setVersion(pass, pool, goal);
  else if (canBegin)
    pass.hold("timed", () => waitingReason(pool, `Putting a pre-drain hook on each machine of ${pool.name}.`));
  const isDrainHeld = drainChosen(pass, pool, rollout);
  const awaitsDeletion = !awaitsVersion && pool.groups.every((group) => group.onDelete && !group.unsettled);
  const isDeletionHeld = awaitsDeletion && !pool.controlPlane && removeOutdated(pass, pool, rollout, false);
  return awaitsVersion || isDrainHeld || isDeletionHeld;
};

/** S11, when a run closes. A run that is only left keeps its hooks, or the groups would roll on unguarded. */
export function clearMachineMarks(pass: Pass): "clear" | "clearing" | "failing" {
  // What the run says at its end must be about the versions as they are left.
  const isWriting = [...pass.attempts.keys()].some((key) => key.startsWith("setVersion/") && isRunning(pass, key));
  if (isWriting) return "clearing";
  const left = [...pass.world.machines.values()].flatMap(({ name, member }) => {
    if (!member) return [];
    const keys = ["gateMachine", "nominate"].map((purpose) => `${purpose}/${member.id}`);
    if ([...keys, `unmarkMachine/${member.id}`].some((key) => isRunning(pass, key))) return member;
    const mayBear = member.preDrainHooked || member.nominated || keys.some((key) => mayBeUnseen(pass, key));
    // Someone else's nomination stays, so the answer counts here, and not what is seen.
    return !mayBear || mark(pass, "unmarkMachine", name, member, { preDrainHooked: false, nominated: false })
      ? []
      : member;
  });
  if (left.length === 0) return "clear";
  const isHopeless = ({ id }: Member): boolean =>
    (pass.attempts.get(`unmarkMachine/${id}`)?.misses ?? 0) >= MOST_UNMARK_TRIES;
  return left.every(isHopeless) ? "failing" : "clearing";
}
