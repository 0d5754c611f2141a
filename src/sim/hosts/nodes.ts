// What a host's state means for its Node and the pods on it.
import { isStateTaint } from "../../core/fit/index.ts";
import { editNode, type NodeEdit } from "../../model/marks.ts";
import { changed } from "../../model/objects/changed.ts";
import { changedPod } from "../../model/objects/changedPod.ts";
import { keyOf } from "../../model/world/change.ts";
import type { NodeInfo, PodInfo } from "../../model/world/objects.ts";
import { isDaemon, isFinished } from "../../model/world/podIndex.ts";
import { retryVolumeWaits, startPod } from "../cluster/podStart.ts";
import { deletePod, removePod } from "../cluster/podStop.ts";
import { forceDetachLater } from "../cluster/volumes.ts";
import type { Host } from "../state.ts";
import type { Truth } from "../truth.ts";
import { API_START_SECONDS, startPlane, stopPlane, syncControlPlane } from "./controlPlane.ts";

/** How long pods tolerate a node that is down, by default. */
const TOLERATION_SECONDS = 300;

const podsOn = (truth: Truth, node: string): PodInfo[] => [...truth.world.pods.onNode(node).values()];

/** The fit rules derive these taints from the node's state, so a dump's copies go once that state changes. */
const withoutStateTaints = (node: NodeInfo): NodeInfo =>
  node.taints.some(isStateTaint)
    ? changed(node, { taints: node.taints.filter((taint) => !isStateTaint(taint)) })
    : node;

export function applyEdit(truth: Truth, name: string, edit: NodeEdit): void {
  const node = truth.world.nodes.get(name);
  if (!node) return;
  const edited = editNode(node, edit);
  const reopened = node.unschedulable && !edited.unschedulable;
  const host = truth.state.hosts.get(name);
  if (host && reopened) host.visit = undefined;
  truth.putNode(reopened ? withoutStateTaints(edited) : edited);
}

export function setReady(truth: Truth, name: string, ready: boolean, patch: Partial<NodeInfo> = {}): void {
  const node = truth.world.nodes.get(name);
  if (!node) return;
  const readyChangedAt = node.ready === ready ? node.readyChangedAt : truth.now;
  truth.putNode(changed(withoutStateTaints(node), { ...patch, ready, readyChangedAt }));
}

/** Containers outlive their kubelet. */
export function stopKubelet(truth: Truth, host: Host): void {
  host.kubeletRuns = false;
  setReady(truth, host.name, false);
  forceDetachLater(truth, host.name);
}

export function stopEverything(truth: Truth, host: Host): void {
  stopKubelet(truth, host);
  for (const pod of podsOn(truth, host.name))
    if (pod.ready && !pod.component) truth.putPod(changedPod(pod, { ready: false }));
  stopPlane(truth, host.name);
}

/** `news` is what the kubelet now reports. The node is Ready before its control plane serves again (F02). */
export function startKubelet(truth: Truth, host: Host, news: Partial<NodeInfo> = {}): void {
  const { name } = host;
  const patch = { ...host.heldBack, ...news };
  host.kubeletRuns = !truth.state.faults.neverReady.some((fault) => (fault.node ?? name) === name);
  host.heldBack = host.kubeletRuns ? undefined : patch;
  if (!host.kubeletRuns) return;
  // A learner gets its vote once it runs and has caught up.
  for (const member of truth.state.etcd.members) if (member.node === name) member.learner = false;
  setReady(truth, name, !truth.lacksMember(name), patch);
  const movesWithKubelet = !truth.state.traits.phases.some(({ proof }) => proof === "components");
  startPlane(truth, name, API_START_SECONDS, movesWithKubelet ? patch.kubeletVersion : undefined);
  for (const pod of podsOn(truth, name)) {
    if (truth.state.hanging.has(pod.uid)) truth.after(0, { kind: "podStops", uid: pod.uid });
    else if (!pod.ready && !pod.component && !isFinished(pod)) startPod(truth, pod);
  }
}

export function powerOff(truth: Truth, host: Host): void {
  host.on = false;
  for (const run of host.steps.filter(({ state }) => state === "running")) {
    run.state = "failed";
    run.output = "The host went down during the step.";
  }
  truth.stirredHosts.add(host.name);
  stopEverything(truth, host);
  truth.after(TOLERATION_SECONDS, { kind: "podsAbandoned", node: host.name });
}

export function powerOn(truth: Truth, host: Host): void {
  host.on = true;
  if (truth.world.nodes.has(host.name)) startKubelet(truth, host, { bootId: truth.newId() });
}

/** The taint manager deletes the pods of a node that stays down, whatever their budgets say. */
export function abandonPods(truth: Truth, name: string): void {
  const node = truth.world.nodes.get(name);
  if (!node || node.ready || truth.now - node.readyChangedAt < TOLERATION_SECONDS * 1000) return;
  for (const pod of podsOn(truth, name)) if (!pod.mirror && !isDaemon(pod) && !pod.terminating) deletePod(truth, pod);
}

/** Deletes the Node, and its pods with it. */
export function deleteNode(truth: Truth, name: string): void {
  truth.dropNode(name);
  for (const pod of podsOn(truth, name)) removePod(truth, pod);
  retryVolumeWaits(truth);
}

/** Takes the control plane off a host for good. With the last one the cluster is no more, unless a group makes another. */
export function removePlane(truth: Truth, name: string): void {
  const { planes, etcd, vacancies } = truth.state;
  if (!planes.delete(name)) return;
  if (planes.size === 0 && truth.world.groups.length === 0) {
    if (etcd.place === "stacked") etcd.members = [];
    vacancies.clear();
    for (const change of [...truth.world.contents()]) {
      if (change.kind === "node" && "put" in change) truth.dropNode(change.put.name);
      else if ("put" in change && change.kind !== "machine") truth.apply({ kind: change.kind, drop: keyOf(change) });
    }
  }
  syncControlPlane(truth);
}
