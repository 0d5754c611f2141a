// S15: whether a pod may be taken from its workload now. Budgets are the API server's to keep; these rules hold with
// or without one.
import { isWaived, listOf, type Reason } from "../../model/reason.ts";
import type { NodeInfo, PodInfo } from "../../model/world/objects.ts";
import { isSick } from "../drain/budgets.ts";
import { doNotDisruptReason, isWaitedFor, waitEndsAt } from "../drain/doNotDisrupt.ts";
import { objectsOf, podName } from "../drain/pods.ts";
import { fitsElsewhere, isServing, isUnschedulable, type Replicas, replicasOf } from "../drain/replicas.ts";
import { drainRulesAllow } from "../drain/rules.ts";
import { surgeFor } from "../drain/surge.ts";
import { placer } from "../fit/index.ts";
import { givesWay } from "../fit/preemption.ts";
import { Memo } from "../memo.ts";
import { ALLOW, type Verdict, wait } from "../verdict.ts";
import type { RunView, View } from "../view.ts";

const MINUTE_MS = 60_000;

/** Whether waiting is enough for this pod, or the one that replaces it, to become Ready. */
function isOnItsWay(view: View, replicas: Replicas, pod: PodInfo): boolean {
  const { world, record } = view;
  if (pod.node !== undefined && world.nodes.get(pod.node)?.ready !== true) return false;
  if (pod.terminating) return replicas.count((other) => !other.terminating) < replicas.wanted(record.run?.baseline);
  if (isUnschedulable(pod)) return fitsElsewhere(view, pod);
  return !pod.ready && !isSick(view, pod, replicas.find(({ ready }) => ready)?.startSeconds);
}

function stateOf(replicas: Replicas, pod: PodInfo): string {
  const other = replicas.find((one) => one !== pod && !one.ready && !one.terminating);
  return other ? `${podName(other)} is ${other.trouble ?? "not Ready"}` : "its other pods are stopping or missing";
}

function lastPodReason({ world }: View, pod: PodInfo, problem: string, remedy: string): Reason {
  const workload = world.workloadRefOf(pod);
  return {
    code: "LastReadyPod",
    objects: objectsOf(world, pod),
    message: `Draining ${pod.node} would leave ${workload} with no Ready pod: ${problem}.`,
    fix: `${remedy} To let it be down until its pods start again, pass --accept LastReadyPod:${workload}.`,
  };
}

function waitingReason({ world }: View, pod: PodInfo, why: string): Reason {
  return {
    code: "WaitingForReplica",
    objects: objectsOf(world, pod),
    message: `Pod ${podName(pod)} on ${pod.node} ${why}.`,
    fix: `It is evicted as soon as another pod is Ready. If that takes long, see \`kubectl -n ${pod.namespace} get pods\`.`,
  };
}

/** Judges evictions as a pass makes them. `isLeaving` tells the pods whose eviction may not show yet. */
export class EvictionGuard {
  readonly #view: RunView;
  readonly #isLeaving: (pod: PodInfo) => boolean;
  /** Workloads found in this pass to have a pod out on trial. More evictions cannot change that. */
  readonly #onTrial = new Set<string>();

  constructor(view: RunView, isLeaving: (pod: PodInfo) => boolean) {
    this.#view = view;
    this.#isLeaving = isLeaving;
  }

  mayEvict(pod: PodInfo): Verdict {
    const view = this.#view;
    if (view.run.purpose === "delete") return ALLOW;
    const byRules = drainRulesAllow(view, pod);
    if (!byRules.allowed) return byRules;
    if (isWaitedFor(view, pod)) {
      const task = view.tasks.get(pod.node ?? "");
      const endsAt = task && waitEndsAt(view, task, pod);
      if (view.now < (endsAt ?? Infinity))
        return { ...wait("note", () => doNotDisruptReason(view, pod, endsAt)), wakeAt: endsAt };
    }
    const replicas = isServing(view.world, pod) && replicasOf(view.world, pod);
    if (!replicas) return ALLOW;
    const wanted = replicas.wanted(view.run.baseline);
    if (wanted < 2 && !surgeFor(view, pod)) return ALLOW;
    const isLast = !replicas.some((other) => other !== pod && this.#stays(other));
    if (!isLast && !this.#hasOneOnTrial(replicas, pod, wanted)) return ALLOW;
    const refusal = wait("note", () => this.#reasonToStay(replicas, pod, isLast, wanted));
    if ((isLast && wanted < 2) || !this.#hasConsent(replicas, pod)) return refusal;
    // Consent to an outage counts only once waiting cannot prevent it. No watch reports that a pod has taken too long.
    const wakeAt = (Math.floor(view.now / MINUTE_MS) + 1) * MINUTE_MS;
    return this.#isRecovering(replicas, pod) ? { ...refusal, wakeAt } : ALLOW;
  }

  #stays(pod: PodInfo): boolean {
    return isServing(this.#view.world, pod) && !this.#isLeaving(pod);
  }

  #isRecovering(replicas: Replicas, pod: PodInfo): boolean {
    const isReplaced = (other: PodInfo): boolean => !other.terminating && this.#isLeaving(other);
    return replicas.some((other) => other !== pod && (isReplaced(other) || isOnItsWay(this.#view, replicas, other)));
  }

  #reasonToStay(replicas: Replicas, pod: PodInfo, isLast: boolean, wanted: number): Reason {
    const [view, state] = [this.#view, stateOf(replicas, pod)];
    const onTrial = "has no budget, so its workload gives up one pod at a time until a new one has been Ready";
    if (!isLast) return waitingReason(view, pod, `${onTrial}; ${state}`);
    if (wanted < 2) return waitingReason(view, pod, "is its workload's only pod, and a second one starts first");
    if (this.#isRecovering(replicas, pod)) return waitingReason(view, pod, "is the last Ready pod of its workload");
    return lastPodReason(view, pod, state, "Fix the other pods, or add room where they can run.");
  }

  /**
   * New pods may fail where old ones run, as when an image is gone. So until a new one has been Ready, a workload with
   * no budget loses one replica at most. A replacement that finds no node proves nothing either way, and may be waiting
   * for this very drain to end.
   */
  #hasOneOnTrial(replicas: Replicas, pod: PodInfo, wanted: number): boolean {
    const { world, run } = this.#view;
    if (!run.baseline || world.pods.budgetIdsOf(pod.uid).length > 0) return false;
    if (this.#onTrial.has(replicas.uid)) return true;
    const { newestPodAt, short } = run.baseline;
    const endsTrial = (other: PodInfo): boolean =>
      other.ready
        ? other.createdAt > newestPodAt
        : !other.terminating && (isUnschedulable(other) || other.createdAt < newestPodAt);
    if (replicas.some(endsTrial) || short.includes(replicas.uid)) return false;
    if (replicas.count((other) => other === pod || this.#stays(other)) >= wanted) return false;
    this.#onTrial.add(replicas.uid);
    return true;
  }

  #hasConsent(replicas: Replicas, pod: PodInfo): boolean {
    const { world, run, tasks } = this.#view;
    const objects = run.accepted.length === 0 ? [] : objectsOf(world, pod);
    if (isLoneNode(this.#view) || isWaived(run.accepted, "LastReadyPod", objects)) return true;
    if (givesWay(pod, world)) return true;
    const mayLackRoom =
      run.surges.some((surge) => surge.pod === pod.uid) ||
      (["remove", "drain"].includes(tasks.get(pod.node ?? "")?.kind ?? "") &&
        isWaived(run.accepted, "PodHasNowhereToGo", objects));
    return mayLackRoom && replicas.some(isUnschedulable);
  }
}

/** Everything on a cluster's only node is down while that is upgraded, so the plan says it and asks no consent. */
export const isLoneNode = ({ world }: View): boolean => world.nodes.size === 1;

const nodesInFlight = new Memo<ReadonlySet<string>>();

function inFlight({ world, record }: View): ReadonlySet<string> {
  const tasks = record.run?.tasks;
  const leaving = (): string[] =>
    tasks?.flatMap(({ kind, node }) => (kind === "update" || kind === "remove" || kind === "drain" ? node : [])) ?? [];
  return nodesInFlight.get(world, "", [tasks], () => new Set(leaving()));
}

function obstacleFor(view: View, replicas: Replicas, pod: PodInfo, removing: boolean): Reason | undefined {
  const { world, record } = view;
  const busy = inFlight(view);
  const isOutside = ({ node = "" }: PodInfo): boolean => node !== pod.node && !busy.has(node);
  if (replicas.some((other) => isOutside(other) && isServing(world, other))) return undefined;
  const wanted = replicas.wanted(record.run?.baseline);
  const isComing = (other: PodInfo): boolean => isOnItsWay(view, replicas, other);
  if (
    wanted < 2 ||
    replicas.some((other) => other.node !== undefined && isOutside(other) && !other.terminating && isComing(other))
  )
    return undefined;
  // Before a machine is removed, the check for homeless pods finds room for them.
  const canMove = removing || fitsElsewhere(view, pod, busy);
  const hasCompany = replicas.some((other) => other !== pod && (isServing(world, other) || isComing(other)));
  if (canMove && hasCompany) return undefined;
  // Two drains that each held the other's last pod would never end, so this one starts when the other node is back.
  const others = [...busy].filter((name) => name !== pod.node).flatMap((name) => world.nodes.get(name) ?? []);
  const isInFlight = ({ node = "" }: PodInfo): boolean => node !== pod.node && busy.has(node);
  const fitsNowhere = (one: PodInfo): boolean => (one === pod ? hasCompany : isUnschedulable(one));
  if (replicas.some((one) => isInFlight(one) || (fitsNowhere(one) && others.some(fitsAgain(view, one))))) {
    const names = listOf(
      others.map(({ name }) => name),
      3,
    );
    return waitingReason(view, pod, `would be the last Ready pod of its workload, so its node waits for ${names}`);
  }
  return hasCompany
    ? lastPodReason(
        view,
        pod,
        "all its Ready pods are on that node, and no other node could run one",
        "Add room where they can run.",
      )
    : lastPodReason(view, pod, `${podName(pod)} is the only one, and ${stateOf(replicas, pod)}`, "Fix its other pods.");
}

/** Whether a node could run the pod once it is back in service. */
function fitsAgain({ world }: View, pod: PodInfo): (node: NodeInfo) => boolean {
  const misfitOn = placer(pod, world, { ignoreCordon: true });
  return (node) => misfitOn(node) === undefined;
}

/** Why a drain of the node could not end without an outage of a workload that has several pods. Waivers aside. */
export function lastPodsOn(view: View, node: string, removing: boolean): Reason[] {
  const { world, record } = view;
  if (record.run?.purpose === "delete") return [];
  const [judged, reasons] = [new Set<string>(), [] as Reason[]];
  for (const pod of world.pods.onNode(node).values()) {
    const replicas = isServing(world, pod) && replicasOf(world, pod);
    if (!replicas || replicas.declared === 1 || judged.has(replicas.uid) || givesWay(pod, world)) continue;
    judged.add(replicas.uid);
    const obstacle = obstacleFor(view, replicas, pod, removing);
    if (obstacle) reasons.push(obstacle);
  }
  return reasons;
}
