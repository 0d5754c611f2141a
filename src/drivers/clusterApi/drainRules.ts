// Cluster API drains a Machine again once refit has, so refit's drain must leave alone what that one would.

import { DRAIN_LABEL, NO_DRAIN } from "../../model/clusterApi/names.ts";
import type { DrainRuleResource, MachineResource } from "../../model/clusterApi/resources.ts";
import { type Labels, type Selector, selects } from "../../model/selector.ts";
import { type DrainRule, NAMESPACE_NAME_LABEL } from "../../model/world/drainRules.ts";

/** The labels of the workload cluster's namespaces, by name. */
export type Namespaces = ReadonlyMap<string, Labels>;

const byLabel = (behavior: DrainRule["behavior"], ...values: string[]): DrainRule => ({
  source: `its label ${DRAIN_LABEL}`,
  behavior,
  order: 0,
  choices: [{ pods: { matchExpressions: [{ key: DRAIN_LABEL, operator: "In", values }] }, namespaces: {} }],
});

/** A pod's own label comes before any MachineDrainRule. */
const LABEL_RULES = [
  byLabel("skip", "skip", "Skip", "SKIP"),
  byLabel("wait", "wait-completed", "Wait-Completed", "WaitCompleted", "waitcompleted", "WAIT-COMPLETED"),
];

const SKIP_ALL: readonly DrainRule[] = [
  {
    source: `its Machine's annotation ${NO_DRAIN}`,
    behavior: "skip",
    order: 0,
    choices: [{ pods: {}, namespaces: {} }],
  },
];

const isEmpty = ({ matchLabels, matchExpressions }: Selector): boolean => !matchLabels && !matchExpressions;

export const selectsNamespaces = ({ choices }: DrainRuleResource): boolean =>
  choices.some(({ namespaces }) => !isEmpty(namespaces));

function byName(selector: Selector, namespaces: Namespaces | undefined): Selector {
  if (!namespaces || isEmpty(selector)) return selector;
  const values = [...namespaces].flatMap(([name, labels]) => (selects(selector, labels) ? name : []));
  return { matchExpressions: [{ key: NAMESPACE_NAME_LABEL, operator: "In", values: values.sort() }] };
}

/** Gives the rules for each Machine, in the order in which Cluster API tries them: by name. */
export function drainRulesFor(
  all: readonly DrainRuleResource[],
  clusterLabels: Labels,
  namespaces: Namespaces | undefined,
): (machine: MachineResource) => readonly DrainRule[] {
  const known = all
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, behavior, order, machines, choices }) => ({
      machines: machines.filter(({ clusters }) => selects(clusters, clusterLabels)),
      rule: {
        source: `MachineDrainRule ${name}`,
        behavior,
        order,
        choices: choices.map((choice) => ({ ...choice, namespaces: byName(choice.namespaces, namespaces) })),
      },
    }));
  // Machines with the same rules share one list.
  const lists = new Map<string, readonly DrainRule[]>();
  return ({ labels, annotations }) => {
    if (NO_DRAIN in annotations) return SKIP_ALL;
    const own = known.filter(({ machines }) => machines.some((choice) => selects(choice.machines, labels)));
    if (own.length === 0) return LABEL_RULES;
    const key = own.map(({ rule }) => rule.source).join();
    const list = lists.get(key) ?? [...LABEL_RULES, ...own.map(({ rule }) => rule)];
    lists.set(key, list);
    return list;
  };
}
