// What a plan must say of a cluster that Cluster API manages.

import { unique } from "../../../core/index.ts";
import { poolRef } from "../../../model/names.ts";
import { type Finding, listOf, type Reason, type Severity } from "../../../model/reason.ts";
import type { Spec } from "../../../model/spec/spec.ts";
import { hasUnknownPatch, isOlder, minorOf, type Version } from "../../../model/version.ts";
import { clusterRef, type ManagedCluster, type NodeGroup, nodeGroupsOf } from "../cluster.ts";
import { isVersion } from "../outdated.ts";
import { absentPools, absentReason, goalOf, standingReasons } from "./explain.ts";
import { holdsOf } from "./groups.ts";
import { isPending } from "./pauses.ts";

export interface Proposal {
  readonly cluster: ManagedCluster;
  readonly spec: Spec;
  /** The control plane's steps. */
  readonly path: readonly Version[];
}

const rated = (severity: Severity, reasons: readonly Reason[]): Finding[] =>
  reasons.map((reason) => ({ ...reason, severity }));

/** Those that the run will give a version. */
function movers({ cluster, spec }: Proposal): NodeGroup[] {
  const isFollowing = ({ pool }: NodeGroup): boolean => spec.pools.some(({ name, defer }) => name === pool && !defer);
  return [cluster.controlPlane, ...cluster.workers.filter(isFollowing)].filter(
    (nodeGroup) => !isVersion(nodeGroup.version, goalOf({ cluster, spec, world: undefined }, nodeGroup)),
  );
}

function uncontrollable(proposal: Proposal): Reason[] {
  const { controlPlane } = proposal.cluster;
  return movers(proposal).flatMap((nodeGroup): Reason[] => {
    const { owner, entry, machines, pool, ref } = nodeGroup;
    const isHosted = nodeGroup === controlPlane && owner !== undefined && machines.length === 0;
    if (!isHosted && (owner || entry)) return [];
    const problem = isHosted
      ? "has no Machines by which to follow a rollout"
      : "has Machines that no object keeps, so nothing would replace them";
    return [
      {
        code: "StrategyUnsupported",
        objects: [ref],
        message: `${pool} ${problem}.`,
        fix: "Upgrade it with Cluster API's own means.",
      },
    ];
  });
}

/** What admission would refuse, or the topology controller would do otherwise than planned. */
function topologyRefusals(proposal: Proposal): Reason[] {
  const { cluster, spec, path } = proposal;
  const present = cluster.object?.topology?.version;
  if (!present) return [];
  const refusal = (code: Reason["code"], message: string, fix: string): Reason => ({
    code,
    objects: [clusterRef(cluster)],
    message,
    fix,
  });
  const reasons: Reason[] = [];
  const [next] = path;
  if (next && isOlder(next, present) && !isVersion(next, present)) {
    const message = `The topology is at ${present} already, and Cluster API takes the control plane there without stopping at ${next}.`;
    reasons.push(refusal("StrategyUnsupported", message, "Let it finish; `refit status` and `refit why` follow it."));
  }
  const lagging = cluster.workers.filter((nodeGroup) => isPending(cluster, nodeGroup));
  // A pool that is a whole minor behind is moved first by the run itself.
  const isCaughtUp = ({ version, pool }: NodeGroup): boolean =>
    next !== undefined &&
    version !== undefined &&
    minorOf(next) - minorOf(version) > 1 &&
    movers(proposal).some((nodeGroup) => nodeGroup.pool === pool);
  const stuck =
    next && isOlder(present, next) ? lagging.filter((nodeGroup) => !isCaughtUp(nodeGroup)).map(({ pool }) => pool) : [];
  if (stuck.length > 0) {
    const message = `Cluster API takes no new version until ${listOf(stuck)} has followed the topology to ${present}.`;
    reasons.push(
      refusal("VersionSkew", message, `Lift any deferral, and run \`refit upgrade --to ${present}\` first.`),
    );
  }
  const isListed = (step: Version): boolean => hasUnknownPatch(step) || cluster.classVersions.includes(step);
  const unlisted = cluster.classVersions.length > 0 ? path.filter((step) => !isListed(step)) : [];
  if (unlisted.length > 0) {
    const message = `The ClusterClass allows only ${listOf(cluster.classVersions, 10)}, and not ${listOf(unlisted)}.`;
    reasons.push(refusal("StrategyUnsupported", message, "Choose among those, or add to its kubernetesVersions."));
  }
  for (const { pool, entry, version } of movers(proposal)) {
    const pin = spec.pools.find(({ name }) => name === pool)?.version;
    if (!entry || !pin || pin === spec.version) continue;
    const message = `${pool} cannot go from ${version} to ${pin}: a topology's pools all take its version.`;
    reasons.push(refusal("StrategyUnsupported", message, "Take the pool's own `version` out of the manifest."));
  }
  return reasons;
}

const left = (objects: readonly string[], message: string, fix: string): Reason => ({
  code: "LeftToProvider",
  objects,
  message,
  fix,
});

function withoutHooks(proposal: Proposal): Reason[] {
  const { cluster } = proposal;
  const isLoose = (nodeGroup: NodeGroup): boolean =>
    isPending(cluster, nodeGroup) &&
    nodeGroup.entry !== undefined &&
    Object.keys(nodeGroup.entry.annotations).length === 0;
  const loose = cluster.workers.filter(isLoose).map(({ pool }) => pool);
  return [
    ...movers(proposal)
      .filter(({ owner, entry }) => (owner ?? entry)?.kind === "MachinePool")
      .map(({ pool, ref }) =>
        left(
          [poolRef(pool), ref],
          `${pool} is a MachinePool. refit gives it the version in its turn, and its infrastructure provider then replaces the nodes: their order, their drains and their number at a time are not refit's, and gates and windows hold only the start.`,
          "Check the provider's own rollout and drain settings.",
        ),
      ),
    ...(loose.length > 0
      ? [
          left(
            loose.map(poolRef),
            `The topology was given ${cluster.version} without refit, so Cluster API may start ${listOf(loose)} before refit has put its pre-drain hook on the Machines.`,
            "To hold them, annotate their entries in the topology with topology.cluster.x-k8s.io/defer-upgrade: refit.",
          ),
        ]
      : []),
  ];
}

export function managedFindings(proposal: Proposal): Finding[] {
  const { cluster, spec } = proposal;
  const seen = { cluster, spec, world: undefined };
  const moving = movers(proposal);
  const holds = unique(nodeGroupsOf(cluster).flatMap((nodeGroup) => holdsOf(cluster, nodeGroup)));
  const inTheWay = new Set(moving.flatMap((nodeGroup) => holdsOf(cluster, nodeGroup)).map(({ message }) => message));
  const isStopping = ({ code, message }: Reason): boolean =>
    code === "ClusterDeleting" || (inTheWay.has(message) && (code === "Paused" || code === "TopologyFailing"));
  const versionsOnly = left(
    [clusterRef(cluster)],
    `refit writes versions and nothing else. Templates, replicas, maxSurge and maxUnavailable stay as the management cluster has them.${cluster.object?.topology ? " Runtime extensions are called by Cluster API, not by refit." : ""}`,
    "Where the machine image has Kubernetes built in, make sure that it follows the version.",
  );
  return [
    ...rated("blocker", [...uncontrollable(proposal), ...topologyRefusals(proposal), ...holds.filter(isStopping)]),
    ...rated("warning", [
      ...holds.filter((hold) => !isStopping(hold)),
      ...absentPools(seen).map(({ name }) => absentReason(name)),
      ...withoutHooks(proposal),
      ...standingReasons(seen).filter(({ code }) => code === "TalosContractOnly"),
    ]),
    ...rated("info", moving.length > 0 ? [versionsOnly] : []),
  ];
}
