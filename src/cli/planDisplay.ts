import { setFlagsFromString } from "node:v8";
import type { PlanListener, RehearsalProgress } from "../app/plan/listener.ts";
import { makePlan, type Order, type Planned, type PlanOptions } from "../app/plan/plan.ts";
import type { Target } from "../app/target/target.ts";
import { durationText, type Finding, plural } from "../model/reason.ts";
import { type LiveBlock, liveBlock } from "./render/live.ts";
import { findingList } from "./render/reasons.ts";
import type { Line } from "./terminal/lines.ts";
import { noteLines, progress, type Screen } from "./terminal/screen.ts";

/** A terminal's line is redrawn in place. Elsewhere each is a new line, as in the log of a CI job. */
const TICK_MS = { terminal: 500, pipe: 10_000 };
/** A plan that takes this long shows its findings before its end. */
const SLOW_MS = 10_000;
/** With this many pods it is sure to take a few seconds, and shows them at once. */
export const MANY_PODS = 3000;

/** Tells on stderr what a slow plan is doing, and what it has found so far. A quick one prints nothing. */
export class PlanDisplay implements PlanListener {
  readonly #screen: Screen;
  readonly #block: LiveBlock | undefined;
  readonly #timer: NodeJS.Timeout;
  readonly #startedAt = Date.now();
  readonly #firstTask: string;
  #size: { readonly nodes: number; readonly pods: number } | undefined;
  #stage: RehearsalProgress | "over" | undefined;
  #isChecked = false;
  #unshown: (() => Finding[]) | undefined;

  constructor(screen: Screen, firstTask = "Checking the cluster and its hosts", redraws = screen.isTerminal) {
    this.#firstTask = firstTask;
    this.#screen = screen;
    this.#block = redraws ? liveBlock(screen.stream) : undefined;
    this.#timer = setInterval(() => this.#tick(), this.#block ? TICK_MS.terminal : TICK_MS.pipe).unref();
  }

  begun(size: { readonly nodes: number; readonly pods: number }): void {
    [this.#size, this.#stage] = [size, undefined];
  }

  checked(findings: () => Finding[]): void {
    [this.#isChecked, this.#unshown] = [true, findings];
    if ((this.#size?.pods ?? 0) >= MANY_PODS && this.#stage !== "over") this.#showFindings();
  }

  rehearsing(stage: RehearsalProgress): void {
    this.#stage = stage;
  }

  rehearsed(keptAt?: number): void {
    this.#stage = "over";
    if (keptAt === undefined) return;
    const age = durationText(Math.max(1, (Date.now() - keptAt) / 1000));
    const text = `The rehearsal from ${age} ago still holds, since its inputs have not changed. The checks are made again.`;
    this.#print(noteLines("detail", text, this.#screen.width));
  }

  /** Above the line of progress, which comes back at the next tick. */
  #print(lines: readonly Line[]): void {
    this.#block?.clear();
    this.#screen.print(lines);
  }

  close(): void {
    clearInterval(this.#timer);
    this.#block?.clear();
  }

  #tick(): void {
    const elapsedMs = Date.now() - this.#startedAt;
    if (elapsedMs >= SLOW_MS) this.#showFindings();
    const lines = noteLines(
      "waiting",
      `${this.#doing()} (${durationText(elapsedMs / 1000)})`,
      Number.POSITIVE_INFINITY,
    );
    if (this.#block) this.#block.draw(this.#screen.frame(lines));
    else this.#screen.print(lines);
  }

  #doing(): string {
    const stage = this.#stage;
    if (!this.#size) return this.#firstTask;
    if (stage === "over") return this.#isChecked ? "Making the last checks" : "Checking the cluster and its hosts";
    if (!stage) return "Checking and rehearsing";
    const { rehearsal, nodesDone, seconds } = stage;
    const done = `${nodesDone} of ${plural(Math.max(nodesDone, this.#size.nodes), "node")} done`;
    return `Rehearsing${rehearsal > 1 ? ` again (round ${rehearsal})` : ""}: ${done}, ${durationText(seconds)} into the run`;
  }

  #showFindings(): void {
    const findings = this.#unshown?.();
    this.#unshown = undefined;
    if (!findings) return;
    const { width } = this.#screen;
    const text =
      findings.length > 0
        ? "Found so far. The rehearsal may add to these or change them, and the plan lists them all again."
        : "The checks have found nothing so far.";
    this.#print([...noteLines("action", text, width), ...findingList(findings, width)]);
  }
}

/**
 * For opening a cluster or a dump, which at thousands of nodes takes a while. A live cluster's credential plugin may
 * show a prompt meanwhile, which a redrawn line would erase.
 */
export function readInView<Opened>(open: () => Promise<Opened>, isDump: boolean): Promise<Opened> {
  const display = new PlanDisplay(progress, "Reading the cluster", isDump && progress.isTerminal);
  return open().finally(() => display.close());
}

export function planInView(target: Target, order: Order, options: PlanOptions = {}): Promise<Planned> {
  // A rehearsal makes much garbage, and by default V8 lets the heap grow to four times what is live before it collects.
  setFlagsFromString("--heap-growing-percent=100");
  const listener = new PlanDisplay(progress);
  return makePlan(target, order, { ...options, listener }).finally(() => listener.close());
}
