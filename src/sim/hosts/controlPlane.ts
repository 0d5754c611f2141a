import { RETRYABLE, RefitError } from "../../model/errors.ts";
import { changedPod } from "../../model/objects/changedPod.ts";
import type { Version } from "../../model/version.ts";
import type { ApiState } from "../../model/world/change.ts";
import { COMPONENTS } from "../../model/world/objects.ts";
import { makeMirrorPod } from "../objects.ts";
import type { Plane } from "../state.ts";
import type { Truth } from "../truth.ts";
import { hasQuorum, isHealthy, memberRuns } from "./health.ts";

/** How long after its kubelet is Ready a node's API server serves (F02). */
export const API_START_SECONDS = 20;
/** How long the node controller waits for a silent kubelet. */
const NODE_GRACE_SECONDS = 40;

function apiStateOf({ state, world, now }: Truth): ApiState {
  if (!state.hosted && state.planes.size === 0 && world.groups.length === 0) return { state: "absent" };
  if (now < state.faults.outageUntil) return { state: "down", error: "the connection timed out" };
  if (state.hosted) return { state: "up" };
  if (!hasQuorum(state)) return { state: "down", error: "etcd has no quorum" };
  const serves = [...state.planes.keys()].some((node) => isHealthy(state, node, "kube-apiserver"));
  return serves ? { state: "up" } : { state: "down", error: "no API server answers" };
}

function elect({ state }: Truth): void {
  const able = hasQuorum(state) ? state.etcd.members.filter((one) => !one.learner && memberRuns(state, one)) : [];
  if (!able.some(({ id }) => id === state.etcd.leaderId)) state.etcd.leaderId = able[0]?.id;
}

function syncMirrorPods(truth: Truth, node: string, { version, reversibleFrom }: Plane): void {
  const { state, world } = truth;
  if (state.traits.components !== "static-pods" || !world.nodes.has(node)) return;
  const pods = [...world.pods.onNode(node).values()];
  for (const name of COMPONENTS) {
    const old = pods.find(({ component }) => component?.name === name);
    const ready = isHealthy(state, node, name);
    if (!old && (!ready || (name === "etcd" && state.etcd.place !== "stacked"))) continue;
    const pod = old ?? makeMirrorPod(node, name, version);
    // A part that is stopped or broken goes on showing the image that it had.
    const component =
      name === "etcd" || !ready ? pod.component : { name, tag: version, ...(reversibleFrom && { reversibleFrom }) };
    const isSame =
      old?.component?.tag === component?.tag && old?.component?.reversibleFrom === component?.reversibleFrom;
    if (old?.ready !== ready || !isSame) truth.putPod(changedPod(pod, { ready, component }));
  }
}

/** Draws the consequences of a change to a control-plane host or to etcd. */
export function syncControlPlane(truth: Truth): void {
  elect(truth);
  const api = apiStateOf(truth);
  const changed = api.state !== truth.world.api.state;
  if (changed && api.state === "down") truth.apply({ kind: "api", api });
  for (const [node, plane] of truth.state.planes) syncMirrorPods(truth, node, plane);
  if (changed && api.state !== "down") truth.apply({ kind: "api", api });
}

export function stopPlane(truth: Truth, node: string): void {
  const plane = truth.state.planes.get(node);
  if (!plane) return;
  plane.state = "stopped";
  syncControlPlane(truth);
}

export function startPlane(truth: Truth, node: string, seconds: number, version?: Version): void {
  const plane = truth.state.planes.get(node);
  if (!plane) return;
  const slow = truth.state.faults.slowApiServers.find((fault) => (fault.node ?? node) === node);
  const wait = seconds + (slow?.seconds ?? 0);
  plane.version = version ?? plane.version;
  plane.state = "starting";
  plane.servesAt = truth.now + Math.round(wait * 1000);
  truth.after(wait, { kind: "apiServes", node });
  syncControlPlane(truth);
}

export function finishPlaneStart(truth: Truth, node: string): void {
  const plane = truth.state.planes.get(node);
  if (plane?.state !== "starting" || truth.now < plane.servesAt) return;
  plane.state = "serving";
  syncControlPlane(truth);
}

/** As a learner, unless the node has a member already. */
export function addMember({ state }: Truth, node: string): void {
  if (state.etcd.place !== "stacked" || state.etcd.members.some((member) => member.node === node)) return;
  state.etcd.members.push({ id: String(++state.serial), node, learner: true });
}

export function requireEtcd({ state }: Truth, node: string): void {
  if (!isHealthy(state, node, "etcd")) throw new RefitError(RETRYABLE, `etcd does not answer on ${node}.`);
}

export function moveLeader(truth: Truth, node: string, toMemberId: string): void {
  const { etcd } = truth.state;
  if (etcd.members.find(({ id }) => id === etcd.leaderId)?.node !== node) return;
  const heir = etcd.members.find(({ id }) => id === toMemberId);
  if (!heir || heir.learner || !memberRuns(truth.state, heir)) {
    throw new RefitError(RETRYABLE, `etcd on ${node} cannot hand over to ${toMemberId}, which is no healthy voter.`);
  }
  etcd.leaderId = toMemberId;
}

export function removeMember(truth: Truth, via: string, memberId: string): void {
  const { etcd } = truth.state;
  const member = etcd.members.find(({ id }) => id === memberId);
  if (!member) return;
  requireEtcd(truth, via);
  if (etcd.members.length === 1) throw new RefitError("failed", `etcd on ${via} cannot remove its last member.`);
  etcd.members = etcd.members.filter((other) => other !== member);
  if (member.node !== undefined) truth.after(NODE_GRACE_SECONDS, { kind: "nodeCutOff", node: member.node });
  syncControlPlane(truth);
}
