import type { Logger } from "pino";
import { statusOf } from "../core/index.ts";
import {
  type ClusterObject,
  keyOf,
  type ObjectEvent,
  type ObjectName,
  postEvent,
  writeStatus,
} from "../io/kube/refitClusters.ts";
import { messageOf, RefitError } from "../model/errors.ts";
import type { Finding, Reason } from "../model/reason.ts";
import type { Status } from "../model/report.ts";
import type { World } from "../model/world/world.ts";
import type { Findings } from "../ui/state/snapshot.ts";
import { type SnapshotInput, snapshotOf } from "../ui/state/takeSnapshot.ts";
import type { CommandAccess } from "./commands.ts";
import type { Shared } from "./context.ts";
import { isRefusal, reasonFor } from "./refusal.ts";
import {
  type LastRun,
  type ObjectCondition,
  type ObjectStatus,
  objectStatusOf,
  type StatusInput,
  statusIn,
} from "./status.ts";
import { nap } from "./timing.ts";

const WRITE_GAP_MS = 1000;
const MOST_WAITING_EVENTS = 50;

const troubleIn = ({ conditions = [] }: ObjectStatus): ObjectCondition | undefined =>
  conditions.find(
    ({ type, status, reason }) =>
      status === "True" && (type === "Stalled" || type === "Blocked" || reason === "ReconcileFailed"),
  );

/** Tells the world about one cluster: status, Events, log, metrics and dashboard. No run waits for any of it. */
export class Reporter {
  readonly log: Logger;
  commandAccess: CommandAccess | undefined;
  lastRun: LastRun | undefined;
  /** A newer generation that was refused while a run of the last one goes on. */
  refused: { readonly generation: number; readonly reason: Reason } | undefined;
  readonly #shared: Shared;
  readonly #object: ClusterObject;
  readonly #name: ObjectName;
  readonly #closer = new AbortController();
  readonly #events: ObjectEvent[] = [];
  #status: ObjectStatus;
  #findings: Findings | undefined;
  #written = "";
  #writing: Promise<void> | undefined;
  #posting: Promise<void> | undefined;

  constructor(shared: Shared, object: ClusterObject) {
    this.#shared = shared;
    this.#object = object;
    this.#name = object.metadata;
    this.#status = statusIn(object);
    this.lastRun = this.#status.lastRun;
    this.log = shared.log.child({ cluster: keyOf(this.#name) });
  }

  get status(): ObjectStatus {
    return this.#status;
  }

  /** As the dashboard shows it. */
  get world(): World | undefined {
    return this.#shared.board?.snapshot(keyOf(this.#name))?.view?.world;
  }

  /** Of the latest plan; undefined when the cluster needed none. */
  noteFindings(list: readonly Finding[] | undefined): void {
    this.#findings = list && { at: Date.now(), list };
  }

  show(generation: number, observed: SnapshotInput, holds: readonly Reason[] = []): Status {
    const { status = statusOf(observed.view) } = observed;
    const all = [...(this.refused ? [this.refused.reason] : []), ...holds];
    const seen = { ...observed, status };
    this.#shared.board?.post(keyOf(this.#name), {
      ...snapshotOf({ ...seen, reasons: [...all, ...observed.reasons] }),
      ...this.commandAccess,
      findings: this.#findings,
    });
    this.#publish({ generation: this.refused?.generation ?? generation, seen, holds: all });
    return status;
  }

  showFault(generation: number, error: unknown): void {
    const reason = reasonFor(error);
    if (!isRefusal(error)) this.log.error(error instanceof RefitError ? {} : { err: error }, reason.message);
    this.#shared.board?.postAway(keyOf(this.#name), reason.message);
    if (reason.code === "ReconcileFailed") this.#shared.metrics.countError(this.#name);
    this.#publish({ generation, holds: [reason] });
  }

  countRun(result: string): void {
    this.#shared.metrics.countRun(this.#name, result);
  }

  tell(event: ObjectEvent): void {
    this.log[event.type === "Warning" ? "warn" : "info"]({ reason: event.reason }, event.message);
    if (this.#events.push(event) > MOST_WAITING_EVENTS) this.#events.shift();
    this.#posting ??= this.#post().finally(() => {
      this.#posting = undefined;
    });
  }

  close(): void {
    this.#closer.abort();
    this.#shared.metrics.forget(this.#name);
    this.#shared.board?.remove(keyOf(this.#name));
  }

  #publish(input: Omit<StatusInput, "findings" | "lastRun" | "commandAccess">): void {
    const before = this.#status;
    const { lastRun, commandAccess } = this;
    const findings = this.#findings?.list ?? [];
    this.#status = objectStatusOf({ ...input, findings, lastRun, commandAccess }, before, Date.now());
    this.#shared.metrics.show(this.#name, this.#status);
    const [trouble, known] = [troubleIn(this.#status), troubleIn(before)];
    if (trouble && trouble.reason !== known?.reason && this.#shared.leadership.state() === "held")
      this.tell({ type: "Warning", reason: trouble.reason, message: trouble.message });
    this.#writing ??= this.#write().finally(() => {
      this.#writing = undefined;
    });
  }

  /** One write at a time, of the latest status, and none by a process that may have stopped leading. */
  async #write(): Promise<void> {
    const { signal } = this.#closer;
    for (let misses = 0; !signal.aborted; await nap(WRITE_GAP_MS * 2 ** Math.min(misses, 4), signal)) {
      const [status, text] = [this.#status, JSON.stringify(this.#status)];
      if (text === this.#written) return;
      if (this.#shared.leadership.state() !== "held") continue;
      try {
        await writeStatus(this.#shared.home.api, this.#object, status);
        [this.#written, misses] = [text, 0];
      } catch (error) {
        if (misses++ === 0) this.log.warn(`The status cannot be written: ${messageOf(error)}`);
      }
    }
  }

  /** The log has each of them, so one that cannot be posted is dropped. */
  async #post(): Promise<void> {
    for (let event = this.#events.shift(); event; event = this.#events.shift()) {
      await postEvent(this.#shared.home.api, this.#object, event).catch((error: unknown) =>
        this.log.debug(messageOf(error)),
      );
    }
  }
}
