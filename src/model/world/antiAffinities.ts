import { selects } from "../selector.ts";
import { SelectorsByNamespace } from "./labelIndexes.ts";
import type { PodInfo, PodTerm } from "./objects.ts";

/** No namespace has this name. */
const EVERYWHERE = "*";

/** A term of anti-affinity, and the pods that have it. */
export interface Aversion {
  readonly term: PodTerm;
  readonly pods: ReadonlySet<PodInfo>;
}

const reachOf = ({ namespaces }: PodTerm): Iterable<string> =>
  namespaces === "all" ? [EVERYWHERE] : new Set(namespaces);

/** Pods with anti-affinity, by the pods that they keep away. A workload's pods share their terms, so each is filed once. */
export class AntiAffinities {
  readonly #byTerm = new Map<PodTerm, { readonly term: PodTerm; readonly pods: Set<PodInfo> }>();
  readonly #bySelector = new SelectorsByNamespace<Aversion>();

  add(pod: PodInfo): void {
    for (const term of pod.placement.antiAffinity ?? []) {
      if (this.#byTerm.get(term)?.pods.add(pod)) continue;
      const aversion = { term, pods: new Set([pod]) };
      this.#byTerm.set(term, aversion);
      for (const namespace of reachOf(term)) this.#bySelector.add(namespace, aversion, term.selector);
    }
  }

  delete(pod: PodInfo): void {
    for (const term of pod.placement.antiAffinity ?? []) {
      const aversion = this.#byTerm.get(term);
      if (!aversion?.pods.delete(pod) || aversion.pods.size > 0) continue;
      this.#byTerm.delete(term);
      for (const namespace of reachOf(term)) this.#bySelector.delete(namespace, aversion);
    }
  }

  against({ namespace, labels }: PodInfo): Aversion[] {
    return [namespace, EVERYWHERE]
      .flatMap((reach) => this.#bySelector.candidatesFor(reach, labels))
      .filter(({ term: { selector } }) => selector && selects(selector, labels));
  }
}
