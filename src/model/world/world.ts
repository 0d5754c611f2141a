import { refOf } from "../names.ts";
import type { ApiState, Change, Put } from "./change.ts";
import { type Group, isHealthyProbe, type Machine, type Probe, type ProbeHistory, type Spare } from "./machines.ts";
import type { Autoscaler, NodeInfo, Owner, PodInfo, Volume, Workload } from "./objects.ts";
import { PodIndex } from "./podIndex.ts";

/** Two healthy answers further apart than this say nothing about the time between them. */
const LONGEST_PROBE_GAP_MS = 10_000;
const FLEET_KINDS = new Set<Change["kind"]>(["node", "machine", "groups", "spares"]);

/** Everything that has been observed. Only `apply` and `noteProbe` change it; the core only reads. */
export class World {
  readonly pods = new PodIndex((uid) => this.#workloads.get(uid)?.replicas);
  readonly #nodes = new Map<string, NodeInfo>();
  readonly #workloads = new Map<string, Workload>();
  readonly #workloadsByOwner = new Map<string, Map<string, Workload>>();
  /** The answers of `workloadRefOf` by the UID of a known controller, since a workload last changed. */
  readonly #refs = new Map<string, { readonly owner: Owner; readonly namespace: string; readonly ref: string }>();
  readonly #autoscalers = new Map<string, Autoscaler>();
  readonly #volumes = new Map<string, Volume>();
  readonly #volumesByClaim = new Map<string, Volume>();
  readonly #machines = new Map<string, Machine>();
  readonly #probes = new Map<string, ProbeHistory>();
  #spares: readonly Spare[] = [];
  #groups: readonly Group[] = [];
  #api: ApiState = { state: "up" };
  #fleetStamp = 0;
  #volumeStamp = 0;
  #workloadStamp = 0;
  #stamp = 0;

  get nodes(): ReadonlyMap<string, NodeInfo> {
    return this.#nodes;
  }
  /** By UID. */
  get workloads(): ReadonlyMap<string, Workload> {
    return this.#workloads;
  }
  get autoscalers(): ReadonlyMap<string, Autoscaler> {
    return this.#autoscalers;
  }
  get volumes(): ReadonlyMap<string, Volume> {
    return this.#volumes;
  }
  get machines(): ReadonlyMap<string, Machine> {
    return this.#machines;
  }
  get probes(): ReadonlyMap<string, ProbeHistory> {
    return this.#probes;
  }
  get spares(): readonly Spare[] {
    return this.#spares;
  }
  get groups(): readonly Group[] {
    return this.#groups;
  }
  get api(): ApiState {
    return this.#api;
  }
  /** Differs whenever a node, a machine, a group or a spare has changed. For memos. */
  get fleetStamp(): number {
    return this.#fleetStamp;
  }
  /** Differs whenever a volume has changed. For memos. */
  get volumeStamp(): number {
    return this.#volumeStamp;
  }

  /** Differs whenever a workload has changed. For memos. */
  get workloadStamp(): number {
    return this.#workloadStamp;
  }
  /** Differs whenever anything but a probe has changed. For memos. */
  get stamp(): number {
    return this.#stamp;
  }

  /** Kubernetes names the claim of a generic ephemeral volume after the pod and the volume. */
  ephemeralVolumesOf({ namespace, name, ephemerals = [] }: PodInfo): Volume[] {
    return ephemerals.flatMap((volume) => this.#volumesByClaim.get(`${namespace}/${name}-${volume}`) ?? []);
  }

  volumesOf(pod: PodInfo): Volume[] {
    return pod.claims.flatMap((claim) => this.#volumesByClaim.get(`${pod.namespace}/${claim}`) ?? []);
  }

  /** The Deployment above a ReplicaSet, else the pod's own controller, when it is known. */
  workloadOf(pod: PodInfo): Workload | undefined {
    const controller = pod.owner && this.#workloads.get(pod.owner.uid);
    return (controller?.owner && this.#workloads.get(controller.owner.uid)) ?? controller;
  }

  /** The ReplicaSets of a Deployment, or of whatever else has that UID. */
  workloadsOwnedBy(uid: string): Iterable<Workload> {
    return this.#workloadsByOwner.get(uid)?.values() ?? [];
  }

  /** `Kind/namespace/name` of what the pod belongs to, or of the pod itself. */
  workloadRefOf(pod: PodInfo): string {
    const { owner, namespace } = pod;
    if (!owner) return refOf("Pod", pod);
    const known = this.#refs.get(owner.uid);
    if (known?.owner === owner && known.namespace === namespace) return known.ref;
    const { kind, name } = this.workloadOf(pod) ?? owner;
    const ref = refOf(kind, { namespace, name });
    if (this.#workloads.has(owner.uid)) this.#refs.set(owner.uid, { owner, namespace, ref });
    return ref;
  }

  apply(change: Change): void {
    this.#stamp++;
    if (FLEET_KINDS.has(change.kind)) this.#fleetStamp++;
    if ("put" in change) this.#put(change);
    else if ("drop" in change) this.#drop(change.kind, change.drop);
    else if (change.kind === "api") this.#api = change.api;
    else if (change.kind === "groups") this.#groups = change.groups;
    else this.#spares = change.spares;
  }

  /** `answer` is the probe, or why the host could not be asked. */
  noteProbe(node: string, answer: Probe | string, askedAt: number, answeredAt: number): void {
    const [probe, error] = typeof answer === "string" ? [undefined, answer] : [answer, undefined];
    const last = this.#probes.get(node);
    const unbroken = last !== undefined && askedAt - last.answeredAt <= LONGEST_PROBE_GAP_MS;
    const since = (unbroken ? last.healthySince : undefined) ?? answeredAt;
    const healthySince = probe && isHealthyProbe(probe) ? since : undefined;
    this.#probes.set(node, { probe, error, askedAt, answeredAt, healthySince });
  }

  /** The changes that would build a copy of this world, probes aside. */
  *contents(): Generator<Change> {
    yield { kind: "api", api: this.#api };
    yield { kind: "spares", spares: this.#spares };
    if (this.#groups.length > 0) yield { kind: "groups", groups: this.#groups };
    for (const put of this.#nodes.values()) yield { kind: "node", put };
    for (const put of this.#machines.values()) yield { kind: "machine", put };
    for (const put of this.#workloads.values()) yield { kind: "workload", put };
    for (const put of this.#autoscalers.values()) yield { kind: "autoscaler", put };
    for (const put of this.#volumes.values()) yield { kind: "volume", put };
    for (const put of this.pods.budgets.values()) yield { kind: "budget", put };
    for (const put of this.pods.all.values()) yield { kind: "pod", put };
  }

  #put({ kind, put }: Put): void {
    if (kind === "pod") this.pods.putPod(put);
    else if (kind === "budget") this.pods.putBudget(put);
    else if (kind === "node") this.#nodes.set(put.name, put);
    else if (kind === "workload") this.#setWorkload(put.uid, put);
    else if (kind === "autoscaler") this.#autoscalers.set(put.uid, put);
    else if (kind === "machine") this.#machines.set(put.name, put);
    else this.#putVolume(put);
  }

  #drop(kind: Put["kind"], key: string): void {
    if (kind === "pod") this.pods.dropPod(key);
    else if (kind === "budget") this.pods.dropBudget(key);
    else if (kind === "node") this.#dropNode(key);
    else if (kind === "workload") this.#setWorkload(key, undefined);
    else if (kind === "autoscaler") this.#autoscalers.delete(key);
    else if (kind === "machine") this.#machines.delete(key);
    else this.#dropVolume(key);
  }

  #setWorkload(uid: string, workload: Workload | undefined): void {
    const [before, owner] = [this.#workloads.get(uid)?.owner?.uid ?? "", workload?.owner?.uid];
    const siblings = this.#workloadsByOwner.get(before);
    if (siblings?.delete(uid) && siblings.size === 0) this.#workloadsByOwner.delete(before);
    if (workload && owner) {
      this.#workloadsByOwner.set(owner, (this.#workloadsByOwner.get(owner) ?? new Map()).set(uid, workload));
    }
    if (workload) this.#workloads.set(uid, workload);
    else this.#workloads.delete(uid);
    this.#workloadStamp++;
    if (this.#refs.size > 0) this.#refs.clear();
    this.pods.noteScale(uid);
  }

  #dropNode(name: string): void {
    this.#nodes.delete(name);
    this.#probes.delete(name);
  }

  #putVolume(volume: Volume): void {
    this.#dropVolume(volume.name);
    this.#volumes.set(volume.name, volume);
    if (volume.claim !== undefined) this.#volumesByClaim.set(volume.claim, volume);
  }

  #dropVolume(name: string): void {
    this.#volumeStamp++;
    const claim = this.#volumes.get(name)?.claim;
    if (claim !== undefined && this.#volumesByClaim.get(claim)?.name === name) this.#volumesByClaim.delete(claim);
    this.#volumes.delete(name);
  }
}

export function worldOf(changes: Iterable<Change>): World {
  const world = new World();
  for (const change of changes) world.apply(change);
  return world;
}
