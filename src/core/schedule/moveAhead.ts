import type { NodeInfo, PodInfo } from "../../model/world/objects.ts";
import type { Covered } from "../../model/world/podIndex.ts";
import { adoptedBy, fleetOf, goalAt, isSameGoal, type Pool, poolNameOf } from "../cluster/pools.ts";
import { neverAllows } from "../drain/budgets.ts";
import type { Evictor } from "../drain/evictor.ts";
import { obstaclesOn } from "../drain/obstacles.ts";
import { refusalOf } from "../drain/pods.ts";
import { volumeObstacles } from "../drain/volumes.ts";
import { placer, tolerates } from "../fit/index.ts";
import { mayStart } from "../guard/index.ts";
import type { Pass } from "../pass.ts";
import { type BudgetQueue, MANY_PODS } from "./budgetQueues.ts";
import { demandOf } from "./demand.ts";
import { rollTogether } from "./lane.ts";
import { drainingNodes, evictablePodsOn, isEvictable, landingNodes, mayMoveAhead, versionOf } from "./line.ts";
import { isWorkloadWhole, mindsOthers, movesFreely } from "./movable.ts";
import { isTimeToLook, podsOfNextNodes } from "./nextNodes.ts";
import { isWorthATry, Outlook, WAVES_AHEAD } from "./outlook.ts";
import { podsOnTheirWay, Room } from "./room.ts";

/** A search that finds no room looks at every upgraded node, so a pass makes only this many. */
const MOST_MISSES = 20;

/** Whether a pod gets room before or after the pods that nodes in flight have yet to evict. */
type Precedence = "beforeDrains" | "afterDrains";

/** Makes those moves that budgets, room and the run's clearance allow. One per pass. */
class Mover {
  readonly #pass: Pass;
  /** By name, the pools whose pods may move. */
  readonly #pools: Map<string, Pool>;
  /** By node, the name of its pool; empty for a node whose pods stay. */
  readonly #poolNames = new Map<string, string>();
  readonly #evictor: Evictor;
  readonly #room: Room;
  readonly #upgraded: number;
  /** Pods that have been given room. */
  readonly #seated = new Set<PodInfo>();
  /** Controllers whose pods have been found unable to move in this pass. */
  readonly #held = new Set<string>();
  #queued: Set<string> | undefined;
  #reserved: Precedence | undefined;
  #isOver = false;
  #misses = 0;

  constructor(pass: Pass, evictor: Evictor, pools: readonly Pool[], upgraded: readonly NodeInfo[]) {
    this.#pools = new Map(pools.map((pool) => [pool.name, pool]));
    this.#pass = pass;
    this.#evictor = evictor;
    this.#room = new Room(pass, upgraded);
    this.#upgraded = upgraded.length;
  }

  /** Gives each of the budget queues that is open its next round. */
  moveRounds(outlook: Outlook, queues: readonly BudgetQueue[], precedence: Precedence): void {
    for (const queue of queues) {
      let left = queue.allowed;
      if (!this.#isOpen(queue)) continue;
      if (!this.#hasRoomLeft(precedence)) return;
      for (const pod of outlook.turnsOf(queue)) {
        // A pod whose zone is full leaves its turn to one in another zone.
        const isPassedOver = this.#move(pod) === "full" && outlook.isWaiting(pod.node);
        if (this.#isOver || (!isPassedOver && --left === 0)) break;
      }
    }
  }

  /** With the room that the drains leave: the pressing budget queues, confined pods, and then whole nodes. */
  moveTheRest(outlook: Outlook): void {
    const pass = this.#pass;
    const looksAhead = isTimeToLook(pass, outlook) && this.#couldAnyGo(outlook);
    const pressing = outlook.isFirstWaveOut(this.#upgraded)
      ? []
      : outlook.pressing.filter((queue) => this.#isOpen(queue));
    if (!looksAhead && pressing.length === 0) return;
    // Other moves must not fill the upgraded nodes while a budget queue that sets the pace is between two rounds.
    const kept = outlook.queuesToKeepRoomFor(this.#upgraded).flatMap((queue) => outlook.oneRoundOf(queue));
    if (!this.#hasRoomLeft("afterDrains") || !this.#room.reserve(kept)) return;
    const pacers = outlook.confinedPacers();
    if (pacers[0] && !this.#room.counter(pacers[0].requests)(pacers.length)) return;
    this.moveRounds(outlook, pressing, "afterDrains");
    if (this.#isOver || !looksAhead) return;
    const confined = outlook.confinedPodsAhead();
    this.#moveAll(confined.filter((pod) => isWorthATry(pass, pod)));
    if (this.#isOver) return;
    const left = confined.filter((pod) => !this.#seated.has(pod)).length;
    this.#moveAll(podsOfNextNodes(pass, outlook, { room: this.#room, upgraded: this.#upgraded, confined: left }));
  }

  /** The drains often use up a large budget, and a look at its pods would then be a look at most of the cluster. */
  #isUsedUp(uid: string): boolean {
    const { pods } = this.#pass.world;
    const budget = pods.underBudget(uid).size > MANY_PODS ? pods.budgets.get(uid) : undefined;
    return budget !== undefined && this.#evictor.allowance(budget) <= 0;
  }

  #isOpen({ uid, allowed }: BudgetQueue): boolean {
    return allowed > 0 && !this.#isUsedUp(uid);
  }

  #couldAnyGo(outlook: Outlook): boolean {
    for (const node of outlook.head(WAVES_AHEAD)) {
      for (const uid of demandOf(this.#pass.world, node).pods.keys()) if (!this.#isUsedUp(uid)) return true;
    }
    return false;
  }

  #moveAll(pods: readonly PodInfo[]): void {
    for (const pod of pods) if (!this.#isOver) this.#move(pod);
  }

  /** The same pods come up until their evictions show, so those that were sent keep their room meanwhile. */
  #move(pod: PodInfo): "full" | undefined {
    if (this.#seated.has(pod)) return undefined;
    const isLeaving = this.#evictor.isLeaving(pod);
    if (isLeaving) this.#reserve([pod]);
    if (isLeaving || this.#held.has(pod.owner?.uid ?? "") || !this.#mayLeave(pod)) return undefined;
    const pool = this.#poolToLeave(pod.node ?? "");
    if (!pool || !this.#evictor.guard.mayEvict(pod).allowed) return undefined;
    if (!this.#seat(pod)) return "full";
    if (this.#pass.apply(mayStart(this.#pass, pool))) this.#evictor.evict(pod);
    else this.#pools.delete(pool.name);
    return undefined;
  }

  #mayLeave(pod: PodInfo): boolean {
    const { world, tasks } = this.#pass;
    const owner = pod.owner?.uid ?? "";
    const ids = world.pods.budgetIdsOf(pod.uid);
    const budget = world.pods.budgets.get(ids[0] ?? "");
    if (ids.length > 1 || (budget && this.#evictor.allowance(budget) <= 0) || !movesFreely(world, pod)) return false;
    if (budget) return tasks.has(pod.node ?? "") || !this.#isQueuedFor(budget.uid);
    const isLeaving = (other: PodInfo): boolean => tasks.has(other.node ?? "") || this.#evictor.isLeaving(other);
    if (isWorkloadWhole(world, pod, isLeaving)) return true;
    this.#held.add(owner);
    return false;
  }

  /** A node whose cordon does not show yet has not asked for its budgets, and still comes first. */
  #isQueuedFor(budget: string): boolean {
    const { world } = this.#pass;
    this.#queued ??= new Set(
      this.#pass
        .tasksWhere(({ stage }) => stage === "cordon")
        .flatMap(({ node }) => evictablePodsOn(world, node).flatMap((pod) => world.pods.budgetIdsOf(pod.uid))),
    );
    return this.#queued.has(budget);
  }

  /** The node's pool, if pods may be moved off the node. */
  #poolToLeave(name: string): Pool | undefined {
    if (!this.#poolNames.has(name)) {
      const node = this.#pass.world.nodes.get(name);
      const pool = node?.ready ? this.#pools.get(poolNameOf(node, this.#pass.spec) ?? "") : undefined;
      this.#poolNames.set(name, pool && this.#willBeDrained(pool, name) ? pool.name : "");
    }
    return this.#pools.get(this.#poolNames.get(name) ?? "");
  }

  /** Nothing is gained by emptying a node that cannot be drained. One with an ailing workload may yet be. */
  #willBeDrained(pool: Pool, node: string): boolean {
    const pass = this.#pass;
    const { world, spec } = pass;
    const mayStay = ({ pod, cover }: Covered): boolean =>
      isEvictable(pod) &&
      (refusalOf(world, spec.drain, pod, pool.replaces) !== undefined ||
        cover.groups.some(({ budget }, index) => index > 0 || neverAllows(budget)));
    if (pool.replaces && volumeObstacles(pass, node).length > 0) return false;
    for (const covered of world.pods.onNode(node).slots)
      if (mayStay(covered)) return obstaclesOn(pass, node, pool.replaces).length === 0;
    return true;
  }

  #hasRoomLeft(precedence: Precedence): boolean {
    if (this.#reserved === precedence || this.#reserved === "afterDrains") return !this.#isOver;
    const { world } = this.#pass;
    if (this.#reserved === undefined) this.#reserve(podsOnTheirWay(world));
    this.#reserved = precedence;
    for (const node of drainingNodes(this.#pass)) {
      if (this.#isOver) break;
      const pods = evictablePodsOn(world, node);
      this.#reserve(precedence === "afterDrains" ? pods : pods.filter((pod) => this.#evictor.isLeaving(pod)));
    }
    return !this.#isOver;
  }

  #reserve(pods: readonly PodInfo[]): void {
    const fresh = pods.filter((pod) => !this.#seated.has(pod));
    for (const pod of fresh) this.#noteSeated(pod);
    if (!this.#room.reserve(fresh)) this.#isOver = true;
  }

  #noteSeated(pod: PodInfo): void {
    this.#seated.add(pod);
    if (pod.owner && mindsOthers(pod)) this.#held.add(pod.owner.uid);
  }

  #seat(pod: PodInfo): boolean {
    const objection = placer(pod, this.#pass.world, { ignoreRoom: true });
    // An upgraded node with a PreferNoSchedule taint of its own is no better to the scheduler than an old one.
    const attracts = (node: NodeInfo): boolean =>
      node.taints.every((taint) => tolerates(pod, taint)) && objection(node) === undefined;
    if (this.#room.seat(pod, attracts) === "seated") {
      this.#noteSeated(pod);
      return true;
    }
    if (pod.claims.length === 0) this.#held.add(pod.owner?.uid ?? "");
    if (++this.#misses === MOST_MISSES) this.#isOver = true;
    return false;
  }
}

/** The worker pools that have taken up the step's goal, and have nodes in flight towards it. */
function rollingPools(pass: Pass): Pool[] {
  const busy = new Set<string>();
  for (const task of pass.tasks.values()) {
    if (task.failure) return [];
    if (task.stage !== "putBack") busy.add(task.pool);
  }
  return fleetOf(pass).workers.filter((pool) => {
    const adopted = adoptedBy(pass.record, pool.name);
    // Under a shared limit a pool has its turn, whether or not it holds a place just now.
    const isRolling = busy.has(pool.name) || (busy.size > 0 && rollTogether(pass) && pass.rolledPools.has(pool.name));
    return isRolling && !pool.deferred && adopted && isSameGoal(adopted, goalAt(pool, versionOf(pass)));
  });
}

/**
 * S13: evicts pods from old nodes before their turn, so that they land on upgraded ones. Long budget queues then never idle,
 * and the next nodes are empty when a slot comes free. It runs after the drains, which get the budgets first.
 */
export function moveAhead(pass: Pass, evictor: Evictor): void {
  if (!mayMoveAhead(pass)) return;
  const pools = rollingPools(pass);
  const upgraded = pools.length > 0 ? landingNodes(pass) : [];
  if (upgraded.length === 0) return;
  const mover = new Mover(pass, evictor, pools, upgraded);
  const outlooks = (rollTogether(pass) ? pools.slice(0, 1) : pools).map((pool) => new Outlook(pass, pool));
  for (const outlook of outlooks) mover.moveRounds(outlook, outlook.pacing, "beforeDrains");
  for (const outlook of outlooks) mover.moveTheRest(outlook);
}
