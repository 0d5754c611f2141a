import { type HeldOut, heldOutOn } from "./heldOut.ts";
import { HELD_OUT_ANNOTATION, MARKS_ANNOTATION } from "./names.ts";
import type { Labels } from "./selector.ts";
import type { NodeInfo } from "./world/objects.ts";

/** What refit puts on a node for the length of a run. */
export const MARKS = ["cordon", "steer", "unbalance", "shield"] as const;
export type Mark = (typeof MARKS)[number];

export const STEER_TAINT = { key: "refit.dev/outdated", effect: "PreferNoSchedule" } as const;
export const UNBALANCE_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";
export const SHIELD_ANNOTATION = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

/** A null value removes the key. */
export type KeyChanges = Readonly<Record<string, string | null>>;

export interface NodeEdit {
  readonly add?: readonly Mark[];
  readonly remove?: readonly Mark[];
  readonly labels?: KeyChanges;
  readonly annotations?: KeyChanges;
  /**
   * Hands refit's marks over to a hold that outlasts the run. They are then no run's own, so no run lifts them, not even
   * an earlier release's. Null ends the hold, and makes them refit's own again before `remove` is applied.
   */
  readonly holdOut?: HeldOut | null;
}

export type Markable = Pick<NodeInfo, "unschedulable" | "taints" | "labels" | "annotations">;

export function ownMarks(node: Markable): Mark[] {
  const listed = node.annotations[MARKS_ANNOTATION]?.split(",");
  return listed ? MARKS.filter((mark) => listed.includes(mark)) : [];
}

/** The marks that refit set, and that now keep the node held out. */
export function heldMarks(node: Markable): Mark[] {
  const listed = heldOutOn(node)?.marks ?? [];
  return MARKS.filter((mark) => listed.includes(mark));
}

/** Whether the mark is in force, whoever set it. */
export function bears(node: Markable, mark: Mark): boolean {
  switch (mark) {
    case "cordon":
      return node.unschedulable;
    case "steer":
      return node.taints.some(({ key }) => key === STEER_TAINT.key);
    case "unbalance":
      return UNBALANCE_LABEL in node.labels;
    case "shield":
      return SHIELD_ANNOTATION in node.annotations;
  }
}

function changeKeys(current: Labels, changes: KeyChanges = {}): Labels {
  const entries = Object.entries({ ...current, ...changes });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null));
}

function withMark(node: Markable, mark: Mark, on: boolean): Partial<Markable> {
  switch (mark) {
    case "cordon":
      return { unschedulable: on };
    case "steer": {
      const others = node.taints.filter(({ key }) => key !== STEER_TAINT.key);
      return { taints: on ? [...others, STEER_TAINT] : others };
    }
    case "unbalance":
      return { labels: changeKeys(node.labels, { [UNBALANCE_LABEL]: on ? "true" : null }) };
    case "shield":
      return { annotations: changeKeys(node.annotations, { [SHIELD_ANNOTATION]: on ? "true" : null }) };
  }
}

/** Not a spread, for the reason given at `changed`. */
const setMark = <Node extends Markable>(node: Node, mark: Mark, on: boolean): Node =>
  Object.assign({}, node, withMark(node, mark, on));

/**
 * The node after the edit. A mark that someone else set is neither claimed nor removed (S11), so the result must be
 * written in one update, conditional on the node that it was computed from.
 */
export function editNode<Node extends Markable>(node: Node, edit: NodeEdit): Node {
  const own = new Set(ownMarks(node));
  if (edit.holdOut !== undefined) for (const mark of heldMarks(node)) own.add(mark);
  let edited = node;
  for (const mark of edit.add ?? []) {
    if (bears(edited, mark)) continue;
    own.add(mark);
    edited = setMark(edited, mark, true);
  }
  for (const mark of edit.remove ?? []) if (own.delete(mark)) edited = setMark(edited, mark, false);
  const listed = MARKS.filter((mark) => own.has(mark));
  const marks = (!edit.holdOut && listed.join(",")) || null;
  const hold = edit.holdOut !== undefined && {
    [HELD_OUT_ANNOTATION]: edit.holdOut && JSON.stringify({ ...edit.holdOut, marks: listed }),
  };
  return Object.assign({}, edited, {
    labels: edit.labels ? changeKeys(edited.labels, edit.labels) : edited.labels,
    annotations: changeKeys(edited.annotations, { ...edit.annotations, ...hold, [MARKS_ANNOTATION]: marks }),
  });
}

const holds = (current: Labels, changes: KeyChanges = {}): boolean =>
  Object.entries(changes).every(([key, value]) => (current[key] ?? null) === value);

/** Whether the edit would change nothing. */
export function isEdited(node: Markable, edit: NodeEdit): boolean {
  const own = ownMarks(node);
  return (
    (edit.add ?? []).every((mark) => bears(node, mark)) &&
    !(edit.remove ?? []).some((mark) => own.includes(mark)) &&
    (edit.holdOut === undefined || heldOutOn(node)?.since === edit.holdOut?.since) &&
    holds(node.labels, edit.labels) &&
    holds(node.annotations, edit.annotations)
  );
}
