import { type Action, type Answer, DONE, type PodRef } from "../../model/action.ts";
import { TEST_POD_LABEL, TEST_POD_NAMESPACE } from "../../model/names.ts";
import { changedPod } from "../../model/objects/changedPod.ts";
import type { Cluster } from "../../ports/cluster.ts";
import { displace, evict } from "../cluster/eviction.ts";
import { startPod } from "../cluster/podStart.ts";
import { scale } from "../cluster/scaling.ts";
import { applyEdit, deleteNode } from "../hosts/nodes.ts";
import { makePod } from "../objects.ts";
import type { Truth } from "../truth.ts";
import { type Line, requireApi } from "./line.ts";
import { watchCluster } from "./watch.ts";

export function clusterPort(line: Line): Cluster {
  const write = <T>(action: Action, work: (truth: Truth) => T): Promise<T> =>
    line.perform(action, undefined, requireApi, work);
  return {
    watch: (sink) => watchCluster(line, sink),
    editNode: (node, edit) => write({ kind: "editNode", node, edit }, (truth) => applyEdit(truth, node, edit)),
    podsOn: (node) =>
      line.read((truth) => {
        requireApi(truth);
        return [...truth.world.pods.onNode(node).keys()];
      }),
    deleteNode: (node, uid) =>
      write({ kind: "deleteNode", node, uid }, (truth) => {
        if (truth.world.nodes.get(node)?.uid === uid) deleteNode(truth, node);
      }),
    evict: (pod, graceSeconds) =>
      write({ kind: "evict", pod, graceSeconds }, (truth) => evict(truth, pod, graceSeconds)),
    deletePod: (pod, graceSeconds) =>
      write({ kind: "deletePod", pod, graceSeconds }, (truth) => {
        const present = truth.world.pods.all.get(pod.uid);
        if (present) displace(truth, present, graceSeconds);
      }),
    createTestPod: (node, name) =>
      write({ kind: "createTestPod", node, name }, (truth) => createTestPod(truth, node, name)),
    deleteTestPod: (name) => write({ kind: "deleteTestPod", name }, (truth) => deleteTestPod(truth, name)),
    podWarning: (pod) =>
      line.read((truth) => {
        requireApi(truth);
        return podWarning(truth, pod);
      }),
    scale: (target, from, to) => write({ kind: "scale", target, from, to }, (truth) => scale(truth, target, from, to)),
  };
}

// refit's test pods, and the Events of pods that do not start.

const SANDBOX_WARNING = "FailedCreatePodSandBox: Failed to create pod sandbox: failed to get sandbox image (simulated)";

function createTestPod(truth: Truth, node: string, name: string): Answer {
  if (truth.state.faults.refusesTestPods) return { state: "held", message: "pods is forbidden (simulated)" };
  if (truth.world.pods.testPods.has(name)) return DONE;
  const pod = changedPod(makePod(TEST_POD_NAMESPACE, name), {
    uid: `${name}-${truth.now}`,
    node,
    createdAt: truth.now,
    labels: { [TEST_POD_LABEL]: "true" },
    phase: "Pending",
    ready: false,
    startSeconds: truth.state.timings.testPodSeconds ?? 0,
  });
  truth.putPod(pod);
  startPod(truth, pod);
  return DONE;
}

function deleteTestPod(truth: Truth, name: string): void {
  const pod = truth.world.pods.testPods.get(name);
  if (pod) truth.dropPod(pod);
}

function podWarning({ world, state }: Truth, { uid }: PodRef): string | undefined {
  const pod = world.pods.all.get(uid);
  return pod?.phase === "Pending" && state.hosts.get(pod.node ?? "")?.cannotStartPods ? SANDBOX_WARNING : undefined;
}
