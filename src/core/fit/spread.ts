import { type Selector, selects } from "../../model/selector.ts";
import type { NodeInfo, PodInfo, Spread } from "../../model/world/objects.ts";
import type { World } from "../../model/world/world.ts";
import { barringTaint, taintsOf, wantsNode } from "./nodeRules.ts";
import type { Rule, SeatOf } from "./rule.ts";

/** Matching pods by domain. */
type PodCounts = ReadonlyMap<string | undefined, number>;

/** Enough to get past the nodes of the control plane, which may take no part. */
const FIRST_LOOKS = 8;

/** Counting domains reads every node, and pods with like rules get the same answer until a node changes. */
const memos = new WeakMap<World, { readonly stamp: number; readonly counts: Map<string, number> }>();

const isEmpty = ({ matchLabels = {}, matchExpressions = [] }: Selector): boolean =>
  Object.keys(matchLabels).length + matchExpressions.length === 0;

/** Whether the node and its pods count for the constraint. It must carry the keys of all the pod's constraints. */
function takesPart(node: NodeInfo, pod: PodInfo, spread: Spread): boolean {
  if (pod.placement.spread?.some(({ topologyKey }) => node.labels[topologyKey] === undefined)) return false;
  if (spread.honoursAffinity && !wantsNode(pod, node)) return false;
  return !spread.honoursTaints || !barringTaint(pod, taintsOf(node));
}

function countDomains(pod: PodInfo, spread: Spread, world: World): number {
  const known = memos.get(world);
  const memo = known?.stamp === world.fleetStamp ? known : { stamp: world.fleetStamp, counts: new Map() };
  memos.set(world, memo);
  const { nodeSelector, nodeAffinity, tolerations, spread: all } = pod.placement;
  const key = JSON.stringify([
    spread.topologyKey,
    all?.map(({ topologyKey }) => topologyKey),
    spread.honoursAffinity && [nodeSelector, nodeAffinity],
    spread.honoursTaints && [tolerations],
  ]);
  if (!memo.counts.has(key)) {
    const nodes = [...world.nodes.values()].filter((node) => takesPart(node, pod, spread));
    memo.counts.set(key, new Set(nodes.map(({ labels }) => labels[spread.topologyKey])).size);
  }
  return memo.counts.get(key);
}

/** A spread over many domains, such as hosts, shows an empty one among the first few nodes, and needs no count. */
function hasEmptyDomain(pod: PodInfo, spread: Spread, world: World, counts: PodCounts): boolean {
  let looks = counts.size + FIRST_LOOKS;
  for (const node of world.nodes.values()) {
    if (looks-- === 0) return counts.size !== countDomains(pod, spread, world);
    if (!counts.has(node.labels[spread.topologyKey]) && takesPart(node, pod, spread)) return true;
  }
  return false;
}

/** Only domains that hold a matching pod are listed. The scheduler counts no pod for an empty selector. */
function countPods(pod: PodInfo, spread: Spread, world: World, seatOf: SeatOf): PodCounts {
  const counts = new Map<string | undefined, number>();
  if (!spread.selector || isEmpty(spread.selector)) return counts;
  for (const other of world.pods.selectedIn(pod.namespace, spread.selector)) {
    if (other.terminating) continue;
    const node = seatOf(other);
    if (!node || !takesPart(node, pod, spread)) continue;
    const domain = node.labels[spread.topologyKey];
    counts.set(domain, (counts.get(domain) ?? 0) + 1);
  }
  return counts;
}

export function spreadRule(pod: PodInfo, spread: Spread, world: World, seatOf: SeatOf): Rule {
  const { topologyKey, selector, maxSkew, minDomains } = spread;
  const counts = countPods(pod, spread, world, seatOf);
  const noneEmpty = counts.size >= Math.max(1, minDomains) && !hasEmptyDomain(pod, spread, world, counts);
  const fewest = noneEmpty ? Math.min(...counts.values()) : 0;
  const own = selector && selects(selector, pod.labels) ? 1 : 0;
  return ({ labels }) => {
    const domain = labels[topologyKey];
    if (domain === undefined) return `it lacks the label ${topologyKey}, over which the pod is spread`;
    const skew = (counts.get(domain) ?? 0) + own - fewest;
    return skew > maxSkew ? `the pod's spread over ${topologyKey} would be too uneven` : undefined;
  };
}
