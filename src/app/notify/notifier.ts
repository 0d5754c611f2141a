import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, RefitError } from "../../model/errors.ts";
import { isErrandRun } from "../../model/history.ts";
import { durationText, plural, type Reason } from "../../model/reason.ts";
import type { ClusterRecord, Run } from "../../model/record.ts";
import type { Outcome } from "../../model/report.ts";
import { digestOf } from "../../model/revision.ts";
import type { Occasion } from "../../model/spec/notifications.ts";
import type { Spec } from "../../model/spec/spec.ts";
import type { Snapshot } from "../journal.ts";
import { deliver, fromEnvironment, type Notice, type WebhookAddress } from "./deliver.ts";
import type { Told } from "./told.ts";

/** A block is news once it has lasted this long on the cluster's clock, and is over once it has been gone as long. */
const LASTING_MS = 60_000;
const LAST_CALL_MS = 5000;
const MOST_REASONS = 5;

export interface NotifierOptions {
  readonly spec: Spec;
  /** The record before this process took it over. */
  readonly before: ClusterRecord | undefined;
  readonly told: Told;
  readonly addressOf?: WebhookAddress;
  /** A reason's fix as its reader needs it, with commands that name this cluster. */
  fixForReader(fix: string): string;
  warn(text: string): void;
}

/** The reason that the Blocked condition names, and the others of its kind. */
function blockIn({ status, reasons }: Pick<Snapshot, "status" | "reasons">): Reason[] {
  const code = status.conditions.find((each) => each.type === "Blocked" && each.status === "True")?.reason;
  return reasons.filter((reason) => reason.code === code);
}

function errandOf({ purpose, kind }: Run, { version }: Spec): string {
  if (isErrandRun({ kind })) return `to ${kind} nodes`;
  return { change: `to ${version}`, create: `to create it at ${version}`, delete: "to delete it", forget: "" }[purpose];
}

/** Tells a run's webhooks how it goes. Nothing here throws, and the run waits for none of it. */
export class Notifier {
  readonly #options: NotifierOptions;
  readonly #giveUp = new AbortController();
  /** One for each webhook, so that its notices arrive in order and a slow one delays no other. */
  readonly #queues = new Map<string, Promise<void>>();
  #spell: { readonly isBlocked: boolean; readonly since: number } | undefined;
  #spec: Spec;
  #run: Run | undefined;

  constructor(options: NotifierOptions) {
    this.#options = options;
    this.#spec = options.spec;
  }

  /** For every pass, so it does next to nothing. */
  follow({ spec, run }: ClusterRecord): void {
    const isFirst = this.#run === undefined;
    this.#spec = spec;
    this.#run = run ?? this.#run ?? this.#options.before?.run;
    const { run: earlier } = this.#options.before ?? {};
    const wasDriven = earlier !== undefined && (earlier.from !== undefined || earlier.sequence > 0);
    if (!run || !isFirst || wasDriven) return;
    this.#once("Started", [], `${run.by} started a run ${errandOf(run, spec)}.`);
  }

  look({ now, status, reasons }: Snapshot): void {
    this.#tellFailures(reasons);
    // A pause hides a block without ending it.
    if (status.state !== "running") return;
    const causes = blockIn({ status, reasons });
    const isBlocked = causes.length > 0;
    if (this.#spell?.isBlocked !== isBlocked) this.#spell = { isBlocked, since: now };
    if (now - this.#spell.since < LASTING_MS) return;
    if (isBlocked) this.#tellBlock(causes, "the run is blocked, and waits.");
    else this.#options.told.forget(`${this.#run?.id} Blocked `);
  }

  /** With what the run threw when it has no outcome. Waits a few seconds at most for what is still on its way. */
  async close(ending: (Outcome & { readonly record: ClusterRecord | undefined }) | { error: unknown }): Promise<void> {
    if ("error" in ending) this.#tellError(ending.error);
    else this.#tellOutcome(ending, ending.record);
    const sent = Promise.all([...this.#queues.values(), this.#options.told.saved()]);
    const { signal } = this.#giveUp;
    await Promise.race([sent, sleep(LAST_CALL_MS, undefined, { signal }).catch(() => {})]);
    this.#giveUp.abort();
    // Lets what was cut short say so.
    await sleep(0);
  }

  #tellOutcome({ result, reasons }: Outcome, record: ClusterRecord | undefined): void {
    if (result === "halted") this.#tellFailures(reasons);
    if (result === "blocked") this.#tellBlock(reasons, "the run is blocked, and stopped until it is resumed.", result);
    const past = record?.history[0];
    if (!past || past.id !== this.#run?.id || record?.run) return;
    const work = `${plural(past.nodesChanged, "node")} changed in ${durationText((past.endedAt - past.startedAt) / 1000)}`;
    const skipped = past.skipped.length > 0 ? `, ${past.skipped.length} skipped` : "";
    const verdict = { completed: "is complete", stopped: "stopped as asked", aborted: "was aborted" }[past.result];
    const message = `the run ${errandOf(this.#run, this.#spec)} ${verdict}; ${work}${skipped}.`;
    this.#once("Finished", [], message, { result: past.result });
  }

  /** Meeting another holder of the Lease is no failure of the run. */
  #tellError(error: unknown): void {
    if (error instanceof RefitError && error.kind === "blocked") return;
    this.#once("Failed", messageOf(error), `refit stopped on an error. ${messageOf(error)}`);
  }

  #tellFailures(reasons: readonly Reason[]): void {
    for (const { id, node, failure } of this.#run?.tasks ?? []) {
      if (!failure) continue;
      const own = reasons.filter(({ code, objects }) => code === "NodeFailed" && objects.includes(`Node/${node}`));
      this.#once("Failed", id, `${node} failed, and the run is halted.`, { reasons: own });
    }
    for (const reason of reasons.filter(({ code }) => code === "AddonFailed"))
      this.#once("Failed", reason.objects[0], "an add-on's upgrade failed, and the run is halted.", {
        reasons: [reason],
      });
    const unprepared = reasons.filter(({ code }) => code === "PreparationFailed");
    const objects = unprepared.flatMap((reason) => reason.objects);
    if (unprepared.length > 0)
      this.#once("Failed", objects, "a download or the backup failed, and the run is halted.", { reasons: unprepared });
  }

  /** A block is known by its code, since the nodes and pods that it names come and go while it lasts. */
  #tellBlock(reasons: readonly Reason[], message: string, ending = ""): void {
    const code = reasons[0]?.code ?? "";
    this.#once("Blocked", [code, ending], message, { reasons });
  }

  #once(event: Occasion, subject: unknown, text: string, more: Partial<Pick<Notice, "result" | "reasons">> = {}): void {
    const { name: cluster, version: target, provider, notifications } = this.#spec;
    const webhooks = notifications.filter(({ on }) => on.includes(event));
    if (webhooks.length === 0 || this.#run?.purpose === "forget") return;
    if (!this.#options.told.add(`${this.#run?.id} ${event} ${digestOf([subject])}`)) return;
    const { addressOf = fromEnvironment, fixForReader, warn } = this.#options;
    const simulated = provider.simulated !== undefined;
    const notice: Notice = {
      ...{ event, cluster, simulated, run: this.#run?.id ?? null, target, time: new Date().toISOString() },
      message: `${cluster}${simulated ? " (simulated)" : ""}: ${text}`,
      result: more.result,
      reasons: (more.reasons ?? [])
        .slice(0, MOST_REASONS)
        .map((reason) => ({ ...reason, fix: fixForReader(reason.fix) })),
    };
    for (const webhook of webhooks) {
      const queue = (this.#queues.get(webhook.name) ?? Promise.resolve())
        .then(async () => deliver(webhook, await addressOf(webhook), notice, this.#giveUp.signal))
        .catch((error: unknown) => warn(`Notification ${webhook.name} missed ${event}: ${messageOf(error)}.`));
      this.#queues.set(webhook.name, queue);
    }
  }
}
