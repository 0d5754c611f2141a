// What a plan does to pools, hosts and workloads, in words that the terminal and the report share.

import type { HostWork } from "../../app/plan/hostWork.ts";
import type { PoolPlan } from "../../app/plan/pools.ts";
import type { PlanReport } from "../../app/plan/report.ts";
import type { Harm, MovedWorkload } from "../../app/plan/workloads.ts";
import { commandText } from "../../model/addonCommands.ts";
import { CONTROL_PLANE } from "../../model/names.ts";
import { durationText, listOf, plural } from "../../model/reason.ts";
import type { Gate } from "../../model/spec/gates.ts";

/** Something that is run or written: a sentence, and under it the text itself. */
export interface Quoted {
  readonly says: string;
  readonly text?: string;
  readonly isFile?: boolean;
}

const joined = (parts: readonly (string | false | undefined)[], by = "; "): string => parts.filter(Boolean).join(by);

export const hasWork = ({ timeline, hostWork, addonSteps }: PlanReport): boolean =>
  timeline.length + hostWork.length > 0 || addonSteps !== undefined;

function limitText({ name, strategy, maxUnavailable, maxSurge }: PoolPlan): string {
  if (name === CONTROL_PLANE) return `one at a time${maxSurge > 0 ? ", each added before the old one goes" : ""}`;
  return `at most ${maxUnavailable} unavailable${strategy === "Replace" ? ` and ${maxSurge} extra` : ""}`;
}

export function poolText(pool: PoolPlan): string {
  const { nodes, changed, growth, strategy, deferred, heldAt } = pool;
  const how = strategy === "Replace" ? "replaced" : "in place";
  return joined([
    deferred && (changed > 0 ? "its template is deferred" : "deferred"),
    heldAt && `held at ${heldAt}`,
    changed > 0 && `${changed} of ${plural(nodes, "node")} ${how}, ${limitText(pool)}`,
    changed === 0 && (nodes > 0 ? `no change to its ${plural(nodes, "node")}` : "no nodes now"),
    growth !== 0 && `${growth > 0 ? "grows" : "shrinks"} by ${Math.abs(growth)}`,
  ]);
}

export function rebootsText({ pools, maintenance }: PlanReport): string {
  const counts = pools.flatMap(({ name, reboots }) => (reboots > 0 ? `${plural(reboots, "host")} of ${name}` : []));
  const { patch, reboot } = maintenance?.asked ?? {};
  const perhaps = patch && reboot?.when === "if-needed" && "any host that needs it after its updates";
  return joined([listOf(counts, counts.length), perhaps], "; and ") || "none";
}

export function limitsText({ policy: { rollout } }: PlanReport): string {
  const { poolConcurrency, maxUnavailable, canary, nodeTimeoutSeconds } = rollout;
  const soak = canary.soakSeconds > 0 ? `, healthy for ${durationText(canary.soakSeconds)}` : "";
  return joined([
    maxUnavailable !== undefined && poolConcurrency === 1
      ? "all pools together"
      : `${plural(poolConcurrency, "pool")} at a time`,
    maxUnavailable !== undefined && `at most ${maxUnavailable || 1} of all workers unavailable`,
    `a canary of ${plural(canary.nodes, "worker")}${soak}`,
    `a step that takes over ${durationText(nodeTimeoutSeconds)} halts the run`,
  ]);
}

export function drainText({ policy: { drain } }: PlanReport): string {
  if (!drain.enabled) return "OFF: nodes are changed with their pods on them";
  const then =
    drain.onTimeout === "GiveUp" ? "the node returns to service unchanged" : "its pods are DELETED, past their budgets";
  const { emptyDirOf = [], gracePeriodSeconds: grace } = drain;
  const losses = joined(
    [
      drain.emptyDir === "Delete"
        ? "all emptyDirs"
        : emptyDirOf.length > 0 && `the emptyDirs of ${listOf(emptyDirOf, emptyDirOf.length)}`,
      drain.ownerless === "Delete" && "pods with no controller",
      drain.localVolumes === "Delete" && "local volumes",
    ],
    ", ",
  );
  return joined([
    `after ${durationText(drain.timeoutSeconds)} without progress ${then}`,
    grace !== undefined && `every pod gets ${durationText(grace)} to stop`,
    drain.surgeSingleReplicas && "one-replica Deployments get a second pod first",
    losses && `may lose ${losses}`,
  ]);
}

export function hooksOf({ policy: { hooks } }: PlanReport): Quoted[] {
  return [
    ...hooks.commands.map(({ name, on, command, failurePolicy }) => ({
      says: `${name}, at ${listOf(on, on.length)}${failurePolicy === "Ignore" ? "; a failure is ignored" : ""}`,
      text: commandText(command),
    })),
    ...hooks.extensions.map(({ name, clientConfig: { url, service } }) => ({
      says: `${name}, at each hook that this extension serves`,
      text: url ?? `Service ${service?.namespace}/${service?.name}`,
    })),
  ];
}

function testOf({ command, http, prometheus, objects }: Gate): string {
  if (prometheus) return `${prometheus.url}: ${prometheus.query}`;
  if (objects) return `${joined([objects.kind, objects.namespace, objects.labelSelector], " ")}: ${objects.expression}`;
  return http ? `GET ${http.url}` : commandText(command ?? []);
}

export const gatesOf = ({ policy: { gates } }: PlanReport): Quoted[] =>
  gates.map((gate) => ({
    says: `${gate.name}, before each node${gate.pools ? ` of ${listOf(gate.pools, gate.pools.length)}` : ""}`,
    text: testOf(gate),
  }));

function placeOf({ nodes, pools, isLocal }: HostWork): string {
  const hosts = `${plural(nodes, "node")} of ${listOf(pools, pools.length)}`;
  return isLocal ? `where refit runs and as its user, for ${hosts}` : `on ${hosts}`;
}

/** In order, under a heading for each run of actions that have the same place. */
export function hostWorkByPlace({ hostWork }: PlanReport): { place: string; actions: Quoted[] }[] {
  const groups: { place: string; actions: Quoted[] }[] = [];
  for (const work of hostWork) {
    const { does: says, command, content } = work;
    const place = placeOf(work);
    if (groups.at(-1)?.place !== place) groups.push({ place, actions: [] });
    groups.at(-1)?.actions.push({ says, text: command ? commandText(command) : content, isFile: !command });
  }
  return groups;
}

const HARMS: Record<Harm, string> = {
  down: "will be down",
  losesWork: "loses work",
  losesData: "loses data",
  unreplaced: "a pod is not replaced",
};

export const WORKLOAD_TITLES = ["Workload", "Pods", "Evictions", "Longest wait", "Effect"];

export const workloadCells = ({
  workload,
  pods,
  evictions,
  longestWaitSeconds: wait,
  harms,
}: MovedWorkload): string[] => [
  workload,
  String(pods),
  String(evictions),
  wait === null ? "-" : durationText(wait),
  harms.map((harm) => HARMS[harm]).join(", "),
];

export function movesText({ workloads }: PlanReport): string {
  if (workloads.length === 0) return "";
  const counts = Object.entries(HARMS).flatMap(([harm, words]) => {
    const count = workloads.filter(({ harms }) => harms.some((each) => each === harm)).length;
    return count > 0 ? `${words}: ${count}` : [];
  });
  return joined([plural(workloads.length, "workload"), ...(counts.length > 0 ? counts : ["none will be down"])]);
}
