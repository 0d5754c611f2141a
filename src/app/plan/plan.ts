import {
  addonRunFindings,
  addonsOnPath,
  asksTheSame,
  beginRun,
  controlPlaneVersions,
  type Evidence,
  fellShort,
  forResuming,
  idleRecord,
  isBlocker,
  isWorthApplying,
  leftoverNodes,
  pathOf,
  preemptionFindings,
  preflight,
  refuseBadAccepts,
  type Stranded,
  strandedNodes,
  type View,
  windowsNeeded,
  withErrands,
  withForecast,
  withOutcome,
  withPlaced,
  withStalls,
  withStranded,
} from "../../core/index.ts";
import { whoAmI } from "../../io/stateFolder.ts";
import { RefitError } from "../../model/errors.ts";
import type { Maintenance, Selection } from "../../model/maintenance.ts";
import type { Finding } from "../../model/reason.ts";
import type { ClusterRecord, Errand, RunKind } from "../../model/record.ts";
import type { Reversible } from "../../model/reversible.ts";
import type { Spec } from "../../model/spec/spec.ts";
import { type Forecast, forecastOf } from "../../model/timeline.ts";
import { minorOf, oldestOf, type Version } from "../../model/version.ts";
import { driverFindings } from "../drivers.ts";
import { refuseBadSelection } from "../maintenance.ts";
import { idleExclusions } from "../selector.ts";
import { probe, type Target, viewWith } from "../target/target.ts";
import { addonLanes, inspectAddons, installedVersions } from "./addonSteps.ts";
import { type ConfigurationOrder, foundConfiguration, hostsOf, withConfiguration } from "./configuration.ts";
import { consequencesOf } from "./consequences.ts";
import { estimateOf } from "./estimate.ts";
import { asRehearsed, configurationOf, evidenceOf, inspectMachines, withSpares } from "./evidence.ts";
import { lookUpPatches } from "./hosts.ts";
import { askHosts, maintenanceFindings, maintenancePlanOf, withAnswers } from "./maintenance.ts";
import { paceOf } from "./pace.ts";
import { recordSizeFindings } from "./recordSize.ts";
import { rehearseWhole, type WholeRehearsal } from "./rehearse.ts";
import type { PlanReport } from "./report.ts";
import { pointOfNoReturnIn, stepsOf, timelineOf } from "./timeline.ts";
import { type Assumed, assumedTimings } from "./timings.ts";
import { runTrial } from "./trial.ts";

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

const viewFor = (target: Target, order: Order): View => viewWith(target, openRun(target.record, order, target.now()));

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

function refuseBadInput(findings: readonly Finding[]): void {
  const downgrade = findings.find((finding) => finding.code === "Downgrade" && isBlocker(finding));
  if (downgrade) throw new RefitError("input", downgrade.message, { fix: downgrade.fix });
}

async function findingsOf(
  target: Target,
  ofNodes: Evidence,
  whole: WholeRehearsal,
  ofEstimate: readonly Finding[],
  withTrial: boolean,
): Promise<Finding[]> {
  const { view } = ofNodes;
  const rehearsal = whole.last;
  const adds = rehearsal.finished.some(({ task }) => task.kind === "add");
  const removed = rehearsal.finished.flatMap(({ task }) => (task.kind === "remove" ? task.node : []));
  const [before, managed] = [target.record?.spec, target.managed?.()];
  const seen = adds ? await withSpares(target, ofNodes) : ofNodes;
  const review = { ...seen, before, path: pathOf(view).controlPlane, removed, managed };
  const isErrand = view.record.run?.errandsOnly !== undefined;
  const ofDrivers = [
    ...(isErrand ? [] : driverFindings(review)),
    ...recordSizeFindings(view, rehearsal.finished),
    ...preemptionFindings(rehearsal.preempted),
    ...ofEstimate,
    ...(ofNodes.ofDrivers ?? []),
    ...(target.warnings ?? []),
  ];
  const evidence = { ...seen, ...configurationOf(target, review), ofDrivers };
  const { record } = target;
  const judged = (more: readonly Finding[]): Finding[] => {
    const known = preflight({ ...evidence, ofDrivers: [...evidence.ofDrivers, ...more] });
    const standing = whole.supposes.length > 0 ? known : withPlaced(view, known, rehearsal.placed);
    const all = withStalls(view, withOutcome(standing, whole.outcome), whole.stalls);
    refuseBadInput(all);
    return record?.run && !isErrand ? forResuming(all, record.run, asksTheSame(record.spec, view.record.spec)) : all;
  };
  const findings = judged([]);
  // Last, since it may log in to machines and download images, which a blocked plan has no need of.
  const isBlocked = findings.some(isBlocker);
  const late = [
    ...(isBlocked ? [] : await inspectMachines(target, view, rehearsal.finished)),
    ...(withTrial ? await runTrial(target, view, isBlocked) : []),
  ];
  return late.length > 0 ? judged(late) : findings;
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

/** Preflight and rehearsal. It changes nothing. */
export async function makePlan(target: Target, asked: Order, { trial = false } = {}): Promise<Planned> {
  refuseBadAccepts(asked.accepted ?? []);
  const [order] = await Promise.all([withPatches(target, withLeftovers(target, asked)), probe(target)]);
  refuseBadSelection(target, order);
  const unasked = viewFor(target, order);
  const answers = await askHosts(target, unasked);
  const view = withAnswers(unasked, answers);
  const timings = assumedTimings(view, order.nodeSeconds);
  const ofAddons = await inspectAddons(target, view);
  const rehearsed = { ...asRehearsed(view), addons: installedVersions(view, ofAddons) };
  const [whole, seen] = await Promise.all([
    rehearseWhole(rehearsed, timings),
    evidenceOf(target, view, hostsOf(order.configuration)),
  ]);
  const configuration = foundConfiguration(order.configuration, seen);
  if (configuration) return makePlan(target, { ...order, configuration }, { trial });
  const evidence = {
    ...seen,
    ofDrivers: [
      ...addonRunFindings(view, ofAddons),
      ...maintenanceFindings(unasked, answers),
      ...idleExclusions(target.world, order.selection),
    ],
  };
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
