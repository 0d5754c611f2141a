import { censusOf, componentVersionsOf, fleetOf, isUpdated, type Pool, type View, zoneOf } from "../../core/index.ts";
import { isHeldOut } from "../../model/heldOut.ts";
import type { Task } from "../../model/record.ts";
import { isOlder, isSameVersion } from "../../model/version.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import type { MapNode, NodeState, PoolMap } from "./snapshot.ts";

type Placed = readonly [zone: string | undefined, node: MapNode];

export const naturally = new Intl.Collator("en", { numeric: true }).compare;

function byZone(placed: readonly Placed[]): PoolMap["zones"] {
  const zones = new Map<string | undefined, MapNode[]>();
  for (const [zone, node] of placed) {
    if (!zones.get(zone)?.push(node)) zones.set(zone, [node]);
  }
  return [...zones]
    .sort(([a = ""], [b = ""]) => naturally(a, b))
    .map(([zone, nodes]) => ({ zone, nodes: nodes.sort((a, b) => naturally(a.name, b.name)) }));
}

const busyState = (task: Task): NodeState => (task.failure ? "failed" : "working");

/** What matters more than how far the node has come. */
function notableState(view: View, node: NodeInfo, isLeaving: boolean): NodeState | undefined {
  if (isLeaving) return "leaving";
  if (isHeldOut(node)) return "heldOut";
  if (!node.ready) return "notReady";
  return view.record.run?.skipped.includes(node.name) ? "skipped" : undefined;
}

/** Maintenance reaches a deferred pool too. */
const waitingState = ({ record }: View, { deferred }: Pool): NodeState =>
  deferred && !record.run?.maintenance ? "deferred" : "outdated";

function placed(node: NodeInfo, facts: Pick<MapNode, "state" | "components" | "alsoUpdated">): Placed {
  const { name, kubeletVersion: version, unschedulable } = node;
  return [zoneOf(node), { name, version, ...facts, cordoned: unschedulable || undefined }];
}

function member(view: View, pool: Pool, node: NodeInfo, task: Task | undefined, isLeaving: boolean): Placed {
  const { kubeletVersion: kubelet } = node;
  const versions = pool.controlPlane && kubelet ? [...new Set(componentVersionsOf(view, node))] : [];
  const differing = versions.filter((version) => kubelet && !isSameVersion(version, kubelet));
  const counts = !isLeaving && isUpdated(view, pool, node);
  const isPartly = differing.some((version) => kubelet && isOlder(kubelet, version));
  const progress = counts ? "updated" : isPartly ? "partly" : waitingState(view, pool);
  const state = task ? busyState(task) : (notableState(view, node, isLeaving) ?? progress);
  const alsoUpdated = (counts && state !== "updated") || undefined;
  return placed(node, { state, components: differing.length > 0 ? versions : undefined, alsoUpdated });
}

function poolMapOf(view: View, pool: Pool): PoolMap {
  const tasks = new Map(view.record.run?.tasks.flatMap((task) => (task.pool === pool.name ? [[task.node, task]] : [])));
  const { machines, leaving } = censusOf(view, pool);
  const nodes = pool.nodes.map((node) => member(view, pool, node, tasks.get(node.name), leaving.has(node.name)));
  const known = new Set(pool.nodes.map(({ name }) => name));
  const nodeless = [...machines]
    .filter((name) => !known.has(name))
    .map((name): Placed => {
      const task = tasks.get(name);
      const state = task ? busyState(task) : leaving.has(name) ? "leaving" : "notReady";
      return [task?.zone ?? view.world.machines.get(name)?.zone, { name, state, version: undefined }];
    });
  return { pool: pool.name, zones: byZone([...nodes, ...nodeless]) };
}

/** Every node, and every machine that has none yet or any more, by pool and zone. */
export function nodeMapOf(view: View): PoolMap[] {
  const { pools, ...fleet } = fleetOf(view);
  const unclaimed = [...fleet.unclaimed, ...fleet.leftOut];
  const others = { pool: undefined, zones: byZone(unclaimed.map((node) => placed(node, { state: "unmanaged" }))) };
  return [...[...pools.values()].map((pool) => poolMapOf(view, pool)), ...(unclaimed.length > 0 ? [others] : [])];
}
