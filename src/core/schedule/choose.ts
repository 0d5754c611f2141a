import type { NodeInfo, PodInfo } from "../../model/world/objects.ts";
import { damagedFirst } from "../cluster/corrections.ts";
import { fleetOf, poolNameOf } from "../cluster/pools.ts";
import { isWaitedFor } from "../drain/doNotDisrupt.ts";
import type { Pass } from "../pass.ts";
import { type BudgetQueue, waitSeconds } from "./budgetQueues.ts";
import { demandOf } from "./demand.ts";
import { byName, drainingNodes, evictablePodsOn, landingNodes } from "./line.ts";
import { Outlook } from "./outlook.ts";
import { isRoomy, podsOnTheirWay, Room } from "./room.ts";
import { ZoneProgress } from "./zones.ts";

/** Each choice is among this many nodes at the head of the line, which keeps a large pool's cost linear. */
const CHOICE_WIDTH = 200;
/** A drain lasts as long as its longest wait, but each of the others also holds up a later node. */
const SHARING = 0.1;
/** The weight of a round that a budget queue must make twice, beside that of a wait. */
const SECOND_MOVE = 0.4;
/** The node's other pods land too, so a pod is sure of an upgraded node only where this many would fit. */
const SURE_ROOM = 10;

/** A place uses half of its slack, since the times are estimates, and no more than this. */
const MOST_SPARE_SECONDS = 20;

/** What it is worth to keep a zone from getting one more node ahead of the others. */
const ZONE_LEAD_SECONDS = 30;
/** How many nodes are looked at to tell whether they are full. */
const ROOM_SAMPLES = 8;

/** Where nodes are full, and some pods cannot leave their zone. */
function zonesToKeepInStep({ world }: Pass, outlook: Outlook): ZoneProgress | undefined {
  const { line, pools } = outlook.lane;
  // Those at the head of the line may have been emptied.
  const sample = line.slice(-ROOM_SAMPLES);
  if (sample.every((node) => isRoomy(world, node)) || outlook.confinedPodsAhead().length === 0) return undefined;
  const waiting = line.filter(({ name }) => outlook.isWaiting(name));
  return new ZoneProgress(
    pools.flatMap(({ nodes }) => nodes),
    waiting,
  );
}

/** What a drain would cost, given the nodes that have had their turn. */
class DrainCosts {
  readonly #pass: Pass;
  readonly #outlook: Outlook;
  /** A place with time to spare leaves the emptied nodes to the places that end the run. */
  readonly #spareSeconds: number;
  /** By budget queue, the pods of the nodes that have had their turn. */
  readonly #lengths = new Map<string, number>();
  /** What each node was last found to cost at least. Queues only grow and room only shrinks, so it cannot cost less now. */
  readonly #floors = new Map<string, number>();
  /** What those pods leave of the upgraded nodes. `none` before the canary is back, when every pod moves twice. */
  #room: Room | "none" | undefined;
  /** The nodes that have had their turn, and whose pods have yet to be given room. */
  readonly #unseated: string[] = [];

  readonly #zones: ZoneProgress | undefined;

  constructor(pass: Pass, outlook: Outlook, spareSeconds = 0) {
    this.#spareSeconds = spareSeconds;
    this.#pass = pass;
    this.#outlook = outlook;
    this.#zones = zonesToKeepInStep(pass, outlook);
    for (const node of new Set([...drainingNodes(pass), ...pass.record.swaps.map((swap) => swap.old)])) this.join(node);
  }

  join(node: string): void {
    this.#zones?.take(node);
    this.#unseated.push(node);
    for (const [uid, pods] of demandOf(this.#pass.world, node).pods)
      this.#lengths.set(uid, (this.#lengths.get(uid) ?? 0) + pods.length);
  }

  /** In seconds. It gives up counting at `enough`. */
  cost(node: string, enough: number): number {
    const ofZone = ZONE_LEAD_SECONDS * Math.max(0, (this.#zones?.leadOf(node) ?? 0) - 0.5);
    return ofZone + this.#costAtBudgets(node, enough - ofZone);
  }

  #costAtBudgets(node: string, enough: number): number {
    const floor = this.#floors.get(node) ?? 0;
    if (floor >= enough) return floor;
    const { stopSeconds, pods } = demandOf(this.#pass.world, node);
    let [longest, rest] = [0, pods.size === 0 ? Math.max(stopSeconds, this.#spareSeconds) : stopSeconds];
    for (const [uid, own] of pods) {
      if (longest + rest >= enough) break;
      const queue = this.#outlook.queues.get(uid);
      if (!queue) continue;
      const seconds = waitSeconds(queue, own.length + (this.#lengths.get(uid) ?? 0), this.#pass);
      longest = Math.max(longest, seconds);
      rest += SHARING * seconds + this.#secondMoves(queue, own);
    }
    this.#floors.set(node, longest + rest);
    return longest + rest;
  }

  /** A pod that finds no room on an upgraded node, or none in its zone, lands on an old one and joins its queue again. */
  #secondMoves(queue: BudgetQueue, pods: readonly PodInfo[]): number {
    const urgency = this.#outlook.urgencyOf(queue);
    const room = urgency > 0 ? this.#roomLeft() : "none";
    if (room === "none") return 0;
    // A budget may cover all of a node's pods. One of them answers for those that have no volume.
    const plain = pods.filter(({ claims }) => claims.length === 0);
    const isHomeless = (pod: PodInfo): boolean => !room.hasRoomFor(pod, SURE_ROOM);
    const withVolumes = pods.filter((pod) => pod.claims.length > 0 && isHomeless(pod));
    const homeless = withVolumes.length + (plain[0] && isHomeless(plain[0]) ? plain.length : 0);
    // Elsewhere the second move is soon made up for, by moves ahead.
    const weight = this.#zones ? 1 : SECOND_MOVE;
    return (weight * urgency * homeless * queue.roundSeconds) / queue.podsPerRound;
  }

  #roomLeft(): Room | "none" {
    const { world } = this.#pass;
    if (!this.#room) {
      const upgraded = landingNodes(this.#pass);
      this.#room = upgraded.length > 0 ? new Room(this.#pass, upgraded) : "none";
      if (this.#room !== "none") this.#room.offer(podsOnTheirWay(world));
    }
    if (this.#room !== "none")
      for (const node of this.#unseated.splice(0)) this.#room.offer(evictablePodsOn(world, node));
    return this.#room;
  }
}

function indexOfQuickest(line: readonly NodeInfo[], costs: DrainCosts): number {
  let [best, least] = [0, Number.POSITIVE_INFINITY];
  for (let index = 0; index < Math.min(line.length, CHOICE_WIDTH) && least > 0; index++) {
    const cost = costs.cost(line[index]?.name ?? "", least);
    if (cost < least) [best, least] = [index, cost];
  }
  return best;
}

/**
 * A pool's candidates in the order in which to take them: damaged nodes, then the quickest drain, so that nodes
 * which compete for a budget do not run together (F09). Nodes with a pod that asks not to be disrupted come
 * last (S15). Lazy: each choice allows for those before it that the caller has acted on.
 */
export function* inDrainOrder(pass: Pass, candidates: readonly NodeInfo[]): Generator<NodeInfo> {
  const pool = candidates[0] && fleetOf(pass).pools.get(poolNameOf(candidates[0], pass.spec) ?? "");
  if (!pool) return;
  const outlook = new Outlook(pass, pool);
  const costs = new DrainCosts(pass, outlook, Math.min(MOST_SPARE_SECONDS, outlook.slackSeconds() / 2));
  for (const tier of damagedFirst(pass, candidates)) {
    for (const node of quickestFirst(pass, tier, costs)) {
      yield node;
      if (pass.tasks.has(node.name) || pass.record.swaps.at(-1)?.old === node.name) costs.join(node.name);
    }
  }
}

/** The waiting nodes in the order in which they would be taken, were there places for all of them now. Lazy. */
export function* nextToDrain(pass: Pass, outlook: Outlook): Generator<string> {
  const costs = new DrainCosts(pass, outlook);
  const waiting = outlook.lane.line.filter(({ name }) => outlook.isWaiting(name));
  for (const { name } of quickestFirst(pass, waiting, costs)) {
    yield name;
    costs.join(name);
  }
}

function* quickestFirst(pass: Pass, nodes: readonly NodeInfo[], costs: DrainCosts): Generator<NodeInfo> {
  const line = nodes.toSorted(byName);
  const last: NodeInfo[] = [];
  while (line.length > 0 || last.length > 0) {
    const from = line.length > 0 ? line : last;
    for (const node of from.splice(indexOfQuickest(from, costs), 1)) {
      if (from === line && demandOf(pass.world, node.name).staying.some((pod) => isWaitedFor(pass, pod)))
        last.push(node);
      else yield node;
    }
  }
}
