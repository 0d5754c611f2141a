// What refit keeps of the objects in a management cluster, the same for every API version.
import type { Labels, Selector } from "../selector.ts";
import type { Section } from "../settings/settings.ts";
import type { Limit } from "../spec/scalars.ts";
import type { Version } from "../version.ts";
import type { DrainRule } from "../world/drainRules.ts";

export interface ClusterId {
  readonly namespace: string;
  readonly name: string;
}

/** An object in the same namespace. */
export interface ObjectReference {
  readonly group: string;
  readonly kind: string;
  readonly name: string;
}

export interface ReportedCondition {
  readonly status: string;
  readonly reason: string;
  readonly message: string;
}

export interface Meta extends ObjectReference, ClusterId {
  readonly uid: string;
  readonly createdAt: number;
  /** When it was made, or one of its conditions last changed. */
  readonly changedAt: number;
  readonly deleting: boolean;
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly owner: ObjectReference | undefined;
  /** The name of the Cluster that it belongs to, when it says so. */
  readonly cluster: string | undefined;
  /** By type. Where both styles have a type, the newer one's. */
  readonly conditions: ReadonlyMap<string, ReportedCondition>;
  /** Its controller has not seen its present spec. */
  readonly unobserved: boolean;
  /** By its `spec.paused`, or by the annotation. */
  readonly paused: "spec" | "annotation" | undefined;
}

export interface TopologyEntry {
  readonly kind: "MachineDeployment" | "MachinePool";
  readonly name: string;
  readonly replicas: number | undefined;
  readonly annotations: Labels;
}

export interface Topology {
  readonly version: Version | undefined;
  readonly class: ClusterId;
  readonly controlPlaneReplicas: number | undefined;
  readonly entries: readonly TopologyEntry[];
}

export interface ClusterResource extends Meta {
  readonly role: "cluster";
  readonly controlPlane: ObjectReference | undefined;
  readonly topology: Topology | undefined;
}

/** What a Machine is made from. Any difference replaces it. */
export interface Blueprint {
  readonly version: Version | undefined;
  readonly infrastructure: ObjectReference | undefined;
  readonly bootstrap: ObjectReference | undefined;
  readonly failureDomain: string | undefined;
}

export interface TalosSettings {
  /** The format of the generated configuration, such as `v1.11`. */
  readonly talosVersion: string | undefined;
  /** The version in the `machine.install.image` that its patches set. */
  readonly installs: string | undefined;
}

/** One counter of an object's status. */
export interface ReportedCounts {
  readonly field: string;
  readonly count: "replicas" | "updated" | "ready" | "available";
  readonly value: number;
}

/** A control plane, MachineDeployment, MachineSet or MachinePool. */
export interface MachineOwner extends Meta, Blueprint {
  readonly role: "owner";
  readonly replicas: number | undefined;
  readonly onDelete: boolean;
  readonly maxSurge: Limit | undefined;
  readonly maxUnavailable: Limit | undefined;
  readonly rolloutAfter: number | undefined;
  readonly talos: TalosSettings;
  /** What it gives the components of the machines that are made from it. */
  readonly sections: readonly Section[];
  readonly claims: readonly ReportedCounts[];
  /** A control plane's lowest version, by its own account. */
  readonly reportedVersion: Version | undefined;
  /** A MachinePool's Nodes. */
  readonly nodes: readonly string[];
}

export interface MachineResource extends Meta, Blueprint {
  readonly role: "machine";
  readonly phase: string;
  readonly failure: string | undefined;
  readonly node: string | undefined;
  readonly providerId: string | undefined;
  readonly kubeletVersion: Version | undefined;
  readonly osImage: string | undefined;
  /** When the latest stage of its deletion that has a time on record began. */
  readonly deletionStageAt: number | undefined;
}

/** An infrastructure machine, a bootstrap configuration, or a template for either. */
export interface Part extends Meta {
  readonly role: "part";
  readonly serverClass: string | undefined;
  readonly server: string | undefined;
  readonly talos: TalosSettings;
  /** What it gives the components of the machines that are made from it. */
  readonly sections: readonly Section[];
}

interface ClassResource extends Meta {
  readonly role: "class";
  readonly versions: readonly Version[];
}

/** A MachineDrainRule. It applies to the Machines of any entry of `machines`. */
export interface DrainRuleResource extends Meta, Omit<DrainRule, "source"> {
  readonly role: "drainRule";
  readonly machines: readonly { readonly machines: Selector; readonly clusters: Selector }[];
}

/** Sidero's Server, ServerClass or Environment. Each has only some of the fields. */
export interface SideroResource extends Meta {
  readonly role: "sidero";
  readonly environment: string | undefined;
  /** The Talos version that an Environment boots, or that the patches of a server or a class install. */
  readonly installs: string | undefined;
  readonly accepted: boolean;
  readonly cordoned: boolean;
  readonly clean: boolean;
  readonly serversAvailable: readonly string[];
  readonly serversInUse: readonly string[];
}

export type Resource =
  ClusterResource | MachineOwner | MachineResource | Part | ClassResource | DrainRuleResource | SideroResource;

export const idText = ({ namespace, name }: ClusterId): string => `${namespace}/${name}`;
export const refTo = ({ kind, namespace, name }: Pick<Meta, "kind" | "namespace" | "name">): string =>
  [kind, namespace, name].filter(Boolean).join("/");
