// How a machine's owner wants its pods drained, where that differs from evicting them all at once.
import { type Labels, type Selector, selects } from "../selector.ts";

export const NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name";

export interface PodChoice {
  readonly pods: Selector;
  /** The core knows no label of a namespace but the one that holds its name. */
  readonly namespaces: Selector;
}

export interface DrainRule {
  /** As a message names it. */
  readonly source: string;
  /** `skip` leaves the pod on its node. `wait` lets it run to its end. */
  readonly behavior: "evict" | "skip" | "wait";
  /** A pod's turn comes when those with a lower order have gone. A pod under no rule has 0. */
  readonly order: number;
  /** The rule applies to the pods of any of these. */
  readonly choices: readonly PodChoice[];
}

/** The first rule that applies decides. */
export function ruleFor(
  rules: readonly DrainRule[],
  { namespace, labels }: { readonly namespace: string; readonly labels: Labels },
): DrainRule | undefined {
  const isChosen = ({ pods, namespaces }: PodChoice): boolean =>
    selects(pods, labels) && selects(namespaces, { [NAMESPACE_NAME_LABEL]: namespace });
  return rules.find(({ choices }) => choices.some(isChosen));
}
