// S5: how many of a pool's nodes may be out, and how many machines it may have beyond its size.

import { isHeldOut } from "../../model/heldOut.ts";
import { nodeRef, poolRef } from "../../model/names.ts";
import { listOf, type Reason } from "../../model/reason.ts";
import type { Task } from "../../model/record.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { censusOf, isAvailable, lacksPeers } from "../cluster/census.ts";
import type { Pool } from "../cluster/pools.ts";
import { fallsBackToRemoveFirst } from "../cluster/spares.ts";
import { holderOf } from "../errands/heldOut.ts";
import type { View } from "../view.ts";
import { resolveLimit } from "./resolveLimit.ts";
import { sharedSpare } from "./sharedLimit.ts";

export { resolveLimit };

export interface Limits {
  readonly unavailable: number;
  readonly surge: number;
}

/** Surge is rounded up and unavailable down, as for a Deployment, and one node may be out when both come to nothing. */
export function limitsOf(pool: Pool, size: number): Limits {
  // A group that rolls by itself would wait for ever on a drain that other limits forbid.
  const own = pool.groups.flatMap(({ limits }) => limits ?? []);
  if (own.length > 0) {
    const sum = (key: keyof Limits): number => own.reduce((total, limits) => total + limits[key], 0);
    return {
      surge: sum("surge"),
      unavailable: sum("surge") === 0 ? Math.max(1, sum("unavailable")) : sum("unavailable"),
    };
  }
  const surge = pool.replaces ? resolveLimit(pool.maxSurge ?? 1, size, Math.ceil) : 0;
  const fallback = pool.replaces || pool.controlPlane ? 0 : "10%";
  const unavailable = Math.min(size, resolveLimit(pool.maxUnavailable ?? fallback, size, Math.floor));
  return { surge, unavailable: surge === 0 ? Math.max(1, unavailable) : unavailable };
}

/** The limits as they stand now, which differ when no spare is to be had and policy says to remove first. */
export function limitsNow(view: View, pool: Pool, size: number): Limits {
  const limits = limitsOf(pool, size);
  if (!pool.replaces || !fallsBackToRemoveFirst(view, pool.name, size)) return limits;
  return { surge: 0, unavailable: Math.max(1, limits.unavailable) };
}

/** What a pool's limits leave for one pass, as it takes nodes out and adds machines. */
export class Allowance {
  /** How many more nodes may be started, whatever the counts say: the canary's share, or one control-plane node. */
  starts: number;
  #available: number;
  #machines: number;
  readonly #fewestAvailable: number;
  readonly #mostMachines: number;

  constructor(limits: Limits, counts: { desired: number; available: number; machines?: number }, starts = Infinity) {
    this.starts = starts;
    this.#available = counts.available;
    this.#machines = counts.machines ?? counts.desired;
    this.#fewestAvailable = counts.desired - limits.unavailable;
    this.#mostMachines = counts.desired + limits.surge;
  }

  /** How many more nodes that are in service may go. Negative when the pool is past its limit. */
  get spare(): number {
    return this.#available - this.#fewestAvailable;
  }
  /** False for starts that take no worker out of service. */
  get isCounted(): boolean {
    return Number.isFinite(this.#fewestAvailable);
  }
  get machines(): number {
    return this.#machines;
  }
  get canAdd(): boolean {
    return this.#machines < this.#mostMachines;
  }
  /** The control plane goes by its machines, since the guard sees to it that all the others are healthy. */
  get canLoseMachine(): boolean {
    return this.#machines > this.#fewestAvailable;
  }

  /** A node that is out already costs nothing more, unless it `mayReturn` and would be removed for good. */
  canTakeOut(node: NodeInfo, mayReturn = false): boolean {
    return isAvailable(node) ? this.spare > 0 : !mayReturn || this.spare >= 0;
  }
  takeOut(node: NodeInfo): void {
    if (isAvailable(node)) this.#available--;
    this.starts--;
  }
  add(): void {
    this.#machines++;
    this.starts--;
  }
}

/** Whether the pool can still do without the task's node, which the census already counts as out. */
export function canStillSpare(view: View, pool: Pool, task: Task): boolean {
  const node = view.world.nodes.get(task.node);
  if (pool.controlPlane) return !lacksPeers(view, pool, task.node);
  if (!node || !isAvailable(node)) return true;
  const { available, size } = censusOf(view, pool);
  const isInPlace = task.kind === "update" || (task.kind === "drain" && !pool.replaces);
  const desired = isInPlace ? pool.nodes.length : (pool.replicas ?? size);
  const limits = limitsNow(view, pool, desired);
  const unavailable = Math.max(limits.unavailable, Number(task.kind === "drain"));
  return new Allowance({ ...limits, unavailable }, { desired, available }).spare >= 0 && sharedSpare(view, pool) >= 0;
}

export function limitSpentReason(pool: Pool, limit: number): Reason {
  const names = pool.nodes.filter((node) => !isAvailable(node)).map((node) => node.name);
  const held = pool.nodes.filter(isHeldOut).slice(0, 5);
  const back = held.length > 0 ? ` with \`refit node return ${held.map(({ name }) => name).join(" ")}\`` : "";
  const own = pool.groups.flatMap(({ name, limits }) => (limits ? name : []));
  return {
    code: "LimitSpent",
    objects: [poolRef(pool.name), ...names.map(nodeRef)],
    message: `${pool.name} may have ${limit} unavailable, and that is taken up by ${listOf(names) || "missing machines"}, cordoned or not Ready.${held.map((node) => ` ${holderOf(node)}.`).join("")}`,
    fix: `Return them to service${back}, or raise ${own.length > 0 ? `maxUnavailable in ${listOf(own)}` : "--max-unavailable"}.`,
  };
}
