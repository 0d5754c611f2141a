import { hasTag, type ReasonCode } from "../../model/codes.ts";
import { groupBy } from "../../model/groupBy.ts";
import { CONTROL_PLANE, nodeRef, poolRef, refOf } from "../../model/names.ts";
import { durationText, listOf, type Reason } from "../../model/reason.ts";
import type { Outcome } from "../../model/report.ts";
import type { DrainPolicy } from "../../model/spec/policy.ts";
import type { Spec } from "../../model/spec/spec.ts";
import type { Change } from "../../model/world/change.ts";
import type { Budget, NodeInfo, PodInfo } from "../../model/world/objects.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import { worldOf } from "../../model/world/world.ts";
import { isStateTaint } from "../fit/nodeRules.ts";
import type { View } from "../view.ts";
import { loosestBudget } from "./predictions.ts";
import { nodesIn, type SpentBudget, type Stall } from "./stalls.ts";

// A blocked plan still shows the whole run. For that, the rehearsal is given a cluster without the obstacles.

/** One obstacle, assumed away. */
export interface Supposition {
  /** A clause for the user, which also tells two suppositions apart. */
  readonly text: string;
  /** A later supposition with the same key takes its place. */
  readonly key?: string;
  /** The references of the budgets and nodes to change. `changePod` is for those nodes' pods that are not Ready. */
  readonly about?: readonly string[];
  readonly changeBudget?: (budget: Budget) => Budget | undefined;
  readonly changeNode?: (node: NodeInfo) => NodeInfo;
  readonly changePod?: (pod: PodInfo) => PodInfo;
  readonly changeView?: (view: View) => View;
}

const withSpec = (view: View, changes: Partial<Spec>): View => ({
  ...view,
  record: { ...view.record, spec: { ...view.record.spec, ...changes } },
});

const withPolicy = (text: string, policy: Partial<DrainPolicy>): Supposition => ({
  text,
  changeView: (view) => withSpec(view, { drain: { ...view.record.spec.drain, ...policy } }),
});

function waiving(code: ReasonCode): Supposition {
  const changeView = (view: View): View => {
    const { run } = view.record;
    return { ...view, record: { ...view.record, run: run && { ...run, accepted: [...run.accepted, code] } } };
  };
  return { text: `${code} is waived`, changeView };
}

const opening = (ref: string): Supposition => ({
  text: `${ref} lets its pods go`,
  key: ref,
  about: [ref],
  changeBudget: () => undefined,
});

function loosening(budget: SpentBudget): Supposition {
  const ref = refOf("PodDisruptionBudget", budget);
  return {
    text: `${ref} has ${Object.entries(budget.limit).flat().join(": ")}`,
    key: ref,
    about: [ref],
    changeBudget: (old) => ({ ...old, minAvailable: undefined, maxUnavailable: undefined, ...budget.limit }),
  };
}

const mending = (name: string): Supposition => ({
  text: `${name} is healthy and in service`,
  about: [nodeRef(name)],
  changeNode: (node) => ({
    ...node,
    ready: true,
    unschedulable: false,
    taints: node.taints.filter((one) => !isStateTaint(one)),
  }),
  changePod: (pod) => (isFinished(pod) ? pod : { ...pod, ready: true, phase: "Running", trouble: undefined }),
});

const SUPPOSITIONS: Partial<Record<ReasonCode, (reason: Reason, nodes: readonly string[]) => Supposition[]>> = {
  NodeNotReady: (_, nodes) => nodes.map(mending),
  LimitSpent: (_, nodes) => nodes.map(mending),
  ControlPlaneUnhealthy: (_, nodes) => nodes.map(mending),
  // The simulator learns of etcd's members and alarms from the probes alone.
  EtcdUnhealthy: () => [
    { text: "etcd is healthy", changeView: (view) => ({ ...view, world: worldOf(view.world.contents()) }) },
  ],
  PodHasLocalData: () => [withPolicy("local data may go", { emptyDir: "Delete", localVolumes: "Delete" })],
  PodHasNoController: () => [withPolicy("pods with no controller may go", { ownerless: "Delete" })],
  NoSpareMachine: () => [
    {
      text: "there are spare hosts",
      changeView: (view) => ({ ...view, traits: { ...view.traits, machines: "on-demand" } }),
    },
  ],
  VersionSkew: ({ objects }, nodes) => [
    {
      text: `no version skew holds at ${listOf(nodes)}`,
      about: objects,
      changeNode: (node) => (node.controlPlane ? node : { ...node, kubeletVersion: undefined }),
    },
  ],
  StrategyUnsupported: ({ objects }) => {
    const changeView = (view: View): View => {
      const { controlPlane } = view.record.spec;
      return withSpec(view, { controlPlane: { ...controlPlane, strategy: { ...controlPlane.strategy, maxSurge: 1 } } });
    };
    return objects.join() === poolRef(CONTROL_PLANE) ? [{ text: "the control plane has maxSurge: 1", changeView }] : [];
  },
};

function againstReason(reason: Reason): Supposition[] {
  const known = SUPPOSITIONS[reason.code]?.(reason, nodesIn(reason));
  const budgets = reason.objects.filter((ref) => ref.startsWith("PodDisruptionBudget/"));
  if (known || budgets.length > 0) return known ?? budgets.map(opening);
  return hasTag(reason.code, "waivable") ? [waiving(reason.code)] : [];
}

function againstStalls({ world }: View, stalls: readonly [Stall, ...Stall[]]): Supposition[] {
  const [{ timeoutSeconds, misfit, nodes }] = stalls;
  if (timeoutSeconds !== undefined)
    return [withPolicy(`a drain may wait for ${durationText(timeoutSeconds)}`, { timeoutSeconds })];
  if (!misfit) return nodes.filter((name) => world.nodes.get(name)?.ready === false).map(mending);
  const budget = loosestBudget(stalls);
  const waivers = stalls.flatMap(({ guard }) => (guard ? waiving(guard) : []));
  if (!budget) return waivers;
  // No limit lets an unhealthy pod go while no other is healthy.
  return [...waivers, misfit.isFailing ? opening(refOf("PodDisruptionBudget", budget)) : loosening(budget)];
}

/** The earlier suppositions, with those that would take a rehearsal further. Undefined when there are no more. */
export function supposeMore(
  view: View,
  earlier: readonly Supposition[],
  { reasons }: Outcome,
  stalls: readonly Stall[],
): Supposition[] | undefined {
  // What has failed in an open run waits for a person, and the plan must show that it does.
  if (view.record.run?.tasks.some(({ failure }) => failure)) return undefined;
  const bySubject = [...groupBy(stalls, ({ subject }) => subject).values()];
  const found = [...bySubject.flatMap((own) => againstStalls(view, own)), ...reasons.flatMap(againstReason)];
  const known = new Set(earlier.map(({ text }) => text));
  if (found.every(({ text }) => known.has(text))) return undefined;
  return [...new Map([...earlier, ...found].map((one) => [one.key ?? one.text, one])).values()];
}

function changed(change: Change, byRef: ReadonlyMap<string, Supposition>): Change[] {
  if (!("put" in change)) return [change];
  if (change.kind === "budget") {
    const { changeBudget } = byRef.get(refOf("PodDisruptionBudget", change.put)) ?? {};
    const put = changeBudget ? changeBudget(change.put) : change.put;
    return put ? [{ ...change, put }] : [];
  }
  if (change.kind === "node")
    return [{ ...change, put: byRef.get(nodeRef(change.put.name))?.changeNode?.(change.put) ?? change.put }];
  if (change.kind !== "pod" || change.put.ready) return [change];
  return [{ ...change, put: byRef.get(nodeRef(change.put.node ?? ""))?.changePod?.(change.put) ?? change.put }];
}

export function asSupposed(view: View, suppositions: readonly Supposition[]): View {
  const byRef = new Map(suppositions.flatMap((one) => one.about?.map((ref) => [ref, one] as const) ?? []));
  let { world } = view;
  if (byRef.size > 0) {
    world = worldOf([...world.contents()].flatMap((change) => changed(change, byRef)));
    for (const [node, { probe, error, askedAt, answeredAt }] of view.world.probes)
      world.noteProbe(node, probe ?? error ?? "", askedAt, answeredAt);
  }
  return suppositions.reduce((supposed, { changeView }) => changeView?.(supposed) ?? supposed, { ...view, world });
}
