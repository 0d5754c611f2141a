import { nodeRef, refOf } from "../../model/names.ts";
import { isWaived, plural, type Reason } from "../../model/reason.ts";
import type { Budget, NodeInfo, PodInfo } from "../../model/world/objects.ts";
import { budgetName, budgetRef, isOperatorManaged } from "../drain/budgets.ts";
import { ignoresCordon } from "../drain/pods.ts";
import { mayPreempt } from "../fit/index.ts";
import type { Pass } from "../pass.ts";
import { demandOf } from "./demand.ts";
import { availableNodes } from "./line.ts";
import { Room } from "./room.ts";

export const mostUnavailable = ({ expectedPods, desiredHealthy }: Budget): number => expectedPods - desiredHealthy;

function stallReason({ world }: Pass, node: string, budget: Budget, pod: PodInfo, homeless: number): Reason {
  const workload = world.workloadRefOf(pod);
  return {
    code: "StallPredicted",
    objects: [workload, budgetRef(budget), refOf("Pod", pod), nodeRef(node)],
    message: `A drain of ${node} would stall: no other node could run ${plural(homeless, "pod")} of ${workload} on it, and budget ${budgetName(budget)} lets only ${mostUnavailable(budget)} be unavailable.`,
    fix: `Add room where they can run, or loosen the budget. If a node will be added once a pod is Pending, pass --accept StallPredicted:${workload}.`,
  };
}

/**
 * Why the node's drain could not end while the other nodes stay as they are: more of a budget's pods would be left
 * Pending than it lets go. Each budget's pods are offered all the room there is, so that no drain is refused on a guess.
 */
export function stallsOn(pass: Pass, { name }: NodeInfo): Reason[] {
  const { world, spec, run } = pass;
  if (!spec.drain.enabled || spec.drain.onTimeout === "DeletePods") return [];
  return [...demandOf(world, name).pods].flatMap(([uid, pods]) => {
    const budget = pods.length > 1 ? world.pods.budgets.get(uid) : undefined;
    const most = budget ? mostUnavailable(budget) : 0;
    if (!budget || most < 1 || pods.length <= most || isOperatorManaged(world, budget)) return [];
    const room = new Room(pass, availableNodes(pass));
    room.close(name);
    const needy = pods.filter((pod) => pod.ready && pod.owner && !ignoresCordon(world, pod) && !mayPreempt(pod, world));
    const homeless = room.offer(needy);
    const reason =
      homeless[0] && homeless.length > most && stallReason(pass, name, budget, homeless[0], homeless.length);
    // The plan's finding for a budget may name any one of its workloads, and that waiver must get the run through.
    const workloads = reason ? world.pods.underBudget(uid).samples.map((pod) => world.workloadRefOf(pod)) : [];
    return reason && !isWaived(run.accepted, reason.code, [...reason.objects, ...workloads]) ? reason : [];
  });
}
