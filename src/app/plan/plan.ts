import {
  addonRunFindings,
  addonsOnPath,
  beginRun,
  controlPlaneVersions,
  type Evidence,
  fellShort,
  idleRecord,
  isBlocker,
  isWorthApplying,
  leftoverNodes,
  pathOf,
  refuseBadAccepts,
  type Stranded,
  scopeOf,
  strandedNodes,
  type View,
  windowsNeeded,
  withErrands,
  withForecast,
  withStranded,
} from "../../core/index.ts";
import { whoAmI } from "../../io/stateFolder.ts";
import type { Maintenance, Selection } from "../../model/maintenance.ts";
import type { ClusterRecord, Errand, RunKind } from "../../model/record.ts";
import type { Reversible } from "../../model/reversible.ts";
import type { Spec } from "../../model/spec/spec.ts";
import { type Forecast, forecastOf } from "../../model/timeline.ts";
import { minorOf, oldestOf, type Version } from "../../model/version.ts";
import { refuseBadSelection } from "../maintenance.ts";
import { idleExclusions } from "../selector.ts";
import { probe, type Target, viewWith } from "../target/target.ts";
import { addonLanes, inspectAddons, installedVersions } from "./addonSteps.ts";
import { type ConfigurationOrder, foundConfiguration, hostsOf, withConfiguration } from "./configuration.ts";
import { consequencesOf } from "./consequences.ts";
import { estimateOf } from "./estimate.ts";
import { asRehearsed, evidenceOf } from "./evidence.ts";
import { findingsOf, findingsSoFar } from "./findings.ts";
import { lookUpPatches } from "./hosts.ts";
import { inputsOf, keep, keptFileFor, readKept, restored } from "./keptRehearsal.ts";
import type { PlanListener } from "./listener.ts";
import { askHosts, maintenanceFindings, maintenancePlanOf, withAnswers } from "./maintenance.ts";
import { paceOf } from "./pace.ts";
import { type RehearsedView, rehearseWhole, type WholeRehearsal } from "./rehearse.ts";
import type { PlanReport } from "./report.ts";
import { savingsOf } from "./savings.ts";
import { pointOfNoReturnIn, stepsOf, timelineOf } from "./timeline.ts";
import { type Assumed, assumedTimings } from "./timings.ts";

/** What is asked of the cluster. */
export interface Order {
  readonly spec: Spec;
  readonly purpose: "change" | "create" | "delete";
  readonly force?: boolean;
  readonly stopAfter?: string;
  readonly accepted?: string[];
  readonly maintenance?: Maintenance;
  readonly selection?: Selection;
  /** The reversible version to finalize. */
  readonly finalizes?: Version;
  /** For taking back a patch that was not reversible. */
  readonly reversible?: Reversible;
  readonly kind?: RunKind;
  readonly reason?: string;
  /** Flags of earlier commands that no longer hold. */
  readonly unset?: readonly string[];
  /** Nodes to hold out or to return. Such an order asks for nothing else. */
  readonly errands?: readonly Errand[];
  /** It goes to a process that is driving the open run. */
  readonly isDriven?: boolean;
  readonly nodeSeconds?: number;
  readonly configuration?: ConfigurationOrder;
  /** What the rehearsal foresaw, to go on record with the run. */
  readonly forecast?: Forecast;
  /** Nodes that a run whose record is lost may have left half-changed. */
  readonly stranded?: readonly Stranded[];
}

export interface Planned {
  /** With the patches that were looked up. */
  readonly order: Order;
  readonly report: PlanReport;
  /** Whether the rehearsal worked on any node or add-on. */
  readonly hasTasks: boolean;
}

export interface PlanOptions {
  readonly trial?: boolean;
  readonly listener?: PlanListener;
  /** Whether an earlier plan's rehearsal may stand in for this one's, if their inputs are the same. */
  readonly reusesRehearsal?: boolean;
  /** Whether this one's is kept for that, in the user's cache folder. */
  readonly keepsRehearsal?: boolean;
}

export function openRun(record: ClusterRecord | undefined, order: Order, now: number): ClusterRecord {
  const { spec, purpose, force, stopAfter, accepted, forecast, stranded = [] } = order;
  const asked = { maintenance: order.maintenance, selection: order.selection };
  const wayBack = { finalizes: order.finalizes, reversible: order.reversible };
  const told = { now, by: whoAmI(), kind: order.kind, reason: order.reason, unset: order.unset };
  const begun = order.errands
    ? withErrands(record, spec, order.errands, { ...told, accepted, isDriven: order.isDriven })
    : beginRun(record, spec, { ...told, purpose, force, stopAfter, accepted, ...wayBack, ...asked });
  if (order.errands && record?.run) return begun;
  const opened = withConfiguration(record?.run ? begun : withStranded(begun, stranded), order.configuration);
  return forecast ? withForecast(opened, forecast, now) : opened;
}

/** The run opens at the very moment of the view, so that the same cluster always rehearses to the same millisecond. */
function viewFor(target: Target, order: Order): View {
  const now = target.now();
  return { ...viewWith(target, openRun(target.record, order, now)), now };
}

/** A run keeps the patches that it began with, even when a newer one has come out since. */
async function withPatches(target: Target, order: Order): Promise<Order> {
  const adding = (to: Order, patches: readonly string[]): Order => {
    const fresh = patches.filter((patch) => to.spec.versionPath.every((known) => minorOf(known) !== minorOf(patch)));
    return { ...to, spec: { ...to.spec, versionPath: [...to.spec.versionPath, ...fresh] } };
  };
  const kept = adding(order, target.record?.upgrade ? target.record.spec.versionPath : []);
  return target.reach
    ? adding(kept, await lookUpPatches(target.reach.ports.distribution, viewFor(target, kept)))
    : kept;
}

function withLeftovers(target: Target, order: Order): Order {
  if (leftoverNodes(target).length === 0) return order;
  return { ...order, stranded: strandedNodes(viewWith(target, idleRecord(target.record, order.spec))) };
}

async function reportOf(
  target: Target,
  evidence: Evidence,
  whole: WholeRehearsal,
  timings: Assumed,
  withTrial: boolean,
): Promise<PlanReport> {
  const { view } = evidence;
  const { last, supposes } = whole;
  const timeline = timelineOf(last.finished);
  const { estimate, findings: ofEstimate } = estimateOf(view, last, timeline, timings);
  const findings = await findingsOf(target, evidence, whole, ofEstimate, withTrial);
  const [path, rehearsed] = [pathOf(view), !fellShort(last.outcome)];
  const needed = addonsOnPath(view, evidence.survey, evidence.addonTable)?.upgrades ?? [];
  return {
    changes:
      last.finished.length + last.addonSteps.length > 0 || isWorthApplying(view, target.record, target.hasManifest),
    cluster: view.record.spec.name,
    ok: !findings.some(isBlocker),
    from: oldestOf(controlPlaneVersions(view.world)),
    path: path.controlPlane,
    workerPath: path.workers,
    findings,
    rehearsed,
    supposes,
    kept: target.kept ?? [],
    estimate,
    timings,
    pace: paceOf(view.world, last, estimate.workerSeconds),
    savings: supposes.length > 0 ? [] : savingsOf(view, last, timeline),
    ...(needed.length > 0 && { addonsNeeded: needed }),
    windows: windowsNeeded(view.record.spec, timeline, view.now),
    timeline,
    steps: stepsOf(timeline),
    ...(last.addonSteps.length > 0 && { addonSteps: last.addonSteps }),
    pointOfNoReturn: pointOfNoReturnIn(view, last.finished),
    evictions: last.evictions,
    ...consequencesOf(view, last.finished, { rehearsed, timeline, findings, evictions: last.evictions }),
  };
}

async function rehearsalOf(
  { reach, record }: Target,
  view: RehearsedView,
  timings: Assumed,
  { listener, reusesRehearsal, keepsRehearsal, stop }: PlanOptions & { readonly stop: AbortSignal },
): Promise<WholeRehearsal> {
  // An open run has work under way, so no two moments of it are alike.
  const isNewChange = !record?.run && view.record.run?.purpose === "change";
  const file = reach && isNewChange && (reusesRehearsal || keepsRehearsal) ? keptFileFor(reach) : undefined;
  const kept = file && reusesRehearsal ? await readKept(file) : undefined;
  // Nothing is awaited between the digest and the rehearsal's copy of the world, so no watch can come between them.
  const inputs = file && (kept || keepsRehearsal) ? inputsOf(view, timings) : undefined;
  if (kept && kept.inputs === inputs) {
    listener?.rehearsed(kept.madeAt);
    return restored(kept);
  }
  const whole = await rehearseWhole(view, timings, { stop, onProgress: (progress) => listener?.rehearsing(progress) });
  if (file && inputs && keepsRehearsal && !stop.aborted) await keep(file, inputs, whole);
  listener?.rehearsed();
  return whole;
}

/** Preflight and rehearsal. It changes nothing in the cluster. */
export async function makePlan(target: Target, asked: Order, options: PlanOptions = {}): Promise<Planned> {
  const { trial = false, listener } = options;
  refuseBadAccepts(asked.accepted ?? []);
  const [order] = await Promise.all([withPatches(target, withLeftovers(target, asked)), probe(target)]);
  refuseBadSelection(target, order);
  const unasked = viewFor(target, order);
  const answers = await askHosts(target, unasked);
  const view = withAnswers(unasked, answers);
  const timings = assumedTimings(view, order.nodeSeconds);
  const ofAddons = await inspectAddons(target, view);
  const rehearsed = { ...asRehearsed(view), addons: installedVersions(view, ofAddons) };
  const outdated = new AbortController();
  listener?.begun({ nodes: scopeOf(view).touched.size, pods: view.world.pods.all.size });
  const check = async (): Promise<[Evidence, ConfigurationOrder | undefined]> => {
    const seen = await evidenceOf(target, view, hostsOf(order.configuration));
    const evidence = {
      ...seen,
      ofDrivers: [
        ...addonRunFindings(view, ofAddons),
        ...maintenanceFindings(unasked, answers),
        ...idleExclusions(target.world, order.selection),
      ],
    };
    const configuration = foundConfiguration(order.configuration, seen);
    // What the hosts lack changes the order, so the rehearsal of this one is of no use.
    if (configuration) outdated.abort();
    else listener?.checked(() => findingsSoFar(target, evidence));
    return [evidence, configuration];
  };
  const [whole, [evidence, configuration]] = await Promise.all([
    rehearsalOf(target, rehearsed, timings, { ...options, stop: outdated.signal }),
    check(),
  ]);
  if (configuration) return makePlan(target, { ...order, configuration }, options);
  const work = { maintenance: maintenancePlanOf(view, answers), selection: view.record.run?.selection };
  const report = { ...(await reportOf(target, evidence, whole, timings, trial)), ...work };
  const { finished, addonSteps } = whole.last;
  const forecast = forecastOf(
    [...finished, ...addonLanes(addonSteps)].sort((a, b) => a.endSeconds - b.endSeconds),
    report.estimate.seconds,
  );
  // The record is all that changes when a flag is only turned off.
  const forgets = !!order.unset?.length && view.record.generation > (target.record?.generation ?? Infinity);
  return {
    // A rehearsal that stops short, as at a halt, cannot tell how long the rest takes. An earlier forecast then stands.
    order: { ...order, forecast: report.rehearsed ? forecast : undefined },
    report: { ...report, changes: report.changes || forgets },
    hasTasks: finished.length + addonSteps.length > 0,
  };
}
