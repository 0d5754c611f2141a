import { groupBy } from "../../model/groupBy.ts";
import { nodeRef, refOf } from "../../model/names.ts";
import type { Finding, Reason } from "../../model/reason.ts";
import { listOf } from "../../model/reason.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { objectsOf, podName, refusalOf } from "../drain/pods.ts";
import {
  isUnplaced,
  type LocalVolume,
  localVolumesOn,
  unusedVolumesOn,
  volumeReason,
  volumeRef,
} from "../drain/volumes.ts";
import type { View } from "../view.ts";
import type { Leaver } from "./drains.ts";
import type { Issue } from "./observation.ts";
import type { PoolChange, Scope } from "./scope.ts";

const ALLOWED = { code: "DataWillBeLost", fix: "The drain policy allows it. Save what you need." } as const;

/** Beyond this many workloads, consent is asked for all pods, or the command would be too long to read. */
const MOST_NAMED = 10;

/** One finding, since it is one decision. It names each workload's emptyDirs, so that real data stands out. */
function emptyDirBlocker({ world }: View, pods: readonly PodInfo[]): Issue[] {
  const workloads = [...groupBy(pods, (pod) => world.workloadRefOf(pod))].sort(([a], [b]) => (a < b ? -1 : 1));
  if (workloads.length === 0) return [];
  const losses = workloads.map(
    ([ref, own]) => `${ref} (${[...new Set(own.flatMap((pod) => pod.emptyDirs))].join(", ")})`,
  );
  const isFew = workloads.length <= MOST_NAMED;
  const flags = isFew ? workloads.flatMap(([ref]) => ["--delete-emptydir-data-of", ref]) : ["--delete-emptydir-data"];
  const others = isFew
    ? "or list each in drain.emptyDirOf. For all pods: --delete-emptydir-data, or drain.emptyDir: Delete"
    : "or set drain.emptyDir: Delete. To choose, name namespaces or workloads in drain.emptyDirOf";
  return [
    {
      code: "PodHasLocalData",
      severity: "blocker",
      objects: pods.flatMap((pod) => objectsOf(world, pod)),
      message: `A drain would delete the emptyDir data of ${listOf(losses, MOST_NAMED)}.`,
      fix: `If the data may go, pass ${flags.join(" ")}, ${others}.`,
      flags,
    },
  ];
}

/** Pods that policy does not let go, and with every policy at its strictest, those that it gives up. */
function podChecks(view: View, leavers: readonly Leaver[]): Issue[] {
  const { world, record } = view;
  const { drain } = record.spec;
  const strictest = {
    ...drain,
    emptyDir: "Block",
    emptyDirOf: undefined,
    ownerless: "Block",
  } as const;
  const about = (pod: PodInfo, reason: Reason, severity: Finding["severity"]): Issue => ({
    ...reason,
    severity,
    cause: `${world.workloadRefOf(pod)} ${reason.fix}`,
    subject: podName(pod),
  });
  const withEmptyDirs: PodInfo[] = [];
  const issues = leavers.flatMap(({ pod, node, change }) => {
    const loss = refusalOf(world, strictest, pod, false);
    const refusal = loss && refusalOf(world, drain, pod, false);
    if (refusal?.code === "PodHasNoController") return about(pod, refusal, "blocker");
    if (refusal) {
      withEmptyDirs.push(pod);
      return [];
    }
    if (loss) return about(pod, { ...loss, ...ALLOWED }, "warning");
    if (!change.removes || pod.hostPaths.length === 0) return [];
    const message = `Pod ${podName(pod)} mounts ${pod.hostPaths.join(", ")} from ${node}, whose machine will be removed.`;
    const objects = [refOf("Pod", pod), world.workloadRefOf(pod)];
    const fix = "Move any data there, or upgrade the pool in place.";
    return about(pod, { code: "DataWillBeLost", objects, message, fix }, "warning");
  });
  return [...emptyDirBlocker(view, withEmptyDirs), ...issues];
}

function volumeIssue({ world, record }: View, local: LocalVolume): Issue {
  const { volume, pod } = local;
  const cause = `volumes ${pod ? world.workloadRefOf(pod) : (volume.claim ?? "unclaimed")}`;
  const issue = { ...volumeReason(world, local), cause, subject: volume.name };
  const isAllowed = record.spec.drain.localVolumes === "Delete" || record.run?.purpose === "delete";
  return isAllowed ? { ...issue, ...ALLOWED, severity: "warning" } : { ...issue, severity: "blocker" };
}

/** A pool that shrinks gives up machines without local volumes first, so the others count only if those are too few. */
function volumesLostBy({ world }: View, { pool, nodes, removes, growth }: PoolChange): LocalVolume[] {
  const going = new Set(removes ? nodes : []);
  const lost = [...going].flatMap(({ name }) => localVolumesOn(world, name));
  const more = -growth - going.size;
  if (more <= 0) return lost;
  const others = pool.nodes.filter((node) => !going.has(node)).map(({ name }) => localVolumesOn(world, name));
  return others.filter((volumes) => volumes.length === 0).length >= more ? lost : [...lost, ...others.flat()];
}

function unusedVolumes({ world }: View, { nodes, removes }: PoolChange): Issue[] {
  return (removes ? nodes : []).flatMap(({ name }) =>
    unusedVolumesOn(world, name).map((volume) => ({
      code: "DataWillBeLost",
      severity: "warning",
      objects: [volumeRef(volume), nodeRef(name)],
      cause: "unused",
      subject: volume.name,
      message: `Volume ${volume.name} is Available and taken to be empty; it goes with the machine of ${name}.`,
      fix: "Nothing, if it is empty. Otherwise save what you need.",
    })),
  );
}

function unplacedVolumes({ world }: View): Issue[] {
  const unplaced = [...world.volumes.values()].filter(isUnplaced);
  const pods = unplaced.length > 0 ? [...world.pods.all.values()].filter(({ node }) => node !== undefined) : [];
  const mounted = new Set(pods.flatMap((pod) => world.volumesOf(pod)));
  return unplaced
    .filter((volume) => !mounted.has(volume))
    .map((volume) => ({
      code: "DataWillBeLost",
      severity: "warning",
      objects: [volumeRef(volume)],
      cause: "unplaced",
      subject: volume.name,
      message: `Volume ${volume.name} is local and names no node, so its data may be on a machine that will be removed.`,
      fix: "Find its folder on the hosts and save what you need, or upgrade in place.",
    }));
}

/** S6: the data that the run would lose, in pods and in volumes. */
export function dataChecks(view: View, { changes }: Scope, leavers: readonly Leaver[]): Issue[] {
  const volumes = changes.flatMap((change) => volumesLostBy(view, change));
  const removesAny = changes.some(({ removes, nodes, growth }) => growth < 0 || (removes && nodes.length > 0));
  return [
    ...volumes.map((local) => volumeIssue(view, local)),
    ...podChecks(view, leavers),
    ...changes.flatMap((change) => unusedVolumes(view, change)),
    ...(removesAny ? unplacedVolumes(view) : []),
  ];
}
