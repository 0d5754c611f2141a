import { isHeldOut } from "../../model/heldOut.ts";
import {
  CONTROL_PLANE,
  DEFAULT_POOL,
  POOL_LABEL,
  POOL_LABELS,
  REVISION_ANNOTATION,
  UNFINISHED_ANNOTATION,
  ZONE_LABEL,
} from "../../model/names.ts";
import type { Adopted, ClusterRecord, Goal, Run } from "../../model/record.ts";
import { goesBackTo } from "../../model/reversible.ts";
import { BARE_REVISION, revisionOf } from "../../model/revision.ts";
import { type Labels, selects } from "../../model/selector.ts";
import type { PoolSpec, Template } from "../../model/spec/pool.ts";
import type { Limit } from "../../model/spec/scalars.ts";
import type { Spec, SpecInput } from "../../model/spec/spec.ts";
import type { Window } from "../../model/spec/windows.ts";
import { hasGroups, type Traits } from "../../model/traits.ts";
import { isOlder, isSameVersion, type Version } from "../../model/version.ts";
import type { Group, Machine } from "../../model/world/machines.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import type { World } from "../../model/world/world.ts";
import { onlyMaintains } from "../maintenance/asked.ts";
import { Memo, PerItem } from "../memo.ts";
import type { View } from "../view.ts";
import { leftOutAs } from "./leftOut.ts";
import { fallsBackToInPlace } from "./spares.ts";

type TimelessView = Omit<View, "now">;

/** A pool of workers or the control plane: its settings in one shape, and its members. */
export interface Pool {
  readonly name: string;
  readonly controlPlane: boolean;
  readonly replicas: number | undefined;
  readonly replaces: boolean;
  readonly reboots: boolean;
  readonly maxUnavailable: Limit | undefined;
  readonly maxSurge: Limit | undefined;
  readonly template: Template;
  readonly revision: string;
  readonly labels: Labels;
  /** What a new node needs in order to be known as a member. */
  readonly identity: Labels;
  readonly zones: readonly string[];
  readonly windows: readonly Window[];
  readonly pinned: Version | undefined;
  /** Nodes that are ahead of `pinned` are taken back to it. */
  readonly goesBack: boolean;
  readonly deferred: boolean;
  /** The OS version that its nodes should run, where the distribution owns the OS. */
  readonly os: string | undefined;
  /** Its machines are made by groups, which also own its size and template. */
  readonly grouped: boolean;
  readonly groups: Group[];
  readonly nodes: NodeInfo[];
  /** Machines that have no Node: not yet, or no longer. */
  readonly nodeless: Machine[];
}

export interface Fleet {
  readonly controlPlane: Pool;
  readonly workers: readonly Pool[];
  /** The control plane first. */
  readonly pools: ReadonlyMap<string, Pool>;
  readonly nodes: readonly NodeInfo[];
  /** Workers that no pool claims. refit leaves them alone. */
  readonly unclaimed: readonly NodeInfo[];
  /** Workers that are not refit's to change. */
  readonly leftOut: readonly NodeInfo[];
  /** Without those that are left out. */
  readonly notReady: readonly NodeInfo[];
  /** Out of service until someone returns them. They stay members of their pools, and count against their limits. */
  readonly heldOut: readonly NodeInfo[];
}

export const zoneOf = (node: NodeInfo): string | undefined => node.labels[ZONE_LABEL];

function labelledPool(node: NodeInfo): string | undefined {
  const label = POOL_LABELS.find((key) => node.labels[key] && node.labels[key] !== CONTROL_PLANE);
  return label && node.labels[label];
}

/**
 * The machine's group decides, then refit's own label, then selectors in order, then other tools' labels. A lone pool,
 * or `workers`, takes the nodes that have no pool label at all: another pool's would look like a surplus, and be removed.
 */
export function poolNameOf(node: NodeInfo, { pools }: Spec): string | undefined {
  if (node.controlPlane) return CONTROL_PLANE;
  const { member } = node;
  if (member) return member.pool === CONTROL_PLANE ? member.pool : pools.find(({ name }) => name === member.pool)?.name;
  if (leftOutAs(node, pools)) return undefined;
  const own = node.labels[POOL_LABEL];
  const labelled = labelledPool(node);
  const pool =
    pools.find(({ name }) => name === own) ??
    pools.find(({ selector }) => selector && selects(selector, node.labels)) ??
    pools.find(({ name, selector }) => !selector && name === labelled) ??
    pools.find(
      ({ name, selector }) => !selector && labelled === undefined && (name === DEFAULT_POOL || pools.length === 1),
    );
  return pool?.name;
}

/** With groups, a node that is in none is nobody's to replace. */
export function discoverPools({ nodes, groups }: World): NonNullable<SpecInput["pools"]> {
  const workers = [...nodes.values()].filter(
    (node) => !node.controlPlane && (POOL_LABEL in node.labels || !leftOutAs(node)),
  );
  const names =
    groups.length > 0
      ? groups.map(({ pool }) => pool).filter((pool) => pool !== CONTROL_PLANE)
      : workers.map((node) => labelledPool(node) ?? DEFAULT_POOL);
  return [...new Set(names)].sort().map((name) => ({ name }));
}

function poolOf(name: string, settings: Spec["controlPlane"] | PoolSpec, spec: Spec, traits: Traits): Pool {
  const worker = "name" in settings ? settings : undefined;
  const grouped = hasGroups(traits);
  return {
    name,
    controlPlane: !worker,
    replicas: grouped ? undefined : settings.replicas,
    replaces: grouped || settings.strategy.type === "Replace",
    reboots: settings.strategy.reboot,
    maxUnavailable: worker?.strategy.maxUnavailable,
    maxSurge: settings.strategy.maxSurge,
    template: settings.template,
    revision: revisionOf(settings.template),
    labels: settings.labels,
    identity: worker && !grouped ? { ...worker.selector?.matchLabels, [POOL_LABEL]: name } : {},
    zones: settings.zones,
    windows: settings.windows ?? spec.windows,
    pinned: worker?.version,
    goesBack: false,
    deferred: worker?.defer ?? false,
    os: traits.os?.wanted,
    grouped,
    groups: [],
    nodes: [],
    nodeless: [],
  };
}

interface Standing {
  /** The index of the node's pool, the control plane being first; -1 when no pool claims it. */
  readonly pool: number;
  readonly ready: boolean;
  readonly heldOut?: boolean;
}

interface PoolIndex {
  /** Without members. */
  readonly pools: readonly Pool[];
  readonly standings: PerItem<NodeInfo, Standing>;
}

function poolIndexOf(spec: Spec, traits: Traits): PoolIndex {
  const pools = [
    poolOf(CONTROL_PLANE, spec.controlPlane, spec, traits),
    ...spec.pools.map((pool) => poolOf(pool.name, pool, spec, traits)),
  ];
  const inPool = (pool: number): Standing[] => [false, true].map((ready) => ({ pool, ready }));
  const shared = new Map(pools.map(({ name }, index) => [name, inPool(index)]));
  const standingOf = (node: NodeInfo): Standing => {
    const standing = shared.get(poolNameOf(node, spec) ?? "")?.[Number(node.ready)] ?? { pool: -1, ready: node.ready };
    return isHeldOut(node) ? { ...standing, heldOut: true } : standing;
  };
  return { pools, standings: new PerItem(standingOf) };
}

const poolIndexes = new Memo<PoolIndex>();

function sortIntoPools(view: TimelessView): Fleet {
  const { world, traits } = view;
  const { spec } = view.record;
  const poolIndex = poolIndexes.get(world, "", [spec, traits.machines], () => poolIndexOf(spec, traits));
  const { reversible } = view.record;
  const backTo = reversible?.final && goesBackTo(reversible, spec.version) ? spec.version : undefined;
  const all = poolIndex.pools.map((pool): Pool => {
    const replaces = pool.replaces && !onlyMaintains(view.record.run) && !fallsBackToInPlace(view, pool.name);
    const pinned = pool.controlPlane ? backTo : pool.pinned;
    return {
      ...pool,
      replaces,
      pinned,
      goesBack: pinned !== undefined && (replaces || traits.goesBackInPlace === true),
      groups: world.groups.filter((group) => group.pool === pool.name),
      nodes: [],
      nodeless: [],
    };
  });
  const [controlPlane = poolOf(CONTROL_PLANE, spec.controlPlane, spec, traits), ...workers] = all;
  const pools = new Map(all.map((pool) => [pool.name, pool]));
  const nodes = [...world.nodes.values()];
  const unclaimed: NodeInfo[] = [];
  const leftOut: NodeInfo[] = [];
  const notReady: NodeInfo[] = [];
  const heldOut: NodeInfo[] = [];
  const [standings, members] = [poolIndex.standings.valuesOf(nodes), all.map((pool) => pool.nodes)];
  nodes.forEach((node, index) => {
    const { pool, ready, heldOut: isHeld } = standings[index] as Standing;
    if (isHeld) heldOut.push(node);
    const others = pool < 0 && leftOutAs(node, spec.pools) ? leftOut : unclaimed;
    (members[pool] ?? others).push(node);
    if (!ready && others !== leftOut) notReady.push(node);
  });
  for (const machine of world.machines.values()) {
    if (!world.nodes.has(machine.node)) pools.get(machine.pool)?.nodeless.push(machine);
  }
  // S2: workers may go ahead of the control plane's template, but never of its version.
  const isBehind = ({ kubeletVersion }: NodeInfo): boolean => !kubeletVersion || isOlder(kubeletVersion, spec.version);
  const deferred = spec.controlPlane.defer === true && !controlPlane.nodes.some(isBehind);
  Object.assign(controlPlane, { deferred });
  return { controlPlane, workers, pools, nodes, unclaimed, leftOut, notReady, heldOut };
}

const fleets = new Memo<Fleet>();

/** The same object until a node, a machine or the spec changes, so it and its pools can key other memos. */
export function fleetOf(view: TimelessView): Fleet {
  const { world, record, traits } = view;
  const { spec, swaps, forgotten, reversible } = record;
  const maintains = onlyMaintains(record.run);
  const inputs = [world.fleetStamp, spec, traits.machines, swaps.length > 0, forgotten.length, reversible, maintains];
  return fleets.get(world, "", inputs, () => sortIntoPools(view));
}

export const revisionOn = (node: NodeInfo): string => node.annotations[REVISION_ANNOTATION] ?? BARE_REVISION;
/** A vendor's suffix makes no other version. */
export const runsVersion = ({ kubeletVersion }: NodeInfo, version: Version): boolean =>
  kubeletVersion !== undefined && isSameVersion(kubeletVersion, version);
export const isUnfinished = (node: NodeInfo): boolean => UNFINISHED_ANNOTATION in node.annotations;
export const adoptedBy = (record: ClusterRecord, pool: string): Adopted | undefined =>
  record.adopted.find((entry) => entry.pool === pool);

/** What the spec wants of the pool while the control plane is at `version`. */
export function goalAt(pool: Pool, version: Version): Goal {
  const pinned = pool.pinned && isOlder(pool.pinned, version) ? pool.pinned : undefined;
  return { version: pinned ?? version, revision: pool.revision, template: pool.template };
}

export const isNewInRun = (run: Pick<Run, "lastNodeAt"> | undefined, { createdAt }: NodeInfo): boolean =>
  createdAt > (run?.lastNodeAt ?? Number.POSITIVE_INFINITY);

export const isSameGoal = (a: Goal, b: Goal): boolean => a.version === b.version && a.revision === b.revision;
