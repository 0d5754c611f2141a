import { type ApiClient, ignoring } from "./client.ts";
import { type Copy, copyForLab, RECREATED_KINDS } from "./load-copies.ts";
import type { Nodes } from "./nodes.ts";
import { CONTROL_PLANE_ROLE, controllerOf, type KubeObject, MIRROR, type Node, type Pod, refOf } from "./objects.ts";
import { eachInParallel } from "./wait.ts";

export interface LoadOptions {
  /** Multiplies start times and grace periods: 0.1 runs the cluster ten times as fast. */
  scale?: number;
  /** False leaves control-plane nodes without mirror pods if the input has none for them. */
  addMirrorPods?: boolean;
}

export interface Loaded {
  /** Objects of other kinds, and objects that were being deleted. */
  skipped: string[];
  /** Objects whose owner is not in the input. They lose that reference, or the garbage collector would take them. */
  orphaned: string[];
}

interface Lab {
  api: ApiClient;
  nodes: Nodes;
  /** Runs `work` with no controller manager and no kubelets, so that they meet the cluster only once it is whole. */
  frozen(work: () => Promise<void>): Promise<void>;
  settled(): Promise<void>;
}

/** These controllers replace pods that lack the hash of their present template, which only they can work out. */
const HASHED_KINDS = ["StatefulSet", "DaemonSet"];

export async function load(lab: Lab, objects: KubeObject[], options: LoadOptions): Promise<Loaded> {
  const isWanted = (object: KubeObject): boolean =>
    RECREATED_KINDS.includes(object.kind) && !object.metadata.deletionTimestamp;
  const wanted = objects.filter(isWanted);
  const copies = copyForLab(wanted, options.scale ?? 1);
  const creation = new Creation(lab);
  await lab.frozen(() => creation.createAll(copies));
  if (options.addMirrorPods !== false) await addMissingMirrorPods(lab, wanted);
  await lab.settled();
  // Frozen again, or a controller might see its strategy before it sees the labels.
  if (wanted.some(({ kind }) => HASHED_KINDS.includes(kind)))
    await lab.frozen(() => resumeUpdates(lab.api, wanted, creation.created));
  await lab.settled();
  return { skipped: objects.filter((object) => !isWanted(object)).map(refOf), orphaned: creation.orphaned };
}

class Creation {
  /** By ref. */
  readonly created = new Map<string, KubeObject>();
  readonly orphaned: string[] = [];
  readonly #lab: Lab;

  constructor(lab: Lab) {
    this.#lab = lab;
  }

  async createAll(copies: Copy[]): Promise<void> {
    for (const kind of RECREATED_KINDS) {
      await eachInParallel(
        copies.filter(({ object }) => object.kind === kind),
        (copy) => this.#create(copy),
      );
    }
  }

  async #create({ object, status }: Copy): Promise<void> {
    const { api, nodes } = this.#lab;
    const draft = { ...object, metadata: { ...object.metadata, ownerReferences: this.#ownersInLab(object) } };
    if (HASHED_KINDS.includes(object.kind)) draft.spec = { ...object.spec, updateStrategy: { type: "OnDelete" } };
    if (object.kind === "Node")
      draft.status = { ...object.status, addresses: nodes.loopbackAddresses(object.metadata.name) };
    const mayExist = object.kind === "Namespace" || object.kind === "PriorityClass";
    const created = await api.create(draft).catch(mayExist ? ignoring(409) : ignoring());
    if (!created) return;
    this.created.set(refOf(created), created);
    if (status) await api.patch(`${refOf(created)}/status`, { status });
    // The scheduler's binding leaves no trace in managedFields. Creating a pod on its node does, and the pod would pass
    // for one whose controller sets `nodeName`.
    if (object.kind === "Pod" && !object.metadata.annotations?.[MIRROR])
      await api.patch(refOf(created), { metadata: { managedFields: [{}] } });
  }

  #ownersInLab(object: KubeObject): KubeObject["metadata"]["ownerReferences"] {
    return object.metadata.ownerReferences?.flatMap((owner) => {
      const { kind, name } = owner;
      const inLab =
        this.created.get(`${kind}/${object.metadata.namespace}/${name}`) ?? this.created.get(`${kind}/${name}`);
      if (!inLab) this.orphaned.push(refOf(object));
      return inLab ? [{ ...owner, uid: inLab.metadata.uid ?? "" }] : [];
    });
  }
}

async function addMissingMirrorPods({ api, nodes }: Lab, objects: KubeObject[]): Promise<void> {
  const mirrored = new Set(
    objects.filter(({ metadata }) => metadata.annotations?.[MIRROR]).map(({ spec }) => spec?.nodeName),
  );
  const bare = objects.filter(
    ({ kind, metadata }) =>
      kind === "Node" && metadata.labels?.[CONTROL_PLANE_ROLE] !== undefined && !mirrored.has(metadata.name),
  );
  await eachInParallel(bare, async (node) => nodes.addMirrorPods(await api.get<Node>(refOf(node))));
}

/** Labels the loaded pods as up to date, then gives their controllers back the update strategy that they came with. */
async function resumeUpdates(api: ApiClient, originals: KubeObject[], created: Map<string, KubeObject>): Promise<void> {
  const label = "controller-revision-hash";
  const hashes = new Map<string | undefined, string | undefined>();
  for (const revision of await api.list("ControllerRevision")) {
    const owner = controllerOf(revision);
    hashes.set(owner?.uid, owner?.kind === "DaemonSet" ? revision.metadata.labels?.[label] : revision.metadata.name);
  }
  const pods = [...created.values()].filter((object) => object.kind === "Pod" && hashes.has(controllerOf(object)?.uid));
  await eachInParallel(pods, (pod) =>
    api
      .patch<Pod>(refOf(pod), { metadata: { labels: { [label]: hashes.get(controllerOf(pod)?.uid) } } })
      .catch(ignoring(404)),
  );
  const owners = originals.filter(({ kind }) => HASHED_KINDS.includes(kind));
  await eachInParallel(owners, (owner) =>
    api.patch(refOf(owner), { spec: { updateStrategy: owner.spec?.updateStrategy ?? null } }),
  );
}
