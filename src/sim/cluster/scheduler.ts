import { filtersFor } from "../../core/fit/filters.ts";
import { barringTaint, placer, type Rule, taintsOf, tolerates, wantsNode } from "../../core/fit/index.ts";
import { mayPreempt } from "../../core/fit/preemption.ts";
import { type Nominees, roomRule } from "../../core/fit/room.ts";
import { changedPod } from "../../model/objects/changedPod.ts";
import type { NodeInfo, PodInfo } from "../../model/world/objects.ts";
import { priorityOf } from "../../model/world/podIndex.ts";
import type { Truth } from "../truth.ts";
import { noteReplacement, startPod } from "./podStart.ts";
import { isEmptier, type Ranked, Ranking } from "./ranking.ts";
import { bestScored } from "./scoring.ts";
import type { SortedList } from "./sortedList.ts";

/** Like the real scheduler, this one stops looking once it has enough nodes that fit. */
const ENOUGH_CANDIDATES = 50;

interface Candidate {
  readonly ranked: Ranked;
  /** `PreferNoSchedule` taints that the pod does not tolerate. */
  readonly dislikes: number;
  readonly siblings: number;
}

const rankings = new WeakMap<Truth, Ranking>();

function rankingOf(truth: Truth): Ranking {
  const ranking = rankings.get(truth) ?? new Ranking(truth.world);
  rankings.set(truth, ranking);
  for (const name of truth.staleNodes.take()) ranking.update(name);
  return ranking;
}

function isBetter(a: Candidate, b: Candidate | undefined): boolean {
  if (!b) return true;
  if (a.dislikes !== b.dislikes) return a.dislikes < b.dislikes;
  return a.siblings === b.siblings ? isEmptier(a.ranked, b.ranked) : a.siblings < b.siblings;
}

/** How many pods of the pod's controller a node has. The first node that fits usually has none, and ends the search. */
function siblingsOn({ world }: Truth, { owner }: PodInfo): (node: string) => number {
  if (!owner) return () => 0;
  const owned = world.pods.ownedBy(owner.uid);
  return (node) => {
    const present = world.pods.onNode(node);
    let count = 0;
    for (const slot of (owned.size < present.size ? owned : present).slots) {
      if (slot.pod.node === node && slot.pod.owner?.uid === owner.uid && !slot.pod.terminating) count++;
    }
    return count;
  };
}

function bestOfKind(
  kind: SortedList<Ranked>,
  dislikes: number,
  objection: Rule,
  siblings: (node: string) => number,
): Candidate | undefined {
  let best: Candidate | undefined;
  let seen = 0;
  kind.some((ranked) => {
    if (objection(ranked.node) !== undefined) return false;
    const candidate = { ranked, dislikes, siblings: siblings(ranked.name) };
    if (isBetter(candidate, best)) best = candidate;
    return candidate.siblings === 0 || ++seen === ENOUGH_CANDIDATES;
  });
  return best;
}

/** The nominated pods whose room this one may not take. */
export function nomineesAhead({ state, world }: Truth, pod: PodInfo): Nominees | undefined {
  if (!state.nominated?.size) return undefined;
  const nominees = new Map<string, PodInfo[]>();
  for (const [uid, node] of state.nominated) {
    const other = uid !== pod.uid && world.pods.pending.get(uid);
    if (other && priorityOf(other) >= priorityOf(pod)) nominees.set(node, [...(nominees.get(node) ?? []), other]);
  }
  return nominees;
}

/** Unless all are scored, of the nodes that fit: the least disliked, then the one with the fewest of the owner's pods, then the emptiest. */
export function chooseNode(truth: Truth, pod: PodInfo): NodeInfo | undefined {
  const ranking = rankingOf(truth);
  const objection = filtersFor(pod, truth.world, { nominees: nomineesAhead(truth, pod) });
  const nominated = truth.world.nodes.get(truth.state.nominated?.get(pod.uid) ?? "");
  if (nominated && objection(nominated) === undefined) return nominated;
  const { world, state } = truth;
  if (state.scoresInFull && world.nodes.size <= ENOUGH_CANDIDATES) {
    const nodes = [...world.nodes.values()];
    state.wasTight ||= nodes.some(roomRule(pod, world));
    return bestScored(
      truth,
      pod,
      nodes.filter((node) => objection(node) === undefined),
    );
  }
  const siblings = siblingsOn(truth, pod);
  const byKind = ranking.choosesByKind(pod);
  let best: Candidate | undefined;
  for (const kind of ranking.kinds) {
    const sample = kind.first?.node;
    if (!sample || barringTaint(pod, taintsOf(sample)) || (byKind && !wantsNode(pod, sample))) continue;
    const dislikes = sample.taints.filter((taint) => !tolerates(pod, taint)).length;
    if (best && dislikes > best.dislikes) continue;
    const candidate = bestOfKind(kind, dislikes, objection, siblings);
    if (candidate && isBetter(candidate, best)) best = candidate;
  }
  return best?.ranked.node;
}

export function bind(truth: Truth, pod: PodInfo, node: string): void {
  const bound = changedPod(pod, { node, trouble: undefined });
  truth.putPod(bound);
  truth.withdrawNomination(pod.uid);
  noteReplacement(truth, pod.uid, { replacementNode: node });
  startPod(truth, bound);
}

function preemptSoon(truth: Truth, pod: PodInfo): void {
  if (mayPreempt(pod, truth.world)) truth.after(0, { kind: "podPreempts", uid: pod.uid });
}

/** Adds a new pod to the cluster, on a node if one fits. */
export function schedule(truth: Truth, pod: PodInfo): void {
  const node = chooseNode(truth, pod);
  if (!node) {
    truth.putPod(changedPod(pod, { trouble: "Unschedulable" }));
    preemptSoon(truth, pod);
    return;
  }
  bind(truth, pod, node.name);
  if (truth.world.pods.pending.size > 0) truth.openedNodes.add(node.name);
}

/** A change on one node can open another only to a pod whose place depends on other pods. */
function mayFitNow(truth: Truth, pod: PodInfo, opened: readonly NodeInfo[]): boolean {
  const { affinity, spread } = pod.placement;
  if (affinity || spread || truth.world.pods.repelling.size > 0) return true;
  const nominated = truth.state.nominated?.get(pod.uid);
  if (nominated !== undefined) {
    if (!truth.world.nodes.has(nominated) || opened.some(({ name }) => name === nominated)) return true;
    const objection = filtersFor(pod, truth.world);
    if (opened.every((node) => objection(node) !== undefined)) return false;
  }
  const objection = placer(pod, truth.world, { nominees: nomineesAhead(truth, pod) });
  return opened.some((node) => objection(node) === undefined);
}

/** Whether the scheduler could tell no difference between them. */
const areAlike = (a: PodInfo, b: PodInfo): boolean =>
  a.owner?.uid === b.owner?.uid &&
  a.priority === b.priority &&
  a.neverPreempts === b.neverPreempts &&
  a.placement === b.placement &&
  a.requests === b.requests &&
  a.labels === b.labels &&
  a.claims === b.claims;

/** The highest priority first. A full cluster may have hundreds of placeholders waiting, so one answers for the next. */
function retryOn(truth: Truth, opened: readonly NodeInfo[]): void {
  const { world, state } = truth;
  let hopeless: PodInfo | undefined;
  for (const pod of [...world.pods.pending.values()].sort((a, b) => priorityOf(b) - priorityOf(a))) {
    const isNominated = state.nominated?.has(pod.uid);
    if (state.unplaceable.has(pod.uid) || (hopeless && !isNominated && areAlike(pod, hopeless))) continue;
    const mayFit = mayFitNow(truth, pod, opened);
    const node = mayFit ? chooseNode(truth, pod) : undefined;
    if (node) {
      bind(truth, pod, node.name);
      truth.openedNodes.add(node.name);
    } else if (mayFit && mayPreempt(pod, world)) preemptSoon(truth, pod);
    else if (!isNominated) hopeless = pod;
  }
}

export function retryPending(truth: Truth): void {
  const { world, openedNodes } = truth;
  while (openedNodes.size > 0) {
    const names = openedNodes.take();
    if (world.pods.pending.size > 0)
      retryOn(
        truth,
        [...names].flatMap((name) => world.nodes.get(name) ?? []),
      );
  }
}
