import { aftermath, runProgressOf, statusOf, type View } from "../core/index.ts";
import { processIdentity } from "../io/stateFolder.ts";
import { messageOf } from "../model/errors.ts";
import { isErrandRun } from "../model/history.ts";
import type { Maintenance, Selection } from "../model/maintenance.ts";
import { type ClusterAccess, withAccessIn } from "../model/printedCommands.ts";
import type { Outcome, RunEvent, Status } from "../model/report.ts";
import { driveAndShow } from "./drive.ts";
import { holdingDriverSettings } from "./driverSettings.ts";
import { type Journal, journalOf, type Snapshot, writeJournal } from "./journal.ts";
import { rememberHosts } from "./knownHosts.ts";
import type { WebhookAddress } from "./notify/deliver.ts";
import { Notifier } from "./notify/notifier.ts";
import { Told } from "./notify/told.ts";
import type { Order } from "./plan/plan.ts";
import { reachOf, type Target } from "./target/target.ts";

const SNAPSHOT_MS = 250;
const JOURNAL_MS = 1000;

export interface RunListener {
  event(event: RunEvent): void;
  /** `leftSeconds` is undefined for a run that was started without a plan. */
  snapshot(snapshot: Snapshot, leftSeconds: number | undefined): void;
  note(kind: "warning", text: string): void;
}

export interface RunOptions {
  /** Undefined carries the open run on as it is. */
  readonly order: Order | undefined;
  readonly windDown: AbortSignal;
  readonly stop: AbortSignal;
  readonly listener: RunListener;
  /** Where webhooks' addresses come from; by default the environment. */
  readonly webhookAddress?: WebhookAddress;
  /** How the commands in webhooks' messages name the cluster. */
  readonly access?: ClusterAccess;
}

export interface RunReport extends Outcome {
  readonly cluster: string;
  readonly purpose: Order["purpose"];
  /** What the run was asked beyond its spec. */
  readonly maintenance?: Maintenance;
  readonly selection?: Selection;
  /** Once the run has ended. */
  readonly kind?: string;
  /** The nodes that it had work for, and that were skipped or held out. */
  readonly leftOut: readonly string[];
  /** Since the run began. */
  readonly seconds: number;
  readonly status: Status | undefined;
  /** What the user should know now, such as where things stand after an abort. */
  readonly notes: readonly string[];
}

/** Writes one journal at a time, and never holds the run up. */
function journalWriter(target: Target, listener: RunListener): (journal: Journal) => Promise<void> {
  let [writing, isWarned] = [Promise.resolve(), false];
  return (journal) => {
    writing = writing
      .then(() => writeJournal(reachOf(target).folder, journal))
      .catch((error: unknown) => {
        if (!isWarned) listener.note("warning", `The local journal cannot be written: ${messageOf(error)}`);
        isWarned = true;
      });
    return writing;
  };
}

/** Another process may have ended the run before this one had the Lease. Only the history then says how. */
function asRecorded(outcome: Outcome, runId: string | undefined, view: View | undefined): Outcome {
  const past = outcome.result === "completed" ? view?.record.history.find(({ id }) => id === runId) : undefined;
  return past ? { ...outcome, result: past.result } : outcome;
}

/** Takes the Lease and drives the run to an outcome. */
export async function carryOut(target: Target, options: RunOptions): Promise<RunReport> {
  const { order, windDown, stop, listener } = options;
  const asked = order?.purpose ?? target.record?.run?.purpose ?? "change";
  const purpose = asked === "forget" ? "change" : asked;
  const notifier = new Notifier({
    spec: order?.spec ?? target.spec,
    before: target.record,
    told: await Told.load(reachOf(target).folder),
    addressOf: options.webhookAddress,
    fixForReader: (fix) => withAccessIn(fix, options.access ?? {}),
    warn: (text) => listener.note("warning", text),
  });
  await rememberHosts(target);
  const { ports, finish } = await reachOf(target).startDriving(purpose);
  const [identity, startedAt, write] = [processIdentity(), ports.clock.now(), journalWriter(target, listener)];
  let [writtenAt, isWarned] = [0, false];
  let askedOf: Pick<RunReport, "maintenance" | "selection"> | undefined = order ?? target.record?.run;
  const held = { ...ports, store: holdingDriverSettings(ports.store) };
  const { outcome: driven, view } = await driveAndShow(held, {
    identity,
    order,
    windDown,
    stop,
    showEveryMs: target.world.nodes.size > 500 ? JOURNAL_MS : SNAPSHOT_MS,
    onPass(pass) {
      notifier.follow(pass.view.record);
      askedOf = pass.view.record.run ?? askedOf;
    },
    onEvent: (event) => listener.event(event),
    show(seen, reasons) {
      const journal = journalOf(target.label, seen, reasons());
      listener.snapshot(journal, runProgressOf(seen.record, seen.now)?.leftSeconds);
      notifier.look(journal);
      if (Date.now() - writtenAt < JOURNAL_MS) return;
      writtenAt = Date.now();
      void write(journal);
    },
    showFailed(error) {
      if (!isWarned) listener.note("warning", `The run goes on, but its status cannot be shown: ${messageOf(error)}`);
      isWarned = true;
    },
  }).catch(async (error: unknown) => {
    await finish(undefined).finally(() => notifier.close({ error }));
    throw error;
  });
  const outcome = order ? driven : asRecorded(driven, target.record?.run?.id, view);
  const past = view?.record.run ? undefined : view?.record.history[0];
  // As the history has it, however many processes drove it. Forgetting a node leaves no entry there.
  const ended = past && (past.id === target.record?.run?.id || past.startedAt >= startedAt) ? past : undefined;
  const since = (ended ?? view?.record.run ?? target.record?.run)?.startedAt ?? startedAt;
  const seconds = Math.round(((ended?.endedAt ?? ports.clock.now()) - since) / 1000);
  if (view) await write(journalOf(target.label, view, outcome.reasons));
  const notes = [
    ...(view && outcome.result === "aborted" && !isErrandRun(past ?? {}) ? aftermath(view) : []),
    ...(await finish(outcome)),
  ];
  await notifier.close({ ...outcome, record: view?.record });
  return {
    cluster: view?.record.spec.name ?? target.spec.name,
    purpose,
    kind: past?.kind,
    leftOut: [...(past?.skipped ?? []), ...(past?.heldOut ?? [])],
    maintenance: askedOf?.maintenance,
    selection: askedOf?.selection,
    ...outcome,
    seconds,
    notes,
    status: view && statusOf(view),
  };
}
