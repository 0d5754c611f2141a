import { TEST_POD_LABEL, TEST_POD_NAMESPACE } from "../names.ts";
import { type Selector, selects } from "../selector.ts";
import { AntiAffinities, type Aversion } from "./antiAffinities.ts";
import { Journal } from "./journal.ts";
import { PodsByLabel, SelectorsByNamespace } from "./labelIndexes.ts";
import type { Budget, PodInfo } from "./objects.ts";
import {
  AllPods,
  BudgetGroup,
  type BudgetPods,
  type Cover,
  type CoveredPods,
  coverOf,
  type Group,
  Groups,
  type Load,
  NO_BUDGET_PODS,
  NO_COVER,
  type OwnedPods,
  type Pods,
  type Slot,
} from "./podGroups.ts";

export type { BudgetPods, Covered, Load, Pods } from "./podGroups.ts";

export const isFinished = (pod: PodInfo): boolean => pod.phase === "Succeeded" || pod.phase === "Failed";
export const isDaemon = (pod: PodInfo): boolean => pod.owner?.kind === "DaemonSet";
export const isTestPod = (pod: PodInfo): boolean =>
  pod.namespace === TEST_POD_NAMESPACE && TEST_POD_LABEL in pod.labels;

export const priorityOf = (pod: PodInfo): number => pod.priority ?? 0;

/** The load with the pod added, or taken away. */
export function plus({ requests: total, pods }: Load, { requests: part }: PodInfo, sign: 1 | -1): Load {
  const milliCpu = total.milliCpu + sign * part.milliCpu;
  const memoryBytes = total.memoryBytes + sign * part.memoryBytes;
  if (!part.other) return { requests: { milliCpu, memoryBytes, other: total.other }, pods: pods + sign };
  const other = { ...total.other };
  for (const [name, amount] of Object.entries(part.other)) other[name] = (other[name] ?? 0) + sign * amount;
  return { requests: { milliCpu, memoryBytes, other }, pods: pods + sign };
}

const sameData = (a: unknown, b: unknown): boolean => a === b || JSON.stringify(a) === JSON.stringify(b);
const covers = (budget: Budget, pod: PodInfo): boolean =>
  budget.selector !== undefined && selects(budget.selector, pod.labels);
const weighsTheSame = (a: PodInfo, b: PodInfo): boolean =>
  a.node === b.node && a.requests === b.requests && a.priority === b.priority && isFinished(a) === isFinished(b);

function countActive(owner: Group, { ready }: PodInfo, sign: 1 | -1): void {
  owner.active += sign;
  if (ready) owner.ready += sign;
}

/** Pods and budgets, with the indexes between them. A change costs what it touches, never the size of the cluster. */
export class PodIndex {
  /** The UID of each budget whose `budgetStamp` changes; for a pod that has no budget, its controller's. */
  readonly budgetJournal = new Journal();
  readonly #slots = new Map<string, Slot>();
  readonly all = new AllPods(this.#slots);
  readonly #byNode = new Groups();
  readonly #byNamespace = new Groups();
  readonly #byOwner = new Groups();
  /** Only for the namespaces in which a selector has been looked up. */
  readonly #byLabel = new Map<string, PodsByLabel>();
  readonly #antiAffinities = new AntiAffinities();
  readonly #byBudget = new Map<string, BudgetGroup>();
  readonly #pending = new Map<string, PodInfo>();
  /** Controllers that have yet to make a pod for one that is stopping, with how many they want in all. */
  readonly #short = new Map<Group, number>();
  readonly #repelling = new Map<string, PodInfo>();
  readonly #unreadyCritical = new Map<string, PodInfo>();
  readonly #unready = new Map<string, PodInfo>();
  /** How many pods that take up room on a node have each priority. */
  readonly #priorities = new Map<number, number>();
  readonly #testPods = new Map<string, PodInfo>();
  readonly #budgets = new Map<string, Budget>();
  readonly #budgetsBySelector = new SelectorsByNamespace<BudgetGroup>();
  readonly #replicasOf: (controller: string) => number | undefined;
  #stamp = 0;

  /** `noteScale` must be told when an answer of `replicasOf` changes. */
  constructor(replicasOf: (controller: string) => number | undefined) {
    this.#replicasOf = replicasOf;
  }

  get budgets(): ReadonlyMap<string, Budget> {
    return this.#budgets;
  }
  /** How many controllers have pods. */
  get controllers(): number {
    return this.#byOwner.size;
  }
  /** Those that have pods. */
  get namespaces(): Iterable<string> {
    return this.#byNamespace.keys();
  }
  /** Pods that have no node yet. */
  get pending(): ReadonlyMap<string, PodInfo> {
    return this.#pending;
  }
  /** Terminating pods in whose place their controller has not made another yet. DaemonSets aside. */
  get unreplaced(): PodInfo[] {
    const found: PodInfo[] = [];
    for (const [owner, wanted] of this.#short) {
      let spare = owner.size - wanted;
      for (const pod of owner.stopping) if (spare-- <= 0) found.push(pod);
    }
    return found;
  }
  /** Pods with anti-affinity, which keep others away. */
  get repelling(): ReadonlyMap<string, PodInfo> {
    return this.#repelling;
  }
  /** Critical pods that should be Ready and are not. */
  get unreadyCritical(): ReadonlyMap<string, PodInfo> {
    return this.#unreadyCritical;
  }
  /** Pods of a controller that should be Ready and are not. */
  get unready(): ReadonlyMap<string, PodInfo> {
    return this.#unready;
  }
  /** Of the pods that take up room. Only a pod above it can preempt. */
  get lowestPriority(): number {
    return Math.min(...this.#priorities.keys());
  }
  /** refit's own, by name. */
  get testPods(): ReadonlyMap<string, PodInfo> {
    return this.#testPods;
  }

  onNode(name: string): CoveredPods {
    return this.#byNode.get(name);
  }
  inNamespace(namespace: string): Pods {
    return this.#byNamespace.get(namespace);
  }
  ownedBy(uid: string): OwnedPods {
    return this.#byOwner.get(uid);
  }
  underBudget(uid: string): BudgetPods {
    return this.#byBudget.get(uid) ?? NO_BUDGET_PODS;
  }
  /** The pods of the namespace that the selector matches, in no particular order. */
  selectedIn(namespace: string, selector: Selector): PodInfo[] {
    const found: PodInfo[] = [];
    for (const { pod } of this.#candidatesFor(namespace, selector)) if (selects(selector, pod.labels)) found.push(pod);
    return found;
  }
  /** The terms of anti-affinity that match the pod, each with those of `repelling` that have it. */
  aversionsTo(pod: PodInfo): Aversion[] {
    return this.#antiAffinities.against(pod);
  }
  budgetIdsOf(podUid: string): readonly string[] {
    return (this.#slots.get(podUid)?.cover ?? NO_COVER).ids;
  }
  budgetsOf(podUid: string): Budget[] {
    return (this.#slots.get(podUid)?.cover ?? NO_COVER).groups.map(({ budget }) => budget);
  }
  loadOf(node: string): Load {
    return this.#byNode.get(node).load;
  }
  /** Differs whenever a pod on the node, or the set of budgets over one, has changed. For memos. */
  nodeStamp(name: string): number {
    return this.#byNode.get(name).stamp;
  }
  /** Differs whenever the budget or a pod under it has changed. For memos. */
  budgetStamp(uid: string): number {
    return this.#byBudget.get(uid)?.stamp ?? 0;
  }

  putPod(pod: PodInfo): void {
    const known = this.#slots.get(pod.uid);
    const old = known?.pod;
    const slot = known ?? this.#addSlot(pod);
    const oldOwner = slot.owner;
    const reweighs = !old || !weighsTheSame(old, pod);
    const relabels = !old || !sameData(old.labels, pod.labels);
    const byLabel = relabels ? this.#byLabel.get(pod.namespace) : undefined;
    if (old) byLabel?.delete(slot);
    if (old) this.#unlist(slot);
    if (old && reweighs) this.#weigh(slot, -1);
    for (const group of slot.cover.groups) group.recount(slot.pod, pod);
    slot.pod = pod;
    byLabel?.add(slot);
    if (relabels) this.#setCover(slot, this.#coverFor(pod));
    slot.owner = this.#byOwner.move(slot, slot.owner, pod.owner?.uid);
    slot.node = this.#byNode.move(slot, slot.node, pod.node);
    if (reweighs) this.#weigh(slot, 1);
    this.#list(slot);
    this.#touch(slot);
    if (oldOwner !== slot.owner) this.#review(oldOwner);
    this.#review(slot.owner);
  }

  dropPod(uid: string): void {
    const slot = this.#slots.get(uid);
    if (!slot) return;
    this.#unlist(slot);
    this.#weigh(slot, -1);
    this.#setCover(slot, NO_COVER);
    this.#byNode.leave(slot.node, slot);
    this.#byOwner.leave(slot.owner, slot);
    this.#byNamespace.leave(slot.namespace, slot);
    this.#byLabel.get(slot.namespace.key)?.delete(slot);
    if (slot.namespace.size === 0) this.#byLabel.delete(slot.namespace.key);
    this.#slots.delete(uid);
    this.#review(slot.owner);
  }

  noteScale(controller: string): void {
    this.#review(this.#byOwner.get(controller));
  }

  putBudget(budget: Budget): void {
    const known = this.#byBudget.get(budget.uid);
    const group = known && sameData(known.budget.selector, budget.selector) ? known : this.#addBudget(budget);
    group.budget = budget;
    this.#budgets.set(budget.uid, budget);
    this.#touchBudget(group);
  }

  dropBudget(uid: string): void {
    const group = this.#byBudget.get(uid);
    if (!group) return;
    for (const slot of [...group.slots]) {
      this.#setCover(slot, coverOf(slot.cover.groups.filter((other) => other !== group)));
      this.#touch(slot);
    }
    this.#budgets.delete(uid);
    this.#byBudget.delete(uid);
    this.#budgetsBySelector.delete(group.budget.namespace, group);
    this.budgetJournal.note(uid);
  }

  #addSlot(pod: PodInfo): Slot {
    const namespace = this.#byNamespace.open(pod.namespace);
    const slot = { pod, namespace, owner: undefined, node: undefined, cover: NO_COVER };
    namespace.add(slot);
    this.#slots.set(pod.uid, slot);
    return slot;
  }

  #addBudget(budget: Budget): BudgetGroup {
    this.dropBudget(budget.uid);
    const group = new BudgetGroup(budget, ++this.#stamp);
    this.#budgetsBySelector.add(budget.namespace, group, budget.selector);
    this.#byBudget.set(budget.uid, group);
    const alone = coverOf([group]);
    for (const slot of budget.selector ? this.#candidatesFor(budget.namespace, budget.selector) : []) {
      if (!covers(budget, slot.pod)) continue;
      this.#setCover(slot, slot.cover === NO_COVER ? alone : coverOf([...slot.cover.groups, group]));
    }
    return group;
  }

  #candidatesFor(namespace: string, selector: Selector): ReadonlySet<Slot> {
    const { slots } = this.#byNamespace.get(namespace);
    if (slots.size === 0) return slots;
    const byLabel = this.#byLabel.get(namespace) ?? new PodsByLabel(slots);
    this.#byLabel.set(namespace, byLabel);
    return byLabel.candidatesFor(selector);
  }

  /** A sibling with the very same labels knows the answer already. */
  #coverFor(pod: PodInfo): Cover {
    const [sibling] = pod.owner ? this.#byOwner.get(pod.owner.uid).slots : [];
    const twin = sibling?.pod;
    if (sibling && twin?.labels === pod.labels && twin.namespace === pod.namespace && twin !== pod)
      return sibling.cover;
    const candidates = this.#budgetsBySelector.candidatesFor(pod.namespace, pod.labels);
    return coverOf(candidates.filter(({ budget }) => covers(budget, pod)).sort((a, b) => a.serial - b.serial));
  }

  #setCover(slot: Slot, cover: Cover): void {
    this.#touch(slot);
    for (const group of slot.cover.groups) {
      if (!cover.groups.includes(group)) group.delete(slot);
      group.tally(slot.pod, -1);
    }
    for (const group of cover.groups) {
      group.add(slot);
      group.tally(slot.pod, 1);
    }
    slot.cover = cover;
  }

  #weigh({ pod, node }: Slot, sign: 1 | -1): void {
    if (!node) return;
    node.stamp = ++this.#stamp;
    if (isFinished(pod)) return;
    node.load = plus(node.load, pod, sign);
    const count = (this.#priorities.get(priorityOf(pod)) ?? 0) + sign;
    if (count > 0) this.#priorities.set(priorityOf(pod), count);
    else this.#priorities.delete(priorityOf(pod));
  }

  #list(slot: Slot): void {
    const { pod } = slot;
    if (isTestPod(pod)) this.#testPods.set(pod.name, pod);
    if (isFinished(pod)) return;
    if (pod.placement.antiAffinity) {
      this.#repelling.set(pod.uid, pod);
      this.#antiAffinities.add(pod);
    }
    if (pod.terminating) {
      if (slot.owner && !isDaemon(pod)) slot.owner.stopping = [...slot.owner.stopping, pod];
      return;
    }
    if (slot.owner) countActive(slot.owner, pod, 1);
    if (pod.node === undefined) this.#pending.set(pod.uid, pod);
    if (pod.owner && !pod.ready) this.#unready.set(pod.uid, pod);
    if (pod.critical && !pod.ready) this.#unreadyCritical.set(pod.uid, pod);
  }

  #unlist(slot: Slot): void {
    const { pod } = slot;
    if (pod.placement.antiAffinity) {
      this.#repelling.delete(pod.uid);
      this.#antiAffinities.delete(pod);
    }
    if (pod.terminating && slot.owner) slot.owner.stopping = slot.owner.stopping.filter((other) => other !== pod);
    if (slot.owner && !pod.terminating && !isFinished(pod)) countActive(slot.owner, pod, -1);
    if (pod.node === undefined) this.#pending.delete(pod.uid);
    if (pod.critical) this.#unreadyCritical.delete(pod.uid);
    if (!pod.ready) this.#unready.delete(pod.uid);
    if (isTestPod(pod)) this.#testPods.delete(pod.name);
  }

  #review(owner: Group | undefined): void {
    if (!owner) return;
    const stopping = owner.stopping.length;
    const wanted = stopping > 0 ? (this.#replicasOf(owner.key) ?? Number.POSITIVE_INFINITY) : 0;
    if (owner.size - stopping < wanted) this.#short.set(owner, wanted);
    else this.#short.delete(owner);
  }

  #touch({ namespace, node, owner, cover }: Slot): void {
    namespace.noteChange();
    node?.noteChange();
    owner?.noteChange();
    if (owner && cover.groups.length === 0) this.budgetJournal.note(owner.key);
    if (node) node.stamp = ++this.#stamp;
    for (const group of cover.groups) {
      group.noteChange();
      this.#touchBudget(group);
    }
  }

  #touchBudget(group: BudgetGroup): void {
    group.stamp = ++this.#stamp;
    this.budgetJournal.note(group.key);
  }
}

/** Of a StatefulSet's pod. */
export const ordinalOf = ({ name }: PodInfo): number => Number(name.slice(name.lastIndexOf("-") + 1));
