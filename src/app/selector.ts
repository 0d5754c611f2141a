// What a label selector was probably not meant to do.
import { requirementText, type Selection } from "../model/maintenance.ts";
import { type Finding, listOf } from "../model/reason.ts";
import { meets } from "../model/selector.ts";
import type { World } from "../model/world/world.ts";

/** Tells a misspelt key from a misspelt value. */
export function labelHint(world: World, key: string): string {
  const values = new Set([...world.nodes.values()].flatMap(({ labels }) => labels[key] ?? []));
  if (values.size === 0) return `No node has the label ${key}.`;
  return `The values of ${key} are ${listOf([...values].sort().map((value) => `"${value}"`))}.`;
}

/** A misspelt exclusion chooses the very nodes that it was to spare. Each value of a `notin` is judged by itself. */
export function idleExclusions(world: World, { selector = [] }: Selection = {}): Finding[] {
  const exclusions = selector
    .filter(({ operator }) => operator === "NotIn" || operator === "DoesNotExist")
    .flatMap((term) => term.values?.map((value) => ({ ...term, values: [value] })) ?? term);
  return exclusions
    .filter((term) => [...world.nodes.values()].every(({ labels }) => meets(term, labels)))
    .map((term) => ({
      code: "SelectorExcludesNothing",
      severity: "warning",
      objects: [`Label/${term.key}`],
      message: `The selector's term ${requirementText(term)} excludes no node. ${labelHint(world, term.key)}`,
      fix: "Check its spelling with `kubectl get nodes --show-labels`, or leave it out.",
    }));
}
