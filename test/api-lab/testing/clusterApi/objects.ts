import { type ApiClient, ignoring } from "../../../../lab/api/client.ts";
import { type Fields, type Labels, type Metadata, type Owner, timestamp } from "../../../../lab/api/objects.ts";

export const CORE = "cluster.x-k8s.io";
export const CONTROL_PLANE = `${CORE}/control-plane`;
export const DELETE_FIRST = `${CORE}/delete-machine`;
export const PRE_DRAIN = `pre-drain.delete.hook.machine.${CORE}`;
export const PRE_TERMINATE = `pre-terminate.delete.hook.machine.${CORE}`;
export const DEFER = `topology.${CORE}/defer-upgrade`;

export const KINDS = {
  Cluster: { group: CORE, plural: "clusters" },
  KubeadmControlPlane: { group: `controlplane.${CORE}`, plural: "kubeadmcontrolplanes" },
  MachineDeployment: { group: CORE, plural: "machinedeployments" },
  MachineSet: { group: CORE, plural: "machinesets" },
  MachinePool: { group: CORE, plural: "machinepools" },
  Machine: { group: CORE, plural: "machines" },
  MachineDrainRule: { group: CORE, plural: "machinedrainrules" },
};
export type Kind = keyof typeof KINDS;

export const pathOf = (kind: Kind, namespace: string, ...rest: string[]): string =>
  [`/apis/${KINDS[kind].group}/v1beta2/namespaces/${namespace}/${KINDS[kind].plural}`, ...rest].join("/");

export interface Entry {
  name: string;
  class: string;
  replicas: number;
  metadata?: { labels?: Labels; annotations?: Labels };
}

export interface Condition {
  type: string;
  status: string;
  reason: string;
  message: string;
  lastTransitionTime?: string;
}

/** The fields that the stand-in reads, of whichever kind has them. */
export interface Thing {
  kind: Kind;
  metadata: Metadata & { finalizers?: string[] };
  spec: Fields & {
    version: string;
    replicas: number;
    paused?: boolean;
    template: { metadata: { labels: Labels }; spec: Fields & { version: string } };
    rollout?: { strategy: { type: string } };
    topology?: {
      version: string;
      controlPlane: { replicas: number };
      workers: { machineDeployments: Entry[]; machinePools?: Entry[] };
    };
  };
  status?: Fields & { nodeRef?: { name: string }; conditions?: Condition[] };
}

export const isDeleting = ({ metadata }: Thing): boolean => metadata.deletionTimestamp !== undefined;
export const conditionOf = ({ status }: Thing, type: string): Condition | undefined =>
  status?.conditions?.find((condition) => condition.type === type);
export const isAvailable = (machine: Thing): boolean =>
  conditionOf(machine, "Available")?.status === "True" && !!machine.status?.nodeRef && !isDeleting(machine);
export const annotationsOf = ({ metadata }: Thing): string[] => Object.keys(metadata.annotations ?? {});

/** The name by which refit knows the pool of a Machine, a MachineDeployment or a MachinePool. */
export function poolOf({ metadata: { name, labels = {} } }: Thing): string {
  if (CONTROL_PLANE in labels) return "control-plane";
  const keys = [`topology.${CORE}/deployment-name`, `topology.${CORE}/pool-name`, `${CORE}/deployment-name`];
  return keys.map((key) => labels[key]).find(Boolean) ?? name;
}

export const ownedBy = (owner: Thing, all: readonly Thing[]): Thing[] =>
  all.filter(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid));

export const link = (group: string, kind: string, name: string): Fields => ({
  apiGroup: `${group}.${CORE}`,
  kind,
  name,
});

export const machineSpec = (cluster: string, version: string): Thing["spec"]["template"]["spec"] => ({
  clusterName: cluster,
  version,
  bootstrap: { configRef: link("bootstrap", "KubeadmConfigTemplate", cluster) },
  infrastructureRef: link("infrastructure", "LabMachineTemplate", cluster),
});

export const controlPlaneRef = (cluster: string): Fields =>
  link("controlplane", "KubeadmControlPlane", `${cluster}-cp`);

/** With an etcd of its own, the real control plane would reach for each member through a kubelet. */
export const KUBEADM_CONFIG = {
  clusterConfiguration: {
    etcd: {
      external: {
        endpoints: ["https://127.0.0.1:2379"],
        caFile: "/etc/kubernetes/pki/etcd/ca.crt",
        certFile: "/etc/kubernetes/pki/apiserver-etcd-client.crt",
        keyFile: "/etc/kubernetes/pki/apiserver-etcd-client.key",
      },
    },
  },
};

export const controlPlaneSpec = (cluster: string, version: string, replicas: number): Fields => ({
  version,
  replicas,
  kubeadmConfigSpec: KUBEADM_CONFIG,
  machineTemplate: { spec: { infrastructureRef: link("infrastructure", "LabMachineTemplate", cluster) } },
});

export function deploymentSpec(
  cluster: string,
  name: string,
  version: string,
  replicas: number,
  more: Labels = {},
): Fields {
  const labels = { [`${CORE}/deployment-name`]: name, ...more };
  const template = { metadata: { labels }, spec: machineSpec(cluster, version) };
  return { clusterName: cluster, replicas, selector: { matchLabels: labels }, template };
}

/** The objects of one cluster, which has a namespace of its own name. */
export class Things {
  readonly cluster: string;
  /** How many writes have changed something. */
  writes = 0;
  readonly #api: ApiClient;

  constructor(api: ApiClient, cluster: string) {
    this.#api = api;
    this.cluster = cluster;
  }

  list(kind: Kind): Promise<Thing[]> {
    return this.#api.list<Thing>(pathOf(kind, this.cluster));
  }

  create(kind: Kind, metadata: Metadata, spec: Fields, owner?: Thing): Promise<Thing> {
    this.writes++;
    const apiVersion = (of: Kind): string => `${KINDS[of].group}/v1beta2`;
    const ownerReferences: Owner[] | undefined = owner && [
      {
        apiVersion: apiVersion(owner.kind),
        kind: owner.kind,
        name: owner.metadata.name,
        uid: owner.metadata.uid ?? "",
        controller: true,
      },
    ];
    const labels = { [`${CORE}/cluster-name`]: this.cluster, ...metadata.labels };
    const object = { apiVersion: apiVersion(kind), kind, metadata: { ...metadata, labels, ownerReferences }, spec };
    return this.#api.request("POST", pathOf(kind, this.cluster), object);
  }

  async patch({ kind, metadata }: Thing, patch: Fields, ...subresource: string[]): Promise<void> {
    this.writes++;
    await this.#api.patch(pathOf(kind, this.cluster, metadata.name, ...subresource), patch).catch(ignoring(404));
  }

  async setStatus(thing: Thing, status: Fields): Promise<void> {
    const isSo = Object.entries(status).every(
      ([key, value]) => JSON.stringify(thing.status?.[key]) === JSON.stringify(value),
    );
    if (!isSo) await this.patch(thing, { status }, "status");
  }

  /** A condition keeps its time for as long as its status stays. */
  async setConditions(thing: Thing, ...wanted: Condition[]): Promise<void> {
    const others = thing.status?.conditions?.filter(({ type }) => !wanted.some((each) => each.type === type)) ?? [];
    const stamped = wanted.map(({ type, status, reason, message }) => {
      const before = conditionOf(thing, type);
      const lastTransitionTime = before?.status === status ? before.lastTransitionTime : timestamp();
      return { lastTransitionTime, message, reason, status, type };
    });
    const conditions = [...others, ...stamped].sort((a, b) => a.type.localeCompare(b.type));
    await this.setStatus(thing, { conditions });
    thing.status = { ...thing.status, conditions };
  }

  async delete({ kind, metadata }: Thing): Promise<void> {
    this.writes++;
    await this.#api.delete(pathOf(kind, this.cluster, metadata.name)).catch(ignoring(404));
  }
}
