// A confined pod that finds no room stays Pending and keeps its budget shut. If the open drains have more pods under
// that budget, none of them ends, and no node comes back with room. So a drain's other pods leave that room alone.

import { nodeRef, refOf } from "../../model/names.ts";
import type { Reason } from "../../model/reason.ts";
import type { Task } from "../../model/record.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { asksToStay } from "../drain/doNotDisrupt.ts";
import { ignoresCordon, podName } from "../drain/pods.ts";
import { podsAreTheProof } from "../guard/index.ts";
import type { Pass } from "../pass.ts";
import { isConfined } from "./confined.ts";
import { demandOf } from "./demand.ts";
import { availableNodes, drainingNodes, evictablePodsOn, isEvictable } from "./line.ts";
import { podsOnTheirWay, Room } from "./room.ts";
import { mostUnavailable } from "./stalls.ts";

/** With more nodes in flight than this, one of them nearly always gets through and brings room back. */
const MOST_IN_FLIGHT = 3;
/** The confined pods may be waiting for something else, so room is kept only this far into a drain. */
const LONGEST_KEPT_SECONDS = 600;

/** The room that a drain keeps for its confined pods. Good for one pass. */
export interface KeptRoom {
  /** Why the pod must wait, if it must. */
  reasonToWait(pod: PodInfo): Reason | undefined;
  /** The pod has been evicted in this pass. */
  noteEvicted(pod: PodInfo): void;
}

const largestFirst = (a: PodInfo, b: PodInfo): number => b.requests.milliCpu - a.requests.milliCpu;

/** The node's pods under budgets that have confined pods on it, and that the open drains must pass more than once. */
function podsAtRisk(pass: Pass, node: string, coming: readonly PodInfo[]): PodInfo[] {
  const { world } = pass;
  const demands = drainingNodes(pass).map((name) => demandOf(world, name).pods);
  return [...demandOf(world, node).pods].flatMap(([uid, own]) => {
    const confined = own.find(
      (pod) => isConfined(world, availableNodes(pass), pod) && !ignoresCordon(world, pod) && !asksToStay(pod),
    );
    if (!confined) return [];
    const leaving = coming.filter(({ owner }) => own.some((pod) => pod.owner?.uid === owner?.uid)).length;
    const waiting = demands.reduce((count, pods) => count + (pods.get(uid)?.length ?? 0), 0);
    const budget = world.pods.budgets.get(uid);
    // S15: a workload with no budget may lose all its pods but one.
    const most = budget ? mostUnavailable(budget) : (world.workloadOf(confined)?.replicas ?? 1) - 1;
    return leaving + waiting > Math.max(1, most) ? own : [];
  });
}

function mayKeepRoom(pass: Pass, { kind, stageAt }: Task): boolean {
  const { timeoutSeconds, onTimeout } = pass.spec.drain;
  // S6: a pod that was held here must not be deleted past a budget that was never asked.
  if (kind !== "update" || pass.tasks.size > MOST_IN_FLIGHT || onTimeout === "DeletePods") return false;
  // While S14 has pods go one at a time, it chooses their order.
  return !podsAreTheProof(pass) && !pass.reached(stageAt + Math.min(LONGEST_KEPT_SECONDS, timeoutSeconds / 2) * 1000);
}

export function roomKeptBy(pass: Pass, task: Task, isLeaving: (pod: PodInfo) => boolean): KeptRoom | undefined {
  if (!mayKeepRoom(pass, task)) return undefined;
  const { world } = pass;
  const coming = podsOnTheirWay(world);
  const atRisk = podsAtRisk(pass, task.node, coming);
  const [largest] = atRisk.toSorted(largestFirst);
  if (!largest) return undefined;
  // It is the scheduler that places a pod, so each one that is on its way may spoil a place for a confined one.
  const sent = drainingNodes(pass).flatMap((name) => evictablePodsOn(world, name).filter(isLeaving));
  let needed = new Set([...atRisk, ...coming, ...sent]).size;
  const enough = needed + evictablePodsOn(world, task.node).length;
  const places = new Room(pass, availableNodes(pass)).placesFor(largest, enough);
  if (places === 0) return undefined;
  const isFree = (pod: PodInfo): boolean =>
    !isEvictable(pod) || !pod.owner || atRisk.includes(pod) || sent.includes(pod);
  return {
    reasonToWait(pod) {
      if (isFree(pod) || places > needed) return undefined;
      return {
        code: "WaitingForTurn",
        objects: [refOf("Pod", pod), nodeRef(task.node)],
        message: `Pod ${podName(pod)} on ${task.node} waits for pod ${podName(largest)}, which only some nodes can run and whose room it could take.`,
        fix: "Nothing to do; with more spare capacity, they would leave together.",
      };
    },
    noteEvicted(pod) {
      if (!isFree(pod)) needed++;
    },
  };
}
