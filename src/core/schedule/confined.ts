import type { NodeInfo, PodInfo } from "../../model/world/objects.ts";
import type { World } from "../../model/world/world.ts";
import { meetsAnyTerm, wantsNode } from "../fit/nodeRules.ts";

/** A pod's node selector is tried on this many nodes. */
const SAMPLES = 16;
/** Prime, so that the samples do not fall in step with zones that are dealt out in turn. */
const STRIDE = 7919;

/** The nodes that the pod's node selector, node affinity and volumes allow. */
export function reachOf(world: World, pod: PodInfo): (node: NodeInfo) => boolean {
  const volumes = pod.claims.length > 0 ? world.volumesOf(pod) : [];
  return (node) =>
    wantsNode(pod, node) && volumes.every(({ nodeAffinity }) => !nodeAffinity || meetsAnyTerm(nodeAffinity, node));
}

/** Whether only some of the nodes could run the pod, as when its volume is in one zone. */
export function isConfined(world: World, nodes: readonly NodeInfo[], pod: PodInfo): boolean {
  if (pod.claims.length === 0 && !pod.placement.nodeSelector && !pod.placement.nodeAffinity) return false;
  const reaches = reachOf(world, pod);
  for (let sample = 0; sample < Math.min(SAMPLES, nodes.length); sample++) {
    const node = nodes[(sample * STRIDE) % nodes.length];
    if (node && !reaches(node)) return true;
  }
  return false;
}
