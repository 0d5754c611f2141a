import type { Action, MachineRequest } from "../../model/action.ts";
import { CONTROL_PLANE } from "../../model/names.ts";
import type { PoolSpec } from "../../model/spec/pool.ts";
import type { Limit } from "../../model/spec/scalars.ts";
import { isOlder } from "../../model/version.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import {
  type Breaches,
  changedBy,
  cordonedBy,
  groupsOf,
  isAvailable,
  isDeletingCluster,
  nodesOf,
  poolNamed,
  poolNameOf,
  type Scene,
} from "./scene.ts";

const share = (limit: Limit, size: number): number =>
  typeof limit === "number" ? limit : (Number.parseInt(limit, 10) * size) / 100;

function isInPlace(scene: Scene, { name, strategy }: PoolSpec): boolean {
  const updates = scene.record?.run?.tasks.some((task) => task.pool === name && task.kind === "update");
  const maintains = scene.record?.run?.tasks.some((task) => task.pool === name && task.maintenance?.only);
  const fellBack = (scene.spec.rollout.whenNoSpare === "InPlace" && updates === true) || maintains === true;
  return groupsOf(scene, name).length === 0 && (strategy.type === "InPlace" || fellBack);
}

/** A host that comes free once the removal has been decided is too late for it. */
function mayRemoveFirst({ spec, record, truth }: Scene, pool: string): boolean {
  const goesFirst = record?.swaps.some((swap) => swap.pool === pool && swap.new === undefined);
  return spec.rollout.whenNoSpare === "RemoveFirst" && truth.state.traits.machines === "spares" && goesFirst === true;
}

export function limitsOf(scene: Scene, pool: PoolSpec, size: number): { out: number; surge: number } {
  const { strategy } = pool;
  const own = groupsOf(scene, pool.name)[0];
  if (own?.onDelete) return { out: Math.max(1, own.limits?.unavailable ?? 1), surge: 0 };
  if (own?.limits) return { out: own.limits.unavailable, surge: own.limits.surge };
  const surge = strategy.type === "InPlace" && !own ? 0 : Math.ceil(share(strategy.maxSurge ?? 1, size));
  if (isInPlace(scene, pool))
    return { out: Math.max(1, Math.floor(share(strategy.maxUnavailable ?? "10%", size))), surge };
  const out = Math.floor(share(strategy.maxUnavailable ?? 0, size));
  return { out: out + surge === 0 || mayRemoveFirst(scene, pool.name) ? Math.max(1, out) : out, surge };
}

const desiredOf = (scene: Scene, pool: PoolSpec, size: number): number =>
  groupsOf(scene, pool.name)[0]?.desired ?? pool.replicas ?? scene.restingSizes.get(pool.name) ?? size;

function* takingOut(scene: Scene, action: Action): Breaches {
  const node = cordonedBy(scene, action) ?? changedBy(scene, action);
  const pool = node && isAvailable(node) ? poolNamed(scene, poolNameOf(scene, node)) : undefined;
  // A new machine that failed was never in service, however it looks now.
  if (!pool || isDeletingCluster(scene) || scene.newcomers.get(node?.name ?? "")?.hasFailed) return;
  const nodes = nodesOf(scene, pool.name);
  const isOthers = pool.replicas === undefined && groupsOf(scene, pool.name).length === 0;
  const desired = desiredOf(scene, pool, nodes.length) - (isOthers ? (scene.takenByOthers.get(pool.name) ?? 0) : 0);
  const inPlace = isInPlace(scene, pool);
  const limits = limitsOf(scene, pool, inPlace ? Math.max(desired, nodes.length) : desired);
  // A pool that only surges may still have one node out for repair.
  const isForRepair = scene.record?.run?.tasks.some((task) => task.node === node?.name && task.kind === "drain");
  const out = Math.max(limits.out, Number(isForRepair ?? false));
  const left = nodes.filter(isAvailable).length - 1;
  if (left < (inPlace ? Math.min(desired, nodes.length) : desired) - out) {
    yield ["S5", `taking ${node?.name} out left ${left} of ${desired} available, with maxUnavailable ${out}`];
  }
  if (node) yield* sharedLimitRules(scene, node);
}

/** How many nodes in service the pool is short of. Below 0, it has that many beyond its size. */
function shortfallOf(scene: Scene, pool: PoolSpec, isOut: (node: NodeInfo) => boolean): number {
  const nodes = nodesOf(scene, pool.name);
  const serving = nodes.filter((node) => !isOut(node));
  const [group] = groupsOf(scene, pool.name);
  if (group) return group.desired - serving.length;
  // A node and the one that takes its place are one, whichever of them exist. Any other newcomer adds to the pool.
  const swaps = scene.record?.swaps.filter((swap) => swap.pool === pool.name) ?? [];
  const isCounted = (node: NodeInfo): boolean =>
    !swaps.some((swap) => swap.old === node.name || swap.new === node.name) &&
    !(scene.newcomers.has(node.name) && isOut(node)) &&
    !(isOut(node) && scene.record?.run?.tasks.some((task) => task.node === node.name && task.kind === "remove"));
  const size = nodes.filter(isCounted).length + swaps.length;
  return Math.min(size, pool.replicas ?? size) - serving.length;
}

/** S5 for `rollout.maxUnavailable`, as the node leaves service. Those of `busy` are worked on, cordoned or not. */
export function* sharedLimitRules(scene: Scene, node: NodeInfo, busy: readonly string[] = []): Breaches {
  const { pools, rollout } = scene.spec;
  const own = poolNamed(scene, poolNameOf(scene, node));
  if (rollout.maxUnavailable === undefined || !own) return;
  const isOut = (other: NodeInfo): boolean => other === node || !isAvailable(other) || busy.includes(other.name);
  if (shortfallOf(scene, own, isOut) <= 0) return;
  const sum = (countOf: (pool: PoolSpec) => number): number => pools.reduce((all, pool) => all + countOf(pool), 0);
  const out = sum((pool) => Math.max(0, shortfallOf(scene, pool, isOut)));
  const workers = sum((pool) => desiredOf(scene, pool, nodesOf(scene, pool.name).length));
  const most = Math.max(1, Math.floor(share(rollout.maxUnavailable, workers)));
  if (out > most)
    yield ["S5", `taking ${node.name} out made ${out} workers unavailable, with rollout.maxUnavailable ${most}`];
}

function* adding(scene: Scene, { name, pool: poolName }: MachineRequest): Breaches {
  const { world, state } = scene.truth;
  if (world.machines.has(name) || world.nodes.has(name)) return;
  const machines = [...world.machines.values()].filter((machine) => machine.pool === poolName);
  const names = new Set([...nodesOf(scene, poolName).map((node) => node.name), ...machines.map(({ node }) => node)]);
  const pool = poolNamed(scene, poolName);
  const { replicas, strategy } = scene.spec.controlPlane;
  const resting = scene.restingSizes.get(CONTROL_PLANE);
  const wanted = pool ? desiredOf(scene, pool, names.size) : (replicas ?? resting ?? names.size);
  const desired = Math.max(wanted, scene.newcomers.get(name)?.replicas ?? 0);
  const surge = pool ? limitsOf(scene, pool, desired).surge : strategy.type === "Replace" ? strategy.maxSurge : 0;
  const living = [...names].filter((one) => state.hosts.get(one)?.on).length;
  if (living + 1 > desired + surge) yield ["S5", `${name} made ${living + 1} of ${desired}, with maxSurge ${surge}`];
  const behind = [...state.planes.values()].some(({ version }) => isOlder(version, scene.spec.version));
  const isNew = names.size === 0 && !scene.restingSizes.get(poolName) && !state.shapes.has(poolName);
  if (pool && isNew && behind) yield ["S9", `pool ${poolName} was created before the control plane reached the target`];
}

/** S5, and S9 for new pools. */
export function* poolRules(scene: Scene, action: Action): Breaches {
  yield* action.kind === "createMachine" ? adding(scene, action.machine) : takingOut(scene, action);
}
