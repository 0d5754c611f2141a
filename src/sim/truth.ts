import { changed } from "../model/objects/changed.ts";
import type { Change } from "../model/world/change.ts";
import { Backlog } from "../model/world/journal.ts";
import type { NodeInfo, PodInfo } from "../model/world/objects.ts";
import type { World } from "../model/world/world.ts";
import type { Sink } from "../ports/cluster.ts";
import type { SimEvent, State } from "./state.ts";
import { Timeline } from "./timeline.ts";

/** The simulated cluster as it really is. Every change to its World goes through `apply`. */
export class Truth {
  readonly world: World;
  readonly state: State;
  readonly agenda: Timeline<SimEvent>;
  readonly sinks = new Set<Sink>();
  /** Budgets whose status is out of date. */
  readonly staleBudgets = new Backlog<string>();
  /** Nodes that changed, or whose load did, since the scheduler last ranked them. */
  readonly staleNodes = new Backlog<string>();
  /** Nodes that may take a pod now that they would not take before. */
  readonly openedNodes = new Backlog<string>();
  /** Hosts on which something ended that a caller may be waiting for. */
  readonly stirredHosts = new Set<string>();
  /** The time of what is happening, which is behind the clock while a restored simulation catches up. */
  now: number;

  constructor(world: World, state: State, now: number) {
    this.world = world;
    this.state = state;
    this.agenda = new Timeline(state.agenda);
    this.now = now;
  }

  get elapsedSeconds(): number {
    return (this.now - this.state.startedAt) / 1000;
  }

  apply(change: Change): void {
    this.world.apply(change);
    for (const sink of this.sinks) sink(change);
  }

  putPod(pod: PodInfo): void {
    if (pod.node !== undefined && this.world.pods.all.get(pod.uid)?.node !== pod.node) this.staleNodes.add(pod.node);
    this.apply({ kind: "pod", put: pod });
    this.touchBudgets(pod);
  }

  dropPod(pod: PodInfo): void {
    this.touchBudgets(pod);
    if (pod.node !== undefined) this.#touchNode(pod.node);
    const { sick, unplaceable, awaitingVolume, hanging, heirs } = this.state;
    for (const notes of [sick, unplaceable, awaitingVolume, hanging, heirs]) notes.delete(pod.uid);
    this.withdrawNomination(pod.uid);
    this.apply({ kind: "pod", drop: pod.uid });
  }

  /** The room that was kept for the pod is open to others again. */
  withdrawNomination(uid: string): void {
    const node = this.state.nominated?.get(uid);
    if (node === undefined) return;
    this.state.nominated?.delete(uid);
    this.openedNodes.add(node);
  }

  putNode(node: NodeInfo): void {
    this.#touchNode(node.name);
    this.apply({ kind: "node", put: node });
  }

  /** Does nothing when there is no such node. */
  patchNode(name: string, patch: Partial<NodeInfo>): void {
    const node = this.world.nodes.get(name);
    if (node) this.putNode(changed(node, patch));
  }

  dropNode(name: string): void {
    this.#touchNode(name);
    this.apply({ kind: "node", drop: name });
  }

  touchBudgets(pod: PodInfo): void {
    for (const uid of this.world.pods.budgetIdsOf(pod.uid)) this.staleBudgets.add(uid);
  }

  after(seconds: number, event: SimEvent): void {
    this.agenda.add(this.now + Math.round(seconds * 1000), event);
  }

  newId(): string {
    return `sim-${(++this.state.serial).toString(36)}`;
  }

  /** Whether the node's kubelet can start and stop pods. On the control plane it needs the node's own member (F01). */
  kubeletWorks(name: string): boolean {
    const host = this.state.hosts.get(name);
    return host?.on === true && host.kubeletRuns && !this.lacksMember(name);
  }

  lacksMember(name: string): boolean {
    const { planes, etcd } = this.state;
    return planes.has(name) && etcd.place === "stacked" && !etcd.members.some(({ node }) => node === name);
  }

  #touchNode(name: string): void {
    this.staleNodes.add(name);
    this.openedNodes.add(name);
  }
}
