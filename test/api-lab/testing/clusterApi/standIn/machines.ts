// The Machine controller: a Machine gets a Node, mirrors its health, and goes by hooks and a drain.
import { ignoring } from "../../../../../lab/api/client.ts";
import { controllerOf, type Pod, refOf } from "../../../../../lab/api/objects.ts";
import { annotationsOf, CORE, isDeleting, PRE_DRAIN, PRE_TERMINATE, type Thing } from "../objects.ts";
import type { Scene } from "./scene.ts";

async function boot({ things, hosts }: Scene, machine: Thing): Promise<void> {
  const host = await hosts.boot(machine);
  if (!host) return;
  await things.patch(machine, { spec: { providerID: host.providerID } });
  await things.setStatus(machine, { phase: "Running", nodeRef: { name: host.node } });
}

function mirrorHealth({ things, readyNodes }: Scene, machine: Thing, node: string): Promise<void> {
  const health = readyNodes.has(node)
    ? { status: "True", reason: "Ready", message: "" }
    : { status: "Unknown", reason: "NodeReadyUnknown", message: "* Node.Ready: Kubelet stopped posting node status." };
  return things.setConditions(machine, ...["NodeReady", "Ready", "Available"].map((type) => ({ type, ...health })));
}

/** Of the drain rules it knows only those that skip pods, and only their `matchLabels` for pods. */
async function podsToEvict({ things, hosts }: Scene, node: string): Promise<Pod[]> {
  const rules = (await things.list("MachineDrainRule")).filter(({ spec }) => spec.drain.behavior === "Skip");
  const isSkipped = ({ metadata: { labels = {} } }: Pod): boolean =>
    labels[`${CORE}/drain`] === "skip" ||
    rules.some(({ spec }) =>
      spec.pods.some(({ selector }) =>
        Object.entries(selector.matchLabels).every(([key, value]) => labels[key] === value),
      ),
    );
  const all = await hosts.workload.api.list<Pod>(`Pod?fieldSelector=spec.nodeName=${node}`);
  return all.filter((pod) => !["Node", "DaemonSet"].includes(controllerOf(pod)?.kind ?? "") && !isSkipped(pod));
}

/** True once no pod is left that a drain would move. On a node that is down, none is waited for to stop. */
async function drain(scene: Scene, node: string): Promise<boolean> {
  const { api } = scene.hosts.workload;
  await api.patch(`Node/${node}`, { spec: { unschedulable: true } }).catch(ignoring(404));
  const pods = await podsToEvict(scene, node);
  const staying = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  // Such a pod is never evicted, and is waited for until it is gone, even once it has completed.
  const isAwaited = ({ metadata }: Pod): boolean => metadata.labels?.[`${CORE}/drain`] === "wait-completed";
  for (const pod of staying.filter((each) => !isAwaited(each))) {
    const { name, namespace } = pod.metadata;
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } };
    if (await api.request("POST", `${refOf(pod)}/eviction`, eviction).catch(ignoring(404, 429)))
      scene.log.evicted.push(name);
  }
  return (scene.readyNodes.has(node) ? pods : staying).length === 0;
}

async function stageOfDeletion(scene: Scene, machine: Thing, node: string | undefined): Promise<string | undefined> {
  const has = (hook: string): boolean => annotationsOf(machine).some((key) => key.startsWith(hook));
  if (node && has(PRE_DRAIN)) return "WaitingForPreDrainHook";
  if (node && !(await drain(scene, node))) return "DrainingNode";
  return has(PRE_TERMINATE) ? "WaitingForPreTerminateHook" : undefined;
}

export async function reconcileMachine(scene: Scene, machine: Thing): Promise<void> {
  const { things, hosts } = scene;
  const node = machine.status?.nodeRef?.name;
  if (!isDeleting(machine)) return node ? mirrorHealth(scene, machine, node) : boot(scene, machine);
  await things.setStatus(machine, { phase: "Deleting" });
  const reason = await stageOfDeletion(scene, machine, node);
  if (reason) return things.setConditions(machine, { type: "Deleting", status: "True", reason, message: "" });
  await hosts.destroy(machine.metadata.name);
  await things.patch(machine, { metadata: { finalizers: null } });
}
