import type { NodeInfo, NodeTerm, Placement, PodInfo, Resources } from "../../model/world/objects.ts";
import type { Load } from "../../model/world/podGroups.ts";
import { isDaemon, isFinished, plus } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { barringTaint } from "../fit/index.ts";
import { givesWay } from "../fit/preemption.ts";
import type { Pass } from "../pass.ts";
import { reachOf } from "./confined.ts";

/** `full`: a node would take the pod, but for its room. `barred`: none would in any case. */
export type Seating = "seated" | "full" | "barred";

/** What is left of a node, and the pods that it has been promised to. */
interface Space {
  readonly node: NodeInfo;
  readonly guests: PodInfo[];
  pods: number;
  milliCpu: number;
  memoryBytes: number;
}

/** A search that looked at every node in vain. Room only shrinks, so a pod that is no easier to place needs none. */
interface Miss {
  readonly pod: PodInfo;
  readonly volumes: readonly (readonly NodeTerm[] | undefined)[];
  readonly seating: Seating;
  /** How many such pods there was no room for. */
  readonly count: number;
}

/** Misses are searched one by one, so only so many are kept. */
const MOST_MISSES = 32;

const timesIn = (free: number, wanted: number): number => (wanted > 0 ? Math.floor(free / wanted) : Infinity);
const timesFitting = ({ pods, milliCpu, memoryBytes }: Space, requests: Resources): number =>
  Math.max(0, Math.min(pods, timesIn(milliCpu, requests.milliCpu), timesIn(memoryBytes, requests.memoryBytes)));

const nodeRules = new WeakMap<Placement, string>();

/** The part of a placement that does not depend on other pods' labels, and so is the same for many workloads. */
function nodeRulesOf(placement: Placement): string {
  const { nodeSelector, nodeAffinity, tolerations, hostPorts } = placement;
  const text = nodeRules.get(placement) ?? JSON.stringify([nodeSelector, nodeAffinity, tolerations, hostPorts]);
  nodeRules.set(placement, text);
  return text;
}

function isNoEasier({ requests, placement }: PodInfo, other: PodInfo): boolean {
  const rules = other.placement;
  return (
    requests.milliCpu >= other.requests.milliCpu &&
    requests.memoryBytes >= other.requests.memoryBytes &&
    (requests === other.requests || !other.requests.other) &&
    (placement === rules || nodeRulesOf(placement) === nodeRulesOf(rules))
  );
}

/**
 * The room on some schedulable nodes, less what has been promised in this pass. kube-scheduler will choose its own
 * nodes; this shows only that there is a way.
 */
export class Room {
  readonly #world: World;
  readonly #tasks: Pass["tasks"];
  readonly #nodes: readonly NodeInfo[];
  readonly #mayPreempt: boolean;
  readonly #spaces: Space[] = [];
  readonly #closed = new Set<string>();
  readonly #misses: Miss[] = [];
  /** The nodes take pods in turn, since kube-scheduler fills them evenly. */
  #cursor = 0;

  /** Nodes in flight offer no room, whatever they look like. With `preempting`, placeholders neither take nor need any. */
  constructor({ world, tasks }: Pass, nodes: readonly NodeInfo[], { preempting = false } = {}) {
    this.#mayPreempt = preempting && world.pods.lowestPriority < 0;
    this.#world = world;
    this.#tasks = tasks;
    this.#nodes = nodes;
  }

  seat(pod: PodInfo, allows: (node: NodeInfo) => boolean): Seating {
    const count = this.#nodes.length;
    let seating: Seating = "barred";
    for (let step = 0; step < count; step++) {
      const index = (this.#cursor + step) % count;
      const space = this.#spaceAt(index);
      if (!space) break;
      const holds = this.#holds(space, pod);
      if ((!holds && seating === "full") || this.#isOut(space.node) || !allows(space.node)) continue;
      seating = "full";
      if (!holds) continue;
      this.#cursor = index + 1;
      space.guests.push(pod);
      space.pods--;
      space.milliCpu -= pod.requests.milliCpu;
      space.memoryBytes -= pod.requests.memoryBytes;
      return "seated";
    }
    return seating;
  }

  /** Sets room aside for pods that will come whatever is decided. False when it runs out. */
  reserve(pods: Iterable<PodInfo>): boolean {
    for (const pod of pods) if (pod.owner && !this.#givesWay(pod) && this.#admit(pod) === "full") return false;
    return true;
  }

  /** Sets room aside for those of the pods that there is room for, and returns the others. */
  offer(pods: readonly PodInfo[]): PodInfo[] {
    return pods.filter((pod) => this.#admit(pod) !== "seated");
  }

  /** Whether there is room for that many pods like this one. */
  hasRoomFor(pod: PodInfo, count: number): boolean {
    if (this.#missFor(pod, count)) return false;
    const isEnough = this.placesFor(pod, count) >= count;
    if (!isEnough) this.#noteMiss(pod, "full", count);
    return isEnough;
  }

  /** For how many pods like this one there is room. It stops counting at `enough`. */
  placesFor(pod: PodInfo, enough: number): number {
    const admits = this.#admitting(pod);
    let found = 0;
    for (let step = 0; step < this.#nodes.length && found < enough; step++) {
      const space = this.#spaceAt((this.#cursor + step) % this.#nodes.length);
      if (space && this.#holds(space, pod) && !this.#isOut(space.node) && admits(space.node))
        found += timesFitting(space, pod.requests);
    }
    return found;
  }

  /** Tells whether any of the nodes have room for so many pods of that size, and looks at no more of them than it must. */
  counter(requests: Resources): (count: number) => boolean {
    let [index, found] = [0, 0];
    return (count) => {
      for (; found < count && index < this.#nodes.length; index++) {
        const space = this.#spaceAt(index);
        if (space && !this.#isOut(space.node)) found += timesFitting(space, requests);
      }
      return found >= count;
    };
  }

  /** Takes the node out, and returns the pods that it had been promised to. */
  close(node: string): readonly PodInfo[] {
    this.#closed.add(node);
    return this.#spaces.find((space) => space?.node.name === node)?.guests ?? [];
  }

  /** By the pod's node rules and volumes alone. */
  #admit(pod: PodInfo): Seating {
    const known = this.#missFor(pod, 1);
    const seating = known?.seating ?? this.seat(pod, this.#admitting(pod));
    if (!known && seating !== "seated") this.#noteMiss(pod, seating, 1);
    return seating;
  }

  #admitting(pod: PodInfo): (node: NodeInfo) => boolean {
    const reaches = reachOf(this.#world, pod);
    return (node) => !barringTaint(pod, node.taints) && reaches(node);
  }

  #volumeRulesOf(pod: PodInfo): Miss["volumes"] {
    return this.#world.volumesOf(pod).map(({ nodeAffinity }) => nodeAffinity);
  }

  #missFor(pod: PodInfo, count: number): Miss | undefined {
    if (this.#misses.length === 0) return undefined;
    const volumes = this.#volumeRulesOf(pod);
    const isBoundAlike = (miss: Miss): boolean =>
      miss.volumes.length === volumes.length && miss.volumes.every((rule, index) => rule === volumes[index]);
    return this.#misses.find((miss) => miss.count <= count && isBoundAlike(miss) && isNoEasier(pod, miss.pod));
  }

  #noteMiss(pod: PodInfo, seating: Seating, count: number): void {
    if (this.#misses.length < MOST_MISSES)
      this.#misses.push({ pod, seating, count, volumes: this.#volumeRulesOf(pod) });
  }

  #givesWay(pod: PodInfo): boolean {
    return this.#mayPreempt && givesWay(pod, this.#world);
  }

  #loadOf({ name }: NodeInfo): Load {
    const { pods } = this.#world;
    const victims = this.#mayPreempt ? [...pods.onNode(name).values()].filter((pod) => this.#givesWay(pod)) : [];
    return victims.reduce((load, pod) => (isFinished(pod) ? load : plus(load, pod, -1)), pods.loadOf(name));
  }

  #isOut({ name }: NodeInfo): boolean {
    return this.#tasks.has(name) || this.#closed.has(name);
  }

  #spaceAt(index: number): Space | undefined {
    const node = this.#nodes[index];
    if (!node || this.#spaces[index]) return this.#spaces[index];
    const { pods, requests } = this.#loadOf(node);
    this.#spaces[index] = {
      node,
      guests: [],
      pods: node.maxPods - pods,
      milliCpu: Math.max(0, node.allocatable.milliCpu - requests.milliCpu),
      memoryBytes: Math.max(0, node.allocatable.memoryBytes - requests.memoryBytes),
    };
    return this.#spaces[index];
  }

  #holds({ node, guests, pods, milliCpu, memoryBytes }: Space, { requests, placement }: PodInfo): boolean {
    if (pods < 1 || requests.milliCpu > milliCpu || requests.memoryBytes > memoryBytes) return false;
    if (placement.hostPorts?.length && guests.some((guest) => guest.placement.hostPorts?.length)) return false;
    if (!requests.other) return true;
    const used = this.#loadOf(node).requests.other;
    return Object.entries(requests.other).every(([name, wanted]) => {
      const taken = guests.reduce((sum, guest) => sum + (guest.requests.other?.[name] ?? 0), used?.[name] ?? 0);
      return wanted === 0 || wanted + taken <= (node.allocatable.other?.[name] ?? 0);
    });
  }
}

/** Pods that are about to take up room: those that wait for the scheduler, and those not yet made in another's place. */
export function podsOnTheirWay({ pods }: World): PodInfo[] {
  const waiting = [...pods.pending.values()].filter((pod) => pod.trouble === undefined && !isDaemon(pod));
  return [...waiting, ...pods.unreplaced];
}

/** With nodes fuller than this, one that comes back has little more room than the next drain needs. */
const ROOMY_SHARE = 2 / 3;

/** Whether the nodes, taken together, have room to spare. */
export function isRoomy({ pods }: World, ...nodes: readonly NodeInfo[]): boolean {
  const isShort = (used: (load: Load) => number, size: (node: NodeInfo) => number): boolean =>
    nodes.reduce((over, node) => over + used(pods.loadOf(node.name)) - ROOMY_SHARE * size(node), 0) > 0;
  return !(
    isShort(
      ({ requests }) => requests.milliCpu,
      ({ allocatable }) => allocatable.milliCpu,
    ) ||
    isShort(
      ({ requests }) => requests.memoryBytes,
      ({ allocatable }) => allocatable.memoryBytes,
    ) ||
    isShort(
      (load) => load.pods,
      ({ maxPods }) => maxPods,
    )
  );
}
