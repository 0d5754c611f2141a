import type { MapNode, NodeState } from "../state/snapshot.ts";

export type StateWords = Readonly<Record<NodeState, string>>;

/** In the legend's order. */
export const OF_CHANGE: StateWords = {
  updated: "updated",
  working: "in flight",
  partly: "partly updated",
  outdated: "to do",
  deferred: "deferred",
  failed: "failed",
  notReady: "not ready",
  leaving: "being deleted",
  skipped: "skipped",
  heldOut: "held out",
  unmanaged: "in no pool",
};

/** Maintenance updates no version, and may have had no work for the node at all. */
export const OF_MAINTENANCE: StateWords = { ...OF_CHANGE, updated: "with nothing due" };

export const versionText = ({ version, components }: MapNode): string | undefined =>
  components ? `kubelet ${version}, components ${components.join(" and ")}` : version;

export const described = (node: MapNode, words: StateWords): string =>
  [node.name, words[node.state], versionText(node), node.cordoned && "cordoned"].filter(Boolean).join(", ");
