// A pod's workload as a set of replicas, whether or not a budget covers it.
import type { Baseline } from "../../model/record.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { isDaemon, isFinished } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import { placer } from "../fit/index.ts";
import { Memo } from "../memo.ts";
import type { Pass } from "../pass.ts";
import type { View } from "../view.ts";
import { ignoresCordon, isPinned } from "./pods.ts";

/** Keeps the record small. A workload past this is only handled more strictly. */
export const MOST_IN_BASELINE = 500;
const BATCH_KINDS = /Job$|^(Workflow|TaskRun|SparkApplication)$/;
/** KubeVirt runs a machine in a pod that is never restarted, and in two while it migrates. */
const VIRTUAL_MACHINE = "VirtualMachineInstance";

/** The pod works towards an end, and an eviction throws that work away. */
export const isBatch = ({ owner, runsOnce }: PodInfo): boolean =>
  owner !== undefined && owner.kind !== VIRTUAL_MACHINE && (runsOnce === true || BATCH_KINDS.test(owner.kind));

/** A pod reads Ready for a while after its node has died. */
export const isServing = (world: World, pod: PodInfo): boolean =>
  pod.ready && !pod.terminating && world.nodes.get(pod.node ?? "")?.ready === true;

export const isUnschedulable = (pod: PodInfo): boolean => pod.node === undefined && pod.trouble !== undefined;

/** The pods of one workload, across all the ReplicaSets of a Deployment. Finished pods are left out. */
export class Replicas {
  readonly uid: string;
  /** Undefined when the controller is of a kind that refit does not watch. */
  readonly declared: number | undefined;
  readonly #world: World;
  readonly #controllers: readonly string[];

  constructor(world: World, controllerUid: string) {
    const controller = world.workloads.get(controllerUid);
    const parent = controller?.kind === "ReplicaSet" ? controller.owner : undefined;
    const sets = parent ? [...world.workloadsOwnedBy(parent.uid)] : [];
    this.#world = world;
    this.#controllers = parent ? sets.map(({ uid }) => uid) : [controllerUid];
    this.uid = parent?.uid ?? controllerUid;
    this.declared = parent
      ? (world.workloads.get(parent.uid)?.replicas ?? sets.reduce((sum, { replicas = 0 }) => sum + replicas, 0))
      : controller?.replicas;
  }

  find(test: (pod: PodInfo) => boolean): PodInfo | undefined {
    for (const uid of this.#controllers) {
      for (const { pod } of this.#world.pods.ownedBy(uid).slots) if (!isFinished(pod) && test(pod)) return pod;
    }
    return undefined;
  }

  some(test: (pod: PodInfo) => boolean): boolean {
    return this.find(test) !== undefined;
  }

  count(test: (pod: PodInfo) => boolean): number {
    let count = 0;
    this.find((pod) => test(pod) && ++count < 0);
    return count;
  }

  /** Without a declared count the pods tell it, and the baseline covers the moment when one is not yet replaced. */
  wanted(baseline: Baseline | undefined): number {
    return this.declared ?? Math.max(this.count(Boolean), baseline?.several.includes(this.uid) ? 2 : 0);
  }
}

const byController = new Memo<Map<string, Replicas>>();

/** Undefined for a pod that is not a replica of anything. */
export function replicasOf(world: World, pod: PodInfo): Replicas | undefined {
  const { owner } = pod;
  if (!owner || isDaemon(pod) || isBatch(pod) || owner.kind === VIRTUAL_MACHINE) return undefined;
  const known = byController.get(world, "", [world.workloadStamp], () => new Map());
  const replicas = known.get(owner.uid);
  if (replicas) return replicas;
  return known.set(owner.uid, new Replicas(world, owner.uid)).get(owner.uid);
}

function baselineOf(world: World): Baseline {
  const [seen, short, several] = [new Set<string>(), new Set<string>(), new Set<string>()];
  let newestPodAt = 0;
  for (const pod of world.pods.all.values()) {
    newestPodAt = Math.max(newestPodAt, pod.createdAt);
    if (!pod.owner || seen.has(pod.owner.uid)) continue;
    seen.add(pod.owner.uid);
    const replicas = replicasOf(world, pod);
    const wanted = replicas?.wanted(undefined) ?? 0;
    if (!replicas || wanted < 2) continue;
    if (replicas.declared === undefined) several.add(replicas.uid);
    if (replicas.count((other) => isServing(world, other)) < wanted) short.add(replicas.uid);
  }
  const kept = (uids: Set<string>): string[] => [...uids].slice(0, MOST_IN_BASELINE);
  return { newestPodAt, short: kept(short), several: kept(several) };
}

/** Records what the pod's removal would hide: how the workloads stood before refit took a pod from them. */
export function noteBaseline(pass: Pass, pod: PodInfo): void {
  const baseline = pass.run.baseline ?? baselineOf(pass.world);
  const { short, newestPodAt } = baseline;
  const failing = !pod.ready && !isFinished(pod) && pod.createdAt < newestPodAt && replicasOf(pass.world, pod);
  if (failing && short.length < MOST_IN_BASELINE && !short.includes(failing.uid)) {
    pass.updateRun({ baseline: { ...baseline, short: [...short, failing.uid] } });
  } else if (!pass.run.baseline) pass.updateRun({ baseline });
}

/** Whether a replacement of the pod could start now, with the pod's node cordoned and the `closed` ones out. */
export function fitsElsewhere({ world }: View, pod: PodInfo, closed?: ReadonlySet<string>): boolean {
  if (isPinned(world, pod)) return true;
  const [misfitOn, mayStay] = [placer(pod, world), ignoresCordon(world, pod)];
  for (const node of world.nodes.values()) {
    const isOpen = node.name === pod.node ? mayStay : !closed?.has(node.name);
    if (isOpen && misfitOn(node) === undefined) return true;
  }
  return false;
}
