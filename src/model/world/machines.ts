import type { ConfigurationDrift } from "../configuration.ts";
import type { Reason } from "../reason.ts";
import type { Given } from "../settings/settings.ts";
import type { Version } from "../version.ts";
import type { DrainRule } from "./drainRules.ts";

/** A machine as its provider sees it. A node that no provider reports is a machine too. */
export interface Machine {
  readonly name: string;
  /** The name that its Node has or will have. A group's machine that does not know gives its own name. */
  readonly node: string;
  readonly pool: string;
  readonly zone: string | undefined;
  readonly state: "provisioning" | "running" | "deleting" | "failed";
  /** Why it failed. */
  readonly problem?: string;
  readonly member?: Member;
}

/** What is known of a machine that a group made. */
export interface Member {
  /** By which its provider is asked about it. The world names the machine after its Node, once there is one. */
  readonly id: string;
  readonly group: string;
  /** Its Node's `spec.providerID`, or the last segment of that. */
  readonly providerId: string | undefined;
  readonly createdAt: number;
  /** The group would make it differently now. */
  readonly outdated: boolean;
  /** It runs on, but no longer counts towards its group's size. */
  readonly detached?: boolean;
  /** It was refit that detached it, so an abort attaches it again. */
  readonly attachable?: boolean;
  /** It was attached again beside its stand-in. When refit removes it, its group shrinks and makes no other. */
  readonly surplus?: boolean;
  /** Its deletion waits for refit, before the drain. */
  readonly preDrainHooked?: boolean;
  /** Its group will choose it before others. */
  readonly nominated?: boolean;
  readonly drainRules?: readonly DrainRule[];
}

/** Machines that are kept at a number by something other than refit. A pool may have several groups. */
export interface Group {
  /** As reasons name it: `Kind/name` or `Kind/namespace/name`. */
  readonly name: string;
  readonly pool: string;
  readonly desired: number;
  /** What a machine that it made now would run; undefined when that cannot be told. */
  readonly version: Version | undefined;
  /** How a person gives it another version, where refit cannot. */
  readonly versionFix?: string;
  /** Its machines run API servers without being control-plane nodes, so they take a version along with those. */
  readonly servesApi?: boolean;
  /** A self-rolling group's own limits, as counts. */
  readonly limits?: { readonly surge: number; readonly unavailable: number };
  /** A self-rolling group that removes no machine by itself, and refills. */
  readonly onDelete?: boolean;
  /** It stands for a group that could not be seen, in a rehearsal. Its template is taken to be updated in time. */
  readonly assumed?: boolean;
  /** Its controller has not yet acted on the last change, so its machines say nothing about that change. */
  readonly unsettled?: boolean;
  /** Why it does not move, as far as its provider can tell. */
  readonly holds?: readonly Reason[];
  /** What a machine must share with the control plane for the group to make it. */
  readonly follows?: "minor" | "version";
  /** Why its controller does nothing at all for now. */
  readonly suspended?: Reason;
  /** Every machine has the last version, and this is why its controller does not yet call that upgrade over. */
  readonly finishing?: Reason;
  /** What becomes of a rollout that has begun, or is owed, when no run sees to it. */
  readonly fate?: string;
}

/** A host that may be made a node. It is in use while a Node has its name. */
export interface Spare {
  readonly name: string;
  readonly zone: string | undefined;
  /** Undefined: any pool. */
  readonly pools: readonly string[] | undefined;
  /** How it is made to boot: by its provider, as it is waiting already, or by a person unless it can reboot itself. */
  readonly power?: "managed" | "waiting" | "manual";
  /** What keeps it from being wiped or installed. */
  readonly problem?: { readonly message: string; readonly fix: string };
}

export interface PartHealth {
  readonly healthy: boolean;
  /** What it said, or why it could not be asked, when it is not healthy. */
  readonly detail?: string;
}

export interface EtcdMember {
  /** Decimal. */
  readonly id: string;
  /** Empty when it was added but never started. */
  readonly name: string;
  /** The node that it runs on; undefined for external etcd, or when no node matches. */
  readonly node: string | undefined;
  readonly learner: boolean;
  /** Undefined for a member that this probe did not ask. */
  readonly health?: PartHealth;
  /** Such as `3.5.16`. */
  readonly version?: string;
}

export interface EtcdView {
  readonly external: boolean;
  /** Empty when no member answered. */
  readonly members: readonly EtcdMember[];
  readonly leaderId: string | undefined;
  readonly alarms: readonly string[];
}

/** What one control-plane node's own processes say, asked directly. Mirror pods lag behind this. */
export interface Probe {
  readonly apiServer: PartHealth & { readonly version?: Version };
  readonly controllerManager: PartHealth;
  readonly scheduler: PartHealth;
  /** The node's own member, or with external etcd the whole of it. */
  readonly etcd: PartHealth;
  readonly etcdView: EtcdView | undefined;
}

export interface ProbeHistory {
  /** Undefined when the host could not be reached. */
  readonly probe: Probe | undefined;
  readonly error: string | undefined;
  /** When the probe was sent: what it shows is at least this new. */
  readonly askedAt: number;
  readonly answeredAt: number;
  /** When the present unbroken series of healthy answers began. */
  readonly healthySince: number | undefined;
}

export const isHealthyProbe = ({ apiServer, controllerManager, scheduler, etcd }: Probe): boolean =>
  apiServer.healthy && controllerManager.healthy && scheduler.healthy && etcd.healthy;

/** What a host says of itself before a run. */
export interface HostFacts {
  /** Why the driver could not do its work here, such as a missing package repository. */
  readonly obstacles: readonly { readonly message: string; readonly fix: string }[];
  /** Local changes that the upgrade would overwrite. */
  readonly handEdits: readonly { readonly file: string; readonly detail: string }[];
  /** Only the parts that differ, or are older than an edit. Undefined where the cluster stores no configuration for its hosts. */
  readonly configuration?: readonly ConfigurationDrift[];
  /** The paths at which the host keeps what a template replaced. Undefined where the distribution keeps nothing. */
  readonly keptFiles?: readonly string[];
  readonly cgroupVersion?: 1 | 2;
  readonly hasSelinux?: boolean;
  /** The kubelet is configured to run on cgroup v1 even where that is refused by default. */
  readonly allowsCgroupV1?: boolean;
  /** The kubelet's configuration file, where that is not the one which the distribution writes. */
  readonly ownKubeletFile?: string;
  /** Where the node's settings send it for the API, with what `host` resolves to there. A setting may name none. */
  readonly apiEndpoints?: readonly {
    readonly setting: string;
    readonly host: string;
    readonly addresses: readonly string[];
  }[];
  /** What the host's own configuration gives its components. */
  readonly given?: readonly Given[];
  readonly freeBytes?: readonly { readonly path: string; readonly bytes: number }[];
  readonly certificates?: readonly { readonly file: string; readonly expiresAt: number; readonly renewed: boolean }[];
  /** The etcd minor that the upgrade would install here, such as `3.6`; undefined when etcd stays as it is. */
  readonly etcdTarget?: string;
  /** What the control plane here has been told to turn on that is alpha, such as `the feature gate X`. */
  readonly alphaFeatures?: readonly string[];
  /** Lines of this node's own API server's deprecated-request metric, which differs from server to server. */
  readonly deprecatedApiMetrics?: readonly string[];
}

export type HostReport =
  | { readonly node: string; readonly facts: HostFacts }
  | { readonly node: string; readonly error: string; readonly fix: string | undefined };
