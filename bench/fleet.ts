import { createWriteStream } from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { itemsOf, type KubeObject, STOP_SECONDS } from "./fleetObjects.ts";

export { FLEET_VERSION, type KubeObject, STOP_SECONDS, workerName } from "./fleetObjects.ts";

export const PROFILES = ["loose", "typical", "tight"] as const;
export type Profile = (typeof PROFILES)[number];

/**
 * Both put all workloads in one namespace. With `anti-affinity`, every second one allows one pod a node and must spread
 * evenly over the nodes. With `one-budget`, one budget that lets 1% of all their pods go takes the place of the others.
 */
export const HARD_SHAPES = ["anti-affinity", "one-budget"] as const;
export type HardShape = (typeof HARD_SHAPES)[number];

export interface FleetShape {
  readonly workers: number;
  readonly profile: Profile;
  readonly seed: number;
  /** Brings each pod to about 5 kB, the weight of a real one. */
  readonly padded?: boolean;
  readonly hard?: HardShape;
}

export interface FleetWorkload {
  readonly name: string;
  readonly stateful: boolean;
  /** Its budget's maxUnavailable, or null without a budget. */
  readonly allowed: number | null;
  readonly startSeconds: number;
  /** The index of the worker under each pod. */
  readonly nodes: readonly number[];
}

/** Shares of the workloads, and upper limits. `strictShare` is the share of budgets that allow one pod at a time. */
const MIXES = {
  loose: { budgetShare: 0.3, strictShare: 0.2, statefulShare: 0.03, mostReplicas: 12, slowestSeconds: 30 },
  typical: { budgetShare: 0.7, strictShare: 0.6, statefulShare: 0.08, mostReplicas: 20, slowestSeconds: 60 },
  tight: { budgetShare: 0.95, strictShare: 0.9, statefulShare: 0.15, mostReplicas: 20, slowestSeconds: 90 },
} as const;
const APP_PODS_PER_WORKER = 29;
const FASTEST_SECONDS = 5;

/** Numbers in [0, 1): a counter, scrambled by an integer hash. */
export function seededRandom(seed: number): () => number {
  const scramble = (value: number): number => {
    const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
    const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
    return (second ^ (second >>> 16)) >>> 0;
  };
  let counter = scramble(seed);
  return () => {
    counter = (counter + 0x9e3779b9) >>> 0;
    return scramble(counter) / 2 ** 32;
  };
}

/** One pod a worker, each on the emptier of two workers drawn at random, which keeps the load nearly even. */
function scatter(replicas: number, podCounts: number[], random: () => number): number[] {
  const draw = (): number => Math.floor(random() * podCounts.length);
  const countOn = (worker: number): number => podCounts[worker] ?? 0;
  const chosen = new Set<number>();
  while (chosen.size < replicas) {
    const [one, other] = [draw(), draw()];
    chosen.add(countOn(other) < countOn(one) ? other : one);
  }
  for (const worker of chosen) podCounts[worker] = countOn(worker) + 1;
  return [...chosen];
}

/** Small workloads are the most common. The same shape always gives the same workloads. */
export function fleetWorkloads({ workers, profile, seed }: FleetShape): FleetWorkload[] {
  const mix = MIXES[profile];
  const random = seededRandom(seed);
  const between = (least: number, most: number, at: number): number => least + Math.floor(at * (most - least + 1));
  const podCounts = Array.from({ length: workers }, () => 0);
  const workloads: FleetWorkload[] = [];
  let podsToPlace = workers * APP_PODS_PER_WORKER;
  while (podsToPlace > 0) {
    const replicas = Math.min(workers, between(2, mix.mostReplicas, random() ** 2));
    const allowed = random() < mix.strictShare ? 1 : Math.ceil(replicas / 4);
    workloads.push({
      name: `service-${workloads.length}`,
      allowed: random() < mix.budgetShare ? allowed : null,
      stateful: random() < mix.statefulShare,
      startSeconds: between(FASTEST_SECONDS, mix.slowestSeconds, random()),
      nodes: scatter(replicas, podCounts, random),
    });
    podsToPlace -= replicas;
  }
  return workloads;
}

/** Three control-plane nodes, the workers and their workloads, as the items of `kubectl get -o json`. Lazy. */
export const fleetItems = (shape: FleetShape): Iterable<KubeObject> =>
  itemsOf(shape.workers, fleetWorkloads(shape), shape.padded ?? false, shape.hard);

/** The fleet as a dump, in pieces: a large one does not fit in a string. */
export function* fleetText(shape: FleetShape): Generator<string> {
  let count = 0;
  yield '{"apiVersion":"v1","kind":"List","items":[';
  for (const item of fleetItems(shape)) yield `${count++ === 0 ? "" : ","}\n${JSON.stringify(item)}`;
  yield "\n]}\n";
}

export const writeFleet = (file: string, shape: FleetShape): Promise<void> =>
  pipeline(Readable.from(fleetText(shape)), createWriteStream(file));

/**
 * No in-place upgrade ends sooner. The workers need their waves; and a budget lets its pods go in rounds, each waiting
 * for the last one's replacements, after which the last pod must stop and its node be upgraded.
 */
export function lowerBoundSeconds(
  workers: number,
  workloads: readonly FleetWorkload[],
  maxUnavailable: number,
  nodeSeconds: number,
): number {
  const wavesSeconds = Math.ceil(workers / maxUnavailable) * nodeSeconds;
  return workloads.reduce((longest, { allowed, nodes, stateful, startSeconds }) => {
    if (allowed === null) return longest;
    const rounds = Math.ceil(nodes.length / allowed);
    // A StatefulSet replaces a pod only once it is gone.
    const roundSeconds = stateful ? STOP_SECONDS + startSeconds : startSeconds;
    return Math.max(longest, (rounds - 1) * roundSeconds + STOP_SECONDS + nodeSeconds);
  }, wavesSeconds);
}
