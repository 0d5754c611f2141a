// One workload cluster under Cluster API, the same for the real controllers and for the stand-in.
import { setTimeout as sleep } from "node:timers/promises";
import { type ApiLab, waitFor } from "../../../../lab/api/index.ts";
import { Hosts } from "./hosts.ts";
import { controlPlaneRef, controlPlaneSpec, deploymentSpec, isAvailable, link, Things } from "./objects.ts";

/** The real controllers take about 45 s for each control-plane Machine. */
const LONGEST_WAIT_MS = 900_000;
export const EXTENSION = "lab";

export interface Shape {
  readonly name: string;
  readonly version: string;
  readonly topology: boolean;
  readonly controlPlane: number;
  readonly pools: Readonly<Record<string, number>>;
  /** For a topology. */
  readonly machinePools?: Readonly<Record<string, number>>;
  /** For the pools of a plain cluster, where it is not the control plane's. */
  readonly poolVersion?: string;
  /** A pool of a plain cluster with the OnDelete strategy. */
  readonly onDelete?: string;
}

/** Of what has happened since the cluster came up. */
export interface Log {
  /** In order: `POOL VERSION` for each machine that came up. */
  readonly made: string[];
  /** Machines that the stand-in chose for deletion without their having been nominated. */
  readonly unnominated: string[];
  /** Pods that the stand-in's Machine controller had to evict itself. */
  readonly evicted: string[];
  /** Changes that the stand-in saw, and that Cluster API's admission would have refused. */
  readonly refused: string[];
}

/** The ConfigMap from which Cluster API's test extension takes its answers. The stand-in reads it too. */
export const hookAnswersOf = (cluster: string): string =>
  `ConfigMap/${cluster}/${cluster}-${EXTENSION}-test-extension-hookresponses`;
export const answerKey = (hook: string, ...versions: string[]): string =>
  `${[hook, ...versions].join("-")}-preloadedResponse`;

export class Played {
  readonly things: Things;
  readonly hosts: Hosts;
  readonly log: Log = { made: [], unnominated: [], evicted: [], refused: [] };
  readonly #management: ApiLab;
  #isStopped = false;
  #running: Promise<void> | undefined;
  #failure: unknown;

  constructor(management: ApiLab, workload: ApiLab, name: string) {
    this.#management = management;
    this.things = new Things(management.api, name);
    this.hosts = new Hosts(workload, this.log.made);
  }

  /** Declares the cluster, repeats `reconcile` until `stop`, and waits until every machine is up. */
  async start(shape: Shape, reconcile: () => Promise<void>, idleMs: number): Promise<void> {
    const [kind, namespace, name] = hookAnswersOf(shape.name).split("/");
    await this.#management.api.create({ kind, metadata: { name, namespace } });
    await this.#declare(shape);
    const loop = async (): Promise<void> => {
      while (!this.#isStopped) {
        const { writes } = this.things;
        await reconcile();
        if (this.things.writes === writes) await sleep(idleMs);
      }
    };
    this.#running = loop().catch((error: unknown) => {
      this.#failure = error;
    });
    const sum = (pools = {}): number => Object.values<number>(pools).reduce((all, replicas) => all + replicas, 0);
    await this.until(`${shape.name} to come up`, async () => {
      const [machines, pools] = await Promise.all([this.things.list("Machine"), this.things.list("MachinePool")]);
      const inPools = pools.flatMap(({ status }) => status?.nodeRefs ?? []).length;
      return (
        machines.filter(isAvailable).length === shape.controlPlane + sum(shape.pools) &&
        inPools === sum(shape.machinePools)
      );
    });
    this.log.made.length = 0;
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#running;
    if (this.#failure) throw this.#failure;
  }

  /** Waits until `probe` gives something truthy. It fails when `reconcile` has. */
  until<T>(what: string | (() => string), probe: () => T | Promise<T>): Promise<NonNullable<T>> {
    const limits = { timeoutMs: LONGEST_WAIT_MS, intervalMs: 500 };
    return waitFor(what, () => (this.#failure ? Promise.reject(this.#failure) : probe()), limits);
  }

  /** Has a lifecycle hook block with that message. Returns how to let it go. */
  async block(message: string, hook: string, ...versions: string[]): Promise<() => Promise<unknown>> {
    const answer = (value: string | null): Promise<unknown> =>
      this.#management.api.patch(hookAnswersOf(this.things.cluster), {
        data: { [answerKey(hook, ...versions)]: value },
      });
    await answer(JSON.stringify({ status: "Success", retryAfterSeconds: 5, message }));
    return () => answer(null);
  }

  async #declare({
    name,
    version,
    topology,
    controlPlane,
    pools,
    machinePools,
    poolVersion = version,
    onDelete,
  }: Shape): Promise<void> {
    const { things } = this;
    if (topology) {
      const entries = (sizes?: Shape["pools"]) =>
        sizes && Object.entries(sizes).map(([pool, replicas]) => ({ name: pool, class: "worker", replicas }));
      const workers = { machineDeployments: entries(pools), machinePools: entries(machinePools) };
      const spec = { classRef: { name }, version, controlPlane: { replicas: controlPlane }, workers };
      await things.create("Cluster", { name, finalizers: ["cluster.cluster.x-k8s.io"] }, { topology: spec });
      return;
    }
    const infrastructureRef = link("infrastructure", "LabCluster", name);
    await things.create("Cluster", { name }, { controlPlaneRef: controlPlaneRef(name), infrastructureRef });
    await things.create("KubeadmControlPlane", { name: `${name}-cp` }, controlPlaneSpec(name, version, controlPlane));
    for (const [pool, replicas] of Object.entries(pools)) {
      const rollout = pool === onDelete ? { strategy: { type: "OnDelete" } } : undefined;
      await things.create(
        "MachineDeployment",
        { name: pool },
        { ...deploymentSpec(name, pool, poolVersion, replicas), rollout },
      );
    }
  }
}

/** Brings a cluster up in a namespace of its own name. The caller stops it. */
export type BringUp = (management: ApiLab, workload: ApiLab, shape: Shape) => Promise<Played>;
