import { UNFINISHED_ANNOTATION } from "../../model/names.ts";
import type { Reason } from "../../model/reason.ts";
import type { Goal } from "../../model/record.ts";
import type { Phase } from "../../model/traits.ts";
import { isOlder, isOsBehind, oldestOf } from "../../model/version.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { isAvailable } from "../cluster/census.ts";
import { componentsOf, componentVersionsOf, reversibleFromOn, runsComponentsAt } from "../cluster/components.ts";
import { damagedNodes } from "../cluster/corrections.ts";
import { curesFor, isOutdated, outdatedNodes } from "../cluster/drift/index.ts";
import { isUnfinished, type Pool, revisionOn } from "../cluster/pools.ts";
import { obstaclesOn } from "../drain/obstacles.ts";
import { Allowance, limitSpentReason, limitsOf } from "../guard/limits.ts";
import { sharedSpare } from "../guard/sharedLimit.ts";
import { onlyMaintains } from "../maintenance/asked.ts";
import { shareOf, startMaintenance } from "../maintenance/tasks.ts";
import { FilterCache } from "../memo.ts";
import type { Pass } from "../pass.ts";
import { canaryAllowance } from "../run/canary.ts";
import { waitsForBatch } from "../schedule/batches.ts";
import { inDrainOrder } from "../schedule/choose.ts";
import { Headroom, RoomReservation } from "../schedule/headroom.ts";
import { startTask } from "../tasks/task.ts";
import { etcdPatchFor } from "../upgrade/etcdPatch.ts";
import { configurationPhases, reconfigureComponents } from "./configuration.ts";
import {
  allowanceFor,
  awaitsTurn,
  type Batch,
  inControlPlaneOrder,
  type PoolProgress,
  reportStuck,
  startNodes,
  tasksIn,
  turnReason,
  waitForSharedLimit,
} from "./pipeline.ts";

// The in-place method: each node is drained, changed on its own host, and returned to service.

function startUpdate(pass: Pass, node: NodeInfo, pool: Pool, goal: Goal): "started" {
  const from = node.kubeletVersion;
  // A new template must not take back a node that is ahead.
  const version = from === undefined || pool.goesBack || isOlder(from, goal.version) ? goal.version : from;
  const cures = curesFor(pass, node, pool, goal);
  const maintenance = shareOf(pass, pool, cures);
  if (maintenance?.only) return startMaintenance(pass, node, pool, "update", maintenance);
  if (pool.reboots || maintenance?.ifNeeded) cures.add("reboot");
  const phases = pass.traits.phases
    .filter(({ scope, drain, when }) => drain && cures.has(when) && (scope === "node" || pool.controlPlane))
    .map(({ name }) => name);
  // Where no undrained phase comes before, this is what first takes the cluster to the version.
  const leads =
    pool.controlPlane &&
    pass.traits.phases.every(({ drain, when }) => drain || when !== "version") &&
    pool.nodes.every(({ kubeletVersion }) => !kubeletVersion || isOlder(kubeletVersion, version));
  const work = {
    kind: "update",
    node: node.name,
    pool: pool.name,
    from,
    phases,
    ...(maintenance && { maintenance }),
  } as const;
  return startTask(pass, { ...goal, version }, leads ? { ...work, first: true } : work);
}

/** S4: the first of the control-plane nodes that can be drained. The caller has seen to it that none is in flight. */
function startOne(pass: Pass, pool: Pool, nodes: readonly NodeInfo[], start: Batch["start"]): PoolProgress {
  const isStuck = reportStuck(pass, nodes);
  const candidates = inControlPlaneOrder(pass, nodes.filter(awaitsTurn(pass)));
  const obstaclesOf = ({ name }: NodeInfo): Reason[] => obstaclesOn(pass, name, false);
  const { started, isHeld } = startNodes(pass, { pool, candidates, allowance: allowanceFor(1), obstaclesOf, start });
  return started > 0 || isHeld ? "busy" : isStuck || candidates.length > 0 ? "blocked" : "done";
}

/** S1: every node's API server, controller manager and scheduler move before any kubelet. */
function moveComponents(pass: Pass, pool: Pool, goal: Goal): "done" | "busy" {
  const namesOf = (test: (phase: Phase) => boolean): string[] =>
    pass.traits.phases.filter(test).map(({ name }) => name);
  const [phases, osPhases] = [
    namesOf(({ drain, when }) => !drain && when === "version"),
    namesOf(({ when }) => when === "os"),
  ];
  const versionOf = (node: NodeInfo): string =>
    oldestOf(componentVersionsOf(pass, node)) ?? node.kubeletVersion ?? goal.version;
  const behind = pool.nodes
    .filter((node) => componentsOf(node).length > 0)
    .filter(
      (node) =>
        (pool.goesBack ? !runsComponentsAt(pass, node, goal.version) : isOlder(versionOf(node), goal.version)) ||
        reversibleFromOn(pass, node.name) !== undefined ||
        node.annotations[UNFINISHED_ANNOTATION] === "components",
    );
  if (behind.length === 0 || phases.length === 0) return "done";
  const workOn = (node: NodeInfo) => ({ node: node.name, pool: pool.name, from: versionOf(node) });
  // An old OS may refuse the new control plane, while a new one runs the old. So the OS goes first.
  const oldOs = osPhases.length > 0 ? behind.filter((node) => isOsBehind(node, pool.os)) : [];
  if (oldOs.length > 0) {
    startOne(pass, pool, oldOs, (node) => {
      const asItIs = { version: versionOf(node), revision: revisionOn(node) };
      return startTask(pass, asItIs, { kind: "update", ...workOn(node), phases: osPhases });
    });
    return "busy";
  }
  const startAmong = (nodes: readonly NodeInfo[], start: Batch["start"]): "busy" => {
    const candidates = inControlPlaneOrder(pass, nodes);
    startNodes(pass, { pool, candidates, allowance: allowanceFor(1), obstaclesOf: () => [], start });
    return "busy";
  };
  // The first node's new control plane may bring etcd's next minor, for which every member must be ready.
  const oldEtcd = behind.filter(({ name }) => etcdPatchFor(pass, name));
  if (oldEtcd.length > 0) {
    return startAmong(oldEtcd, (node) => {
      pass.tell("milestone", `etcd on ${node.name} goes to ${pass.traits.etcdPatch} first`);
      const asItIs = { version: versionOf(node), revision: revisionOn(node) };
      return startTask(pass, asItIs, {
        kind: "components",
        ...workOn(node),
        phases: namesOf(({ when }) => when === "etcd"),
      });
    });
  }
  const first = pass.record.upgrade?.step?.firstDone !== true;
  return startAmong(behind, (node) =>
    startTask(pass, goal, {
      kind: "components",
      ...workOn(node),
      phases: [...phases, ...configurationPhases(pass, node)],
      first,
    }),
  );
}

function updateControlPlane(pass: Pass, pool: Pool, goal: Goal): PoolProgress {
  if (tasksIn(pass, pool) > 0) return "busy";
  if (!onlyMaintains(pass.run) && moveComponents(pass, pool, goal) === "busy") return "busy";
  if (reconfigureComponents(pass, pool) === "busy") return "busy";
  return startOne(pass, pool, outdatedNodes(pass, pool, goal), (node) => startUpdate(pass, node, pool, goal));
}

/** Starts as many as the allowance and the cluster's free room let go. False when none of them can be drained. */
function startWorkers(pass: Pass, pool: Pool, goal: Goal, nodes: readonly NodeInfo[], allowance: Allowance): boolean {
  const [headroom, reservation] = [new Headroom(pass), new RoomReservation(pass, pool)];
  function* whileThereIsRoom(): Generator<NodeInfo> {
    for (const node of inDrainOrder(pass, nodes)) {
      yield node;
      if (headroom.isSpent) return;
    }
  }
  const { started, isHeld } = startNodes(pass, {
    pool,
    candidates: whileThereIsRoom(),
    allowance,
    obstaclesOf(node) {
      const obstacles = obstaclesOn(pass, node.name, false);
      return obstacles.length > 0 ? obstacles : headroom.obstaclesOn(node);
    },
    start(node) {
      if (!reservation.allows(node)) return "stop";
      return headroom.allows(node) ? startUpdate(pass, node, pool, goal) : "later";
    },
  });
  return started > 0 || isHeld;
}

const unavailable = new FilterCache<NodeInfo>();

/** Nodes that are out already go first, since working on those costs nothing more (S5). */
function updateWorkers(pass: Pass, pool: Pool, goal: Goal): PoolProgress {
  const outdated = outdatedNodes(pass, pool, goal);
  const [isStuck, isWaiting] = [reportStuck(pass, outdated), awaitsTurn(pass)];
  if (!outdated.some(isWaiting)) return tasksIn(pass, pool) > 0 ? "busy" : isStuck ? "blocked" : "done";
  if (canaryAllowance(pass) === 0) return "busy";
  const desired = pool.nodes.length;
  const limits = limitsOf(pool, desired);
  // A census would look at every node in every pass, so only those that are out are counted here.
  const idle = unavailable
    .filter(pass.world, pool.name, [], pool.nodes, (node) => !isAvailable(node))
    .filter(({ name }) => !pass.tasks.has(name));
  const allowance = new Allowance(limits, { desired, available: desired - idle.length - tasksIn(pass, pool) });
  const upTo = (most: number): Allowance => {
    allowance.starts = Math.min(most, limits.unavailable - tasksIn(pass, pool), canaryAllowance(pass));
    return allowance;
  };
  const out = idle.filter((node) => isWaiting(node) && isOutdated(pass, node, pool, goal));
  const cordoned = out.filter((node) => node.ready || isUnfinished(node) || damagedNodes(pass).has(node.name));
  let isMoving = startWorkers(pass, pool, goal, cordoned, upTo(Infinity));
  const hasRoom = upTo(allowance.spare).starts > 0;
  // Putting the nodes in order is wasted while other pools hold the whole of the shared limit.
  if (hasRoom && sharedSpare(pass, pool) <= 0) isMoving = waitForSharedLimit(pass) === "busy" || isMoving;
  else if (hasRoom && !waitsForBatch(pass, pool, allowance.starts)) {
    const inService = outdated.filter((node) => isAvailable(node) && isWaiting(node));
    isMoving = startWorkers(pass, pool, goal, inService, allowance) || isMoving;
  }
  if (!isMoving && tasksIn(pass, pool) === 0) {
    // A node that is down will probably fail and halt the run, so it goes last.
    const down = out.filter((node) => !cordoned.includes(node));
    isMoving = startWorkers(pass, pool, goal, down, upTo(1));
  }
  if (isMoving || tasksIn(pass, pool) > 0) {
    pass.hold("note", () => turnReason(pool, outdated.filter(isWaiting).length, `${limits.unavailable} at a time`));
    return "busy";
  }
  if (!hasRoom) pass.hold("timed", () => limitSpentReason(pool, limits.unavailable));
  return "blocked";
}

export const updateInPlace = (pass: Pass, pool: Pool, goal: Goal): PoolProgress =>
  pool.controlPlane ? updateControlPlane(pass, pool, goal) : updateWorkers(pass, pool, goal);
