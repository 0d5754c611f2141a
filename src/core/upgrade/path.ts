import { isHeldOut } from "../../model/heldOut.ts";
import { nodeRef } from "../../model/names.ts";
import { listOf, plural, type Reason } from "../../model/reason.ts";
import { canGoBack } from "../../model/reversible.ts";
import type { Spec } from "../../model/spec/spec.ts";
import type { Traits } from "../../model/traits.ts";
import {
  hasUnknownPatch,
  isOlder,
  minorOf,
  newestOf,
  oldestOf,
  unknownPatchOf,
  type Version,
} from "../../model/version.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { controlPlaneSpan, type VersionRange } from "../cluster/components.ts";
import { versionsSetOn } from "../cluster/groupVersions.ts";
import { leftOutAs } from "../cluster/leftOut.ts";
import { fleetOf } from "../cluster/pools.ts";
import { isGoingBack, reversibleOf } from "../cluster/reversible.ts";
import { isChosen, isPoolChosen } from "../cluster/selection.ts";
import { onlyMaintains } from "../maintenance/asked.ts";
import { Memo } from "../memo.ts";
import type { View } from "../view.ts";

/** The steps still to come. Workers take only some of the control plane's, and may start at its present version. */
export interface Path {
  readonly controlPlane: readonly Version[];
  readonly workers: readonly Version[];
}

export function kubeletSkewAt({ kubeletSkew }: Traits, version: Version): number {
  return kubeletSkew.findLast(({ fromMinor }) => fromMinor <= minorOf(version))?.minors ?? 1;
}

export const isTooFarBehind = (traits: Traits, kubelet: Version, controlPlane: Version): boolean =>
  minorOf(controlPlane) - minorOf(kubelet) > kubeletSkewAt(traits, controlPlane);

/** The patch that the spec names for a minor. */
export function patchFor(spec: Spec, minor: number): Version | undefined {
  if (minorOf(spec.version) === minor) return spec.version;
  return newestOf(spec.versionPath.filter((version) => minorOf(version) === minor));
}

/** A release of each minor that a worker passes over on its way to `version`. */
export function minorsPassed({ record, world }: View, node: string, version: Version): Version[] {
  const { kubeletVersion, controlPlane } = world.nodes.get(node) ?? {};
  const passed: Version[] = [];
  if (controlPlane || !kubeletVersion) return passed;
  for (let minor = minorOf(kubeletVersion) + 1; minor < minorOf(version); minor++)
    passed.push(patchFor(record.spec, minor) ?? unknownPatchOf(minor));
  return passed;
}

function controlPlanePath(view: View, { oldest, newest }: VersionRange): Version[] {
  const { spec } = view.record;
  // A group that has been given a patch of a minor on the way can make no other.
  const given = (minor: number): Version | undefined =>
    fleetOf(view).controlPlane.groups.find(({ version }) => version && minorOf(version) === minor)?.version;
  if (isOlder(spec.version, newest) || !isOlder(oldest, spec.version)) return [];
  const [from, to] = [minorOf(newest), minorOf(spec.version)];
  // A minor that was begun must be finished before the next.
  const path = minorOf(oldest) < from && from < to ? [newest] : [];
  for (let minor = from + 1; minor < to; minor++)
    path.push(patchFor(spec, minor) ?? given(minor) ?? unknownPatchOf(minor));
  return [...path, spec.version];
}

interface Workers {
  /** Of those that follow the cluster's version. */
  readonly oldestFollowing: Version | undefined;
  /** Those that stay where they are. */
  readonly staying: readonly NodeInfo[];
}

const splits = new Memo<Workers>();

function workersOf(view: View): Workers {
  const { skipped, selection } = view.record.run ?? {};
  return splits.get(view.world, "", [fleetOf(view), skipped, selection], () => splitWorkers(view));
}

function splitWorkers(view: View): Workers {
  const { workers, unclaimed, leftOut } = fleetOf(view);
  // A virtual kubelet makes its version up, and a node that is being scaled down will be gone.
  const bound = leftOut.filter((node) => ["windows", "karpenter"].includes(leftOutAs(node) ?? ""));
  const skipped = new Set(view.record.run?.skipped);
  const [following, staying]: [NodeInfo[], NodeInfo[]] = [[], [...unclaimed, ...bound]];
  for (const pool of workers) {
    for (const node of pool.nodes) {
      const isLeftOut = skipped.has(node.name) || isHeldOut(node) || !isChosen(view.record.run, node, pool.name);
      (pool.deferred || pool.pinned || isLeftOut ? staying : following).push(node);
    }
  }
  return { oldestFollowing: oldestOf(following.flatMap((node) => node.kubeletVersion ?? [])), staying };
}

export function pathOf(view: View): Path {
  const { spec } = view.record;
  const span = controlPlaneSpan(view);
  if (!span || isOlder(spec.version, span.newest) || view.record.run?.errandsOnly || onlyMaintains(view.record.run))
    return { controlPlane: [], workers: [] };
  const controlPlane = controlPlanePath(view, span);
  const empty = fleetOf(view).workers.filter(
    (pool) => pool.nodes.length === 0 && !pool.deferred && !pool.pinned && isPoolChosen(view.record.run, pool),
  );
  const { oldestFollowing = [] } = workersOf(view);
  let kubelet = oldestOf([oldestFollowing, ...empty.map((pool) => versionsSetOn(view, pool))].flat());
  if (!kubelet || !isOlder(kubelet, spec.version)) return { controlPlane, workers: [] };
  // F03: workers move only when the control plane's next step would leave them behind.
  const workers: Version[] = [];
  let reached = span.newest;
  for (const next of controlPlane) {
    if (minorOf(next) > minorOf(reached) && isTooFarBehind(view.traits, kubelet, next)) {
      workers.push(reached);
      kubelet = reached;
    }
    reached = next;
  }
  return { controlPlane, workers: [...workers, spec.version] };
}

export function downgradeOf(view: View): Reason | undefined {
  const { version, name } = view.record.spec;
  const newest = controlPlaneSpan(view)?.newest;
  if (!newest || !isOlder(version, newest) || isGoingBack(view)) return undefined;
  const state = reversibleOf(view);
  const isOpen = state ? canGoBack(state) : minorOf(version) === minorOf(newest) && view.traits.goesBackInPlace;
  const back = isOpen
    ? "`refit rollback control-plane` takes the control plane back to what it ran before."
    : "The only way back is to restore an etcd snapshot.";
  return {
    code: "Downgrade",
    objects: [`Cluster/${name}`],
    message: `${version} is older than the ${newest} that the control plane runs, and Kubernetes cannot be downgraded.`,
    fix: `Choose ${newest} or later. ${back}`,
  };
}

export function unknownPatchReason(view: View, version: Version): Reason | undefined {
  if (!hasUnknownPatch(version)) return undefined;
  return {
    code: "PatchUnknown",
    objects: [`Cluster/${view.record.spec.name}`],
    message: `The way to ${view.record.spec.version} leads through ${version}, and no patch of it is known.`,
    fix: "Name the patch in spec.versionPath.",
  };
}

/** Nodes that will not move and that a control plane at `version` would no longer support. */
export function skewReason(view: View, version: Version): Reason | undefined {
  const names = workersOf(view)
    .staying.filter(({ kubeletVersion }) => kubeletVersion && isTooFarBehind(view.traits, kubeletVersion, version))
    .map((node) => node.name);
  if (names.length === 0) return undefined;
  const allowed = plural(kubeletSkewAt(view.traits, version), "minor");
  return {
    code: "VersionSkew",
    objects: names.map(nodeRef),
    message: `At ${version} kubelets may be ${allowed} behind, and ${listOf(names)} would stay further back.`,
    fix: "Upgrade those nodes first: put them in a pool, lift its `defer` or `version`, return any that are held out, and leave none out of a selection. Those that refit leaves out need their own tools.",
  };
}
