// A run with nothing but its maintenance to do. Every pool is changed in place, and keeps its version, template and size.

import { isHeldOut } from "../../model/heldOut.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { isAvailable } from "../cluster/census.ts";
import { mayGiveUpNodes } from "../cluster/down.ts";
import { dueOn } from "../cluster/drift/maintenance.ts";
import { fleetOf, goalAt, type Pool } from "../cluster/pools.ts";
import { mayFinish } from "../guard/index.ts";
import { Allowance, limitSpentReason, limitsOf } from "../guard/limits.ts";
import { poolsAtOnce } from "../guard/sharedLimit.ts";
import { FilterCache } from "../memo.ts";
import type { Pass } from "../pass.ts";
import { updateInPlace } from "../rollout/inPlace.ts";
import {
  allowanceFor,
  awaitsTurn,
  inControlPlaneOrder,
  type PoolProgress,
  startNodes,
  tasksIn,
  turnReason,
} from "../rollout/pipeline.ts";
import { canaryAllowance } from "../run/canary.ts";
import type { Advance } from "../upgrade/milestones.ts";
import { CONVERGED } from "./asked.ts";
import { startMaintenance } from "./tasks.ts";

const dueInService = new FilterCache<NodeInfo>();

/** Work that needs no drain may still break a node, so each counts as out for as long as it takes (S4, S5). */
function maintainInService(pass: Pass, pool: Pool): PoolProgress {
  const { run, world } = pass;
  const isDue = (node: NodeInfo): boolean => dueOn(run, node, false).length > 0 && !isHeldOut(node);
  const waiting = dueInService.filter(world, pool.name, [run.id], pool.nodes, isDue).filter(awaitsTurn(pass));
  const busy = tasksIn(pass, pool);
  if (waiting.length === 0)
    return pass.tasksWhere((task) => task.pool === pool.name && task.kind === "inService").length > 0 ? "busy" : "done";
  const desired = pool.nodes.length;
  const limits = limitsOf(pool, desired);
  const out = pool.nodes.filter((node) => !isAvailable(node) && !pass.tasks.has(node.name)).length;
  const turns = pool.controlPlane ? 1 : canaryAllowance(pass);
  const allowance = pool.controlPlane
    ? allowanceFor(1 - busy)
    : new Allowance(limits, { desired, available: desired - out - busy }, Math.min(limits.unavailable - busy, turns));
  const { started, isHeld, isObstructed } = startNodes(pass, {
    pool,
    candidates: pool.controlPlane
      ? inControlPlaneOrder(pass, waiting)
      : [...waiting.filter((node) => !isAvailable(node)), ...waiting.filter(isAvailable)],
    allowance,
    obstaclesOf: () => [],
    start: (node) => startMaintenance(pass, node, pool, "inService", { kinds: dueOn(run, node, false), only: true }),
  });
  if (started > 0 || isHeld || busy > 0 || turns === 0) {
    const atOnce = pool.controlPlane ? 1 : limits.unavailable;
    pass.hold("note", () => turnReason(pool, waiting.length - started, `${atOnce} at a time`));
    return "busy";
  }
  if (!isObstructed) pass.hold("timed", () => limitSpentReason(pool, limits.unavailable));
  return "blocked";
}

function maintainPool(pass: Pass, pool: Pool): PoolProgress {
  const inService = maintainInService(pass, pool);
  if (inService === "busy") return inService;
  pass.apply(mayGiveUpNodes(pass, pool));
  const drained = updateInPlace(pass, pool, goalAt(pool, pass.spec.version));
  return drained === "done" ? inService : drained;
}

/** The control plane first, as in an upgrade. A pool in which only blocked nodes are left does not hold up the next. */
export function pursueMaintenance(pass: Pass): Advance {
  const { controlPlane, workers } = fleetOf(pass);
  if (maintainPool(pass, controlPlane) !== "done") return "waiting";
  const progress: PoolProgress[] = [];
  for (const pool of workers) {
    const hasTurn = progress.filter((each) => each === "busy").length < poolsAtOnce(pass);
    if (hasTurn || tasksIn(pass, pool) > 0) progress.push(maintainPool(pass, pool));
  }
  const isOver = progress.every((each) => each === "done") && pass.tasks.size === 0;
  return isOver && pass.apply(mayFinish(pass)) ? "done" : "waiting";
}

/** For a run that has reached its spec: maintenance that shared no node's drain comes last. */
export function thenMaintenance(pass: Pass, advance: Advance): Advance {
  if (advance !== "done" || !pass.run.maintenance) return advance;
  pass.updateRun({ passed: [...pass.run.passed, CONVERGED] });
  return "waiting";
}
