// Matching selectors with pods, in either direction, without reading a whole namespace. Both indexes rest on the labels
// that a selector demands outright. They give candidates, and the caller still tests each against the whole selector.
import type { Labels, Selector } from "../selector.ts";
import type { Slot } from "./podGroups.ts";

type Label = readonly [key: string, value: string];

const NOTHING: ReadonlySet<never> = new Set();

/** The labels that everything selected must carry. */
function demandedBy({ matchLabels = {}, matchExpressions = [] }: Selector): Label[] {
  const labels: Label[] = Object.entries(matchLabels);
  for (const { key, operator, values: [value, another] = [] } of matchExpressions) {
    if (operator === "In" && value !== undefined && another === undefined) labels.push([key, value]);
  }
  return labels;
}

/** Items by the value of one label, each value's oldest first. A value is listed for as long as it has items. */
class ByValue<Item> {
  readonly #items = new Map<string | undefined, Set<Item>>();

  get(value: string | undefined): ReadonlySet<Item> {
    return this.#items.get(value) ?? NOTHING;
  }
  add(value: string | undefined, item: Item): void {
    if (value !== undefined && !this.#items.get(value)?.add(item)) this.#items.set(value, new Set([item]));
  }
  delete(value: string | undefined, item: Item): void {
    const items = this.#items.get(value);
    if (items?.delete(item) && items.size === 0) this.#items.delete(value);
  }
}

/** The pods of one namespace by their labels. A label's key is indexed from the first time that a selector uses it. */
export class PodsByLabel {
  readonly #all: ReadonlySet<Slot>;
  readonly #byKey = new Map<string, ByValue<Slot>>();

  /** `all` is the namespace's own, live set. Each change to it, or to a pod's labels, must be told to this index. */
  constructor(all: ReadonlySet<Slot>) {
    this.#all = all;
  }

  add(slot: Slot): void {
    for (const [key, byValue] of this.#byKey) byValue.add(slot.pod.labels[key], slot);
  }
  delete(slot: Slot): void {
    for (const [key, byValue] of this.#byKey) byValue.delete(slot.pod.labels[key], slot);
  }

  /** The pods with the rarest label that the selector demands, or all when it demands none. */
  candidatesFor(selector: Selector): ReadonlySet<Slot> {
    let fewest = this.#all;
    for (const [key, value] of demandedBy(selector)) {
      const slots = this.#indexOf(key).get(value);
      if (slots.size < fewest.size) fewest = slots;
    }
    return fewest;
  }

  #indexOf(key: string): ByValue<Slot> {
    const known = this.#byKey.get(key);
    if (known) return known;
    const byValue = new ByValue<Slot>();
    for (const slot of this.#all) byValue.add(slot.pod.labels[key], slot);
    this.#byKey.set(key, byValue);
    return byValue;
  }
}

/** Things that select pods. Each is filed under the least used label that its selector demands, if it demands any. */
class SelectorIndex<Item> {
  readonly #byKey = new Map<string, ByValue<Item>>();
  readonly #filedUnder = new Map<Item, Label>();
  readonly #unfiled = new Set<Item>();

  get size(): number {
    return this.#filedUnder.size + this.#unfiled.size;
  }

  add(item: Item, selector: Selector): void {
    const usesOf = ([key, value]: Label): number => this.#byKey.get(key)?.get(value).size ?? 0;
    const [label] = demandedBy(selector).sort((a, b) => usesOf(a) - usesOf(b));
    if (!label) {
      this.#unfiled.add(item);
      return;
    }
    const byValue = this.#byKey.get(label[0]) ?? new ByValue();
    byValue.add(label[1], item);
    this.#byKey.set(label[0], byValue);
    this.#filedUnder.set(item, label);
  }

  delete(item: Item): void {
    const label = this.#filedUnder.get(item);
    if (label) this.#byKey.get(label[0])?.delete(label[1], item);
    this.#filedUnder.delete(item);
    this.#unfiled.delete(item);
  }

  /** All that could select a pod with these labels, in no particular order. */
  candidatesFor(labels: Labels): Item[] {
    const items = [...this.#unfiled];
    for (const [key, byValue] of this.#byKey) for (const item of byValue.get(labels[key])) items.push(item);
    return items;
  }
}

/** A `SelectorIndex` for each namespace that has something in it. */
export class SelectorsByNamespace<Item> {
  readonly #indexes = new Map<string, SelectorIndex<Item>>();

  /** What has no selector selects nothing, and is left out. */
  add(namespace: string, item: Item, selector: Selector | undefined): void {
    if (!selector) return;
    const index = this.#indexes.get(namespace) ?? new SelectorIndex();
    index.add(item, selector);
    this.#indexes.set(namespace, index);
  }

  delete(namespace: string, item: Item): void {
    const index = this.#indexes.get(namespace);
    index?.delete(item);
    if (index?.size === 0) this.#indexes.delete(namespace);
  }

  candidatesFor(namespace: string, labels: Labels): Item[] {
    return this.#indexes.get(namespace)?.candidatesFor(labels) ?? [];
  }
}
