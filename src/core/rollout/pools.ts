// Which pool rolls when, and by which method.

import { poolRef } from "../../model/names.ts";
import type { Reason } from "../../model/reason.ts";
import type { Goal } from "../../model/record.ts";
import { BARE_REVISION } from "../../model/revision.ts";
import { newestOf, type Version } from "../../model/version.ts";
import { censusOf } from "../cluster/census.ts";
import { undoneBy } from "../cluster/corrections.ts";
import { mayGiveUpNodes, nodesToRepair } from "../cluster/down.ts";
import { outdatedNodes } from "../cluster/drift/index.ts";
import { adoptedBy, fleetOf, goalAt, isSameGoal, type Pool, revisionOn, runsVersion } from "../cluster/pools.ts";
import { isPoolChosen } from "../cluster/selection.ts";
import { poolsAtOnce } from "../guard/sharedLimit.ts";
import type { Pass } from "../pass.ts";
import { excuseDamage } from "../run/moved.ts";
import { inTurnOrder } from "../schedule/lane.ts";
import type { Advance } from "../upgrade/milestones.ts";
import type { View } from "../view.ts";
import { rollGroups } from "./groups.ts";
import { updateInPlace } from "./inPlace.ts";
import { type PoolProgress, swapsIn, tasksIn } from "./pipeline.ts";
import { replaceAndScale } from "./replace.ts";

export function needsWork(view: View, pool: Pool, version: Version): boolean {
  const isSized = pool.replicas === undefined || censusOf(view, pool).size === pool.replicas;
  return !isSized || outdatedNodes(view, pool, goalAt(pool, version)).length > 0;
}

/** The goal to work towards now; undefined while nodes in flight still work towards another. */
function takeUpGoal(pass: Pass, pool: Pool, version: Version): Goal | undefined {
  const wanted = goalAt(pool, version);
  const adopted = adoptedBy(pass.record, pool.name);
  if (adopted && isSameGoal(adopted, wanted)) return adopted;
  // S3, S9: a template that changes during a pool's version step waits for the step's end, or for the next version.
  const step = pass.record.upgrade?.step;
  const hasBegun = pool.nodes.some((node) => runsVersion(node, version));
  if (adopted && adopted.version === step?.version && (hasBegun || version !== pass.spec.version)) return adopted;
  if (tasksIn(pass, pool) > 0) return undefined;
  adopt(pass, pool.name, wanted);
  return wanted;
}

/** Gives the pool its turn: its version, template and size, in one rollout (S9). */
export function rollPool(pass: Pass, pool: Pool, version: Version): PoolProgress {
  if (!isPoolChosen(pass.run, pool) && tasksIn(pass, pool) + swapsIn(pass, pool).length === 0) return "done";
  pass.rolledPools.add(pool.name);
  const goal = takeUpGoal(pass, pool, version);
  if (!goal) return "busy";
  pass.apply(mayGiveUpNodes(pass, pool));
  if (pool.grouped) return rollGroups(pass, pool, goal);
  const broken = nodesToRepair(pass, pool);
  const toReplace = pool.replaces ? [...new Set([...broken, ...outdatedNodes(pass, pool, goal)])] : broken;
  // A control-plane node that joins in the middle of an in-place step would get ahead of it.
  const stepping = pool.controlPlane && !pool.replaces && pool.nodes.some((node) => !runsVersion(node, goal.version));
  const machines = replaceAndScale(pass, pool, { goal, toReplace, replicas: stepping ? undefined : pool.replicas });
  if (pool.replaces || machines === "busy") return machines;
  const updated = updateInPlace(pass, pool, goal);
  return updated === "done" ? machines : updated;
}

/** For pools whose turn has not come: repair goes on at the revision that they have, and scaling only if asked. */
export function reconcileHeldPools(pass: Pass): void {
  for (const pool of fleetOf(pass).pools.values()) {
    const goal = adoptedBy(pass.record, pool.name);
    if (!goal || pool.grouped || pass.rolledPools.has(pool.name)) continue;
    const replicas = pass.spec.rollout.scaleWhileHeld || pool.deferred ? pool.replicas : undefined;
    const hasGap = swapsIn(pass, pool).some((swap) => !pass.world.nodes.has(swap.old));
    if (!pass.spec.repair.enabled && replicas === undefined && !hasGap) continue;
    pass.apply(mayGiveUpNodes(pass, pool));
    const toReplace = nodesToRepair(pass, pool);
    if (toReplace.length > 0 || replicas !== undefined || hasGap)
      replaceAndScale(pass, pool, { goal, replicas, toReplace, proven: true });
  }
}

export const deferredReason = (pool: Pool): Reason => ({
  code: "PoolDeferred",
  objects: [poolRef(pool.name)],
  message: `${pool.name} is deferred, and keeps its version and template.`,
  fix: "Take `defer: true` off the pool and apply again.",
});

export const isNew = (view: View, pool: Pool): boolean =>
  !pool.grouped && pool.nodes.length === 0 && !adoptedBy(view.record, pool.name);

/**
 * Rolls the worker pools in order, as far as `--stop-after`. A pool in which only blocked nodes are left does not hold
 * up the next (F07).
 */
export function rollWorkers(pass: Pass, version: Version): Advance {
  const { workers } = fleetOf(pass);
  const last = workers.findIndex(({ name }) => name === pass.run.stopAfter);
  const active: string[] = [];
  let isDone = true;
  for (const pool of inTurnOrder(pass, last < 0 ? workers : workers.slice(0, last + 1))) {
    // S9: a new pool is made once, at the target.
    if (pool.deferred || (isNew(pass, pool) && version !== pass.spec.version)) continue;
    if (
      active.length < poolsAtOnce(pass) ||
      pass.tasksWhere((task) => task.pool === pool.name && task.kind === "update").length > 0
    ) {
      const progress = rollPool(pass, pool, version);
      if (progress === "busy") active.push(pool.name);
      isDone &&= progress === "done";
    } else if (needsWork(pass, pool, version)) {
      pass.hold("note", () => ({
        code: "WaitingForPool",
        objects: [poolRef(pool.name)],
        message: `${pool.name} waits for ${active.join(", ")}.`,
        fix: "Nothing to do; rollout.poolConcurrency lets several pools roll at once.",
      }));
    }
  }
  return isDone ? (last < 0 ? "done" : "stopped") : "waiting";
}

// A pool adopts a goal when its turn comes, and works towards that one whatever the spec says meanwhile (S9).

export function adopt(pass: Pass, pool: string, goal: Goal): void {
  const last = adoptedBy(pass.record, pool);
  if (last && isSameGoal(last, goal)) return;
  // A goal that no node ever reached is nothing to roll back to.
  const members = fleetOf(pass).pools.get(pool);
  const reached = members?.nodes.some(
    (node) => last && runsVersion(node, last.version) && revisionOn(node) === last.revision,
  );
  const previous =
    last && reached ? { version: last.version, revision: last.revision, template: last.template } : last?.previous;
  const undoes = last && members && undoneBy(pass, members, last, goal);
  if (undoes) excuseDamage(pass);
  // No node has proved the new template, whatever others have shown of the version.
  if (last && (undoes || last.revision !== goal.revision) && pass.run.canary) pass.updateRun({ canary: undefined });
  const others = pass.record.adopted.filter((entry) => entry.pool !== pool);
  const isRollback = (last?.previous && isSameGoal(last.previous, goal)) || undefined;
  pass.updateRecord({ adopted: [...others, { pool, ...goal, previous, undoes, isRollback }] });
}

/** Notes where each pool stands when refit first meets it, and forgets pools that have left the spec. */
export function adoptStartingPoints(pass: Pass): void {
  const { pools } = fleetOf(pass);
  const { adopted, swaps } = pass.record;
  const known = (entry: { pool: string }): boolean => pools.has(entry.pool);
  if (!adopted.every(known)) pass.updateRecord({ adopted: adopted.filter(known), swaps: swaps.filter(known) });
  for (const pool of pools.values()) {
    if (adoptedBy(pass.record, pool.name)) continue;
    const version = newestOf(pool.nodes.flatMap((node) => node.kubeletVersion ?? []));
    if (!version) continue;
    const shaped = pool.nodes.some((node) => revisionOn(node) === pool.revision);
    adopt(pass, pool.name, shaped ? goalAt(pool, version) : { version, revision: BARE_REVISION, template: {} });
  }
}
