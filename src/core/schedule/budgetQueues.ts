import { Backlog } from "../../model/world/journal.ts";
import type { Budget, NodeInfo, PodInfo } from "../../model/world/objects.ts";
import type { CoveredPods } from "../../model/world/podGroups.ts";
import type { World } from "../../model/world/world.ts";
import { Memo } from "../memo.ts";
import type { View } from "../view.ts";
import { demandOf, queueUidsOf } from "./demand.ts";
import type { Lane } from "./lane.ts";
import { byName, isEvictable } from "./line.ts";

/** For a workload none of whose pods tells how long it took to start. */
const GUESSED_START_SECONDS = 20;
/** The slowest pod of a workload is taken to need at most this many times as long as any other. */
const START_SPREAD = 1.2;
/** A budget with more pods than this changes in nearly every pass, so it is read node by node, where little changes. */
export const MANY_PODS = 200;
/** A far larger one is counted on evenly spaced nodes of the line: at least this many, and enough for this many pods. */
const SAMPLE = { nodes: 64, pods: 2000 };

/**
 * The pods under one budget that sit on nodes in line. They leave in rounds, each waiting for the last one's
 * replacements. A controller's pods that have no budget also make a budget queue, with rounds of one pod.
 */
export interface BudgetQueue {
  /** The budget's, or else the controller's. */
  readonly uid: string;
  readonly hasBudget: boolean;
  /** How many may go now. */
  readonly allowed: number;
  readonly podsPerRound: number;
  readonly roundSeconds: number;
  /** How long the rounds that are left will take. Only a budget makes drains wait for them all. */
  readonly seconds: number;
  /** When the first replacement that is starting now should be Ready. */
  readonly recoversAt: number | undefined;
  /** When the youngest of its Ready pods was made. */
  readonly newestReadyAt: number;
}

/** Only a ReplicaSet makes the replacement before the old pod is gone. */
const stopSecondsOf = ({ owner, graceSeconds }: PodInfo): number => (owner?.kind === "ReplicaSet" ? 0 : graceSeconds);
const podsPerRoundOf = (budget: Budget | undefined): number =>
  budget ? Math.max(1, budget.expectedPods - budget.desiredHealthy) : 1;

/** What is counted among a budget queue's pods. */
class Tally {
  inLine = 0;
  startSeconds = 0;
  stopSeconds = 0;
  startingSince = Number.POSITIVE_INFINITY;
  newestReadyAt = 0;

  add(pod: PodInfo, isInLine: boolean): void {
    if (isInLine) this.inLine++;
    this.startSeconds = Math.max(this.startSeconds, pod.startSeconds ?? 0);
    this.stopSeconds = Math.max(this.stopSeconds, stopSecondsOf(pod));
    if (pod.ready) this.newestReadyAt = Math.max(this.newestReadyAt, pod.createdAt);
    else this.startingSince = Math.min(this.startingSince, pod.createdAt);
  }
}

function queueOf(uid: string, budget: Budget | undefined, tally: Tally): BudgetQueue | undefined {
  if (tally.inLine === 0) return undefined;
  const startSeconds = tally.startSeconds || GUESSED_START_SECONDS;
  const roundSeconds = startSeconds + tally.stopSeconds;
  const podsPerRound = podsPerRoundOf(budget);
  const isStarting = Number.isFinite(tally.startingSince);
  return {
    uid,
    hasBudget: budget !== undefined,
    allowed: budget ? budget.disruptionsAllowed : Number(!isStarting),
    podsPerRound,
    roundSeconds,
    seconds: Math.ceil(tally.inLine / podsPerRound) * roundSeconds,
    recoversAt: isStarting ? tally.startingSince + startSeconds * 1000 : undefined,
    newestReadyAt: tally.newestReadyAt,
  };
}

const byNode = (a: PodInfo, b: PodInfo): number =>
  a.node === b.node ? byName(a, b) : (a.node ?? "") < (b.node ?? "") ? -1 : 1;

/** The names in just one of two lists that are sorted by name. */
function difference(before: readonly NodeInfo[], after: readonly NodeInfo[]): string[] {
  const names: string[] = [];
  let index = 0;
  for (const node of after) {
    // Most are the very same objects, which spares a look inside them.
    if (before[index] === node) {
      index++;
      continue;
    }
    const { name } = node;
    for (let old = before[index]; old && old.name !== name && old.name < name; old = before[++index])
      names.push(old.name);
    if (before[index]?.name === name) index++;
    else names.push(name);
  }
  return names.concat(before.slice(index).map(({ name }) => name));
}

function uidsOn(world: World, node: string): string[] {
  const uids: string[] = [];
  for (const covered of world.pods.onNode(node).slots) if (isEvictable(covered.pod)) uids.push(...queueUidsOf(covered));
  return uids;
}

/** All that is kept about one budget queue, so that a change to it costs one lookup. */
interface Entry {
  readonly uid: string;
  queue: BudgetQueue | undefined;
  /** Whether `queue` is up to date. */
  isKnown: boolean;
}

/** A lane's budget queues. It follows the world at the cost of what changed, and answers as one built afresh would. */
export class BudgetQueues {
  readonly #world: World;
  readonly #entries = new Map<string, Entry>();
  readonly #inLine = new Set<string>();
  #line: readonly NodeInfo[] = [];
  #position: number;
  /** Budget queues whose place in `#long` is out of date. */
  readonly #unmeasured = new Backlog<Entry>();
  readonly #long = new Map<string, BudgetQueue>();
  #longSeconds: number | undefined;
  /** Budgets that have been counted node by node. Any change to the line changes which nodes stand for the others. */
  readonly #large = new Set<string>();

  constructor(world: World) {
    this.#world = world;
    this.#position = world.pods.budgetJournal.position;
  }

  catchUp(line: readonly NodeInfo[]): this {
    const journal = this.#world.pods.budgetJournal;
    const changed = journal.since(this.#position) ?? [
      ...this.#entries.keys(),
      ...line.flatMap(({ name }) => uidsOn(this.#world, name)),
    ];
    for (const node of line === this.#line ? [] : difference(this.#line, line)) {
      if (!this.#inLine.delete(node)) this.#inLine.add(node);
      changed.push(...uidsOn(this.#world, node));
    }
    if (line !== this.#line) changed.push(...this.#large);
    let last: string | undefined;
    for (const uid of changed) {
      if (uid === last) continue;
      last = uid;
      const entry = this.#entryOf(uid);
      entry.isKnown = false;
      this.#unmeasured.add(entry);
    }
    this.#line = line;
    this.#position = journal.position;
    return this;
  }

  get(uid: string): BudgetQueue | undefined {
    return this.#queueIn(this.#entryOf(uid));
  }

  /** The budget queues that need at least that long. Those whose budget is shut may be left out, unless they need half as long again. */
  longerThan(seconds: number): ReadonlyMap<string, BudgetQueue> {
    const changed = this.#unmeasured.take();
    for (const entry of seconds === this.#longSeconds ? changed : this.#entries.values()) {
      const queue = this.#mayNeed(entry.uid, seconds) ? this.#queueIn(entry) : undefined;
      if (queue && queue.seconds >= seconds) this.#long.set(entry.uid, queue);
      else this.#long.delete(entry.uid);
    }
    this.#longSeconds = seconds;
    return this.#long;
  }

  /** The pods of a budget queue, in the order of their nodes; or only those on some nodes. */
  *podsOf({ uid, hasBudget }: BudgetQueue, among?: ReadonlyMap<string, unknown>): Generator<PodInfo> {
    const members = this.#membersOf(uid, hasBudget);
    if (members.size > MANY_PODS) {
      for (const { name } of this.#line)
        if (among?.has(name) !== false) yield* demandOf(this.#world, name).pods.get(uid) ?? [];
      return;
    }
    const pods: PodInfo[] = [];
    for (const { pod, cover } of members.slots) {
      const { node = "" } = pod;
      if (!hasBudget && cover.ids.length > 0) continue;
      if (isEvictable(pod) && among?.has(node) !== false && this.#inLine.has(node)) pods.push(pod);
    }
    yield* pods.sort(byNode);
  }

  /** Most budget queues are far too short, which their size and one pod tell without a look at the others. */
  #mayNeed(uid: string, seconds: number): boolean {
    const budget = this.#world.pods.budgets.get(uid);
    const { size, slots } = this.#membersOf(uid, budget !== undefined);
    const [first] = slots;
    if (!first || size > MANY_PODS) return size > 0;
    const roundSeconds = (first.pod.startSeconds || GUESSED_START_SECONDS) + stopSecondsOf(first.pod);
    const mostSeconds = Math.ceil(size / podsPerRoundOf(budget)) * roundSeconds * START_SPREAD;
    return mostSeconds >= (budget?.disruptionsAllowed === 0 ? 1.5 * seconds : seconds);
  }

  #entryOf(uid: string): Entry {
    const known = this.#entries.get(uid);
    if (known) return known;
    const entry = { uid, queue: undefined, isKnown: false };
    this.#entries.set(uid, entry);
    return entry;
  }

  #queueIn(entry: Entry): BudgetQueue | undefined {
    if (entry.isKnown) return entry.queue;
    const budget = this.#world.pods.budgets.get(entry.uid);
    entry.queue = queueOf(entry.uid, budget, this.#tallyOf(entry.uid, budget !== undefined));
    entry.isKnown = true;
    return entry.queue;
  }

  #membersOf(uid: string, hasBudget: boolean): CoveredPods {
    return hasBudget ? this.#world.pods.underBudget(uid) : this.#world.pods.ownedBy(uid);
  }

  #tallyOf(uid: string, hasBudget: boolean): Tally {
    const members = this.#membersOf(uid, hasBudget);
    if (hasBudget && members.size > MANY_PODS) {
      this.#large.add(uid);
      const stride = Math.max(1, Math.floor(Math.min(members.size / SAMPLE.pods, this.#line.length / SAMPLE.nodes)));
      const sampled = this.#tallyByNode(uid, stride);
      return sampled.inLine > 0 || stride === 1 ? sampled : this.#tallyByNode(uid, 1);
    }
    const tally = new Tally();
    for (const { pod, cover } of members.slots) {
      if (isEvictable(pod) && (hasBudget || cover.ids.length === 0)) tally.add(pod, this.#inLine.has(pod.node ?? ""));
    }
    return tally;
  }

  /** Each node that is looked at stands for `stride` nodes of the line. */
  #tallyByNode(uid: string, stride: number): Tally {
    const tally = new Tally();
    for (let index = stride >> 1; index < this.#line.length; index += stride) {
      const own = demandOf(this.#world, this.#line[index]?.name ?? "").pods.get(uid);
      // One pod of each node is sample enough for the times.
      if (own?.[0]) tally.add(own[0], false);
      tally.inLine += stride * (own?.length ?? 0);
    }
    return tally;
  }
}

const indexes = new Memo<BudgetQueues>();

export const budgetQueuesOf = ({ world }: View, { key, line }: Lane): BudgetQueues =>
  indexes.get(world, key, [], () => new BudgetQueues(world)).catchUp(line);

/** How long until the budget queue has let that many more pods go. */
export function waitSeconds(queue: BudgetQueue, pods: number, { now, record }: View): number {
  const { hasBudget, allowed, podsPerRound, roundSeconds, recoversAt, newestReadyAt } = queue;
  // S15: without a budget, the others follow as soon as one new pod has been Ready.
  const isProven = !hasBudget && newestReadyAt > (record.run?.baseline?.newestPodAt ?? Number.POSITIVE_INFINITY);
  const rounds = isProven ? 0 : Math.ceil((pods - allowed) / podsPerRound);
  if (rounds <= 0) return 0;
  const firstSeconds = recoversAt === undefined ? roundSeconds : Math.max(1, (recoversAt - now) / 1000);
  return firstSeconds + (hasBudget ? (rounds - 1) * roundSeconds : 0);
}
