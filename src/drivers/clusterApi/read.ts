import { setMaxListeners } from "node:events";
import type { Api } from "../../io/kube/api.ts";
import { type Collection, pages } from "../../io/kube/collection.ts";
import { answered } from "../../io/kube/faults.ts";
import { type Mirror, Reflector } from "../../io/kube/reflector.ts";
import { CORE_GROUP, SIDERO_GROUP } from "../../model/clusterApi/names.ts";
import { type ClusterId, type ObjectReference, type Resource, refTo } from "../../model/clusterApi/resources.ts";
import { isResource, slimResource } from "../../model/clusterApi/slim.ts";
import { type Fields, fields } from "../../model/objects/fields.ts";
import { collectionOf, type Kind, Kinds, type Served } from "./kinds.ts";

interface Need extends Kind {
  /** It only sharpens a diagnosis, so a user who may not read it does without. */
  readonly optional?: boolean;
  /** When it is not the Cluster's. */
  readonly namespace?: string;
}

export interface Listing {
  readonly served: Served;
  readonly collection: Collection;
  readonly optional: boolean;
  readonly resources: readonly Resource[];
}

export const CLUSTER: Kind = { group: CORE_GROUP, kind: "Cluster" };
export const MACHINE: Kind = { group: CORE_GROUP, kind: "Machine" };
/** Optional, since the roles that earlier releases installed may not read it. A plan says when it was not read. */
export const DRAIN_RULE: Need = { group: CORE_GROUP, kind: "MachineDrainRule", optional: true };
const CORE: readonly Need[] = [
  CLUSTER,
  MACHINE,
  ...["MachineDeployment", "MachineSet", "MachinePool"].map((kind) => ({ group: CORE_GROUP, kind })),
  DRAIN_RULE,
];
const SIDERO = ["ServerClass", "Server", "Environment"].map((kind) => ({ group: SIDERO_GROUP, kind, optional: true }));

/** A template's kind leads to the kind that is made from it too, since there may be none of that yet. */
function partsAt(link: ObjectReference | undefined): Need[] {
  if (!link) return [];
  const isRead = (kind: string): boolean => isResource({ apiVersion: `${link.group}/`, kind });
  const kinds = new Set([link.kind, link.kind.replace(/Template$/, "")].filter(isRead));
  return [
    ...[...kinds].map((kind) => ({ group: link.group, kind, optional: true })),
    ...(kinds.has("MetalMachine") ? SIDERO : []),
  ];
}

function neededBy(resource: Resource, everywhere: boolean): Need[] {
  if (resource.role === "owner" || resource.role === "machine") {
    return [...partsAt(resource.infrastructure), ...partsAt(resource.bootstrap)];
  }
  if (resource.role !== "cluster") return [];
  const { controlPlane, topology } = resource;
  const namespace = everywhere ? undefined : topology?.class.namespace;
  return [
    ...(controlPlane ? [controlPlane] : []),
    ...(topology ? [{ group: CORE_GROUP, kind: "ClusterClass", optional: true, namespace }] : []),
  ];
}

const withKind = ({ apiVersion, kind }: Served, item: unknown): Fields => ({
  apiVersion,
  kind,
  ...fields(item),
});

export class Reader {
  readonly api: Api;
  readonly kinds: Kinds;

  constructor(api: Api) {
    this.api = api;
    this.kinds = new Kinds(api);
  }

  /** Undefined when the kind is not served. */
  async list(need: Need, namespace?: string, onObject?: (object: Fields) => void): Promise<Listing | undefined> {
    const served = await this.kinds.find(need);
    if (!served) return undefined;
    const { optional = false } = need;
    const collection = collectionOf(served, need.namespace ?? namespace);
    const resources: Resource[] = [];
    try {
      for await (const { items } of pages(this.api, collection)) {
        for (const object of items.map((item) => withKind(served, item))) {
          const resource = slimResource(object);
          if (resource) resources.push(resource);
          onObject?.(object);
        }
      }
    } catch (error) {
      if (optional && answered(error, 403)) return undefined;
      throw error;
    }
    return { served, collection, optional, resources };
  }

  /** The core kinds, and then whatever they refer to: for one cluster, or for all. */
  async listAll(id: ClusterId | undefined, onObject?: (object: Fields) => void): Promise<Listing[]> {
    const listings: Listing[] = [];
    const asked = new Set<string>();
    const isNew = ({ group, kind }: Need): boolean =>
      !asked.has(`${group}/${kind}`) && Boolean(asked.add(`${group}/${kind}`));
    const isWanted = ({ cluster }: Resource): boolean => !id || (cluster ?? id.name) === id.name;
    for (let needs = CORE.filter(isNew); needs.length > 0; ) {
      const found = await Promise.all(needs.map((need) => this.list(need, id?.namespace, onObject)));
      const round = found.filter((listing) => listing !== undefined);
      listings.push(...round);
      const resources = round.flatMap((listing) => listing.resources).filter(isWanted);
      needs = resources.flatMap((resource) => neededBy(resource, !id)).filter(isNew);
    }
    return listings;
  }
}

/** One rollout step changes several objects at once. */
const GATHER_MS = 20;
/** Some of what is said of a cluster follows from the time alone. */
const REFRESH_MS = 15_000;

export interface Mirrored {
  readonly resources: readonly Resource[];
  /** Why they may be out of date. */
  readonly error: string | undefined;
}

/** Keeps the listed collections current until the signal, and tells of them at once and after each change. */
export function mirror(
  api: Api,
  listings: readonly Listing[],
  tell: (seen: Mirrored) => void,
  signal: AbortSignal,
): void {
  setMaxListeners(0, signal);
  const held = new Map<Listing, Map<string, Resource>>();
  const errors = new Map<Listing, string>();
  let isGathering = false;
  const tellNow = (): void => {
    isGathering = false;
    if (signal.aborted) return;
    tell({ resources: [...held.values()].flatMap((kind) => [...kind.values()]), error: [...errors.values()][0] });
  };
  const changed = (): void => {
    if (!isGathering) setTimeout(tellNow, GATHER_MS);
    isGathering = true;
  };
  const keyed = (resources: readonly Resource[]): Map<string, Resource> =>
    new Map(resources.map((resource) => [refTo(resource), resource]));

  for (const listing of listings) {
    held.set(listing, keyed(listing.resources));
    const slim = (item: unknown): Resource[] => [slimResource(withKind(listing.served, item)) ?? []].flat();
    const ofKind: Mirror = {
      async replace(pages) {
        const listed: Resource[] = [];
        for await (const page of pages) listed.push(...page.flatMap(slim));
        held.set(listing, keyed(listed));
        changed();
      },
      put(item) {
        for (const resource of slim(item)) held.get(listing)?.set(refTo(resource), resource);
        changed();
      },
      drop(item) {
        for (const resource of slim(item)) held.get(listing)?.delete(refTo(resource));
        changed();
      },
      inTouch() {
        if (errors.delete(listing)) changed();
      },
      outOfTouch(error) {
        if (!listing.optional) errors.set(listing, error);
        changed();
      },
    };
    void new Reflector(api, listing.collection, ofKind, signal).run();
  }
  const refresher = setInterval(changed, REFRESH_MS).unref();
  signal.addEventListener("abort", () => clearInterval(refresher));
  tellNow();
}
