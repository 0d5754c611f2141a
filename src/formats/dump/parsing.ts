import { messageOf } from "../../model/errors.ts";
import { inputError, type Place } from "../problems.ts";
import { DUMP_AGAIN, type Piece, type ReadPod } from "./pieces.ts";
import { batchOf, type PackedPods, unpackPods } from "./podBatch.ts";
import { type PodReaders, startPodThreads } from "./podThreads.ts";

/** A piece of JSON whose bounds are known, and that is yet to be parsed. */
export interface Cut {
  readonly part: Piece["part"];
  readonly bytes: Buffer;
  readonly at: Place;
}

/** Less than this is read sooner than threads could start. */
const BYTES_BEFORE_THREADS = 8 * 1024 * 1024;
const BATCH_BYTES = 1024 * 1024;
/** Enough that no thread runs out of work while the main one is busy. It bounds the memory. */
const BATCHES_PER_THREAD = 4;
/** kubectl and `refit dump` print the kind first or second. A wrong guess costs only time. */
const KIND_BYTES = 100;
const POD = Buffer.from('"Pod"');

const looksLikePod = ({ part, bytes }: Cut): boolean => part === "item" && bytes.subarray(0, KIND_BYTES).includes(POD);

/** The parser's own message may quote the text, which may hold a secret, so only the position is taken from it. */
function parse({ part, bytes, at }: Cut): Piece {
  const text = bytes.toString();
  try {
    return { part, value: JSON.parse(text), at };
  } catch (error) {
    const position = Number(/ at position (\d+)/.exec(messageOf(error))?.[1] ?? 0);
    const line = at.line + text.slice(0, position).split("\n").length - 1;
    throw inputError({ ...at, line }, `the object that starts on line ${at.line} is not valid JSON`, DUMP_AGAIN);
  }
}

interface Batch {
  readonly cuts: readonly Cut[];
  /** Those of `cuts` that went to another thread, in order. */
  readonly sent: readonly Cut[];
  readonly answer: Promise<PackedPods> | undefined;
}

/** Parses cuts, the pods of a large dump on other threads. Pieces and errors come out in the order of the file. */
export class Parser {
  readonly #emit: (piece: Piece | ReadPod) => void;
  readonly #startReaders: () => PodReaders | undefined;
  #readers: PodReaders | undefined;
  #bytesBeforeReaders: number;
  #cuts: Cut[] = [];
  #bytes = 0;
  /** Oldest first. */
  readonly #batches: Batch[] = [];

  constructor(emit: (piece: Piece | ReadPod) => void, startReaders = startPodThreads, after = BYTES_BEFORE_THREADS) {
    this.#emit = emit;
    this.#startReaders = startReaders;
    this.#bytesBeforeReaders = after;
  }

  add(cut: Cut): void {
    this.#cuts.push(cut);
    this.#bytes += cut.bytes.length;
    if (this.#bytes >= BATCH_BYTES) this.#send();
  }

  /** Emits the oldest pieces, until no more are waiting than keep the threads busy. */
  keepUp(): Promise<void> {
    return this.#emitAllBut(BATCHES_PER_THREAD * (this.#readers?.count ?? 0));
  }

  /** Emits all that was added. After an error there is nothing left. */
  flush(): Promise<void> {
    this.#send();
    return this.#emitAllBut(0);
  }

  async close(): Promise<void> {
    await this.#readers?.close();
  }

  #send(): void {
    if (this.#bytesBeforeReaders <= 0) {
      this.#readers = this.#startReaders();
      this.#bytesBeforeReaders = Number.POSITIVE_INFINITY;
    }
    const cuts = this.#cuts;
    const sent = this.#readers ? cuts.filter(looksLikePod) : [];
    const answer = sent.length > 0 ? this.#readers?.read(batchOf(sent.map(({ bytes }) => bytes))) : undefined;
    // A failure is thrown when this batch has its turn.
    answer?.catch(() => undefined);
    this.#batches.push({ cuts, sent, answer });
    this.#bytesBeforeReaders -= this.#bytes;
    [this.#cuts, this.#bytes] = [[], 0];
  }

  async #emitAllBut(count: number): Promise<void> {
    try {
      for (const { cuts, sent, answer } of this.#batches.splice(0, this.#batches.length - count)) {
        const pods = answer ? unpackPods(await answer) : [];
        let next = 0;
        for (const cut of cuts) this.#emit((cut === sent[next] ? pods[next++] : undefined) ?? parse(cut));
      }
    } catch (error) {
      [this.#cuts, this.#batches.length] = [[], 0];
      throw error;
    }
  }
}
