import type { NodeInfo } from "../../model/world/objects.ts";
import { fleetOf, type Pool } from "../cluster/pools.ts";
import { canaryState } from "../guard/canary.ts";
import { limitsOf } from "../guard/limits.ts";
import { poolsAtOnce, sharedLimitOf } from "../guard/sharedLimit.ts";
import { Memo } from "../memo.ts";
import type { Pass } from "../pass.ts";
import { byName, lineOf } from "./line.ts";

/** Pools that are scheduled as one: all that roll together under a shared limit, or else a single pool. */
export interface Lane {
  readonly key: string;
  readonly pools: readonly Pool[];
  /** Their lines as one, by name. */
  readonly line: readonly NodeInfo[];
  /** How many of their nodes go at once. */
  readonly waveSize: number;
  /** How many waves are left. */
  readonly waves: number;
}

/** With more nodes than this in a wave, a look at all the next ones is too dear for every pass. */
const LARGE_WAVE = 64;

export const isLarge = ({ waveSize }: Lane): boolean => waveSize > LARGE_WAVE;

function waveSizeOf(pool: Pool): number {
  const { surge, unavailable } = limitsOf(pool, pool.nodes.length);
  return surge + unavailable;
}

const wavesLeftIn = (pass: Pass, pool: Pool): number => Math.ceil(lineOf(pass, pool).length / waveSizeOf(pool));
export const rollTogether = (pass: Pass): boolean => poolsAtOnce(pass) === Number.POSITIVE_INFINITY;
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/**
 * The order in which pools get a place that comes free. Where they share the places, the pool with the most waves left
 * comes first, or it would end the run alone at its own limit. The canary is from the first pool of the list.
 */
export function inTurnOrder(pass: Pass, pools: readonly Pool[]): readonly Pool[] {
  if (!rollTogether(pass) || canaryState(pass) !== "passed") return pools;
  const waiting = (pool: Pool): number => lineOf(pass, pool).filter(({ name }) => !pass.tasks.has(name)).length;
  const ranked = pools.map((pool) => ({ pool, waves: waiting(pool) / waveSizeOf(pool) }));
  return ranked.sort((a, b) => b.waves - a.waves).map(({ pool }) => pool);
}

const sharedLines = new Memo<readonly NodeInfo[]>();

export function laneOf(pass: Pass, pool: Pool): Lane {
  if (!rollTogether(pass) || pool.controlPlane) {
    const line = lineOf(pass, pool);
    return { key: pool.name, pools: [pool], line, waveSize: waveSizeOf(pool), waves: wavesLeftIn(pass, pool) };
  }
  const { workers } = fleetOf(pass);
  const pools = workers.filter(({ deferred }) => !deferred);
  const lines = pools.map((one) => lineOf(pass, one));
  const line = sharedLines.get(pass.world, "", lines, () => lines.flat().sort(byName));
  const limit = sharedLimitOf(pass.spec.rollout.maxUnavailable ?? 1, sum(workers.map(({ nodes }) => nodes.length)));
  const surge = sum(pools.map((one) => limitsOf(one, one.nodes.length).surge));
  const waveSize = Math.max(1, Math.min(limit + surge, sum(pools.map(waveSizeOf))));
  const waves = Math.max(Math.ceil(line.length / waveSize), ...pools.map((one) => wavesLeftIn(pass, one)));
  return { key: "", pools, line, waveSize, waves };
}

/** The first nodes that wait, in the order in which they are expected to go. */
export function headOf(pass: Pass, { pools }: Lane, count: number, isWaiting: (node: string) => boolean): string[] {
  const turns = pools.flatMap((pool) => {
    const [line, waveSize] = [lineOf(pass, pool), waveSizeOf(pool)];
    const head: { name: string; waves: number }[] = [];
    let left = line.length - pass.tasksWhere((task) => task.pool === pool.name).length;
    for (const { name } of line) if (isWaiting(name) && head.push({ name, waves: left-- / waveSize }) === count) break;
    return head;
  });
  if (pools.length > 1) turns.sort((a, b) => b.waves - a.waves);
  return turns.slice(0, count).map(({ name }) => name);
}
