// Driving a run, and staying with it for as long as it is open.
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { driveAndShow } from "../app/drive.ts";
import { holdingDriverSettings } from "../app/driverSettings.ts";
import { fromEnvironment, type WebhookAddress } from "../app/notify/deliver.ts";
import { Notifier } from "../app/notify/notifier.ts";
import { Told } from "../app/notify/told.ts";
import type { Order } from "../app/plan/plan.ts";
import { reachOf, statusAndReasons, viewOf } from "../app/target/target.ts";
import type { Reason } from "../model/reason.ts";
import type { ClusterRecord } from "../model/record.ts";
import type { Outcome, RunEvent } from "../model/report.ts";
import type { World } from "../model/world/world.ts";
import type { Ports } from "../ports/ports.ts";
import { folderOf, secretValue } from "./access.ts";
import { fixFor } from "./commands.ts";
import type { Reconciliation } from "./context.ts";
import type { RunLease } from "./election.ts";
import { eventOf, runEndedEvent } from "./events.ts";
import { guardingRecord } from "./guard.ts";
import { lookUntil } from "./timing.ts";
import type { RunDecision } from "./verdict.ts";

const SHOW_MS = 1000;

interface RunContext {
  readonly reconciliation: Reconciliation;
  readonly ports: Ports;
  readonly world: World;
  readonly holds: readonly Reason[];
  /** Has the world's changes told to this listener from now on. */
  listen(changed: () => void): void;
}

async function notifierOf({ shared, object, manifest, reporter }: Reconciliation, before: ClusterRecord | undefined) {
  const addressOf: WebhookAddress = (webhook) =>
    webhook.urlSecret
      ? secretValue(shared, object, webhook.urlSecret.name, [webhook.urlSecret.key])
      : fromEnvironment(webhook);
  const told = await Told.load(join(folderOf(shared, object), "told"));
  const fixForReader = (fix: string): string => fixFor(reporter.commandAccess, fix);
  return new Notifier({
    spec: manifest,
    before,
    told,
    addressOf,
    fixForReader,
    warn: (text) => reporter.log.warn(text),
  });
}

function tellEvent({ reporter }: Reconciliation, event: RunEvent): void {
  const posted = eventOf(event);
  if (posted) reporter.tell(posted);
  else reporter.log[event.kind === "failed" ? "warn" : "info"]({ event: event.kind }, event.message);
}

/** Until the engine has no more to do. Returns the record as it then was. */
async function driveOnce({ reconciliation, ports, world, holds, listen }: RunContext, order: Order | undefined) {
  const { shared, object, manifest, reporter, target, stop, windDown } = reconciliation;
  const { identity } = shared.leadership;
  const notifier = await notifierOf(reconciliation, (await ports.store.load())?.record);
  const { outcome, view: last } = await driveAndShow(ports, {
    identity,
    order,
    stop,
    windDown,
    showEveryMs: SHOW_MS,
    observe(changed) {
      listen(changed);
      return { world, stop: () => listen(() => {}) };
    },
    onPass({ view: { record } }, isFirst) {
      // Only the object says who is told, since the record could name any Secret beside it.
      notifier.follow({ ...record, spec: { ...record.spec, notifications: manifest.notifications } });
      if (!isFirst || !record.run) return;
      const reason = record.run.id === target.record?.run?.id || !order ? "RunResumed" : "RunStarted";
      const message = `${identity} drives run ${record.run.id} to ${record.spec.version}.`;
      reporter.tell({ type: "Normal", reason, message });
    },
    onEvent: (event) => tellEvent(reconciliation, event),
    show(view, reasonsOfPass) {
      // The view of a closed run is left to the next reconciliation, which sees it against the object's own spec.
      if (!view.record.run) return;
      const reasons = reasonsOfPass();
      const ofManagement = target.managed?.()?.statusAndReasons(view, { ...target, record: view.record });
      const observed = { label: target.label, view, reasons, driver: identity, ...ofManagement };
      notifier.look({ now: view.now, status: reporter.show(object.metadata.generation, observed, holds), reasons });
    },
    showFailed: (err) => reporter.log.error({ err }, "The status could not be worked out."),
  }).catch((error: unknown) => {
    if (!stop.aborted) void notifier.close({ error });
    throw error;
  });
  void notifier.close({ ...outcome, record: last?.record });
  return { outcome, record: last?.record };
}

/** A halted run waits for a person to change its record. A blocked one is also tried again by and by. */
async function awaitChange(
  { reconciliation, ports, world, holds }: RunContext,
  lease: RunLease,
  left: ClusterRecord,
  outcome: Outcome,
) {
  const { object, reporter, target, shared, signal, requeueBackoff } = reconciliation;
  const isBlocked = outcome.result === "blocked";
  const forMs = isBlocked ? requeueBackoff.nextMs() : Number.POSITIVE_INFINITY;
  const { token, record: found } = (await ports.store.load()) ?? {};
  if (!isDeepStrictEqual(plain(found), plain(left))) return;
  await lookUntil(ports.store, { signal, forMs }, (stored) => {
    const view = viewOf({ ...target, world }, stored?.record);
    const observed = {
      label: target.label,
      view,
      ...statusAndReasons({ ...target, record: stored?.record }, view),
      driver: shared.leadership.identity,
    };
    reporter.show(object.metadata.generation, observed, [...holds, ...(isBlocked ? outcome.reasons.slice(0, 1) : [])]);
    return stored?.token !== token || lease.state() === "lost";
  });
}

/** As it reads back from a store, which keeps no `undefined`. */
const plain = (record: ClusterRecord | undefined): unknown => JSON.parse(JSON.stringify(record ?? null));

/**
 * The Lease is kept through a halt or a block. `refit resume` and `refit abort` then leave the driving to the
 * controller, as they do at any other time, and never race it.
 */
export async function driveRun(
  reconciliation: Reconciliation,
  lease: RunLease,
  { order, holds }: RunDecision,
): Promise<Outcome> {
  const { shared, object, manifest, reporter, signal } = reconciliation;
  const isDeletion = order?.purpose === "delete";
  const driving = await reconciliation.startDriving(isDeletion ? "delete" : "change");
  // A real cluster's deletion takes its record, and a Lease for it, out of the cluster.
  const isMoved = driving.ports.store !== reachOf(reconciliation.target).ports.store;
  const store = holdingDriverSettings(isMoved ? driving.ports.store : lease.lend(driving.ports.store));
  const guarded = (): Ports => ({
    ...driving.ports,
    store: guardingRecord(store, manifest, shared.policy, object.metadata.namespace),
  });
  let listener = (): void => {};
  const listen = (changed: () => void): void => {
    listener = changed;
  };
  const { world, stop } = await reconciliation.observe(driving.ports, () => listener());
  try {
    for (let next = order; ; next = undefined) {
      const context = { reconciliation, ports: guarded(), world, holds, listen };
      const { outcome, record } = await driveOnce(context, next);
      const { result } = outcome;
      reporter.countRun(result);
      if (record && !record.run) reporter.tell(runEndedEvent(record, result));
      if (record?.run && !isDeletion && (result === "halted" || result === "blocked")) {
        await awaitChange(context, lease, record, outcome);
        if (!signal.aborted && lease.state() !== "lost") continue;
      }
      await driving.finish(outcome);
      return outcome;
    }
  } finally {
    stop();
  }
}
