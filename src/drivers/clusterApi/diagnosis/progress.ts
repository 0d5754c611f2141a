// Why a control plane or a pool is not being replaced, or how far its new Machines have come.

import { type MachineOwner, refTo } from "../../../model/clusterApi/resources.ts";
import { poolRef } from "../../../model/names.ts";
import { listOf, plural, type Reason } from "../../../model/reason.ts";
import { minorOf } from "../../../model/version.ts";
import {
  type ClusterMachine,
  clusterRef,
  deferralOf,
  hasOnlyNodes,
  type ManagedCluster,
  type NodeGroup,
} from "../cluster.ts";
import { isVersion } from "../outdated.ts";
import { hasFailed, hasJoined, READINESS } from "./counts.ts";
import { machineObjects } from "./deletion.ts";
import { isPending } from "./pauses.ts";
import { complaintOf, kubectl, quoted, titleOf } from "./words.ts";

/** A control plane adds or removes no Machine while one of these is not True on another. */
const PREFLIGHT = [
  "APIServerPodHealthy",
  "ControllerManagerPodHealthy",
  "SchedulerPodHealthy",
  "EtcdPodHealthy",
  "EtcdMemberHealthy",
  "AgentHealthy",
];
const OWNER_HEALTH = ["EtcdClusterHealthy", "EtcdClusterHealthyCondition", "ControlPlaneComponentsHealthy"];
const OWNER_PROGRESS = ["MachinesCreated", "Resized", "MachinesSpecUpToDate"];

/** For a Machine that is not being deleted. */
export function unreadyReason(machine: ClusterMachine, isControlPlane: boolean): Reason | undefined {
  const { name, version, kubeletVersion, phase } = machine;
  const reason = (code: Reason["code"], problem: string, fix = `See ${kubectl("describe", machine)}.`): Reason => ({
    code,
    objects: machineObjects(machine),
    message: `Machine ${name} ${problem}`,
    fix,
  });
  if (hasFailed(machine)) {
    const fix = `Cure the cause, then have it made again: ${kubectl("delete", machine)}`;
    return reason("MachineNotJoined", `has failed: ${quoted(machine.failure ?? "no reason is given")}`, fix);
  }
  if (!hasJoined(machine)) {
    const detail = complaintOf(machine, ["BootstrapConfigReady", "BootstrapReady", "InfrastructureReady"]) ?? "";
    return reason("WaitingForGroup", `has no Node yet${phase && ` (${phase})`}. ${detail}`.trim());
  }
  if (!isVersion(kubeletVersion, version)) {
    const fix = "Its image probably has Kubernetes built in. Point its machine template at an image for the version.";
    return reason("MachineNotJoined", `should run ${version}, and its kubelet is ${kubeletVersion}.`, fix);
  }
  const complaint = complaintOf(machine, isControlPlane ? [...PREFLIGHT, ...READINESS] : READINESS);
  if (!complaint) return undefined;
  return reason(isControlPlane ? "ControlPlaneUnhealthy" : "NodeNotReady", `is not healthy: ${complaint}`);
}

export const joinsByKubeadm = (owner: MachineOwner | undefined): boolean =>
  owner?.kind === "MachineDeployment" && owner.bootstrap?.kind === "KubeadmConfigTemplate";

/** Cluster API rechecks its preconditions every 15 to 30 seconds, and stands still in between. */
export const STALL_MS = 60_000;

/** Only the MachineSet says so. Its MachineDeployment reads as if it were rolling. */
export function refusalOfSets({ sets }: NodeGroup): string | undefined {
  const told = sets.map((set) => ({ set, ...set.conditions.get("ScalingUp") }));
  const { set, message } = told.find((each) => each.status === "True" && /is blocked/.test(each.message ?? "")) ?? {};
  return set && message && `${titleOf(set)} says: ${quoted(message)}`;
}

export const isRolling = ({ machines }: NodeGroup): boolean => machines.some(({ outdated }) => outdated);

const isControlPlaneSettled = (cluster: ManagedCluster): boolean => {
  const { machines, owner } = cluster.controlPlane;
  const isProvisioned = machines.some(hasJoined) || owner?.reportedVersion !== undefined;
  const isAtVersion = machines.every(({ version }) => isVersion(version, owner?.version));
  return isProvisioned && isAtVersion && !isPending(cluster, cluster.controlPlane);
};

export function notCreatedReasons(cluster: ManagedCluster, { entry, owner, machines, pool }: NodeGroup): Reason[] {
  if (!entry || owner || machines.length > 0) return [];
  const waits = !isControlPlaneSettled(cluster);
  const cause = waits ? ` Cluster API creates no pool until the control plane is settled at ${cluster.version}.` : "";
  return [
    {
      code: "PoolNotCreated",
      objects: [poolRef(pool), clusterRef(cluster)],
      message: `Pool ${pool} is in the topology, and its ${entry.kind} is not created yet.${cause}`,
      fix: waits
        ? "Let the control plane finish, and clear whatever holds it; the pool follows by itself."
        : `See the TopologyReconciled condition of Cluster ${cluster.name}, and the logs of capi-controller-manager.`,
    },
  ];
}

const hasEtcd = ({ machines }: NodeGroup): boolean =>
  machines.some(({ conditions }) => conditions.has("EtcdMemberHealthy"));

function causeOfStall(
  cluster: ManagedCluster,
  nodeGroup: NodeGroup,
  owner: MachineOwner,
): [cause: string, fix: string] {
  const logs = `the logs of the controller for ${owner.kind}`;
  if (owner.onDelete && isRolling(nodeGroup)) {
    const fix = "Delete the outdated Machines one at a time, or set the strategy to RollingUpdate.";
    return ["Its strategy is OnDelete, so only a Machine that someone deletes is replaced.", fix];
  }
  if (owner.unobserved) return ["Its controller has not seen the change.", `Check that it runs, and see ${logs}.`];
  const isControlPlane = nodeGroup === cluster.controlPlane;
  const refusal = isControlPlaneSettled(cluster) && refusalOfSets(nodeGroup);
  if (refusal) {
    const back = `Give it the control plane's version, with \`refit upgrade --to ${cluster.controlPlane.version}\`.`;
    return [
      refusal,
      /VersionSkew/.test(refusal) ? back : "Clear what the MachineSet names; it then goes on by itself.",
    ];
  }
  if (nodeGroup.machines.length === 0 && (isControlPlane || isControlPlaneSettled(cluster))) {
    const fix = `If this is a dump, make it again with the Machines in it. If not, see ${logs}.`;
    return [complaintOf(owner, OWNER_PROGRESS) ?? "", fix];
  }
  const ailing = nodeGroup.machines.filter((machine) => complaintOf(machine, PREFLIGHT)).map(({ name }) => name);
  // With an external etcd, a control plane leaves its condition for etcd Unknown for ever.
  const judged = OWNER_HEALTH.filter(
    (type) => !type.startsWith("Etcd") || owner.conditions.get(type)?.status === "False" || hasEtcd(nodeGroup),
  );
  const health = ailing.length > 0 ? `${listOf(ailing)} must be healthy first.` : complaintOf(owner, judged);
  if (health) return [health, "Bring the control plane back to health; the rollout then goes on by itself."];
  if (owner.kind === "TalosControlPlane" && nodeGroup.machines.every(({ outdated }) => outdated)) {
    const fix =
      "Upgrade the Talos control-plane provider, or delete the Machines one at a time, each once etcd is whole again.";
    return [
      "Releases of its provider from before April 2022 give a change only to Machines that they make later.",
      fix,
    ];
  }
  if (!isControlPlane && !isControlPlaneSettled(cluster)) {
    return ["Cluster API makes no worker while the control plane is changing.", "Let the control plane finish."];
  }
  return [complaintOf(owner, OWNER_PROGRESS) ?? "", `See ${kubectl("describe", owner)} and ${logs}.`];
}

/** Work is due, and no Machine is on its way in or out. Between two steps of a rollout that is so for moments. */
export function stallReasons(cluster: ManagedCluster, nodeGroup: NodeGroup): Reason[] {
  const { owner, machines, desired, ref, pool } = nodeGroup;
  const isMoving = machines.some((machine) => machine.deleting || !hasJoined(machine) || machine.phase === "Updating");
  if (!owner || isMoving || hasOnlyNodes(nodeGroup)) return [];
  const outdated = machines.filter((machine) => machine.outdated);
  if (outdated.length === 0 && machines.length === desired) return [];
  const behind = [
    ...new Set(outdated.flatMap(({ version }) => (isVersion(version, owner.version) ? [] : (version ?? [])))),
  ];
  const share = `${outdated.length} of its ${plural(machines.length, "Machine")}`;
  const gap =
    outdated.length === 0
      ? `wants ${plural(desired, "Machine")} and has ${machines.length}`
      : behind.length > 0
        ? `has version ${owner.version}, with ${share} still at ${listOf(behind)}`
        : `has changed, with ${share} still as before`;
  const [cause, fix] = causeOfStall(cluster, nodeGroup, owner);
  const message = `${titleOf(owner)} ${gap}, and is not rolling: no Machine is being made or removed. ${cause}`.trim();
  return [{ code: "RolloutStalled", objects: [ref, poolRef(pool), ...outdated.slice(0, 10).map(refTo)], message, fix }];
}

/** For one that has yet to get the topology's version, when no pause or hook explains that. */
export function pendingReasons(cluster: ManagedCluster, nodeGroup: NodeGroup): Reason[] {
  if (!isPending(cluster, nodeGroup) || deferralOf(cluster, nodeGroup) || isRolling(nodeGroup)) return [];
  const reason = (code: Reason["code"], cause: string, fix = "Wait for that."): Reason[] => [
    {
      code,
      objects: [poolRef(nodeGroup.pool), nodeGroup.ref],
      message: `${nodeGroup.pool} is at ${nodeGroup.version} and the topology at ${cluster.version}. ${cause}`,
      fix,
    },
  ];
  if (nodeGroup !== cluster.controlPlane && !isControlPlaneSettled(cluster)) {
    return reason("WaitingForControlPlane", "It gets the version once the control plane is settled.");
  }
  const rolling = cluster.workers.filter(isRolling).map(({ pool }) => pool);
  if (rolling.length > 0) return reason("WaitingForPool", `It waits for ${listOf(rolling)} to finish rolling.`);
  const fix = `See the TopologyReconciled condition of Cluster ${cluster.name}, and the logs of capi-controller-manager.`;
  return reason("RolloutStalled", "The topology controller has not handed the version down, so no Machine rolls.", fix);
}

export function behindReasons(cluster: ManagedCluster, { owner, version, pool, ref, entry }: NodeGroup): Reason[] {
  const served = cluster.controlPlane.version;
  if (entry || !joinsByKubeadm(owner) || !version || !served || minorOf(version) >= minorOf(served)) return [];
  return [
    {
      code: "PoolBehind",
      objects: [poolRef(pool), ref],
      message: `${pool} is at ${version} and the control plane at ${served}. By default Cluster API neither scales such a pool up nor repairs it.`,
      fix: `Bring it up: \`refit upgrade --to ${served}\`.`,
    },
  ];
}
