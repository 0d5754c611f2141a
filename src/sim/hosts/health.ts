// What the control plane's processes would say, read from the state.
import type { EtcdMember, EtcdView, PartHealth, Probe } from "../../model/world/machines.ts";
import type { Component } from "../../model/world/objects.ts";
import { ETCD_VERSION } from "../objects.ts";
import type { Member, State } from "../state.ts";
import type { Truth } from "../truth.ts";

/** Whether the process runs, whatever the state of those that it depends on. */
function runs({ planes, hosts }: State, node: string, part: Component): boolean {
  const plane = planes.get(node);
  if (!plane || !hosts.get(node)?.on || plane.broken.includes(part)) return false;
  return part === "etcd" ? plane.state !== "stopped" : plane.state === "serving";
}

export const memberRuns = (state: State, { node }: Member): boolean =>
  state.etcd.place === "external" || (node !== undefined && runs(state, node, "etcd"));

export function hasQuorum(state: State): boolean {
  if (state.etcd.place !== "stacked") return true;
  const voters = state.etcd.members.filter(({ learner }) => !learner);
  return voters.filter((member) => memberRuns(state, member)).length > voters.length / 2;
}

function datastoreWorks(state: State, node: string): boolean {
  if (state.etcd.place !== "stacked") return true;
  const member = state.etcd.members.find((one) => one.node === node);
  return member !== undefined && !member.learner && memberRuns(state, member) && hasQuorum(state);
}

/** An API server needs its own etcd member, and that member needs quorum. */
export function isHealthy(state: State, node: string, part: Component): boolean {
  if (part === "etcd") return datastoreWorks(state, node);
  return runs(state, node, part) && (part !== "kube-apiserver" || datastoreWorks(state, node));
}

const verdict = (healthy: boolean): PartHealth => (healthy ? { healthy } : { healthy, detail: "it does not answer" });

function describeMember({ state, world }: Truth, member: Member): EtcdMember {
  const { id, node, learner } = member;
  const pods = node === undefined ? [] : [...world.pods.onNode(node).values()];
  const tag = pods.find(({ component }) => component?.name === "etcd")?.component?.tag;
  const running = memberRuns(state, member);
  return {
    id,
    name: learner && !running ? "" : (node ?? `etcd-${id}`),
    node,
    learner,
    health: verdict(running && hasQuorum(state)),
    version: running ? (tag?.replace(/-\d+$/, "") ?? ETCD_VERSION) : undefined,
  };
}

function etcdViewFrom(truth: Truth, node: string): EtcdView | undefined {
  const { place, members, leaderId, alarms } = truth.state.etcd;
  if (place === "none") return undefined;
  const external = place === "external";
  if (!external && (!runs(truth.state, node, "etcd") || truth.lacksMember(node))) {
    return { external, members: [], leaderId: undefined, alarms: [] };
  }
  return { external, members: members.map((member) => describeMember(truth, member)), leaderId, alarms };
}

export function probeOf(truth: Truth, node: string): Probe {
  const health = (part: Component): PartHealth => verdict(isHealthy(truth.state, node, part));
  const answers = runs(truth.state, node, "kube-apiserver");
  return {
    apiServer: Object.assign(
      { version: answers ? truth.state.planes.get(node)?.version : undefined },
      health("kube-apiserver"),
    ),
    controllerManager: health("kube-controller-manager"),
    scheduler: health("kube-scheduler"),
    etcd: health("etcd"),
    etcdView: etcdViewFrom(truth, node),
  };
}
