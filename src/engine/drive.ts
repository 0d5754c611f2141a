import { type Decision, decide, takeOver, type View, withdrawalsOf } from "../core/index.ts";
import { isRetryable, messageOf, RETRYABLE, RefitError } from "../model/errors.ts";
import type { Reason } from "../model/reason.ts";
import type { ClusterRecord } from "../model/record.ts";
import type { Outcome, RunEvent } from "../model/report.ts";
import type { Traits } from "../model/traits.ts";
import type { World } from "../model/world/world.ts";
import type { Clock, Ports } from "../ports/ports.ts";
import type { HeldLease, Holder, Stored } from "../ports/store.ts";
import { Attempts, Waker } from "./attempts.ts";
import { type Observation, observe } from "./observe.ts";
import { perform } from "./perform.ts";

export interface PassReport {
  readonly view: View;
  readonly events: readonly RunEvent[];
  reasons(): Reason[];
}

export interface DriveOptions {
  readonly identity: string;
  /** Applied under the Lease, before the first pass. */
  readonly open?: (record: ClusterRecord | undefined) => ClusterRecord;
  /** Start nothing, put untouched nodes back, finish the others, then end. */
  readonly windDown?: AbortSignal;
  /** End now. Steps on hosts go on, and the next holder adopts them. */
  readonly stop?: AbortSignal;
  /** For ports that keep a current world already, which spares building a second from their watches. */
  readonly observe?: (changed: () => void) => Observation;
  readonly onPass?: (pass: PassReport) => void;
}

const RETRY_STORE_MS = 1000;
/** How often a process that is winding down tries the store before it leaves the rest to the next. */
const MOST_STORE_MISSES = 10;
/** With this many nodes in flight news never stops, and nearly every pass writes a large record; so passes are spaced. */
const MANY_IN_FLIGHT = 100;
const GATHER_MS = 1000;
/** How long taking the Lease, and then the first look at the cluster, may go on failing before the process gives up. */
const ENTRY_RETRY_MS = 60_000;
const CLOCK_SLIP_MS = 1000;
/** How long a process that has ended keeps the Lease for writes that are on their way. */
const LAST_WRITES_MS = 5000;
const INTERRUPTED: Outcome = { result: "interrupted", reasons: [] };

const superseded = (): RefitError =>
  new RefitError("blocked", "Another process has taken over the run, so this one has stopped.", {
    fix: "Follow it with `refit status --watch`.",
  });

/** The loop: observe, decide, store, act. Nothing is acted on before it is stored under this holder's epoch (S12). */
class Driver {
  readonly #ports: Ports;
  readonly #options: DriveOptions;
  readonly #heldLease: HeldLease;
  readonly #waker: Waker;
  readonly #world: World;
  readonly #attempts: Attempts;
  readonly #traits: Traits;

  #stored: Stored | undefined;
  /** Tokens that the store has told of since the last look. */
  #told: string[] = [];
  readonly #ownTokens: string[] = [];
  #epoch: number | undefined;
  #storeMisses = 0;
  /** How the run ended, should the reply to the write that closes it be lost. */
  #ending: Outcome | undefined;
  /** The last record seen, for reporting while the store is away. */
  #lastRecord: ClusterRecord | undefined;

  constructor(
    ports: Ports,
    options: DriveOptions,
    heldLease: HeldLease,
    waker: Waker,
    world: World,
    attempts: Attempts,
  ) {
    this.#ports = ports;
    this.#options = options;
    this.#heldLease = heldLease;
    this.#waker = waker;
    this.#world = world;
    this.#attempts = attempts;
    this.#traits = { ...ports.distribution.traits, ...ports.provider.traits };
  }

  /** Undefined when the clock has been set back, after which no time that this driver has noted can be trusted. */
  async run(): Promise<Outcome | undefined> {
    const { store, clock } = this.#ports;
    const unwatch = store.watch((token) => {
      this.#told.push(token);
      if (!this.#ownTokens.includes(token)) this.#waker.wake();
    });
    try {
      for (let latest = clock.now(); !this.#options.stop?.aborted; latest = Math.max(latest, clock.now())) {
        const turnAt = clock.now();
        const next = await this.#turn().catch((error: unknown) => this.#rideOut(error));
        if (typeof next === "object") return next;
        if ((this.#lastRecord?.run?.tasks.length ?? 0) > MANY_IN_FLIGHT) await this.#letNewsGather(turnAt);
        await this.#waker.wait(next === "now" ? clock.now() : next);
        if (clock.now() < latest - CLOCK_SLIP_MS) return undefined;
      }
      return INTERRUPTED;
    } finally {
      unwatch();
      this.#attempts.abandon();
    }
  }

  #letNewsGather(turnAt: number): Promise<void> {
    const { clock } = this.#ports;
    const leftMs = Math.min(GATHER_MS, Math.max(0, turnAt + GATHER_MS - clock.now()));
    return new Promise((resolve) => clock.after(leftMs, resolve));
  }

  /** The outcome, or when to take the next turn. */
  async #turn(): Promise<Outcome | "now" | number | undefined> {
    if (this.#heldLease.state() === "lost") throw superseded();
    if (this.#heldLease.state() === "unsure") throw new RefitError(RETRYABLE, "the Lease could not be renewed");
    const stored = await this.#current();
    if (!stored) return "now";
    if (!stored.record.run && this.#ending) return this.#ending;
    const decision = this.#decide(stored.record);
    // Before the record is stored, which may be slow: holding a write back needs no authority.
    this.#attempts.withdraw(() => withdrawalsOf(this.#view(decision.record), this.#isWindingDown));
    if (decision.result) this.#ending = { result: decision.result, reasons: decision.reasons() };
    const changed = decision.record !== stored.record;
    if (changed && !(await this.#save(decision.record, stored.token))) return "now";
    this.#options.onPass?.({ view: this.#view(decision.record), events: decision.events, reasons: decision.reasons });
    this.#storeMisses = 0;
    if (decision.result) return this.#ending;
    if (this.#heldLease.state() === "held" && !this.#options.stop?.aborted) this.#act(decision);
    return changed ? "now" : decision.wakeAt;
  }

  #view(record: ClusterRecord): View {
    return { world: this.#world, record, traits: this.#traits, now: this.#ports.clock.now() };
  }

  get #isWindingDown(): boolean {
    return this.#options.windDown?.aborted ?? false;
  }

  #decide(record: ClusterRecord): Decision {
    const [attempts, askedPods] = [this.#attempts.all, this.#attempts.askedPodsIn(this.#world)];
    const { world, traits, now } = this.#view(record);
    return decide({ world, record, traits, now, attempts, askedPods, windingDown: this.#isWindingDown });
  }

  #act({ record, intents }: Decision): void {
    const { spec, epoch } = record;
    for (const intent of intents) {
      this.#attempts.start(intent, (signal) =>
        perform(this.#ports, intent.action, { world: this.#world, spec, epoch, signal }),
      );
    }
  }

  /** The record as it is now, claimed for this holder; undefined when the claim lost a race. */
  async #current(): Promise<Stored | undefined> {
    const isForeign = this.#told.some((token) => !this.#ownTokens.includes(token));
    this.#told = [];
    if (this.#stored && !isForeign) return this.#stored;
    const stored = await this.#ports.store.load();
    this.#lastRecord = stored?.record;
    if (this.#epoch === undefined) return this.#claim(stored);
    if (stored?.record.epoch !== this.#epoch) throw superseded();
    this.#stored = stored;
    return stored;
  }

  async #claim(stored: Stored | undefined): Promise<Stored | undefined> {
    const opened = this.#options.open?.(stored?.record) ?? stored?.record;
    if (!opened)
      throw new RefitError("blocked", "refit has no run on record for this cluster.", {
        fix: "Start one with `refit apply`.",
      });
    const record = takeOver(opened, this.#ports.clock.now());
    if (await this.#save(record, stored?.token)) this.#epoch = record.epoch;
    return this.#stored;
  }

  async #save(record: ClusterRecord, token: string | undefined): Promise<boolean> {
    // Should the reply be lost, the write may or may not have happened; only a new load can tell.
    this.#stored = undefined;
    const saved = await this.#ports.store.save(record, token);
    if (!saved) return false;
    // Keeping this process's own object keeps the core's memos.
    this.#stored = { record, token: saved.token };
    this.#lastRecord = record;
    if (this.#ownTokens.push(saved.token) > 32) this.#ownTokens.shift();
    return true;
  }

  /** While the store is away nothing new starts; the run carries on when it is back. */
  #rideOut(error: unknown): Outcome | number {
    if (!isRetryable(error)) throw error;
    // A pause could not be seen now.
    this.#attempts.withdrawAll();
    this.#stored = undefined;
    const record = this.#lastRecord;
    const unreachable: Reason = {
      code: "ApiUnreachable",
      objects: record ? [`Cluster/${record.spec.name}`] : [],
      message: `The record cannot be reached (${messageOf(error)}). Nothing new starts until it can.`,
      fix: "This is normal while an API server restarts. If it lasts, see `refit node logs NODE`.",
    };
    const isDown = record !== undefined && this.#world.api.state === "down";
    const reasons = (): Reason[] => (isDown ? this.#decide(record).reasons() : [unreachable]);
    if (record) this.#options.onPass?.({ view: this.#view(record), events: [], reasons });
    const isHopeless = isDown || ++this.#storeMisses >= MOST_STORE_MISSES;
    if (isHopeless && this.#isWindingDown) return { result: "interrupted", reasons: reasons() };
    return this.#ports.clock.now() + RETRY_STORE_MS;
  }
}

/** Rides out faults that may pass, up to a limit. Undefined when the signal came first. */
async function entering<T>(clock: Clock, signal: AbortSignal, step: () => Promise<T>): Promise<T | undefined> {
  for (let deadline: number | undefined; ; ) {
    try {
      return await step();
    } catch (error) {
      if (signal.aborted) return undefined;
      deadline ??= clock.now() + ENTRY_RETRY_MS;
      if (!isRetryable(error) || clock.now() >= deadline) throw error;
      await new Promise<void>((resolve) => clock.after(RETRY_STORE_MS, resolve));
    }
  }
}

export const drivenBy = ({ identity }: Holder): RefitError =>
  new RefitError("blocked", `${identity} is driving this cluster's run.`, {
    fix: "Follow it with `refit status --watch`; `refit pause` and `refit abort` work from here.",
  });

/** Takes the Lease and drives the open run until it ends, halts, is blocked or is told to stop. */
export async function drive(ports: Ports, options: DriveOptions): Promise<Outcome> {
  const { clock, store } = ports;
  const waker = new Waker(clock);
  const signals = [options.windDown, options.stop].flatMap((given) => given ?? []);
  const calledOff = AbortSignal.any(signals);
  let heldLease: HeldLease | undefined;
  let attempts: Attempts | undefined;
  // S12. This cannot wait for the next turn, since the present one may hang on the same API that the Lease does.
  const onChange = (): void => {
    if (heldLease?.state() !== "held" || options.stop?.aborted) attempts?.standDown();
    waker.wake();
  };
  const lease = await entering(clock, calledOff, () => store.acquire(options.identity, onChange, calledOff));
  if (!lease) return INTERRUPTED;
  if (!("release" in lease)) throw drivenBy(lease);
  heldLease = lease;
  for (const signal of signals) signal.addEventListener("abort", onChange);
  try {
    for (let open = options.open; ; open = undefined) {
      // Only now, so that the first pass sees all that the last holder did.
      const seen =
        options.observe?.(waker.wake) ?? (await entering(clock, calledOff, () => observe(ports, waker.wake)));
      if (!seen) return INTERRUPTED;
      attempts = new Attempts(clock, waker.wake);
      const driver = new Driver(ports, { ...options, open }, heldLease, waker, seen.world, attempts);
      const outcome = await driver.run().finally(seen.stop);
      // The next driver, in this process or another, would not know of a write that is still on its way (S12, S15).
      const until = outcome && clock.now() + LAST_WRITES_MS;
      while (attempts.isWriting && !options.stop?.aborted && clock.now() < (until ?? Number.POSITIVE_INFINITY))
        await waker.wait(until);
      if (outcome) return outcome;
    }
  } finally {
    for (const signal of signals) signal.removeEventListener("abort", onChange);
    await heldLease.release();
  }
}
