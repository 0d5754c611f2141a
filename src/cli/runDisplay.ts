import type { Snapshot } from "../app/journal.ts";
import type { RunListener } from "../app/run.ts";
import { durationText, type Reason } from "../model/reason.ts";
import type { RunEvent } from "../model/report.ts";
import { type LiveBlock, liveBlock, liveLines, noteworthy } from "./render/live.ts";
import { type NoteKind, noteLines, type Screen } from "./terminal/screen.ts";

const KINDS: Record<RunEvent["kind"], NoteKind> = {
  started: "action",
  progress: "detail",
  finished: "success",
  putBack: "warning",
  failed: "failure",
  // It may be a beginning, or a step that was left out, so it gets no check mark.
  milestone: "action",
};

/** A reason that comes back within this time has not really been away. */
const FLICKER_MS = 20_000;

/** A countdown inside a message does not make it news. */
const identityOf = ({ code, objects, message }: Reason): string =>
  `${code} ${objects.join()} ${message.replace(/\b(\d+[hms])+\b/g, "")}`;

/** A run as it happens: on a terminal a live block under the finished work, in a pipe plain lines. */
export class RunDisplay implements RunListener {
  readonly #screen: Screen;
  readonly #block: LiveBlock | undefined;
  #frame = "";
  #latestAt = 0;
  #shown = new Set<string>();
  readonly #seenAt = new Map<string, number>();
  #startedAt: number | undefined;

  constructor(screen: Screen) {
    this.#screen = screen;
    this.#block = screen.isTerminal ? liveBlock(screen.stream) : undefined;
  }

  note(kind: NoteKind, text: string): void {
    this.#block?.clear();
    this.#screen.print(noteLines(kind, text, this.#screen.width));
    if (this.#frame) this.#block?.draw(this.#frame);
  }

  event(event: RunEvent): void {
    if (this.#block && (event.kind === "started" || event.kind === "progress")) return;
    this.#timed(event.addon ? "success" : KINDS[event.kind], event.at, event.message);
  }

  snapshot(snapshot: Snapshot, leftSeconds: number | undefined): void {
    this.#startedAt ??= snapshot.now;
    if (this.#block) {
      this.#frame = this.#screen.frame(liveLines(snapshot, leftSeconds));
      this.#block.draw(this.#frame);
      return;
    }
    for (const [identity, seenAt] of this.#seenAt)
      if (snapshot.now - seenAt > FLICKER_MS) this.#seenAt.delete(identity);
    for (const reason of noteworthy(snapshot.reasons)) {
      const identity = identityOf(reason);
      const isNews = !this.#seenAt.has(identity) && !this.#shown.has(identity);
      if (isNews) this.#timed("waiting", snapshot.now, `${reason.code}: ${reason.message}`);
      this.#seenAt.set(identity, snapshot.now);
    }
    this.#shown = new Set(noteworthy(snapshot.reasons).map(identityOf));
  }

  close(): void {
    this.#block?.clear();
    this.#frame = "";
  }

  #timed(kind: NoteKind, at: number, message: string): void {
    this.#startedAt ??= at;
    // An event is told once it is on record, which may be after a later snapshot.
    this.#latestAt = Math.max(this.#latestAt, at);
    this.note(kind, `${durationText((this.#latestAt - this.#startedAt) / 1000).padStart(6)}  ${message}`);
  }
}
