// A pod changes far more often than it moves between groups, and a lookup by text in a large map is slow. So groups
// hold a pod's slot, which a change fills anew, and the slot points back at them.
import { NONE } from "../objects/fields.ts";
import type { Budget, PodInfo, Resources } from "./objects.ts";

/** Some pods, oldest member first. */
export interface Pods {
  readonly size: number;
  /** Their UIDs. */
  keys(): IterableIterator<string>;
  values(): IterableIterator<PodInfo>;
}

/** A pod with the budgets over it. */
export interface Covered {
  readonly pod: PodInfo;
  readonly cover: { readonly ids: readonly string[]; readonly groups: readonly { readonly budget: Budget }[] };
}

/** Pods whose budgets can be read without a lookup for each. */
export interface CoveredPods extends Pods {
  readonly slots: Iterable<Covered>;
}

/** Finished pods, and those that are terminating, are in neither count. */
export interface OwnedPods extends CoveredPods {
  readonly active: number;
  readonly ready: number;
}

export interface BudgetPods extends CoveredPods {
  /** How many are Ready and not terminating. */
  readonly healthy: number;
  /** Those that are neither Ready nor terminating, in no particular order. */
  readonly unready: ReadonlySet<PodInfo>;
  /** One for each of their controllers, good only for its `owner`. The same array until a controller comes or goes. */
  readonly samples: readonly PodInfo[];
}

/** What a node's pods take up. Finished pods take up nothing. */
export interface Load {
  readonly requests: Resources;
  readonly pods: number;
}
const NO_LOAD: Load = { requests: { milliCpu: 0, memoryBytes: 0 }, pods: 0 };

export interface Slot {
  pod: PodInfo;
  readonly namespace: Group;
  owner: Group | undefined;
  node: Group | undefined;
  cover: Cover;
}

export class Group implements OwnedPods {
  readonly key: string;
  readonly #slots = new Set<Slot>();
  #listed: PodInfo[] | undefined;
  /** Those that are terminating. Kept for controllers only. */
  stopping: readonly PodInfo[] = NONE;
  /** These two are kept for controllers only. */
  active = 0;
  ready = 0;
  /** Kept for nodes and budgets only. */
  stamp = 0;
  /** Kept for nodes only. */
  load = NO_LOAD;

  constructor(key: string) {
    this.key = key;
  }

  get slots(): ReadonlySet<Slot> {
    return this.#slots;
  }
  get size(): number {
    return this.#slots.size;
  }
  keys(): IterableIterator<string> {
    return Array.from(this.#slots, ({ pod }) => pod.uid).values();
  }
  values(): IterableIterator<PodInfo> {
    if (!this.#listed) {
      this.#listed = [];
      for (const { pod } of this.#slots) this.#listed.push(pod);
    }
    return this.#listed.values();
  }

  add(slot: Slot): void {
    this.#slots.add(slot);
    this.noteChange();
  }
  delete(slot: Slot): boolean {
    this.noteChange();
    return this.#slots.delete(slot);
  }
  /** One of its slots holds another pod now. */
  noteChange(): void {
    this.#listed = undefined;
  }
}

const NO_PODS = new Group("");

/** Groups by key. One exists for as long as it has members. */
export class Groups {
  readonly #groups = new Map<string, Group>();

  get(key: string): Group {
    return this.#groups.get(key) ?? NO_PODS;
  }

  get size(): number {
    return this.#groups.size;
  }

  keys(): Iterable<string> {
    return this.#groups.keys();
  }

  /** The group that a slot is about to join. */
  open(key: string): Group {
    const known = this.#groups.get(key);
    if (known) return known;
    const group = new Group(key);
    this.#groups.set(key, group);
    return group;
  }

  leave(group: Group | undefined, slot: Slot): void {
    if (group?.delete(slot) && group.size === 0) this.#groups.delete(group.key);
  }

  /** Takes the slot from its group to the one for `key`, and returns that. */
  move(slot: Slot, from: Group | undefined, key: string | undefined): Group | undefined {
    if (from?.key === key) return from;
    this.leave(from, slot);
    const group = key === undefined ? undefined : this.open(key);
    group?.add(slot);
    return group;
  }
}

/** A budget and the pods that it selects. */
export class BudgetGroup extends Group implements BudgetPods {
  budget: Budget;
  /** Budgets that overlap are listed in this order, which is that of their arrival. */
  readonly serial: number;
  healthy = 0;
  readonly unready = new Set<PodInfo>();
  /** By UID. */
  readonly #controllers = new Map<string, { readonly sample: PodInfo; pods: number }>();
  #samples: readonly PodInfo[] | undefined;

  constructor(budget: Budget, serial: number) {
    super(budget.uid);
    this.budget = budget;
    this.serial = serial;
  }

  get samples(): readonly PodInfo[] {
    this.#samples ??= Array.from(this.#controllers.values(), ({ sample }) => sample);
    return this.#samples;
  }

  /** Counts a pod in or out. */
  tally(pod: PodInfo, sign: 1 | -1): void {
    this.#tallyHealth(pod, sign);
    this.#tallyController(pod, sign);
  }

  /** One of its pods has changed. */
  recount(old: PodInfo, pod: PodInfo): void {
    this.#tallyHealth(old, -1);
    this.#tallyHealth(pod, 1);
    if (old.owner === pod.owner) return;
    this.#tallyController(pod, 1);
    this.#tallyController(old, -1);
  }

  #tallyHealth(pod: PodInfo, sign: 1 | -1): void {
    if (pod.terminating) return;
    if (pod.ready) this.healthy += sign;
    else if (sign > 0) this.unready.add(pod);
    else this.unready.delete(pod);
  }

  #tallyController(pod: PodInfo, sign: 1 | -1): void {
    if (!pod.owner) return;
    const known = this.#controllers.get(pod.owner.uid);
    if (known) known.pods += sign;
    if (known && known.pods > 0) return;
    if (known) this.#controllers.delete(pod.owner.uid);
    else this.#controllers.set(pod.owner.uid, { sample: pod, pods: 1 });
    this.#samples = undefined;
  }
}

export const NO_BUDGET_PODS: BudgetPods = Object.assign(new Group(""), {
  healthy: 0,
  unready: new Set<PodInfo>(),
  samples: [],
});

/** The budgets over a pod. Pods with the same labels share one. */
export interface Cover {
  readonly groups: readonly BudgetGroup[];
  readonly ids: readonly string[];
}

export const NO_COVER: Cover = { groups: [], ids: [] };
export const coverOf = (groups: readonly BudgetGroup[]): Cover =>
  groups.length === 0 ? NO_COVER : { groups, ids: groups.map(({ key }) => key) };

export class AllPods implements Pods {
  readonly #slots: ReadonlyMap<string, Slot>;

  constructor(slots: ReadonlyMap<string, Slot>) {
    this.#slots = slots;
  }

  get size(): number {
    return this.#slots.size;
  }
  has(uid: string): boolean {
    return this.#slots.has(uid);
  }
  get(uid: string): PodInfo | undefined {
    return this.#slots.get(uid)?.pod;
  }
  keys(): IterableIterator<string> {
    return this.#slots.keys();
  }
  *values(): IterableIterator<PodInfo> {
    for (const { pod } of this.#slots.values()) yield pod;
  }
}
