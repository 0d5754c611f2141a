import { conditionsOf, messagesOf } from "../../../core/index.ts";
import { isRoutine, needsAttention, type Reason } from "../../../model/reason.ts";
import type { Condition, PoolStatus, Status } from "../../../model/report.ts";
import { nodeGroupsOf } from "../cluster.ts";
import { isVersion } from "../outdated.ts";
import { countsOf, hasJoined, isWhole } from "./counts.ts";
import { finishingReason } from "./ending.ts";
import { absentPools, goalOf, type ManagedView } from "./explain.ts";

const NONE = { replicas: 0, updated: 0, ready: 0, available: 0, deleting: 0, versions: {} };

function machineConditions(
  { cluster }: ManagedView,
  pools: PoolStatus[],
  complete: boolean,
  reasons: readonly Reason[],
) {
  const machines = nodeGroupsOf(cluster).flatMap((nodeGroup) => nodeGroup.machines);
  const changedAt = machines.reduce((last, { createdAt }) => Math.max(last, createdAt), 0);
  const moves = machines.some((machine) => machine.deleting || !hasJoined(machine));
  const { desired, owner } = cluster.controlPlane;
  const conditions = conditionsOf({
    ...{ pools, complete, reasons, causes: reasons.filter(needsAttention), observedGeneration: 0 },
    serves: desired === 0 ? owner?.reportedVersion !== undefined : (pools[0]?.ready ?? 0) > 0,
    progress: moves ? { reason: "WaitingForGroup", message: messagesOf(reasons.filter(isRoutine)) } : undefined,
    changedAt: () => changedAt,
  });
  const disagreeing = reasons.filter(({ code }) => code === "CountsDisagree");
  const [status, reason] = disagreeing[0] ? (["False", "CountsDisagree"] as const) : (["True", "CountsAgree"] as const);
  const agree = { type: "CountsAgree", status, reason, message: messagesOf(disagreeing) } as const;
  return [...conditions, ...conditions.slice(0, 1).map((ready) => ({ ...ready, ...agree }))];
}

/** `ofRun` is refit's own account of an open run, which gives all but the counts. */
export function managedStatus(seen: ManagedView, reasons: readonly Reason[], ofRun: Status | undefined): Status {
  const { cluster, spec, world } = seen;
  const controlPlane = countsOf(cluster.controlPlane, goalOf(seen, cluster.controlPlane));
  const pools = [
    ...cluster.workers.map((nodeGroup) => countsOf(nodeGroup, goalOf(seen, nodeGroup), world)),
    ...absentPools(seen).map(({ name, replicas = 1 }) => ({ name, desired: replicas, ...NONE })),
  ];
  const target = spec?.version ?? cluster.version ?? "";
  // A hosted control plane has no Machines, so its own word is all there is.
  const served = cluster.controlPlane.owner?.reportedVersion;
  const isServed = controlPlane.replicas > 0 || (served !== undefined && isVersion(served, target));
  const isObserved = nodeGroupsOf(cluster).every(({ owner }) => !owner?.unobserved);
  // A pool of no Machines counts as whole at any version.
  const isGiven = cluster.workers.every((nodeGroup) => isVersion(nodeGroup.owner?.version, goalOf(seen, nodeGroup)));
  const isAtRest = !ofRun && !cluster.object?.deleting && !finishingReason(cluster);
  const complete = isAtRest && isServed && isObserved && isGiven && [controlPlane, ...pools].every(isWhole);
  const conditions = machineConditions(seen, [controlPlane, ...pools], complete, reasons);
  const counted = { cluster: cluster.name, target, complete, controlPlane, pools };
  if (!ofRun) return { ...counted, state: "idle", step: undefined, inFlight: [], conditions };
  const isOfCounts = ({ type }: Condition): boolean => ["Ready", "UpToDate", "CountsAgree"].includes(type);
  const ofRunOr = (own: Condition): Condition =>
    (isOfCounts(own) ? undefined : ofRun.conditions.find(({ type }) => type === own.type)) ?? own;
  return { ...ofRun, ...counted, conditions: conditions.map(ofRunOr) };
}
