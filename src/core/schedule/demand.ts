import type { PodInfo } from "../../model/world/objects.ts";
import type { Covered } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { asksToStay } from "../drain/doNotDisrupt.ts";
import { Memo } from "../memo.ts";
import { isEvictable } from "./line.ts";

/** Pods seldom use up a grace period longer than this. */
const LONGEST_STOP_SECONDS = 30;

/** What a drain of a node asks for. */
export interface Demand {
  readonly stopSeconds: number;
  /** By the UID of their budget queue. */
  readonly pods: ReadonlyMap<string, readonly PodInfo[]>;
  /** Pods that ask not to be disrupted. */
  readonly staying: readonly PodInfo[];
}

/** The pod's budgets, or else its controller. */
export const queueUidsOf = ({ pod, cover: { ids } }: Covered): readonly string[] =>
  ids.length === 0 && pod.owner ? [pod.owner.uid] : ids;

const demands = new Memo<Demand>();

export function demandOf(world: World, node: string): Demand {
  return demands.get(world, node, [world.pods.nodeStamp(node)], () => {
    const pods = new Map<string, PodInfo[]>();
    const staying: PodInfo[] = [];
    let stopSeconds = 0;
    for (const covered of world.pods.onNode(node).slots) {
      const { pod } = covered;
      // On average it is half-way through.
      if (pod.terminating) stopSeconds = Math.max(stopSeconds, pod.graceSeconds / 2);
      if (!isEvictable(pod)) continue;
      if (asksToStay(pod)) staying.push(pod);
      stopSeconds = Math.max(stopSeconds, pod.graceSeconds);
      for (const uid of queueUidsOf(covered)) if (!pods.get(uid)?.push(pod)) pods.set(uid, [pod]);
    }
    return { stopSeconds: Math.min(stopSeconds, LONGEST_STOP_SECONDS), pods, staying };
  });
}
