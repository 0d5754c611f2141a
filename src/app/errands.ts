// `refit node drain` and `refit node return`.

import { setTimeout as sleep } from "node:timers/promises";
import { afterReturn, controlPlaneVersions, holderOf, idleRecord, poolNameOf, type View } from "../core/index.ts";
import { quote } from "../formats/problems.ts";
import { whoAmI } from "../io/stateFolder.ts";
import { isRetryable, RefitError } from "../model/errors.ts";
import { isHeldOut } from "../model/heldOut.ts";
import type { Selection } from "../model/maintenance.ts";
import { listOf, type Reason } from "../model/reason.ts";
import type { Errand } from "../model/record.ts";
import type { Status } from "../model/report.ts";
import { selects } from "../model/selector.ts";
import type { Spec } from "../model/spec/spec.ts";
import { newestOf } from "../model/version.ts";
import type { NodeInfo } from "../model/world/objects.ts";
import type { Order } from "./plan/plan.ts";
import type { Overrides } from "./request.ts";
import { idleExclusions } from "./selector.ts";
import { withOverrides } from "./spec/overrides.ts";
import { reachOf, type Target, viewWith } from "./target/target.ts";

const POLL_MS = 1000;

export interface ErrandRequest extends Pick<Order, "accepted" | "reason" | "nodeSeconds" | "unset"> {
  readonly do: Errand["do"];
  readonly selection: Selection;
  readonly overrides: Overrides;
}

/** An errand takes the cluster nowhere, so neither an open run's spec nor the version on record gives way to a manifest's. */
function specFor({ spec, record, world }: Target, overrides: Overrides): Spec {
  if (record?.run) return withOverrides(record.spec, overrides);
  const { version, versionPath } = record?.spec ?? { version: newestOf(controlPlaneVersions(world)), versionPath: [] };
  return { ...spec, version: version ?? spec.version, versionPath };
}

function chosenBy({ nodes = [], selector = [], pools }: Selection, view: View): NodeInfo[] {
  const { world, record } = view;
  const unknown = nodes.filter((name) => !world.nodes.has(name));
  if (unknown.length > 0) {
    const fix = "See `kubectl get nodes`. A Node that was deleted has taken its hold with it.";
    throw new RefitError("input", `The cluster has no node ${listOf(unknown.map(quote))}.`, { fix });
  }
  const chosen = [...world.nodes.values()].filter(
    (node) =>
      (nodes.length === 0 || nodes.includes(node.name)) &&
      selects({ matchExpressions: selector }, node.labels) &&
      (pools?.includes(poolNameOf(node, record.spec) ?? "") ?? true),
  );
  if (chosen.length > 0) return chosen;
  throw new RefitError("input", "No node meets all that was given.", {
    fix: "See `refit status` for the pools, and `kubectl get nodes --show-labels`.",
  });
}

export interface ErrandOrder {
  readonly order: Order & { readonly errands: readonly Errand[] };
  /** Of the nodes that are as asked already. */
  readonly notes: readonly string[];
  /** Of a selector that may be misspelt. */
  readonly doubts: readonly string[];
}

export function errandOrder(target: Target, { do: verb, selection, overrides, ...asked }: ErrandRequest): ErrandOrder {
  if (!selection.nodes?.length && !selection.selector && !selection.pools)
    throw new RefitError("input", `Nothing says which nodes to ${verb}.`, {
      fix: "Name them, or pass --selector or --pool.",
    });
  const spec = specFor(target, overrides);
  const chosen = chosenBy(selection, viewWith(target, idleRecord(target.record, spec)));
  // One that is being drained is returned by calling that off.
  const isPending = ({ name }: NodeInfo): boolean => !!target.record?.run?.errands?.some(({ node }) => node === name);
  const isDue = (node: NodeInfo): boolean =>
    isPending(node) || (verb === "drain" ? !(isHeldOut(node) && node.unschedulable) : isHeldOut(node));
  const errands = chosen
    .filter(isDue)
    .map(({ name }) => ({ node: name, do: verb, by: whoAmI(), reason: asked.reason }));
  const settled = chosen.filter((node) => !isDue(node) && (verb === "drain" || selection.nodes?.length));
  const notes = settled.map((node) => (verb === "drain" ? `${holderOf(node)}.` : `${node.name} is not held out.`));
  const doubts = idleExclusions(target.world, selection).map(({ message }) => message);
  return { order: { ...asked, spec, purpose: "change", errands }, notes, doubts };
}

/** Waits for the process that drives the run. `undriven`: it has gone, and left some of the errands. */
export async function awaitErrands(
  target: Target,
  errands: readonly Errand[],
  signal: AbortSignal,
): Promise<"over" | "stuck" | "undriven" | "interrupted"> {
  const { store } = reachOf(target).ports;
  const look = async (): Promise<"over" | "stuck" | "undriven" | undefined> => {
    const holder = await store.holder();
    const run = (await store.load())?.record.run;
    const left = run?.errands?.filter(({ node }) => errands.some((errand) => errand.node === node)) ?? [];
    if (left.length === 0) return "over";
    if (left.every(({ node, failure }) => failure !== undefined || run?.stuck.some((entry) => entry.node === node)))
      return "stuck";
    return holder ? undefined : "undriven";
  };
  for (; !signal.aborted; await sleep(POLL_MS)) {
    const end = await look().catch((error: unknown) => (isRetryable(error) ? undefined : Promise.reject(error)));
    if (end) return end;
  }
  return "interrupted";
}

/** The nodes that are not as the errands asked, by what the cluster shows. */
export function unmet({ heldOut = [], inFlight }: Status, errands: readonly Errand[]): string[] {
  const isMet = (errand: Errand): boolean => {
    const held = heldOut.find(({ node }) => node === errand.node);
    if (errand.do === "drain") return held?.cordoned === true;
    return !held && !inFlight.some(({ node, kind }) => node === errand.node && kind === "drain");
  };
  return errands.filter((errand) => !isMet(errand)).map(({ node }) => node);
}

/** What is left to do about the nodes once they are returned. Asked beforehand, while their holds still tell. */
export function sequelsOf(target: Target, { spec, errands }: ErrandOrder["order"]): Reason[] {
  const view = viewWith(target, idleRecord(target.record, spec));
  return errands.flatMap((errand) => {
    const node = target.world.nodes.get(errand.node);
    return (errand.do === "return" && node && isHeldOut(node) && afterReturn(view, node)) || [];
  });
}
