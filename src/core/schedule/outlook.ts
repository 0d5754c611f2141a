import type { PodInfo } from "../../model/world/objects.ts";
import type { Pool } from "../cluster/pools.ts";
import type { Pass } from "../pass.ts";
import { type BudgetQueue, type BudgetQueues, budgetQueuesOf } from "./budgetQueues.ts";
import { isConfined } from "./confined.ts";
import { headOf, type Lane, laneOf } from "./lane.ts";
import { isEvictable } from "./line.ts";
import { looksMovable } from "./movable.ts";

/** A budget queue that needs this share of the time that is left must not idle. */
const PRESSING_SHARE = 0.6;
/** From this share on it sets the pace, and goes before the pods of the nodes in flight when room is short. */
const PACING_SHARE = 0.9;
/** Once this many waves are back in service, upgraded nodes gain room faster than drains fill it. */
const CROWDED_WAVES = 2;
/** Room spreads over the zones, so it takes that of many rounds for some to be where the next round needs it. */
const ROUNDS_KEPT = 16;
/** For a pool whose nodes this run has not timed yet. */
const GUESSED_NODE_SECONDS = 60;

/** How many waves of nodes are emptied before their turn. A budget may need several rounds for one wave. */
export const WAVES_AHEAD = 3;

/** A pod that has come onto an old node may be one that the scheduler will not steer. It gets one try for each node that comes back. */
export const isWorthATry = ({ run }: Pass, pod: PodInfo): boolean => pod.createdAt < run.settledAt;

const longestFirst = (a: BudgetQueue, b: BudgetQueue): number => b.seconds - a.seconds || (a.uid < b.uid ? -1 : 1);

/** What will take longest in the rest of a lane: its nodes, or some of its budget queues. Good for one pass. */
export class Outlook {
  readonly lane: Lane;
  readonly queues: BudgetQueues;
  /** The time that one node needs once it is drained. */
  readonly waveSeconds: number;
  /** Budget queues that must not idle, open or not, the longest first. */
  readonly pressing: readonly BudgetQueue[];
  /** Those of them that set the pace. */
  readonly pacing: readonly BudgetQueue[];
  readonly #pass: Pass;
  readonly #secondsLeft: number;
  readonly #passedOver: ReadonlySet<string>;
  #near: ReadonlySet<string> | undefined;

  constructor(pass: Pass, pool: Pool) {
    const { run } = pass;
    this.#pass = pass;
    this.#passedOver = new Set([...run.skipped, ...run.stuck.map(({ node }) => node)]);
    this.lane = laneOf(pass, pool);
    this.queues = budgetQueuesOf(pass, this.lane);
    const replaces = this.lane.pools.some((one) => one.replaces);
    const timed = replaces ? run.timings.machine : run.timings.node;
    this.waveSeconds = Math.max(1, Math.round(timed?.seconds ?? GUESSED_NODE_SECONDS));
    const nodeSeconds = this.lane.waves * this.waveSeconds;
    const long = [...this.queues.longerThan(PRESSING_SHARE * nodeSeconds).values()];
    const secondsLeft = long.reduce(
      (most, { seconds, hasBudget }) => Math.max(most, hasBudget ? seconds : 0),
      nodeSeconds,
    );
    this.#secondsLeft = secondsLeft;
    this.pressing = long.filter(({ seconds }) => seconds >= PRESSING_SHARE * secondsLeft).sort(longestFirst);
    // When machines are replaced, filling a new node early could leave no room for the pods of the node that it replaces.
    this.pacing = replaces
      ? []
      : this.pressing.filter(({ seconds, hasBudget }) => hasBudget && seconds >= PACING_SHARE * secondsLeft);
  }

  /** How much of a delay to the budget queue is likely to delay the run: from 0 until it is pressing, to 1. */
  urgencyOf({ seconds, hasBudget }: BudgetQueue): number {
    if (!hasBudget) return 0;
    return Math.max(0, (seconds / this.#secondsLeft - PRESSING_SHARE) / (1 - PRESSING_SHARE));
  }

  /** The budget queues that set the pace, for as long as upgraded nodes are few. */
  queuesToKeepRoomFor(upgraded: number): readonly BudgetQueue[] {
    return upgraded === 0 || upgraded > CROWDED_WAVES * this.lane.waveSize ? [] : this.pacing;
  }

  /** Whether some of the first wave after the canary has yet to come back. Until then the waves go closest together. */
  isFirstWaveOut(upgraded: number): boolean {
    return this.lane.waveSize > 1 && upgraded <= this.lane.waveSize;
  }

  /** How much later a node that starts now could end without delaying the last node of its wave, and so the run. */
  slackSeconds(): number {
    const { now } = this.#pass;
    const { line, waveSize, pools } = this.lane;
    const inFlight = this.#pass.tasksWhere(({ pool }) => pools.some(({ name }) => name === pool));
    const waiting = line.filter(({ name }) => this.isWaiting(name)).length;
    const followers = ((waiting - 1) % waveSize) + 1 - (waveSize - inFlight.length);
    const ends = inFlight.map(({ workAt = now }) => (workAt - now) / 1000 + this.waveSeconds).sort((a, b) => a - b);
    return Math.max(0, ends[followers - 1] ?? 0);
  }

  /** Pods that need as much room as the budget queue's next round. */
  oneRoundOf(queue: BudgetQueue): PodInfo[] {
    const round: PodInfo[] = [];
    for (const pod of this.queues.podsOf(queue)) {
      if (this.isWaiting(pod.node) && looksMovable(pod) && round.push(pod) === queue.podsPerRound) break;
    }
    return round;
  }

  /**
   * The budget queue's pods in the order in which they should go. One that came onto an old node after the canary may
   * be one that the scheduler will not steer. Lest it be moved for ever, it waits until its node is near.
   */
  *turnsOf(queue: BudgetQueue): Generator<PodInfo> {
    const { run, tasks } = this.#pass;
    if (queue.hasBudget) yield* this.queues.podsOf(queue, tasks);
    for (const pod of this.queues.podsOf(queue)) {
      if (!this.isWaiting(pod.node) || !looksMovable(pod)) continue;
      if (pod.createdAt < (run.canary?.at ?? 0) || (isWorthATry(this.#pass, pod) && this.#isNear(pod))) yield pod;
    }
  }

  /** The nodes of the next waves, if the line were taken in its order. */
  head(waves: number): string[] {
    return headOf(this.#pass, this.lane, waves * this.lane.waveSize, (node) => this.isWaiting(node));
  }

  /** The pods of the next wave that only some nodes could run. */
  confinedPodsAhead(): PodInfo[] {
    const { world } = this.#pass;
    const confined: PodInfo[] = [];
    for (const node of this.head(1)) {
      for (const { pod } of world.pods.onNode(node).slots)
        if (isConfined(world, this.lane.line, pod) && isEvictable(pod)) confined.push(pod);
    }
    return confined;
  }

  /** The confined pods among the next rounds of the budget queues that set the pace. */
  confinedPacers(): PodInfo[] {
    const confined: PodInfo[] = [];
    for (const queue of this.pacing) {
      let left = ROUNDS_KEPT * queue.podsPerRound;
      for (const pod of this.queues.podsOf(queue)) {
        if (isConfined(this.#pass.world, this.lane.line, pod)) confined.push(pod);
        if (--left === 0) break;
      }
    }
    return confined;
  }

  #isNear({ node = "" }: PodInfo): boolean {
    this.#near ??= new Set(this.head(WAVES_AHEAD));
    return this.#near.has(node);
  }

  isWaiting(node = ""): boolean {
    return !this.#pass.tasks.has(node) && !this.#passedOver.has(node);
  }
}
