import { groupBy } from "../../model/groupBy.ts";
import { nodeRef } from "../../model/names.ts";
import { type Finding, listOf, type Reason, type Severity } from "../../model/reason.ts";

/** One sighting of a fault. Waivers apply to these, as they do in a run; those of one cause then become one finding. */
export interface Issue extends Finding {
  /** The same for sightings that one fix would cure. By default, the message. */
  readonly cause?: string;
  /** What the message is about, by which it is listed when another's message stands for the cause. */
  readonly subject?: string;
  /** Nodes that it holds up. They join the finding's objects, but no waiver matches them. */
  readonly nodes?: readonly string[];
}

export const rated = (severity: Severity, reasons: readonly (Reason | undefined)[]): Issue[] =>
  reasons.flatMap((reason) => (reason ? { ...reason, severity } : []));

/** Nodes whose messages differ only in their names share a cause. */
export function onNode(node: string, finding: Omit<Issue, "objects">): Issue {
  return { cause: finding.message.replaceAll(node, ""), ...finding, objects: [nodeRef(node)], subject: node };
}

export function notChecked(topic: string, message: string, fix: string): Issue {
  return { code: "NotChecked", severity: "info", objects: [`Check/${topic}`], message, fix };
}

function merged(sightings: readonly [Issue, ...Issue[]]): Finding {
  const [{ code, severity, message, fix, waived, flags, subject }] = sightings;
  const named = sightings.flatMap((each) => each.objects);
  const objects = [...new Set(named.concat(sightings.flatMap(({ nodes = [] }) => nodes.map(nodeRef))))];
  const others = [...new Set(sightings.flatMap((each) => each.subject ?? []))].filter((other) => other !== subject);
  const rest = others.length > 0 ? ` The same goes for ${listOf(others, 3)}.` : "";
  return { code, severity, objects, message: message + rest, fix, ...(waived && { waived }), ...(flags && { flags }) };
}

export function findingsFrom(issues: readonly Issue[]): Finding[] {
  const keyOf = ({ code, severity, waived, cause, message }: Issue): string =>
    `${code} ${severity} ${waived} ${cause ?? message}`;
  return [...groupBy(issues, keyOf).values()].map(merged);
}
