// The control plane's, the MachineDeployment's and the MachineSet's controllers, with a surge of one.
import { randomUUID } from "node:crypto";
import type { Labels } from "../../../../../lab/api/objects.ts";
import {
  annotationsOf,
  CONTROL_PLANE,
  conditionOf,
  DELETE_FIRST,
  isAvailable,
  isDeleting,
  machineSpec,
  ownedBy,
  PRE_TERMINATE,
  type Thing,
} from "../objects.ts";
import { isControlPlaneStable, machinesOf, minorOf, type Scene, versionOf } from "./scene.ts";

const CLEANUP = `${PRE_TERMINATE}/kcp-cleanup`;

async function makeMachine({ things }: Scene, owner: Thing, version: string, labels: Labels): Promise<void> {
  const metadata = {
    name: `${owner.metadata.name}-${randomUUID().slice(0, 5)}`,
    labels,
    annotations: CONTROL_PLANE in labels ? { [CLEANUP]: "" } : undefined,
    finalizers: ["machine.cluster.x-k8s.io"],
  };
  await things.create("Machine", metadata, machineSpec(things.cluster, version), owner);
}

const isNominated = (machine: Thing): boolean => annotationsOf(machine).includes(DELETE_FIRST);

/** One that is nominated goes even before one that is dead. */
const nextToGo = (machines: readonly Thing[]): Thing | undefined =>
  machines.find(isNominated) ?? machines.find((machine) => !isAvailable(machine)) ?? machines[0];

async function remove({ things, log }: Scene, machine: Thing | undefined): Promise<void> {
  if (!machine) return;
  if (!isNominated(machine)) log.unnominated.push(machine.metadata.name);
  await things.delete(machine);
}

function report({ things }: Scene, owner: Thing, version: string, machines: readonly Thing[]): Promise<void> {
  const available = machines.filter(isAvailable).length;
  return things.setStatus(owner, {
    observedGeneration: owner.metadata.generation,
    replicas: machines.length,
    readyReplicas: available,
    availableReplicas: available,
    upToDateReplicas: machines.filter(({ spec }) => spec.version === version).length,
  });
}

export async function reconcileControlPlane(scene: Scene, controlPlane: Thing): Promise<void> {
  const { version, replicas } = controlPlane.spec;
  const machines = ownedBy(controlPlane, scene.machines);
  await report(scene, controlPlane, version, machines);
  for (const machine of machines) {
    const isLast = annotationsOf(machine).every((key) => key === CLEANUP || !key.startsWith(PRE_TERMINATE));
    if (isLast && conditionOf(machine, "Deleting")?.reason === "WaitingForPreTerminateHook")
      await scene.things.patch(machine, { metadata: { annotations: { [CLEANUP]: null } } });
  }
  if (machines.some(isDeleting) || version !== (scene.cluster.spec.topology?.version ?? version)) return;
  const outdated = machines.filter(({ spec }) => spec.version !== version);
  if (machines.length < replicas + (outdated.length > 0 ? 1 : 0)) {
    if (machines.every(isAvailable)) await makeMachine(scene, controlPlane, version, { [CONTROL_PLANE]: "" });
  } else if (machines.length > replicas) {
    const next = nextToGo(outdated.length > 0 ? outdated : machines);
    if (machines.every((machine) => machine === next || isAvailable(machine))) await remove(scene, next);
  }
}

export async function reconcileDeployment(scene: Scene, deployment: Thing): Promise<void> {
  const { things } = scene;
  const { replicas, template, selector, rollout } = deployment.spec;
  const [version, sets, machines] = [
    versionOf(deployment),
    ownedBy(deployment, scene.sets),
    machinesOf(scene, deployment),
  ];
  await report(scene, deployment, version, machines);
  const current = sets.find((set) => versionOf(set) === version);
  if (!current) {
    const metadata = { name: `${deployment.metadata.name}-${sets.length + 1}`, labels: deployment.metadata.labels };
    await things.create(
      "MachineSet",
      metadata,
      { clusterName: things.cluster, replicas: 0, selector, template },
      deployment,
    );
    return;
  }
  const resize = (set: Thing, to: number): Promise<void> => things.patch(set, { spec: { replicas: to } });
  const sizeOf = (set: Thing): number => ownedBy(set, scene.machines).length;
  const old = sets.find((set) => set !== current && set.spec.replicas > 0);
  const onDelete = rollout?.strategy.type === "OnDelete";
  // Machines that are being deleted use up the surge.
  const total = sets.reduce((sum, set) => sum + Math.max(set.spec.replicas, sizeOf(set)), 0);
  const room = Math.min(replicas + (onDelete ? 0 : 1) - total, replicas - current.spec.replicas);
  if (room > 0) return resize(current, current.spec.replicas + room);
  if (!old) return;
  if (sizeOf(old) < old.spec.replicas) return resize(old, sizeOf(old));
  if (onDelete || sets.some((set) => sizeOf(set) !== set.spec.replicas)) return;
  // With no room and none to spare, it scales down all the same, in the hope that the dead Machine is the one to go.
  const isDeadlocked = ownedBy(current, machines).every(isAvailable) && !machines.every(isAvailable);
  if (machines.filter(isAvailable).length > replicas || isDeadlocked) await resize(old, old.spec.replicas - 1);
}

function refusalToScale(scene: Scene, version: string): string | undefined {
  const served = scene.controlPlane?.spec.version ?? "";
  if (!isControlPlaneStable(scene))
    return 'the control plane is changing ("ControlPlaneIsStable" preflight check failed)';
  if (minorOf(version) === minorOf(served)) return undefined;
  return `kubeadm cannot join ${version} to ${served} ("KubeadmVersionSkew" preflight check failed)`;
}

export async function reconcileSet(scene: Scene, set: Thing): Promise<void> {
  const [machines, version, { replicas }] = [ownedBy(set, scene.machines), versionOf(set), set.spec];
  const isShort = machines.length < replicas;
  const refusal = isShort && refusalToScale(scene, version);
  await scene.things.setConditions(set, {
    type: "ScalingUp",
    status: isShort ? "True" : "False",
    reason: isShort ? "ScalingUp" : "NotScalingUp",
    message: refusal
      ? `Scaling up from ${machines.length} to ${replicas} replicas is blocked because:\n* ${refusal}`
      : "",
  });
  const staying = machines.filter((machine) => !isDeleting(machine));
  if (staying.length > replicas) return remove(scene, nextToGo(staying));
  if (isShort && !refusal) await makeMachine(scene, set, version, set.spec.template.metadata.labels);
}

export async function reconcileMachinePool({ things, hosts }: Scene, pool: Thing): Promise<void> {
  const nodes = await hosts.rollPool(pool);
  await things.setStatus(pool, {
    nodeRefs: nodes.map(({ node }) => ({ name: node })),
    observedGeneration: pool.metadata.generation,
    replicas: nodes.length,
  });
}
