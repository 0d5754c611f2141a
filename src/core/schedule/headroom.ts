import { nodeRef } from "../../model/names.ts";
import type { Reason } from "../../model/reason.ts";
import type { NodeInfo, PodInfo } from "../../model/world/objects.ts";
import type { Pool } from "../cluster/pools.ts";
import { podName } from "../drain/pods.ts";
import type { Pass } from "../pass.ts";
import type { BudgetQueue } from "./budgetQueues.ts";
import { availableNodes, drainingNodes, evictablePodsOn, landingNodes, mayMoveAhead } from "./line.ts";
import { movesFreely } from "./movable.ts";
import { Outlook } from "./outlook.ts";
import { isRoomy, podsOnTheirWay, Room } from "./room.ts";
import { stallsOn } from "./stalls.ts";

/** After this many nodes whose pods do not fit, the cluster counts as full for the rest of the pass. */
const MOST_REFUSALS = 3;

/** Keeps a drain from leaving pods Pending when a node in flight is about to bring room back. One per round of starts. */
export class Headroom {
  readonly #pass: Pass;
  #room: Room | undefined;
  #refusals = 0;

  constructor(pass: Pass) {
    this.#pass = pass;
  }

  get isSpent(): boolean {
    return this.#refusals >= MOST_REFUSALS;
  }

  /** Why the node's drain could not end, when no node in flight can change that. */
  obstaclesOn(node: NodeInfo): Reason[] {
    return this.#isRoomComing() ? [] : stallsOn(this.#pass, node);
  }

  /** If true, the node counts as started from here on. */
  allows(node: NodeInfo): boolean {
    const pass = this.#pass;
    if (!pass.spec.drain.enabled || !this.#isRoomComing()) return true;
    // What would stall one node says nothing of the room for the others.
    if (stallsOn(pass, node).length === 0) {
      if (this.#fits(node)) return true;
      this.#room = undefined;
      this.#refusals++;
    }
    pass.hold("note", () => ({
      code: "WaitingForTurn",
      objects: [nodeRef(node.name)],
      message: `The other nodes lack the room for the pods of ${node.name} until a node in flight is back in service.`,
      fix: "Nothing to do; with more spare capacity, more nodes would go at once.",
    }));
    return false;
  }

  #isRoomComing(): boolean {
    for (const task of this.#pass.tasks.values()) if (task.kind === "update" && !task.failure) return true;
    return false;
  }

  #fits(node: NodeInfo): boolean {
    const pass = this.#pass;
    const { world } = pass;
    const isFresh = this.#room === undefined;
    // Backwards, since the first nodes are the next to be taken out.
    this.#room ??= new Room(pass, availableNodes(pass).toReversed(), {
      preempting: true,
    });
    const displaced = [...this.#room.close(node.name), ...evictablePodsOn(world, node.name)];
    const owed = isFresh
      ? [...podsOnTheirWay(world), ...drainingNodes(pass).flatMap((name) => evictablePodsOn(world, name))]
      : [];
    return this.#room.reserve(owed) ? this.#room.reserve(displaced) : displaced.length === 0;
  }
}

// The first waves push out more pods than the few upgraded nodes can hold. A budget queue whose pod finds no room there loses
// a round, and so does the run if that budget queue sets the pace. So those budget queues get the room first.

/** From the end of a pod's grace period to its replacement having a node. */
const LANDING_SECONDS = 5;
const LONGEST_WAIT_SECONDS = 60;

/** On nodes with room to spare, drains add up to this share to the time that the nodes need. */
const DRAIN_SHARE = 0.3;

/**
 * The canary is the only upgraded node until the first wave is back, which may be after the budget queue's second
 * round. Holding the drains for that round costs nothing if the nodes would still be through before the queue is.
 */
function isWorthAWait({ seconds, roundSeconds }: BudgetQueue, { lane, waveSeconds }: Outlook): boolean {
  const queueEnds = seconds - roundSeconds + waveSeconds;
  return (1 + DRAIN_SHARE) * lane.waves * waveSeconds < queueEnds;
}

interface RoomClaim {
  /** One of the pods that set the pace, and have room on an upgraded node. */
  readonly pod: PodInfo;
  /** What is left of the upgraded nodes. */
  readonly room: Room;
}

/** While a pod that sets the pace is about to land, no drain starts that could take its room. One per round of starts. */
export class RoomReservation {
  readonly #pass: Pass;
  readonly #pool: Pool;
  #claim: RoomClaim | "none" | undefined;

  constructor(pass: Pass, pool: Pool) {
    this.#pass = pass;
    this.#pool = pool;
  }

  /** If true, the node counts as started from here on. */
  allows(node: NodeInfo): boolean {
    const pass = this.#pass;
    // Pods move ahead only while a node is in flight.
    if (pass.tasks.size === 0) return true;
    this.#claim ??= this.#stake(node) ?? "none";
    if (this.#claim === "none" || this.#claim.room.reserve(evictablePodsOn(pass.world, node.name))) return true;
    const { pod } = this.#claim;
    pass.hold("note", () => ({
      code: "WaitingForTurn",
      objects: [nodeRef(node.name)],
      message: `Upgraded nodes are short of room. Pod ${podName(pod)}, whose budget sets the pace, gets it before the pods of ${node.name}.`,
      fix: "Nothing to do.",
    }));
    return false;
  }

  #stake(next: NodeInfo): RoomClaim | undefined {
    const pass = this.#pass;
    const { world } = pass;
    const upgraded = mayMoveAhead(pass) ? landingNodes(pass) : [];
    if (upgraded.length === 0) return undefined;
    const outlook = new Outlook(pass, this.#pool);
    const budgetQueues = outlook.queuesToKeepRoomFor(upgraded.length);
    if (budgetQueues.length === 0) return undefined;
    const coming = podsOnTheirWay(world);
    const pacers = budgetQueues.flatMap((queue) => {
      const isLone = upgraded.length === 1 && queue.roundSeconds < outlook.waveSeconds;
      const evicted = coming.filter((pod) => world.pods.budgetIdsOf(pod.uid).includes(queue.uid));
      const waits = isLone && isRoomy(world, next) && isWorthAWait(queue, outlook);
      const due = queue.allowed > 0 || waits ? outlook.oneRoundOf(queue) : [];
      return [...evicted, ...due.filter((pod) => movesFreely(world, pod))].filter((pod) =>
        this.#isAwaited(pod, waits || (isLone && evicted.includes(pod)) ? queue.roundSeconds : 0),
      );
    });
    const [pod] = pacers;
    const room = new Room(pass, upgraded);
    if (!pod || !room.reserve([pod])) return undefined;
    const owed = new Set([
      ...pacers,
      ...coming,
      ...drainingNodes(pass).flatMap((name) => evictablePodsOn(world, name)),
    ]);
    owed.delete(pod);
    room.reserve(owed);
    return { pod, room };
  }

  /** Room comes when a node comes back. A pod that has not taken it soon after is held up by something else. */
  #isAwaited({ graceSeconds }: PodInfo, extraSeconds: number): boolean {
    const { run, spec } = this.#pass;
    const since = Math.max(run.settledAt, (run.canary?.at ?? 0) + spec.rollout.canary.soakSeconds * 1000);
    return !this.#pass.reached(
      since + (extraSeconds + Math.min(graceSeconds + LANDING_SECONDS, LONGEST_WAIT_SECONDS)) * 1000,
    );
  }
}
