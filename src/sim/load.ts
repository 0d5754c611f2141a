// From what was observed to a running simulation. What was unhealthy stays unhealthy, unless refit was changing it.

import { CONTROL_PLANE, DEFAULT_POOL, POOL_LABELS, ZONE_LABEL } from "../model/names.ts";
import type { Task } from "../model/record.ts";
import type { Traits } from "../model/traits.ts";
import { parseVersion } from "../model/version.ts";
import type { Change } from "../model/world/change.ts";
import type { EtcdView, ProbeHistory } from "../model/world/machines.ts";
import { COMPONENTS, type Component, type NodeInfo, type PodInfo } from "../model/world/objects.ts";
import { isFinished } from "../model/world/podIndex.ts";
import { type World, worldOf } from "../model/world/world.ts";
import { simAddon } from "./addons.ts";
import { noteHeldBack, noteLeaving } from "./cluster/controllers.ts";
import { startPod } from "./cluster/podStart.ts";
import { stopLater } from "./cluster/podStop.ts";
import { preemptionFor } from "./cluster/preemption.ts";
import { chooseNode } from "./cluster/scheduler.ts";
import { syncControlPlane } from "./hosts/controlPlane.ts";
import { reconcileGroups } from "./hosts/groups.ts";
import { shapeOf } from "./hosts/join.ts";
import { newHost } from "./hosts/machines.ts";
import { adoptTask } from "./inFlight.ts";
import { DEFAULT_TIMINGS, type Etcd, noFaults, type Plane, type SimTimings, type State } from "./state.ts";
import { Truth } from "./truth.ts";

export interface Origin {
  readonly traits: Traits;
  readonly contents: Iterable<Change>;
  readonly timings?: Partial<SimTimings>;
  readonly scoresInFull?: boolean;
  readonly draw?: number;
  /** The version that each of the manifest's add-ons has. */
  readonly addons?: ReadonlyMap<string, string>;
  /** The real cluster's, for etcd's members, leader and alarms. */
  readonly probes?: ReadonlyMap<string, ProbeHistory>;
  /** The tasks that are changing their nodes just now. */
  readonly changing?: readonly Task[];
  /** New nodes are modelled on others of their pool. By default a node's pool is read from the well-known labels. */
  readonly poolOf?: (node: NodeInfo) => string | undefined;
}

/** A group's machine that has not joined after this long is taken never to. */
const LONGEST_BOOT_MS = 900_000;
const STARTING = [undefined, "ContainerCreating", "PodInitializing"];

function labelledPool({ controlPlane, labels }: NodeInfo): string {
  return controlPlane ? CONTROL_PLANE : (POOL_LABELS.map((key) => labels[key]).find(Boolean) ?? DEFAULT_POOL);
}

const partsOn = (world: World, node: NodeInfo): PodInfo[] =>
  [...world.pods.onNode(node.name).values()].filter(({ component }) => component);

/** A part that no node shows was left out of the dump, and is taken to be healthy. */
function planeOf(world: World, node: NodeInfo, shown: ReadonlySet<Component | undefined>): Plane | undefined {
  const podOf = (name: Component): PodInfo | undefined =>
    partsOn(world, node).find(({ component }) => component?.name === name);
  const version = parseVersion(podOf("kube-apiserver")?.component?.tag ?? "") ?? node.kubeletVersion;
  // On a node that is down, the parts are down with it, and come back with it.
  const broken = node.ready ? COMPONENTS.filter((name) => shown.has(name) && !podOf(name)?.ready) : [];
  const reversibleFrom = partsOn(world, node).find(({ component }) => component?.reversibleFrom)?.component
    ?.reversibleFrom;
  return version === undefined ? undefined : { version, reversibleFrom, state: "serving", servesAt: 0, broken };
}

function etcdOf(origin: Origin, nodes: readonly NodeInfo[], shown: ReadonlySet<Component | undefined>): Etcd {
  if (origin.traits.datastore !== "etcd") return { place: "none", members: [], leaderId: undefined, alarms: [] };
  const views = [...(origin.probes?.values() ?? [])].map(({ probe }) => probe?.etcdView);
  const seen = views.find((view): view is EtcdView => view !== undefined && view.members.length > 0);
  const external = seen?.external ?? (shown.has("kube-apiserver") && !shown.has("etcd"));
  const places = external ? [undefined, undefined, undefined] : nodes.map(({ name }) => name);
  const members =
    seen?.members.map(({ id, node, learner }) => ({ id, node, learner })) ??
    places.map((node, index) => ({ id: String(index + 1), node, learner: false }));
  return { place: external ? "external" : "stacked", members, leaderId: seen?.leaderId, alarms: seen?.alarms ?? [] };
}

function stateOf(origin: Origin, world: World, now: number): State {
  const nodes = [...world.nodes.values()].filter(({ controlPlane }) => controlPlane);
  const shown = new Set(nodes.flatMap((node) => partsOn(world, node).map(({ component }) => component?.name)));
  const planes = new Map<string, Plane>();
  for (const node of nodes) {
    const plane = planeOf(world, node, shown);
    if (plane) planes.set(node.name, plane);
  }
  const given = Object.entries(origin.timings ?? {}).filter(([, seconds]) => seconds !== undefined);
  return {
    traits: origin.traits,
    timings: { ...DEFAULT_TIMINGS, ...Object.fromEntries(given) },
    scoresInFull: origin.scoresInFull,
    draw: origin.draw,
    startedAt: now,
    serial: firstSerial(world),
    agenda: [],
    hosts: new Map(),
    planes,
    etcd: etcdOf(origin, nodes, shown),
    hosted: planes.size === 0 && world.api.state !== "absent",
    shapes: new Map(),
    templates: new Map(),
    withdrawn: new Set(),
    sick: new Map(),
    unplaceable: new Set(),
    awaitingVolume: new Set(),
    hanging: new Set(),
    vacancies: new Map(),
    heirs: new Map(),
    demand: new Map(),
    evictions: [],
    addons: origin.addons && new Map([...origin.addons].map(([name, version]) => [name, simAddon(version)])),
    faults: noFaults(),
  };
}

/** A rehearsal may start from another simulation's world, whose UIDs it must not make again. */
function firstSerial(world: World): number {
  let serial = 1000;
  const note = (id: string): void => {
    if (id.startsWith("sim-")) serial = Math.max(serial, Number.parseInt(id.slice(4), 36) || 0);
  };
  for (const uid of world.pods.all.keys()) note(uid);
  for (const { uid, bootId } of world.nodes.values()) [uid, bootId].forEach(note);
  return serial;
}

function adoptHosts(truth: Truth, poolOf: Origin["poolOf"]): void {
  const { world, state } = truth;
  for (const node of world.nodes.values()) {
    const pool = poolOf?.(node) ?? node.member?.pool ?? labelledPool(node);
    const host = newHost(node.name, pool, node.labels[ZONE_LABEL]);
    // A control-plane host whose parts still run has lost only its kubelet.
    const on = node.ready || (node.controlPlane && partsOn(world, node).some(({ ready }) => ready));
    state.hosts.set(node.name, Object.assign(host, { on, kubeletRuns: node.ready }));
    if (!state.shapes.get(pool)?.node.ready) state.shapes.set(pool, shapeOf(node, world));
  }
  for (const { name, node, pool, zone, state: stage, member } of world.machines.values()) {
    if (!state.hosts.has(node)) state.hosts.set(node, { ...newHost(node, pool, zone), on: stage !== "failed" });
    const isJoining = member && !world.nodes.has(node) && truth.now - member.createdAt < LONGEST_BOOT_MS;
    if (isJoining) truth.after(state.timings.machineSeconds / 2, { kind: "memberJoins", node: name });
    else if (stage === "provisioning")
      truth.after(state.timings.machineSeconds / 2, { kind: "machineBoots", node: name });
    if (stage === "deleting" && !member?.preDrainHooked) truth.after(0, { kind: "machineGoes", node: name });
  }
}

/** Victims that are stopping already show that the real scheduler is making room. */
const wouldHaveBeenPlaced = (truth: Truth, pod: PodInfo): boolean =>
  chooseNode(truth, pod) !== undefined ||
  (preemptionFor(truth, pod)?.victims.every((one) => !one.terminating) ?? false);

/** Takes up a pod that is anywhere but at rest. */
export function adoptPod(truth: Truth, pod: PodInfo): void {
  const { state } = truth;
  if (pod.component || isFinished(pod)) return;
  if (!pod.ready) noteHeldBack(truth, pod);
  if (pod.terminating) {
    stopLater(truth, pod, pod.graceSeconds);
    // A ReplicaSet or a Job has made its replacement already.
    if (pod.owner?.kind === "StatefulSet") noteLeaving(truth, pod, undefined);
  } else if (pod.node === undefined) {
    if (pod.trouble !== undefined && wouldHaveBeenPlaced(truth, pod)) state.unplaceable.add(pod.uid);
    for (const name of truth.openedNodes.size === 0 ? truth.world.nodes.keys() : []) truth.openedNodes.add(name);
  } else if (!pod.ready && truth.kubeletWorks(pod.node)) {
    if (pod.phase === "Pending" && STARTING.includes(pod.trouble)) startPod(truth, pod);
    else state.sick.set(pod.uid, pod.trouble ?? "NotReady");
  }
}

export function load(origin: Origin, now: number): Truth {
  const world = worldOf(origin.contents);
  const truth = new Truth(world, stateOf(origin, world, now), now);
  adoptHosts(truth, origin.poolOf);
  for (const pod of world.pods.all.values()) adoptPod(truth, pod);
  for (const task of origin.changing ?? []) adoptTask(truth, task);
  for (const uid of world.pods.budgets.keys()) truth.staleBudgets.add(uid);
  syncControlPlane(truth);
  reconcileGroups(truth);
  return truth;
}
