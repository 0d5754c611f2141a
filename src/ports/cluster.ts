import type { Answer, PodRef, ScaleTarget } from "../model/action.ts";
import type { NodeEdit } from "../model/marks.ts";
import type { Change } from "../model/world/change.ts";
import type { Stop } from "./ports.ts";

export type Sink = (change: Change) => void;

/**
 * The Kubernetes API. A write to an object that is gone succeeds. A fault that may pass (a timeout, a 5xx, throttling,
 * a 401 or 403 from a server that is starting) is thrown as a `retryable` RefitError; the core decides when to try again.
 *
 * Writes may wait in a queue. Once a write's `signal` is aborted it is no longer sent, and rejects with the signal's
 * reason. One that is already on its way is awaited to its answer, so that the caller knows when it is over.
 */
export interface Cluster {
  /** No write ever waits, so none is given a signal. Making one for each eviction is slow in a large rehearsal. */
  readonly sendsAtOnce?: true;
  /**
   * Resolves once everything has been told once, and rejects if that cannot be done. From then on it never gives up:
   * it tells `api` down when it loses touch, and up again only once it has caught up.
   */
  watch(sink: Sink): Promise<Stop>;
  /** Applies `editNode` to the node as it is now, in one conditional write. */
  editNode(name: string, edit: NodeEdit, signal?: AbortSignal): Promise<void>;
  /** The UIDs of the node's pods at this moment, which the watch may not have told yet. */
  podsOn(node: string): Promise<string[]>;
  deleteNode(name: string, uid: string, signal?: AbortSignal): Promise<void>;
  /** Through the eviction API, conditional on the UID (F10). `held` when a budget refuses. */
  evict(pod: PodRef, graceSeconds: number | undefined, signal?: AbortSignal): Promise<Answer>;
  /** Bypasses budgets; conditional on the UID. */
  deletePod(pod: PodRef, graceSeconds: number | undefined, signal?: AbortSignal): Promise<void>;
  /** Makes a pod that does nothing, bound to the node, unless it exists. `held` when the cluster's policy forbids it. */
  createTestPod(node: string, name: string, signal?: AbortSignal): Promise<Answer>;
  deleteTestPod(name: string): Promise<void>;
  /** The pod's latest Warning event. A kubelet that cannot make a pod's sandbox says why nowhere else. */
  podWarning(pod: PodRef): Promise<string | undefined>;
  /** Does nothing unless the count is still `from`. */
  scale(target: ScaleTarget, from: number, to: number, signal?: AbortSignal): Promise<void>;
}

export interface ObjectQuery {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

/** Whole objects as the API serves them, for gates, preflight and dumps. */
export interface ObjectReader {
  /** Page by page, each with its `apiVersion` and `kind`. Throws when the kind is not served. */
  list(query: ObjectQuery): AsyncIterable<unknown>;
  /** The body of a GET, such as `/metrics`. */
  text(path: string): Promise<string>;
}
