import { rm } from "node:fs/promises";
import { logsOn, type StepLog } from "../app/logs.ts";
import { reachOf, type Target } from "../app/target/target.ts";
import { type ClusterObject, setFinalizer } from "../io/kube/refitClusters.ts";
import { FINALIZER, RERUN_ANNOTATION } from "../model/controller.ts";
import { RETRYABLE, RefitError } from "../model/errors.ts";
import type { Spec } from "../model/spec/spec.ts";
import type { Verb } from "../ui/state/snapshot.ts";
import { steer } from "../ui/state/steer.ts";
import { folderOf, type Opened, openRealCluster } from "./access.ts";
import { admit, isBeingDeleted, wipesMachines } from "./admit.ts";
import { commandAccessOf } from "./commands.ts";
import type { Shared } from "./context.ts";
import { MaintenanceWatch } from "./maintenance.ts";
import { reconcile } from "./reconcile.ts";
import { reasonFor } from "./refusal.ts";
import { Reporter } from "./reporter.ts";
import { SimulatedCluster } from "./simulated.ts";
import { Backoff, nap, unlessAborted } from "./timing.ts";

/** Keeps reconciliations that end at once from spinning. */
const RECONCILE_GAP_MS = 200;
const SECRETS_MS = 60_000;

const requestIn = ({ metadata }: ClusterObject): string =>
  [metadata.generation, metadata.deletionTimestamp, metadata.annotations[RERUN_ANNOTATION]].join();

/** One object's queue: its reconciliations come one after another, and wait for nothing that concerns another object. */
export class Reconciler {
  readonly done: Promise<void>;
  readonly #shared: Shared;
  readonly #reporter: Reporter;
  readonly #afterFaults = new Backoff(1000, 120_000);
  readonly #requeueBackoff = new Backoff(10_000, 600_000);
  readonly #maintenance = new MaintenanceWatch();
  readonly #gone = new AbortController();
  #isStopped = false;
  #reconciliation = { stop: new AbortController(), either: new AbortController() };
  #object: ClusterObject;
  #target: Target | undefined;
  #simulated: SimulatedCluster | undefined;

  /** `after` is the end of a reconciler that had an object of the same name. */
  constructor(shared: Shared, object: ClusterObject, after?: Promise<void>) {
    this.#shared = shared;
    this.#object = object;
    this.#reporter = new Reporter(shared, object);
    this.done = Promise.resolve(after).then(() => this.#keep());
  }

  get uid(): string {
    return this.#object.metadata.uid;
  }

  update(object: ClusterObject): void {
    const isNews = requestIn(object) !== requestIn(this.#object);
    this.#object = object;
    if (!isNews) return;
    this.#afterFaults.reset();
    this.#requeueBackoff.reset();
    try {
      // A bad edit must not leave a run unattended, with its nodes cordoned.
      if (this.#reporter.status.driver === this.#shared.leadership.identity) admit(object, this.#shared.policy);
      this.#interrupt();
    } catch (error) {
      this.#reporter.refused = { generation: object.metadata.generation, reason: reasonFor(error) };
    }
  }

  /** The object is gone. */
  letGo(): void {
    this.#gone.abort();
    this.#reconciliation.either.abort();
  }

  stop(): void {
    this.#isStopped = true;
    this.#interrupt();
  }

  /** For the dashboard. Its token names no person, so the log is where an action is on record. */
  async control(verb: Verb, node: string | undefined): Promise<string> {
    const { message } = await steer(await this.#present(), verb, node);
    this.#reporter.log.info({ verb, node }, `From the dashboard: ${message}`);
    return message;
  }

  async logs(node: string): Promise<readonly StepLog[]> {
    return (await logsOn(await this.#present(), node)).steps;
  }

  /** The target's own world stands still once a run is driven, and a retry must see whether a machine has come up. */
  async #present(): Promise<Target> {
    const target = this.#target;
    if (!target)
      throw new RefitError(RETRYABLE, "The controller cannot reach this cluster now.", { fix: "Try again." });
    const record = (await reachOf(target).ports.store.load())?.record;
    return { ...target, record, world: this.#reporter.world ?? target.world };
  }

  #interrupt(): void {
    this.#reconciliation.stop.abort();
    this.#reconciliation.either.abort();
  }

  async #keep(): Promise<void> {
    while (!this.#isStopped && !this.#gone.signal.aborted) {
      this.#reconciliation = { stop: new AbortController(), either: new AbortController() };
      const [object, { signal }] = [this.#object, this.#reconciliation.either];
      this.#reporter.refused = undefined;
      try {
        await this.#take(object);
        this.#afterFaults.reset();
        await nap(RECONCILE_GAP_MS, signal);
      } catch (error) {
        if (signal.aborted) continue;
        this.#reporter.showFault(object.metadata.generation, error);
        await nap(this.#afterFaults.nextMs(), signal);
      }
    }
    this.#shared.claims.drop(this.uid);
    this.#reporter.close();
    this.#simulated?.close();
    await rm(folderOf(this.#shared, this.#object), { recursive: true, force: true }).catch(() => undefined);
  }

  async #take(object: ClusterObject): Promise<void> {
    const shared = this.#shared;
    const { stop, either } = this.#reconciliation;
    const wipes = wipesMachines(object);
    if (!wipes) await setFinalizer(shared.home.api, object, FINALIZER, false);
    if (!wipes && isBeingDeleted(object)) return;
    const manifest = admit(object, shared.policy);
    const opening = this.#open(object, manifest);
    const opened = await unlessAborted(either.signal, opening);
    if (!opened) return void opening.then(({ target }) => target.close()).catch(() => undefined);
    this.#target = opened.target;
    this.#reporter.commandAccess = commandAccessOf(object.metadata, manifest, opened.target.managed?.()?.id);
    // A run may outlast a token, and Secrets cannot be watched without the right to list them.
    const rotation = setInterval(async () => {
      const isNew = await opened.hasNewLogins?.().catch(() => false);
      if (isNew && !this.#reporter.refused) for (const each of [stop, either]) each.abort();
    }, SECRETS_MS);
    try {
      // Only now that the cluster is known to be this object's. Deleting a second object for it must wipe nothing.
      if (wipes && !isBeingDeleted(object)) await setFinalizer(shared.home.api, object, FINALIZER, true);
      const signals = { stop: stop.signal, windDown: this.#gone.signal, signal: either.signal };
      const own = { shared, object, manifest, reporter: this.#reporter, requeueBackoff: this.#requeueBackoff };
      await reconcile({ ...opened, ...own, ...signals, maintenance: this.#maintenance });
    } finally {
      clearInterval(rotation);
      this.#target = undefined;
      await opened.target.close();
    }
  }

  async #open(object: ClusterObject, manifest: Spec): Promise<Opened> {
    if (!manifest.provider.simulated)
      return openRealCluster(this.#shared, object, manifest, this.#reconciliation.either.signal);
    this.#simulated ??= new SimulatedCluster(manifest);
    return this.#simulated.open(manifest);
  }
}
