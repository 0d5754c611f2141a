// One cluster, put together from the objects of its management cluster. A dump may lack any kind of them.

import {
  CONTROL_PLANE_GROUP,
  CONTROL_PLANE_LABEL,
  DEFER,
  DEPLOYMENT_LABEL,
  ENTRY_LABELS,
  HOLD_SEQUENCE,
  MACHINE_POOL_LABEL,
  OURS,
} from "../../model/clusterApi/names.ts";
import {
  type ClusterId,
  type ClusterResource,
  type MachineOwner,
  type MachineResource,
  type ObjectReference,
  type Part,
  type Resource,
  refTo,
  type SideroResource,
  type TopologyEntry,
} from "../../model/clusterApi/resources.ts";
import { CONTROL_PLANE, DEFAULT_POOL } from "../../model/names.ts";
import { newestOf, type Version } from "../../model/version.ts";
import type { DrainRule } from "../../model/world/drainRules.ts";
import { drainRulesFor, type Namespaces } from "./drainRules.ts";
import { admittedOutdated, isOutdated } from "./outdated.ts";

export interface ClusterMachine extends MachineResource {
  readonly outdated: boolean;
  readonly drainRules: readonly DrainRule[];
}

/** The control plane or a pool of workers. */
export interface NodeGroup {
  readonly pool: string;
  /** As reasons name it. */
  readonly ref: string;
  /** Undefined for Machines that nothing keeps, and for a topology's entry that has no object yet. */
  readonly owner: MachineOwner | undefined;
  readonly entry: TopologyEntry | undefined;
  /** A MachineDeployment's. */
  readonly sets: readonly MachineOwner[];
  readonly desired: number;
  /** What a Machine made now would run. */
  readonly version: Version | undefined;
  readonly machines: readonly ClusterMachine[];
}

export interface ManagedCluster extends ClusterId {
  readonly seenAt: number;
  readonly object: ClusterResource | undefined;
  /** Its topology's, else its control plane's. */
  readonly version: Version | undefined;
  /** All that its ClusterClass allows; empty when that allows any. */
  readonly classVersions: readonly Version[];
  readonly controlPlane: NodeGroup;
  readonly workers: readonly NodeGroup[];
  readonly sidero: readonly SideroResource[];
  partAt(link: ObjectReference | undefined): Part | undefined;
}

const isControlPlaneMachine = ({ labels, owner }: MachineResource): boolean =>
  CONTROL_PLANE_LABEL in labels || owner?.group === CONTROL_PLANE_GROUP;
const entryNameOf = ({ labels }: Resource): string | undefined => ENTRY_LABELS.map((key) => labels[key]).find(Boolean);

function indexOf<Found extends Resource>(
  all: readonly Found[],
): (link?: Omit<ObjectReference, "group">) => Found | undefined {
  const byKey = new Map(all.map((each) => [`${each.kind}/${each.name}`, each]));
  return (link) => link && byKey.get(`${link.kind}/${link.name}`);
}

export function assemble(
  id: ClusterId,
  resources: readonly Resource[],
  now: number,
  namespaces?: Namespaces,
): ManagedCluster {
  const near = resources.filter(({ namespace }) => namespace === id.namespace);
  const own = near.filter(({ cluster }) => cluster === id.name).sort((a, b) => a.name.localeCompare(b.name));
  const object = own.find((each) => each.role === "cluster");
  const topology = object?.topology;
  const ownerAt = indexOf(near.filter((each) => each.role === "owner"));
  const partAt = indexOf(near.filter((each) => each.role === "part"));
  const machines = own.filter((each) => each.role === "machine");
  const owners = own.filter((each) => each.role === "owner");
  const rules = near.filter((each) => each.role === "drainRule");
  const drainRulesOf = drainRulesFor(rules, object?.labels ?? {}, namespaces);

  const nodeGroupOf = (
    pool: string,
    owner?: MachineOwner,
    members: MachineResource[] = [],
    entry?: TopologyEntry,
  ): NodeGroup => {
    const setOf = ({ owner: parent }: MachineResource): MachineOwner | undefined =>
      owner?.kind === "MachineDeployment" && parent?.kind === "MachineSet" ? ownerAt(parent) : undefined;
    const staying = members.filter(({ deleting }) => !deleting);
    const planned = pool === CONTROL_PLANE ? topology?.controlPlaneReplicas : entry?.replicas;
    const isSeenOutdated = (each: MachineResource): boolean =>
      isOutdated(each, { owner, set: setOf(each), partAt }, now);
    const admitted = members.some(isSeenOutdated) ? [] : admittedOutdated(owner, members);
    return {
      pool,
      ref: owner ? refTo(owner) : `Pool/${pool}`,
      owner,
      entry,
      sets: owners.filter((set) => set.kind === "MachineSet" && owner !== undefined && ownerAt(set.owner) === owner),
      desired: owner?.replicas ?? planned ?? (staying.length || (entry ? 1 : 0)),
      version: owner?.version ?? newestOf(staying.flatMap(({ version }) => version ?? [])),
      machines: members.map((each) => ({
        ...each,
        outdated: isSeenOutdated(each) || admitted.includes(each),
        drainRules: drainRulesOf(each),
      })),
    };
  };

  const masters = machines.filter(isControlPlaneMachine);
  const controlPlaneOwner =
    ownerAt(object?.controlPlane) ??
    masters.map(({ owner }) => ownerAt(owner)).find(Boolean) ??
    owners.find(({ group }) => group === CONTROL_PLANE_GROUP);
  const controlPlane = nodeGroupOf(CONTROL_PLANE, controlPlaneOwner, masters);

  const poolOf = (each: Resource): string => entryNameOf(each) ?? each.name;
  const poolOfMachine = (machine: MachineResource): string => {
    const { labels, owner } = machine;
    const parent = ownerAt(owner);
    const named = labels[DEPLOYMENT_LABEL] ?? labels[MACHINE_POOL_LABEL];
    const top =
      ownerAt(parent?.kind === "MachineSet" ? parent.owner : owner) ??
      ownerAt(named === undefined ? undefined : { kind: "MachineDeployment", name: named });
    return top ? poolOf(top) : (entryNameOf(machine) ?? named ?? parent?.owner?.name ?? owner?.name ?? DEFAULT_POOL);
  };
  const members = new Map<string, MachineResource[]>();
  for (const machine of machines.filter((each) => !isControlPlaneMachine(each))) {
    const pool = poolOfMachine(machine);
    const list = members.get(pool) ?? [];
    list.push(machine);
    members.set(pool, list);
  }
  const tops = owners.filter(({ kind }) => kind === "MachineDeployment" || kind === "MachinePool");
  const entries = topology?.entries ?? [];
  const pools = new Set([...entries.map(({ name }) => name), ...tops.map(poolOf), ...members.keys()]);
  const workers = [...pools].map((pool) => {
    const owner = tops.find((each) => poolOf(each) === pool);
    const isEntry = ({ name }: TopologyEntry): boolean => name === pool && (!owner || entryNameOf(owner) === name);
    return nodeGroupOf(pool, owner, members.get(pool), entries.find(isEntry));
  });

  const isItsClass = ({ namespace, name }: ClusterId): boolean =>
    namespace === topology?.class.namespace && name === topology.class.name;
  return {
    ...id,
    seenAt: now,
    object,
    version: topology?.version ?? controlPlane.version,
    classVersions: resources.filter((each) => each.role === "class").find(isItsClass)?.versions ?? [],
    controlPlane,
    workers,
    sidero: resources.filter((each) => each.role === "sidero"),
    partAt,
  };
}

export const nodeGroupsOf = ({ controlPlane, workers }: ManagedCluster): NodeGroup[] => [controlPlane, ...workers];
export const clusterRef = ({ namespace, name }: ClusterId): string => `Cluster/${namespace}/${name}`;

/** A MachinePool whose infrastructure provider makes no Machines. */
export const hasOnlyNodes = ({ owner, machines }: NodeGroup): boolean =>
  owner?.kind === "MachinePool" && machines.length === 0;

export interface Deferral {
  readonly annotation: string;
  /** The entry that carries it. */
  readonly on: string;
  readonly ours: boolean;
}

/** What keeps a topology's pool at its version. Someone else's annotation comes before refit's own. */
export function deferralOf({ object }: ManagedCluster, { entry }: NodeGroup): Deferral | undefined {
  if (!entry) return undefined;
  const alike = object?.topology?.entries.filter(({ kind }) => kind === entry.kind) ?? [];
  const holder = alike.slice(0, alike.indexOf(entry) + 1).find(({ annotations }) => HOLD_SEQUENCE in annotations);
  if (holder) return { annotation: HOLD_SEQUENCE, on: holder.name, ours: false };
  const value = entry.annotations[DEFER];
  return value === undefined ? undefined : { annotation: DEFER, on: entry.name, ours: value === OURS };
}
