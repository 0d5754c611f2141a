import { LIMITS, mebibytes } from "../limits.ts";
import { inputError, type Place } from "../problems.ts";
import { TOO_DEEP } from "../yaml/build.ts";
import { Brackets, isOpening } from "./brackets.ts";
import type { Cut, Parser } from "./parsing.ts";
import { DUMP_AGAIN } from "./pieces.ts";

const ITEMS_KEY = /[{,]\s*"items"\s*:\s*\[$/;
/** What may come before a bracket outside any object. `\s` includes the byte-order mark. */
const GAP = /^\s*(,\s*)?[[\]{]$/;

/** Cuts a stream of JSON documents into pieces, without parsing them or holding more than one. */
class JsonSplitter {
  readonly #file: string;
  readonly #emit: (cut: Cut) => void;
  readonly #brackets = new Brackets();
  /** The bytes since the last cut. */
  #held: Buffer[] = [];
  #heldBytes = 0;
  /** The open document so far, less its items. */
  #rest = "";
  #restLine = 1;
  /** While inside a list of items, the depth at which an item opens. */
  #itemDepth: number | undefined;
  #itemLine = 1;

  constructor(file: string, emit: (cut: Cut) => void) {
    this.#file = file;
    this.#emit = emit;
  }

  push(chunk: Buffer): void {
    for (let from = 0, held = 0; held < chunk.length; ) {
      const index = this.#brackets.next(chunk, from, this.#itemDepth ?? 2, LIMITS.nesting);
      const opens = index >= 0 && isOpening(chunk[index] ?? 0);
      from = index < 0 ? chunk.length : index + 1;
      // An item's opening bracket stays with the item.
      const to = opens && this.#brackets.depth === this.#itemDepth ? index : from;
      this.#hold(chunk.subarray(held, to));
      held = to;
      if (index >= 0) this.#cut(opens, chunk[index] ?? 0);
    }
  }

  end(): void {
    if (this.#brackets.depth > 0) this.#refuse("the dump ends in the middle of its JSON, so it was cut off");
    if (this.#release().toString().trim() !== "") this.#refuse("there is text after the JSON");
  }

  #cut(opens: boolean, bracket: number): void {
    if (this.#brackets.depth > LIMITS.nesting) this.#refuse(TOO_DEEP);
    const level = this.#brackets.depth + (opens ? 0 : 1);
    const bytes = this.#release();
    if (level === this.#itemDepth) this.#cutItem(opens, bytes, bracket);
    else if (this.#itemDepth !== undefined) this.#closeItems(bytes.toString());
    else if (level <= 1 && (opens || level < 1)) this.#openDocument(bytes.toString());
    else this.#continueDocument(level, bytes.toString());
  }

  #cutItem(opens: boolean, bytes: Buffer, bracket: number): void {
    if (opens) {
      this.#expectGap(bytes.toString() + String.fromCharCode(bracket), "{");
      this.#itemLine = this.#brackets.line;
      return;
    }
    this.#emit({ part: "item", bytes, at: this.#at(this.#itemLine) });
  }

  #openDocument(text: string): void {
    this.#expectGap(text, "{[");
    this.#rest = text.slice(-1);
    this.#restLine = this.#brackets.line;
    if (this.#rest === "[") this.#itemDepth = 2;
  }

  #continueDocument(level: number, text: string): void {
    const opensItems = ITEMS_KEY.test(this.#rest.length === 1 ? this.#rest + text : text);
    this.#rest += text;
    if (level === 1) this.#emitRest("rest", "");
    if (!opensItems) return;
    this.#itemDepth = 3;
    this.#emitRest("head", "]}");
  }

  #closeItems(text: string): void {
    this.#expectGap(text, "]");
    this.#itemDepth = undefined;
    this.#rest += "]";
    if (this.#brackets.depth === 0) this.#emitRest("rest", "");
  }

  #emitRest(part: Cut["part"], closers: string): void {
    this.#emit({ part, bytes: Buffer.from(this.#rest + closers), at: this.#at(this.#restLine) });
    if (part === "rest") this.#rest = "";
  }

  #expectGap(text: string, brackets: string): void {
    if (!GAP.test(text) || !brackets.includes(text.slice(-1)))
      this.#refuse("there is something other than a JSON object at or before this line");
  }

  #hold(bytes: Buffer): void {
    this.#held.push(bytes);
    this.#heldBytes += bytes.length;
    if (this.#heldBytes + this.#rest.length <= LIMITS.objectBytes) return;
    this.#refuse(`one object is larger than ${mebibytes(LIMITS.objectBytes)}`);
  }

  #release(): Buffer {
    const [only] = this.#held;
    const bytes = only && this.#held.length === 1 ? only : Buffer.concat(this.#held);
    [this.#held, this.#heldBytes] = [[], 0];
    return bytes;
  }

  #at(line: number): Place {
    return { file: this.#file, line };
  }

  #refuse(cause: string): never {
    throw inputError(this.#at(this.#brackets.line), cause, DUMP_AGAIN);
  }
}

export async function splitJson(file: string, chunks: AsyncIterable<Buffer>, parser: Parser): Promise<void> {
  const splitter = new JsonSplitter(file, (cut) => parser.add(cut));
  try {
    for await (const chunk of chunks) {
      splitter.push(chunk);
      await parser.keepUp();
    }
    splitter.end();
  } finally {
    // A fault in what came before is the one to report.
    await parser.flush().finally(() => parser.close());
  }
}
