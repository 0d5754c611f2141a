import type { FleetWorkload, HardShape } from "./fleet.ts";

export const FLEET_VERSION = "v1.33.4";
/** Every pod's grace period, and the time that it takes to stop. */
export const STOP_SECONDS = 10;

export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string; readonly uid: string };
  readonly spec: Readonly<Record<string, unknown>>;
  readonly status: Readonly<Record<string, unknown>>;
}

interface Template {
  readonly metadata: { readonly labels: Record<string, string> };
  readonly spec: { readonly terminationGracePeriodSeconds: number; readonly containers: readonly object[] };
}

const CONTROL_PLANE_ROLE = "node-role.kubernetes.io/control-plane";
const WORKLOADS_PER_NAMESPACE = 25;
const ONE_NAMESPACE = "prod";
const AGENT_START_SECONDS = 3;
const PADDING = Array.from({ length: 72 }, (_, n) => ({
  name: `FEATURE_OPTION_${n}`,
  value: `plain-padding-text-${n}`,
}));

export const workerName = (index: number): string => `worker-${String(index).padStart(4, "0")}`;

const timeAt = (seconds: number): string =>
  `${new Date(Date.UTC(2026, 0, 1, 0, 0, seconds)).toISOString().slice(0, 19)}Z`;
const met = (type: string, seconds: number): object => ({ type, status: "True", lastTransitionTime: timeAt(seconds) });

const templateOf = (app: string, cpu: string, memory: string): Template => ({
  metadata: { labels: { app } },
  spec: {
    terminationGracePeriodSeconds: STOP_SECONDS,
    containers: [{ name: "app", image: "example.com/service:1", resources: { requests: { cpu, memory } } }],
  },
});

function keptApart(template: Template): Template {
  const term = { labelSelector: { matchLabels: template.metadata.labels }, topologyKey: "kubernetes.io/hostname" };
  const placement = {
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
    topologySpreadConstraints: [{ ...term, maxSkew: 1, whenUnsatisfiable: "DoNotSchedule" }],
  };
  return { ...template, spec: { ...template.spec, ...placement } };
}

const under = ({ apiVersion, kind, metadata: { name, namespace, uid } }: KubeObject): object => ({
  namespace,
  ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
});

/** Makes one fleet's objects, numbering their UIDs. */
class Maker {
  readonly #padded: boolean;
  #made = 0;

  constructor(padded: boolean) {
    this.#padded = padded;
  }

  #metadata(name: string, more: object): KubeObject["metadata"] {
    const uid = `f1ee7000-0000-4000-8000-${(++this.#made).toString(16).padStart(12, "0")}`;
    return { name, uid, ...{ generation: 1, creationTimestamp: timeAt(0) }, ...more };
  }

  node(name: string, index: number, controlPlane: boolean): KubeObject {
    const labels = {
      "kubernetes.io/hostname": name,
      "kubernetes.io/os": "linux",
      "topology.kubernetes.io/zone": `zone-${1 + (index % 3)}`,
      ...(controlPlane && { [CONTROL_PLANE_ROLE]: "" }),
    };
    const size = { cpu: "16", memory: "64Gi", pods: "110" };
    const nodeInfo = {
      kubeletVersion: FLEET_VERSION,
      containerRuntimeVersion: "containerd://2.1.4",
      operatingSystem: "linux",
      architecture: "amd64",
      osImage: "Debian GNU/Linux 13",
      kernelVersion: "6.12.0",
      machineID: `machine-${name}`,
      systemUUID: `system-${name}`,
      bootID: `boot-${name}`,
    };
    return {
      apiVersion: "v1",
      kind: "Node",
      metadata: this.#metadata(name, { labels }),
      spec: controlPlane ? { taints: [{ key: CONTROL_PLANE_ROLE, effect: "NoSchedule" }] } : {},
      status: { capacity: size, allocatable: size, nodeInfo, conditions: [met("Ready", 0)] },
    };
  }

  controller(kind: string, name: string, home: object, template: Template, replicas?: number): KubeObject {
    return {
      apiVersion: "apps/v1",
      kind,
      metadata: this.#metadata(name, home),
      spec: { replicas, template, selector: { matchLabels: template.metadata.labels } },
      status: { observedGeneration: 1, replicas, readyReplicas: replicas },
    };
  }

  pod(owner: KubeObject, ordinal: number, template: Template, worker: number, startSeconds: number): KubeObject {
    const containers = template.spec.containers.map((each) => (this.#padded ? { ...each, env: PADDING } : each));
    return {
      apiVersion: "v1",
      kind: "Pod",
      metadata: this.#metadata(`${owner.metadata.name}-${ordinal}`, { ...under(owner), ...template.metadata }),
      spec: { ...template.spec, containers, nodeName: workerName(worker) },
      status: { phase: "Running", conditions: [met("PodScheduled", 0), met("Ready", startSeconds)] },
    };
  }

  budget(name: string, namespace: string, pods: number, allowed: number, spec: object): KubeObject {
    const counts = { expectedPods: pods, currentHealthy: pods, desiredHealthy: pods - allowed };
    return {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: this.#metadata(name, { namespace }),
      spec: { ...spec },
      status: { observedGeneration: 1, disruptionsAllowed: allowed, ...counts },
    };
  }
}

function* workloadItems(
  make: Maker,
  workload: FleetWorkload,
  namespace: string,
  isApart: boolean,
): Generator<KubeObject> {
  const { name, stateful, allowed, startSeconds, nodes } = workload;
  const plain = templateOf(name, "300m", "1Gi");
  const template = isApart ? keptApart(plain) : plain;
  const top = make.controller(stateful ? "StatefulSet" : "Deployment", name, { namespace }, template, nodes.length);
  const owner = stateful ? top : make.controller("ReplicaSet", `${name}-5c4b`, under(top), template, nodes.length);
  yield* new Set([top, owner]);
  for (const [ordinal, worker] of nodes.entries()) yield make.pod(owner, ordinal, template, worker, startSeconds);
  if (allowed === null) return;
  const spec = { selector: { matchLabels: { app: name } }, maxUnavailable: allowed };
  yield make.budget(name, namespace, nodes.length, allowed, spec);
}

/** Owners come before what they own, and nodes before their pods. */
export function* itemsOf(
  workers: number,
  workloads: readonly FleetWorkload[],
  padded: boolean,
  hard?: HardShape,
): Generator<KubeObject> {
  const make = new Maker(padded);
  for (const index of [0, 1, 2]) yield make.node(`cp-${index}`, index, true);
  const template = templateOf("agent", "50m", "64Mi");
  const agent = make.controller("DaemonSet", "agent", { namespace: "kube-system" }, template);
  yield agent;
  for (let index = 0; index < workers; index++) {
    yield make.node(workerName(index), index, false);
    yield make.pod(agent, index, template, index, AGENT_START_SECONDS);
  }
  for (const [index, workload] of workloads.entries()) {
    const namespace = hard ? ONE_NAMESPACE : `team-${Math.floor(index / WORKLOADS_PER_NAMESPACE)}`;
    const own = hard === "one-budget" ? { ...workload, allowed: null } : workload;
    yield* workloadItems(make, own, namespace, hard === "anti-affinity" && index % 2 === 0);
  }
  if (hard !== "one-budget") return;
  const pods = workloads.reduce((sum, { nodes }) => sum + nodes.length, 0);
  yield make.budget("all", ONE_NAMESPACE, pods, Math.ceil(pods / 100), { selector: {}, maxUnavailable: "1%" });
}
