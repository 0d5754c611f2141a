// F15: whether each evicted pod has somewhere to run. Each is judged alone; how they fit together, the rehearsal shows.

import { isInstanceManager } from "../../knowledge/operators.ts";
import { groupBy } from "../../model/groupBy.ts";
import { HOSTNAME_LABEL, refOf } from "../../model/names.ts";
import { plural } from "../../model/reason.ts";
import type { NodeInfo, PodInfo } from "../../model/world/objects.ts";
import type { World } from "../../model/world/world.ts";
import { zoneOf } from "../cluster/pools.ts";
import { isPinned, podName, refusalOf } from "../drain/pods.ts";
import { barringTaint, placer, taintsOf, wantsNode } from "../fit/index.ts";
import { meetsAnyTerm } from "../fit/nodeRules.ts";
import { givesWay, mayPreempt } from "../fit/preemption.ts";
import { roomRule } from "../fit/room.ts";
import { limitsOf } from "../guard/limits.ts";
import { freeSpares } from "../rollout/machines.ts";
import type { View } from "../view.ts";
import type { Leaver } from "./drains.ts";
import { type Issue, notChecked } from "./observation.ts";
import type { PoolChange } from "./scope.ts";

/** A full search reads every node and many pods. This many readings in all keep preflight's time bounded. */
const MOST_READINGS = 10_000_000;
const NEIGHBOURS_TRIED = 50;

/**
 * The node that will have come up before this one is drained; undefined when none will. A refilled control plane cannot
 * surge, since the next machine needs this one's etcd volumes. So there it is the node that comes after, in their zone.
 */
function standInFor(view: View, { pool, size }: PoolChange, node: NodeInfo): NodeInfo | undefined {
  const comesAfter = pool.controlPlane && view.traits.machines === "refilled";
  if (pool.replicas === 0 || (!comesAfter && limitsOf(pool, pool.replicas ?? size).surge === 0)) return undefined;
  const own = zoneOf(node);
  const wanted = pool.zones.length > 0 && !pool.zones.includes(own ?? "") ? pool.zones[0] : own;
  const offered =
    view.traits.machines === "spares"
      ? freeSpares(view, pool).map(({ zone }) => zone ?? own)
      : [comesAfter ? own : view.traits.choosesZone ? wanted : undefined];
  // With no spare at all, that is the finding.
  const zone = offered.length === 0 || offered.includes(wanted) ? wanted : offered[0];
  const name = `${node.name} replacement`;
  const moved = Object.entries(node.labels).map(([key, value]) => {
    if (key === HOSTNAME_LABEL || value === node.name) return [key, name];
    return [key, value === own ? (zone ?? "") : value];
  });
  const taints = node.taints.filter(({ key }) => !key.startsWith("node.kubernetes.io/"));
  return { ...node, name, labels: Object.fromEntries(moved), taints, unschedulable: false, ready: true };
}

/** How many nodes the pod's siblings could close to it. Undefined when other pods have a say. */
function rivalsOf(world: World, { placement, owner }: PodInfo): number | undefined {
  if (placement.affinity || placement.hostPorts) return undefined;
  return placement.antiAffinity || placement.spread ? world.pods.ownedBy(owner?.uid ?? "").size : 0;
}

/** The usual case, told without a search: more nodes of its own pool and zone would take it than it has rivals. */
function fitsNearby(world: World, pod: PodInfo, neighbours: readonly NodeInfo[], start: number): boolean {
  const rivals = rivalsOf(world, pod);
  if (rivals === undefined) return false;
  const [lacksRoom, volumes] = [roomRule(pod, world), world.volumesOf(pod)];
  const takes = (node: NodeInfo): boolean =>
    node.name !== pod.node &&
    !lacksRoom(node) &&
    wantsNode(pod, node) &&
    !barringTaint(pod, taintsOf(node)) &&
    volumes.every(({ nodeAffinity }) => !nodeAffinity || meetsAnyTerm(nodeAffinity, node));
  let homes = 0;
  for (let tried = 0; tried < Math.min(neighbours.length, 2 * rivals + NEIGHBOURS_TRIED); tried++) {
    const node = neighbours[(start + tried) % neighbours.length];
    if (node && takes(node) && ++homes > rivals) return true;
  }
  return false;
}

class Search {
  unsearched = 0;
  #readings = 0;
  readonly #view: View;

  constructor(view: View) {
    this.#view = view;
  }

  /** Why no other node would take the pod; undefined when one would. */
  objection({ pod, change }: Leaver, node: NodeInfo): string | undefined {
    const { world, record } = this.#view;
    const local = world.volumesOf(pod).find((volume) => volume.local && volume.nodeAffinity);
    if (local) return `its volume ${local.name} is on that node`;
    if (isPinned(world, pod)) return "its controller sets nodeName";
    if (pod.placement.nodeSelector?.[HOSTNAME_LABEL]) return "its node selector names that node";
    if (this.#readings > MOST_READINGS) return void this.unsearched++;
    const rivals = rivalsOf(world, pod) === 0 ? 0 : world.pods.inNamespace(pod.namespace).size;
    this.#readings += world.nodes.size + world.pods.repelling.size + rivals;
    const victims = mayPreempt(pod, world) ? world.pods.all.size / world.nodes.size : 0;
    const [asItIs, uncordoned] = [placer(pod, world), placer(pod, world, { ignoreCordon: true })];
    // The run's own cordons will have been lifted by the time that this pod's node goes.
    const returning = new Set(record.run?.tasks.flatMap((task) => (task.kind === "update" ? task.node : [])));
    const misfitOn = (other: NodeInfo): string | undefined => (returning.has(other.name) ? uncordoned : asItIs)(other);
    const misfits = new Set<string>();
    for (const other of world.nodes.values()) {
      const misfit = other === node ? "" : misfitOn(other);
      if (misfit === undefined) return undefined;
      this.#readings += victims;
      if (misfit && !other.controlPlane) misfits.add(misfit);
    }
    const standIn = change.removes ? standInFor(this.#view, change, node) : undefined;
    if (!standIn) return [...misfits].slice(0, 3).join("; ") || "there is no other worker";
    const misfit = misfitOn(standIn);
    return misfit && `nor could its replacement in ${zoneOf(standIn) || "an unknown zone"}: ${misfit}`;
  }
}

function homeless({ world }: View, { pod, node, change }: Leaver, objection: string): Issue {
  const workload = world.workloadRefOf(pod);
  const fate = change.removes ? "and that machine will be removed" : "so it is down until the node is back";
  return {
    code: "PodHasNowhereToGo",
    severity: change.removes || change.holdsOut ? "blocker" : "warning",
    objects: [refOf("Pod", pod), workload, `Node/${node}`],
    cause: workload,
    subject: podName(pod),
    message: `No node but ${node} could run pod ${podName(pod)} (${objection}), ${fate}.`,
    fix: change.removes
      ? `Add a node or a spare where it can run, raise maxSurge, or upgrade in place. To let it wait: --accept PodHasNowhereToGo:${workload}.`
      : change.holdsOut
        ? `Add room where it can run. To let it wait: --accept PodHasNowhereToGo:${workload}.`
        : "Nothing, if it may wait. Otherwise add room where it can run.",
  };
}

export function homeChecks(view: View, leavers: readonly Leaver[]): Issue[] {
  const { world, record } = view;
  const search = new Search(view);
  const seats = new Map<string, { node: NodeInfo; neighbours: NodeInfo[]; index: number }>();
  for (const { pool } of new Set(leavers.map(({ change }) => change))) {
    for (const neighbours of groupBy(pool.nodes, (node) => zoneOf(node) ?? "").values()) {
      for (const [index, node] of neighbours.entries()) seats.set(node.name, { node, neighbours, index });
    }
  }
  const found = leavers.flatMap((leaver) => {
    const { pod, change } = leaver;
    const seat = seats.get(leaver.node);
    if (!pod.owner || !seat?.node.ready || givesWay(pod, world) || isInstanceManager(pod)) return [];
    // A pinned pod whose node comes back has a finding of its own.
    if (isPinned(world, pod) ? !change.removes : fitsNearby(world, pod, seat.neighbours, seat.index + 1)) return [];
    if (change.removes && refusalOf(world, record.spec.drain, pod, true)) return [];
    const objection = search.objection(leaver, seat.node);
    return objection ? homeless(view, leaver, objection) : [];
  });
  if (search.unsearched === 0) return found;
  const message = `Only the rehearsal shows whether ${plural(search.unsearched, "pod")} can run elsewhere; there were too many to search for each.`;
  return [...found, notChecked("placement", message, "See `replacementNode` in the plan's evictions, with -o json.")];
}
