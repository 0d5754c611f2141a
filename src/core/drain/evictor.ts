import type { Action } from "../../model/action.ts";
import { refOf } from "../../model/names.ts";
import type { Reason } from "../../model/reason.ts";
import type { Budget, PodInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import { EvictionGuard } from "../guard/eviction.ts";
import type { Pass } from "../pass.ts";
import { ensure, send } from "../requests.ts";
import { ignoresBudgets, isOperatorManaged, neverAllows, spends } from "./budgets.ts";
import { objectsOf, podName } from "./pods.ts";
import { noteBaseline } from "./replicas.ts";

const FIRST_REPEAT_MS = 5000;
const LONGEST_REPEAT_MS = 60_000;
/** Once a budget has opened, a refusal from before that holds the next eviction back this long at most. */
const REOPENED_MS = 500;
/** By then the watch shows whether an eviction went through. */
const DOUBT_MS = 10_000;
const LONGEST_DENIAL = 500;

/** The bare UID, since a text built for each look would have to be hashed anew, and a pass looks at thousands. */
const keyOf = (pod: PodInfo): string => pod.uid;
const DELETION = "delete/";
const deletionKeyOf = (pod: PodInfo): string => `${DELETION}${pod.uid}`;

/** Pods by the UID of a budget or a controller, or by the name of a node. */
class PodsBy {
  readonly #pods = new Map<string | undefined, Set<PodInfo>>();

  get(key: string): ReadonlySet<PodInfo> | undefined {
    return this.#pods.size > 0 ? this.#pods.get(key) : undefined;
  }
  add(key: string | undefined, pod: PodInfo): void {
    if (!this.#pods.get(key)?.add(pod)) this.#pods.set(key, new Set([pod]));
  }
}

/** Evicts pods as their budgets open and the guard allows. One per pass. */
export class Evictor {
  readonly guard: EvictionGuard;
  readonly #pass: Pass;
  readonly #left = new Map<string, number>();
  /** Busy budgets for which a pod has been chosen to ask. */
  readonly #asking = new Set<string>();
  /** Every pod that is not terminating and has been asked to leave, now or earlier, whatever the answer was. */
  readonly #asked = { uids: new Set<string>(), byBudget: new PodsBy(), byOwner: new PodsBy(), byNode: new PodsBy() };
  #queued = 0;

  constructor(pass: Pass, askedPods: Iterable<string> = pass.attempts.keys()) {
    this.#pass = pass;
    for (const key of askedPods) {
      const pod = pass.world.pods.all.get(key.startsWith(DELETION) ? key.slice(DELETION.length) : key);
      if (pod) this.#noteAsked(pod);
    }
    this.guard = new EvictionGuard(pass, (pod) => this.isLeaving(pod) || this.#isInDoubt(pod));
  }

  /** An eviction has been sent, or accepted, and the pod does not show it yet. */
  isLeaving(pod: PodInfo): boolean {
    if (!this.#mayHaveAsked(pod)) return false;
    if (this.#isUnderWay(keyOf(pod))) return true;
    return this.#pass.spec.drain.onTimeout === "DeletePods" && this.#isUnderWay(deletionKeyOf(pod));
  }

  /** The disruptions that the budget allows, less those on their way. */
  allowance(budget: Budget): number {
    if (!budget.observed || budget.disruptionsAllowed <= 0) return 0;
    let left = this.#left.get(budget.uid);
    if (left !== undefined) return left;
    const { healthy } = this.#pass.world.pods.underBudget(budget.uid);
    const leaving = this.#readyAndLeaving(this.#asked.byBudget.get(budget.uid));
    // The pods may show an eviction before the budget's status does.
    left = Math.min(budget.disruptionsAllowed, healthy - budget.desiredHealthy) - leaving;
    this.#left.set(budget.uid, left);
    return left;
  }

  /** How many of the controller's Ready pods are leaving, and do not show it yet. */
  leavingOf(controller: string): number {
    return this.#readyAndLeaving(this.#asked.byOwner.get(controller));
  }

  /** Whether the budget is spent for this pass and one pod asks for it already, so that the others can only wait. */
  hasQueue(budgetUid: string): boolean {
    return this.#asking.has(budgetUid);
  }

  /** Whether a pod on the node has been asked to leave, and is not terminating. */
  hasAskedOn(node: string): boolean {
    return this.#asked.byNode.get(node) !== undefined;
  }

  /** Drains come in the order in which they get budgets. Each adds its work, and learns how much is ahead of it. */
  joinQueue(work: number): number {
    this.#queued += work;
    return this.#queued - work;
  }

  /** False when a budget, a webhook or the guard stands in the way. */
  evict(pod: PodInfo): boolean {
    const pass = this.#pass;
    const budgets = ignoresBudgets(pod) ? [] : pass.world.pods.budgetsOf(pod.uid);
    const [budget] = budgets;
    if (budgets.length > 1) return false;
    if (!this.isLeaving(pod)) {
      const spent = budget && spends(pod, budget) ? budget : undefined;
      if (spent && this.allowance(spent) <= 0) return this.#askAnyway(pod, spent);
      if (this.#isRefused(pod)) return false;
      noteBaseline(pass, pod);
      if (spent) this.#left.set(spent.uid, this.allowance(spent) - 1);
      this.#noteAsked(pod);
      const { outcome, endedAt = 0 } = pass.attempts.get(keyOf(pod)) ?? {};
      const wasShut = spent && outcome?.state === "held" && outcome.by === undefined;
      if (wasShut && pass.reached(endedAt + REOPENED_MS)) send(pass, keyOf(pod), this.#actionOf("evict", pod));
    }
    return ensure(pass, keyOf(pod), this.#actionOf("evict", pod), refOf("Pod", pod)).state !== "held";
  }

  /** Deletes the pod past its budget. False when the guard stands in the way. */
  delete(pod: PodInfo): boolean {
    if (!this.#isUnderWay(deletionKeyOf(pod)) && this.#isRefused(pod)) return false;
    noteBaseline(this.#pass, pod);
    this.#noteAsked(pod);
    ensure(this.#pass, deletionKeyOf(pod), this.#actionOf("deletePod", pod), refOf("Pod", pod));
    return true;
  }

  /** What an admission webhook or policy answered to the pod's last eviction. */
  denialOf(pod: PodInfo): Reason | undefined {
    if (!this.#mayHaveAsked(pod)) return undefined;
    const outcome = this.#pass.attempts.get(keyOf(pod))?.outcome;
    if (outcome?.state !== "held" || outcome.by === undefined) return undefined;
    return {
      code: "EvictionDenied",
      objects: objectsOf(this.#pass.world, pod),
      message: `The eviction of pod ${podName(pod)} on ${pod.node} was refused by ${outcome.by}: ${outcome.message.slice(0, LONGEST_DENIAL)}`,
      fix: "refit keeps asking, since an operator may answer so while it moves the pod. If the pod stays, see what runs that check.",
    };
  }

  #noteAsked(pod: PodInfo): void {
    if (pod.terminating) return;
    const { uids, byBudget, byOwner, byNode } = this.#asked;
    uids.add(pod.uid);
    byNode.add(pod.node, pod);
    if (!isFinished(pod)) byOwner.add(pod.owner?.uid, pod);
    for (const uid of this.#pass.world.pods.budgetIdsOf(pod.uid)) byBudget.add(uid, pod);
  }

  /** Of most pods this is false, which spares a search among the attempts of a whole run. */
  #mayHaveAsked(pod: PodInfo): boolean {
    return pod.terminating || this.#asked.uids.has(pod.uid);
  }

  #readyAndLeaving(asked: Iterable<PodInfo> = []): number {
    let count = 0;
    for (const pod of asked) if (pod.ready && this.isLeaving(pod)) count++;
    return count;
  }

  /** The drain gives the reason, since a budget may be the better one. */
  #isRefused(pod: PodInfo): boolean {
    const { allowed, wakeAt } = this.guard.mayEvict(pod);
    if (wakeAt !== undefined) this.#pass.wakeBy(wakeAt);
    return !allowed;
  }

  /** An eviction whose answer was lost may have gone through. */
  #isInDoubt(pod: PodInfo): boolean {
    if (!this.#mayHaveAsked(pod)) return false;
    const { outcome, endedAt = 0 } = this.#pass.attempts.get(keyOf(pod)) ?? {};
    return outcome?.state === "failed" && !this.#pass.reached(endedAt + DOUBT_MS);
  }

  #isUnderWay(key: string): boolean {
    const attempt = this.#pass.attempts.get(key);
    if (this.#pass.intents.has(key)) return true;
    return attempt !== undefined && (attempt.endedAt === undefined || attempt.outcome?.state === "done");
  }

  #actionOf(kind: "evict" | "deletePod", { namespace, name, uid }: PodInfo): Action {
    return { kind, pod: { namespace, name, uid }, graceSeconds: this.#pass.spec.drain.gracePeriodSeconds };
  }

  /** KubeVirt and Strimzi's drain cleaner keep a budget shut, and move a pod when they see an eviction of it refused. */
  #askAnyway(pod: PodInfo, budget: Budget): false {
    const pass = this.#pass;
    const at = this.#nextAskAt(pod, budget);
    if (at === undefined || !pass.reached(at) || this.#isRefused(pod)) return false;
    noteBaseline(pass, pod);
    this.#noteAsked(pod);
    send(pass, keyOf(pod), this.#actionOf("evict", pod));
    return false;
  }

  #nextAskAt(pod: PodInfo, budget: Budget): number | undefined {
    const pass = this.#pass;
    const task = pass.tasks.get(pod.node ?? "");
    if (task?.stage !== "drain" || this.#asking.has(budget.uid)) return undefined;
    const { endedAt, misses = 0 } = pass.attempts.get(keyOf(pod)) ?? {};
    if (neverAllows(budget) || isOperatorManaged(pass.world, budget)) {
      return endedAt === undefined
        ? pass.now
        : endedAt + Math.min(FIRST_REPEAT_MS * 2 ** (misses - 1), LONGEST_REPEAT_MS);
    }
    // A budget that is only busy opens by itself. One pod asks for it, and all budgets in the same pass.
    this.#asking.add(budget.uid);
    const earliest = (endedAt ?? task.stageAt) + LONGEST_REPEAT_MS / 2 - pass.run.startedAt;
    return pass.run.startedAt + Math.ceil(earliest / LONGEST_REPEAT_MS) * LONGEST_REPEAT_MS;
  }
}
