import { isWithdrawable, type Withdrawals } from "../core/index.ts";
import type { Action, Answer, Attempt, Failed, Intent } from "../model/action.ts";
import { defectOf, isRetryable, messageOf, RETRYABLE, RefitError } from "../model/errors.ts";
import type { World } from "../model/world/world.ts";
import type { Clock } from "../ports/ports.ts";

/** Long enough for the slowest host to be prepared while the answers of the others are kept. */
const KEPT_MS = 3_600_000;
const SWEEP_EVERY_MS = 60_000;

/** One error for all, since building a stack for each of thousands of writes would be slow. */
const WITHDRAWN = new RefitError(RETRYABLE, "The request was withdrawn before it was sent.");

const failed = (error: unknown): Failed => ({
  state: "failed",
  message: defectOf(error) ?? messageOf(error),
  fix: error instanceof RefitError ? error.fix : undefined,
  retryable: isRetryable(error),
  ...(error instanceof RefitError && error.kind === "blocked" && { refused: true }),
});

/** The writes that no host fences, and that end with one answer. */
const isBriefWrite = (action: Action): boolean =>
  isWithdrawable(action) || ["group", "createTestPod", "deleteTestPod", "unlockRelease"].includes(action.kind);

/** What this process has tried, by the intent's key. */
export class Attempts {
  readonly #attempts = new Map<string, Attempt>();
  readonly #clock: Clock;
  readonly #ended: () => void;
  /** One for each action that waits: thousands of listeners on a shared signal would make Node warn of a leak. */
  readonly #waiting = new Map<string, AbortController>();
  /** The running actions that may still be waiting for their turn to be sent. */
  readonly #withdrawable = new Map<string, { readonly action: Action; readonly askedAt: number }>();
  /** The running actions that nothing but this process can keep from outliving its Lease. */
  readonly #unfenced = new Set<string>();
  readonly #askedPods = new Set<string>();
  #writes = 0;
  #sweptAt = 0;

  constructor(clock: Clock, ended: () => void) {
    this.#clock = clock;
    this.#ended = ended;
  }

  get all(): ReadonlyMap<string, Attempt> {
    return this.#attempts;
  }

  /** The UIDs of the pods that this process has tried to evict or delete, and that are neither terminating nor gone. */
  askedPodsIn({ pods }: World): ReadonlySet<string> {
    for (const uid of this.#askedPods) if (pods.all.get(uid)?.terminating !== false) this.#askedPods.delete(uid);
    return this.#askedPods;
  }

  /** Whether a write to the cluster is waiting, or on its way. */
  get isWriting(): boolean {
    return this.#writes > 0;
  }

  /** Stops all waiting. What was started on hosts goes on. */
  abandon(): void {
    for (const controller of this.#waiting.values()) controller.abort();
  }

  /** Keeps writes from being sent. One that is already on its way still ends with its own answer. */
  withdraw(choose: () => Withdrawals): void {
    if (this.#withdrawable.size === 0) return;
    const isWithdrawn = choose();
    for (const [key, { action, askedAt }] of this.#withdrawable) {
      if (!isWithdrawn(action, askedAt)) continue;
      this.#withdrawable.delete(key);
      this.#waiting.get(key)?.abort(WITHDRAWN);
    }
  }

  withdrawAll(): void {
    this.withdraw(() => () => true);
  }

  /** S12, for when the Lease is in doubt: no write is sent, and an add-on's program is stopped. */
  standDown(): void {
    this.withdrawAll();
    for (const key of this.#unfenced) this.#waiting.get(key)?.abort(WITHDRAWN);
  }

  #signalOf(key: string): AbortSignal {
    const controller = this.#waiting.get(key) ?? new AbortController();
    this.#waiting.set(key, controller);
    return controller.signal;
  }

  start({ key, action }: Intent, act: (signal: () => AbortSignal) => Promise<Answer>): void {
    const last = this.#attempts.get(key);
    if (last && last.endedAt === undefined) return;
    const startedAt = this.#clock.now();
    const misses = last?.misses ?? 0;
    this.#attempts.set(key, { startedAt, endedAt: undefined, outcome: last?.outcome, misses });
    if (isWithdrawable(action)) this.#withdrawable.set(key, { action, askedAt: startedAt });
    if (action.kind === "upgradeAddon") this.#unfenced.add(key);
    if (action.kind === "evict" || action.kind === "deletePod") this.#askedPods.add(action.pod.uid);
    const writes = Number(isBriefWrite(action));
    this.#writes += writes;
    const settle = (attempt: Attempt | undefined): void => {
      this.#writes -= writes;
      this.#waiting.delete(key);
      this.#unfenced.delete(key);
      this.#withdrawable.delete(key);
      if (attempt) this.#attempts.set(key, attempt);
      else this.#attempts.delete(key);
      this.#ended();
    };
    const end = (outcome: Answer | Failed): void =>
      settle({ startedAt, endedAt: this.#clock.now(), outcome, misses: outcome.state === "done" ? 0 : misses + 1 });
    // A write that was never sent is no attempt, and must not count as a miss.
    const fail = (error: unknown): void => (error === WITHDRAWN ? settle(last) : end(failed(error)));
    new Promise<Answer>((resolve) => resolve(act(() => this.#signalOf(key)))).then(end, fail);
    this.#sweep(startedAt);
  }

  #sweep(now: number): void {
    if (now - this.#sweptAt < SWEEP_EVERY_MS) return;
    this.#sweptAt = now;
    for (const [key, { endedAt = now }] of this.#attempts) if (now - endedAt > KEPT_MS) this.#attempts.delete(key);
  }
}

/** Wakes the loop. Rings that come together, or while it is busy, make one pass. */
export class Waker {
  readonly #clock: Clock;
  #rung = false;
  #wake: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  readonly wake = (): void => {
    this.#rung = true;
    this.#wake?.();
    this.#wake = undefined;
  };

  async wait(until: number | undefined): Promise<void> {
    if (!this.#rung) {
      const cancel =
        until === undefined ? undefined : this.#clock.after(Math.max(0, until - this.#clock.now()), this.wake);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      cancel?.();
    }
    // Lets whatever else is due at this instant arrive first.
    await new Promise<void>((resolve) => this.#clock.after(0, resolve));
    this.#rung = false;
  }
}
