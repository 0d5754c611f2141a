import { type Fields, fields, isFields, text } from "../../model/objects/fields.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { inputError, type Place } from "../problems.ts";

/**
 * A document of a dump comes apart into its `head` (what precedes `items`), each `item`, and last the `rest`: all of it
 * but those items. A document with no items to take out is only a `rest`.
 */
export interface Piece {
  readonly part: "head" | "item" | "rest";
  readonly value: unknown;
  readonly at: Place;
}

/** An item that another thread has read already. */
export interface ReadPod {
  readonly pod: PodInfo;
  readonly resourceVersion: string;
}

export const DUMP_AGAIN =
  "Make the dump again, with `refit dump` or `kubectl get … -o json`, and keep stderr out of it.";

const isList = (object: Fields): boolean => text(object.kind).endsWith("List") && "items" in object;
const itemKindOf = (list: unknown): string => text(fields(list).kind).replace(/List$/, "");

export interface Listener {
  object(object: Fields, at: Place, inTypedList: boolean): void;
  pod(read: ReadPod, inTypedList: boolean): void;
  /** Such as a PodList, at its end, even if it is empty. */
  typedList(itemKind: string): void;
}

/** Turns pieces into objects that each have their kind. */
export class Assembler {
  readonly #listener: Listener;
  #head: unknown;
  /** Items with no kind, in a list that tells its own only at its end. */
  #waiting: Piece[] = [];

  constructor(listener: Listener) {
    this.#listener = listener;
  }

  add(piece: Piece | ReadPod): void {
    if ("pod" in piece) this.#listener.pod(piece, itemKindOf(this.#head) !== "");
    else this.#addPiece(piece);
  }

  #addPiece(piece: Piece): void {
    const { part, value, at } = piece;
    if (part === "head") this.#head = value;
    else if (part === "rest") this.#finish(piece);
    else if (isFields(value) && !value.kind && !fields(this.#head).kind) this.#waiting.push(piece);
    else this.#take(value, this.#head, at);
  }

  #finish({ value, at }: Piece): void {
    if (isFields(value) && "items" in value && !text(value.kind).endsWith("List")) {
      throw inputError(
        at,
        "the list that starts here has no `kind: List`, so its end was probably cut off",
        DUMP_AGAIN,
      );
    }
    for (const item of this.#waiting) this.#take(item.value, value, item.at);
    [this.#head, this.#waiting] = [undefined, []];
    this.#take(value, undefined, at);
  }

  #take(value: unknown, list: unknown, at: Place): void {
    if (Array.isArray(value)) {
      for (const item of value) this.#take(item, list, at);
      return;
    }
    if (!isFields(value) || !(text(value.kind) || itemKindOf(list))) {
      throw inputError(at, "expected a Kubernetes object with a kind", DUMP_AGAIN);
    }
    const object = value.kind ? value : { apiVersion: fields(list).apiVersion, ...value, kind: itemKindOf(list) };
    if (isList(object)) this.#takeList(object, at);
    else this.#listener.object(object, at, itemKindOf(list) !== "");
  }

  #takeList(list: Fields, at: Place): void {
    if (itemKindOf(list)) this.#listener.typedList(itemKindOf(list));
    if (fields(list.metadata).continue) throw inputError(at, "this list is only one page of a longer one", DUMP_AGAIN);
    this.#take(list.items ?? [], list, at);
  }
}
