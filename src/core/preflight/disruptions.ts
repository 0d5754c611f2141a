// S15: whatever the drains will take down, or whose work they will throw away, is named before the run.
import { isInstanceManager } from "../../knowledge/operators.ts";
import type { Reason } from "../../model/reason.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { neverAllows } from "../drain/budgets.ts";
import { doNotDisruptReason, isWaitedFor } from "../drain/doNotDisrupt.ts";
import { isPinned, objectsOf, podName } from "../drain/pods.ts";
import { isBatch, isServing, replicasOf } from "../drain/replicas.ts";
import { surgeFor } from "../drain/surge.ts";
import { isLoneNode, lastPodsOn } from "../guard/eviction.ts";
import type { View } from "../view.ts";
import type { Leaver } from "./drains.ts";
import type { Issue } from "./observation.ts";
import type { Scope } from "./scope.ts";

/** One finding for all the workloads that share a `cause`, since a large cluster has hundreds. */
function warning({ world }: View, pod: PodInfo, cause: string, reason: Omit<Reason, "objects">): Issue {
  const workload = world.workloadRefOf(pod);
  return { ...reason, severity: "warning", objects: [workload], cause, subject: workload };
}

/** Whether its workload has no pod that serves from its eviction until its replacement is Ready. */
export function isDownWhileMoved(view: View, pod: PodInfo): boolean {
  const { world, record } = view;
  if (!isServing(world, pod) || replicasOf(world, pod)?.wanted(record.run?.baseline) !== 1) return false;
  return !isInstanceManager(pod) && !surgeFor(view, pod);
}

/** A budget that keeps it is a finding of its own. */
const isOnlyReplica = (view: View, pod: PodInfo): boolean =>
  isDownWhileMoved(view, pod) && !view.world.pods.budgetsOf(pod.uid).some(neverAllows);

function fateOf(view: View, { pod, node, change }: Leaver): Issue | undefined {
  const { world, record } = view;
  if (isWaitedFor(view, pod)) {
    return {
      ...doNotDisruptReason(view, pod),
      severity: "warning",
      cause: world.workloadRefOf(pod),
      subject: podName(pod),
    };
  }
  if (isInstanceManager(pod)) return undefined;
  if (isPinned(world, pod) && !change.removes) {
    return {
      code: "PodPinned",
      severity: "warning",
      objects: objectsOf(world, pod),
      cause: world.workloadRefOf(pod),
      subject: podName(pod),
      message: `Pod ${podName(pod)} is pinned to ${node} by nodeName, so its replacement comes straight back. It is evicted once, and the new pod stays while the node is changed.`,
      fix: "Nothing, if it may be interrupted. With a node selector in place of nodeName, it would wait for the node instead.",
    };
  }
  if (isBatch(pod) && pod.phase === "Running") {
    return warning(view, pod, "batch", {
      code: "WorkWillBeLost",
      message: `${world.workloadRefOf(pod)} is running, and loses the work of any pod that has not ended when its node is drained.`,
      fix: `Let it finish first, or annotate its pods with cluster-autoscaler.kubernetes.io/safe-to-evict: "false" so that refit waits.`,
    });
  }
  if (!isOnlyReplica(view, pod)) return undefined;
  return warning(view, pod, "single", {
    code: "WorkloadWillBeDown",
    message: `${world.workloadRefOf(pod)} has one replica, and is down from its eviction until the new pod is Ready.`,
    fix: record.spec.drain.surgeSingleReplicas
      ? "Add a replica, if it can have one. refit can start a second pod only for a Deployment that may run two, with room for both."
      : "Add a replica. For a Deployment, --surge-single-replicas starts a second pod first.",
  });
}

/** Whether a controller would have a serving pod left, whichever node were drained beside the busy ones. */
function outlastsAnyDrain(world: World, controller: string, busy: ReadonlySet<string>): boolean {
  let first: string | undefined;
  for (const { pod } of world.pods.ownedBy(controller).slots) {
    if (!isServing(world, pod) || isFinished(pod) || busy.has(pod.node ?? "")) continue;
    first ??= pod.node;
    if (pod.node !== first) return true;
  }
  return false;
}

/** Those that may hold a workload's last pod. Going by controller first is far quicker than judging every node's pods. */
function nodesAtRisk({ world, record }: View): Set<string | undefined> {
  const busy = new Set(record.run?.tasks.map(({ node }) => node));
  const [verdicts, nodes] = [new Map<string, boolean>(), new Set<string | undefined>()];
  for (const { owner, node } of world.pods.all.values()) {
    if (!owner) continue;
    if (!verdicts.has(owner.uid)) verdicts.set(owner.uid, outlastsAnyDrain(world, owner.uid, busy));
    if (!verdicts.get(owner.uid)) nodes.add(node);
  }
  return nodes;
}

function lastPodChecks(view: View, { touched }: Scope): Issue[] {
  const atRisk = nodesAtRisk(view);
  const reasons = [...touched].flatMap(([node, { removes }]) =>
    atRisk.has(node) ? lastPodsOn(view, node, removes) : [],
  );
  return reasons.flatMap((reason): Issue[] => {
    const [, workload = ""] = reason.objects;
    if (reason.code !== "LastReadyPod") return [];
    if (!isLoneNode(view)) return [{ ...reason, severity: "blocker", cause: workload }];
    const message = `${workload} is down while the cluster's only node is upgraded.`;
    const fix = "Nothing, if it may wait. Otherwise add a node.";
    return [
      {
        code: "WorkloadWillBeDown",
        severity: "warning",
        objects: [workload],
        cause: "lone",
        subject: workload,
        message,
        fix,
      },
    ];
  });
}

export function disruptionChecks(view: View, scope: Scope, leavers: readonly Leaver[]): Issue[] {
  if (leavers.length === 0 || view.record.run?.purpose === "delete") return [];
  return [...lastPodChecks(view, scope), ...leavers.flatMap((leaver) => fateOf(view, leaver) ?? [])];
}
