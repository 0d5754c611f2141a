// What the dashboard's page is sent: plain data, in which all is already decided.
import type { UiAction } from "../../model/controller.ts";
import type { ClusterAccess } from "../../model/printedCommands.ts";
import type { Finding, Reason } from "../../model/reason.ts";
import type { PastRun } from "../../model/record.ts";
import type { Status } from "../../model/report.ts";
import type { RunProgress } from "../../model/timeline.ts";

export const RUN_VERBS = ["pause", "resume", "abort"] as const;
export const NODE_VERBS = ["retry", "skip"] as const;
export type RunVerb = (typeof RUN_VERBS)[number];
export type NodeVerb = (typeof NODE_VERBS)[number];
export type Verb = RunVerb | NodeVerb;

export type NodeState =
  | "updated"
  | "partly"
  | "outdated"
  | "deferred"
  | "working"
  | "failed"
  | "notReady"
  | "leaving"
  | "skipped"
  | "heldOut"
  | "unmanaged";

export interface MapNode {
  readonly name: string;
  readonly state: NodeState;
  /** The kubelet's; undefined for a machine that has no Node. */
  readonly version: string | undefined;
  /** The versions of its control-plane components, when they are not all the kubelet's. */
  readonly components?: readonly string[];
  /** The status counts it as updated, though its state is another: it is still in flight, say. */
  readonly alsoUpdated?: true;
  readonly cordoned?: true;
}

export interface PoolMap {
  /** Undefined for the nodes that no pool claims. */
  readonly pool: string | undefined;
  readonly zones: readonly { readonly zone: string | undefined; readonly nodes: readonly MapNode[] }[];
}

export interface OpenRun {
  readonly id: string;
  readonly kind: string;
  readonly by: string;
  readonly reason: string | undefined;
  /** Its maintenance and its selection of nodes, in words. */
  readonly work: string | undefined;
  readonly selection: string | undefined;
  readonly onlyMaintains: boolean;
  /** What would have an effect on it now. */
  readonly offers: readonly RunVerb[];
  readonly failed: readonly FailedNode[];
}

export interface FailedNode {
  readonly node: string;
  readonly at: number;
  readonly message: string;
  readonly offers: readonly NodeVerb[];
}

export interface Seen {
  /** On the cluster's clock. */
  readonly now: number;
  readonly status: Status;
  readonly reasons: readonly Reason[];
  /** How many more there are than those listed. */
  readonly moreReasons: number;
  /** These four are unknown to a snapshot from the local journal. */
  readonly map?: readonly PoolMap[];
  readonly run?: OpenRun;
  readonly progress?: RunProgress;
  readonly history?: readonly PastRun[];
}

/** What the latest plan found. */
export interface Findings {
  /** On the server's clock. */
  readonly at: number;
  readonly list: readonly Finding[];
  /** Why no plan could be made. */
  readonly problem?: string;
}

export interface ClusterSnapshot {
  /** Its name, and where it is. */
  readonly label: string;
  /** When `seen` was true, on the server's clock. */
  readonly seenAt: number;
  /** Undefined until the cluster has answered once. */
  readonly seen?: Seen;
  /** Who holds the Lease. */
  readonly driver?: string;
  /** Why the cluster cannot be seen now. `seen` is then what was last known. */
  readonly away?: string;
  /** A dump, which cannot be acted on. */
  readonly readOnly?: boolean;
  /** What the page adds to each command that it shows. */
  readonly access?: ClusterAccess;
  /** What the reader must do for those commands to work. */
  readonly accessNote?: string;
  /** What went wrong in the process that serves the page. */
  readonly troubles?: readonly string[];
}

export type Standing = Status["state"] | "blocked" | "reversible" | "undriven" | "complete" | "away" | "unknown";

/** A line in the list of clusters. */
export interface ClusterSummary {
  readonly id: string;
  readonly standing: Standing;
  readonly target: string | undefined;
  readonly updated: number;
  readonly desired: number;
}

/** What the process that serves the page can do, for all its clusters. */
export interface ServerFacts {
  /** What its owner has not allowed. */
  readonly withheld: readonly UiAction[];
  /** It makes a plan when the page asks for one. A controller plans in its own time. */
  readonly plans: boolean;
  /** Its port and its token were given, so the link is still good after a restart. */
  readonly keepsLink: boolean;
}

/** The server-sent events, by name. Each is sent again only when it has changed, but for `clock`. */
export interface DashboardEvents {
  readonly clusters: readonly ClusterSummary[];
  /** The chosen cluster without its map, which is large and changes less often. Null when there is no such cluster. */
  readonly cluster: (ClusterSnapshot & { readonly id: string }) | null;
  readonly map: readonly PoolMap[] | null;
  readonly findings: Findings | null;
  readonly server: ServerFacts;
  /** The server's time; also a sign of life. */
  readonly clock: number;
}
