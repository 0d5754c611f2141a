import { selects } from "../../model/selector.ts";
import type { NodeInfo, PodInfo, PodTerm } from "../../model/world/objects.ts";
import type { World } from "../../model/world/world.ts";
import type { Rule, SeatOf } from "./rule.ts";

/** Topology domains: for each label key, some of its values. */
type Domains = Map<string, Set<string>>;

function mark(domains: Domains, key: string, node: NodeInfo | undefined): void {
  const value = node?.labels[key];
  if (value !== undefined && !domains.get(key)?.add(value)) domains.set(key, new Set([value]));
}

function liesIn(domains: Domains, key: string, node: NodeInfo): boolean {
  const value = node.labels[key];
  return value !== undefined && domains.get(key)?.has(value) === true;
}

export const matches = ({ selector, namespaces }: PodTerm, pod: PodInfo): boolean =>
  selector !== undefined &&
  (namespaces === "all" || namespaces.includes(pod.namespace)) &&
  selects(selector, pod.labels);

function podsMatching({ selector, namespaces }: PodTerm, { pods }: World): PodInfo[] {
  if (!selector) return [];
  const found: PodInfo[] = [];
  for (const namespace of namespaces === "all" ? pods.namespaces : namespaces) {
    for (const pod of pods.selectedIn(namespace, selector)) found.push(pod);
  }
  return found;
}

/** As in the scheduler, only a pod that matches every term counts for any of them. */
export function affinityRule(pod: PodInfo, world: World, seatOf: SeatOf): Rule | undefined {
  const terms = pod.placement.affinity;
  if (!terms?.[0]) return undefined;
  const matchesAll = (other: PodInfo): boolean => terms.every((term) => matches(term, other));
  const domains: Domains = new Map();
  for (const other of podsMatching(terms[0], world).filter(matchesAll)) {
    for (const { topologyKey } of terms) mark(domains, topologyKey, seatOf(other));
  }
  // The first of a group of pods that want each other may go anywhere, or none ever could.
  const isFirst = domains.size === 0 && matchesAll(pod);
  return (node) =>
    terms.every(({ topologyKey: key }) => (isFirst ? node.labels[key] !== undefined : liesIn(domains, key, node)))
      ? undefined
      : "it is not near the pods that the pod's affinity asks for";
}

/** Both directions: the pods that this one avoids, and those that avoid it. */
export function antiAffinityRule(pod: PodInfo, world: World, seatOf: SeatOf): Rule | undefined {
  if (!pod.placement.antiAffinity && world.pods.repelling.size === 0) return undefined;
  const domains: Domains = new Map();
  for (const term of pod.placement.antiAffinity ?? []) {
    for (const other of podsMatching(term, world)) mark(domains, term.topologyKey, seatOf(other));
  }
  for (const { term, pods } of world.pods.aversionsTo(pod)) {
    for (const other of pods) mark(domains, term.topologyKey, seatOf(other));
  }
  const keys = [...domains.keys()];
  if (keys.length === 0) return undefined;
  return (node) => {
    const key = keys.find((candidate) => liesIn(domains, candidate, node));
    return key && `anti-affinity keeps the pod away from another in its ${key}`;
  };
}
