import {
  asSupposed,
  damagedNodes,
  fellShort,
  isChanging,
  poolNameOf,
  type Stall,
  type Supposition,
  stallsIn,
  stallsOfDrain,
  supposeMore,
  type View,
} from "../../core/index.ts";
import { drive, type PassReport } from "../../engine/drive.ts";
import { memoryStore } from "../../io/store/memoryStore.ts";
import type { AddonStep } from "../../model/addonUpgrades.ts";
import { RefitError } from "../../model/errors.ts";
import type { ClusterRecord } from "../../model/record.ts";
import type { Outcome, PlanEviction, Preempted, RunEvent } from "../../model/report.ts";
import type { Change } from "../../model/world/change.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { VirtualClock } from "../../sim/clock.ts";
import { Simulation } from "../../sim/simulation.ts";
import { addonStepOf } from "./addonSteps.ts";
import { assumedGroups } from "./assumedGroups.ts";
import type { RehearsalProgress } from "./listener.ts";
import { type Finished, finishedOf } from "./timeline.ts";
import { type Assumed, stopTimesOf } from "./timings.ts";

export interface Rehearsal {
  /** Its reasons are those that hold of the cluster as it is. The others are `stalls`. */
  readonly outcome: Outcome;
  readonly stalls: readonly Stall[];
  readonly seconds: number;
  /** In the order in which they ended. */
  readonly finished: readonly Finished[];
  readonly addonSteps: readonly AddonStep[];
  readonly evictions: readonly PlanEviction[];
  /** By the victims' workload. */
  readonly preempted: ReadonlyMap<string, Preempted>;
  /** The UIDs of the real pods that had no node, and got one. Empty unless it completed. */
  readonly placed: ReadonlySet<string>;
  /** Whether the cluster is small, and some node was too full for a pod. */
  readonly wasTight: boolean;
  /** The part of `seconds` in which hosts fetch what they need. */
  readonly prepareSeconds: number;
}

/** With the version that each of the manifest's add-ons has, where that is known. */
export type RehearsedView = View & { readonly addons?: ReadonlyMap<string, string> };

export interface WholeRehearsal {
  /** How the run would end as things are. */
  readonly outcome: Outcome;
  /** Those behind other obstacles too. */
  readonly stalls: readonly Stall[];
  /** The one that came furthest. */
  readonly last: Rehearsal;
  /** What it took to be otherwise than it is. */
  readonly supposes: readonly string[];
}

export interface Oversight {
  /** Ends the rehearsal, as interrupted. */
  readonly stop?: AbortSignal;
  readonly onProgress?: (progress: RehearsalProgress) => void;
}

interface Round extends Oversight {
  /** Counted from 1. */
  readonly rehearsal?: number;
  /** Seeds the scheduler's ties. */
  readonly draw?: number;
}

/** For the last evictions' replacements to start. An ordered StatefulSet may have many left, and starts them in turn. */
const SETTLE_SECONDS = 86_400;

/** One obstacle may hide another. A large cluster gets fewer tries, since each takes as long as a plan. */
const MOST_REHEARSALS = { small: 8, large: 3 };
const LARGE_PODS = 10_000;

/** Further rehearsals of a tight cluster, and the most pods that they may have between them. */
const DRAWS = { most: 8, pods: 4000 };

/** A run that starts work on one node this often is going round in circles. */
const MOST_STARTS = 100;

function countStart(counts: Map<string, number>, { kind, task }: RunEvent): void {
  if (kind !== "started" || !task) return;
  const count = (counts.get(task.node) ?? 0) + 1;
  counts.set(task.node, count);
  if (count === MOST_STARTS) throw new RefitError("failed", `Work on ${task.node} starts again and again.`);
}

function unpaused(record: ClusterRecord): ClusterRecord {
  return record.run?.control === "pause" ? { ...record, run: { ...record.run, control: "run" } } : record;
}

/** The simulator keeps what is unhealthy so for good. What a correction is meant to cure must not block its own plan. */
function* withoutDamage(view: View): Generator<Change> {
  const damaged = damagedNodes(view);
  for (const change of view.world.contents()) {
    if (!("put" in change) || damaged.size === 0) yield change;
    else if (change.kind === "node" && damaged.has(change.put.name))
      yield { ...change, put: { ...change.put, ready: true } };
    else if (
      change.kind === "pod" &&
      view.world.pods.unready.has(change.put.uid) &&
      damaged.has(change.put.node ?? "")
    ) {
      yield { ...change, put: { ...change.put, phase: "Pending", trouble: undefined } };
    } else yield change;
  }
}

/** A rehearsal that cannot end vouches for nothing, which blocks a new run and leaves an open one free to resume. */
function unfinished(error: unknown): Outcome {
  if (!(error instanceof RefitError) || error.kind !== "failed") throw error;
  const message = `It did not reach an end. ${error.message}`;
  return { result: "blocked", reasons: [{ code: "NotChecked", objects: [], message, fix: error.fix ?? "" }] };
}

/** Hosts that fetch at once start in the same instant. */
function wavesOfDownloads({ truth }: Simulation): number {
  const steps = [...truth.state.hosts.values()].flatMap((host) => host.steps);
  return new Set(steps.flatMap(({ step, startedAt }) => (step.name === "prepare" ? startedAt : []))).size;
}

/** The real engine, on a simulated copy of the cluster under a virtual clock. Hooks and gates let go at once. */
export async function rehearse(view: RehearsedView, assumed: Assumed, round: Round = {}): Promise<Rehearsal> {
  const { rehearsal = 1, draw, stop, onProgress } = round;
  const { world, record, traits, now } = view;
  const clock = new VirtualClock(now);
  const timings = {
    nodeSeconds: assumed.node.seconds,
    controlPlaneSeconds: assumed.controlPlane.seconds,
    machineSeconds: assumed.machine.seconds,
    prepareSeconds: assumed.prepare.seconds,
    stops: stopTimesOf(record, assumed),
  };
  const poolOf = (node: NodeInfo): string | undefined => poolNameOf(node, record.spec);
  const simulation = new Simulation({
    clock,
    traits,
    contents: [...withoutDamage(view), ...assumedGroups(view)],
    timings,
    scoresInFull: true,
    draw,
    probes: world.probes,
    addons: view.addons,
    changing: record.run?.tasks.filter(isChanging),
    poolOf,
  });
  const { provider, distribution, hooks, addons } = simulation;
  const cluster = { ...simulation.cluster, sendsAtOnce: true } as const;
  const ports = { clock, cluster, provider, distribution, hooks, addons, store: memoryStore(unpaused(record)) };
  const finished: Finished[] = [];
  const addonSteps: AddonStep[] = [];
  const ofDrains: Stall[] = [];
  const starts = new Map<string, number>();
  const done = new Set<string>();
  let latest = view;
  const onPass = ({ events, view: seen }: PassReport): void => {
    // The pass that gives a drain up is the last to see its node cordoned.
    const givenUp = seen.record.run?.stuck.slice(latest === view ? 0 : latest.record.run?.stuck.length) ?? [];
    for (const { node } of givenUp) ofDrains.push(...stallsOfDrain(seen, node));
    latest = seen;
    for (const { pool, version } of seen.record.adopted) simulation.faults.assumeTemplate(pool, version);
    for (const event of events) {
      countStart(starts, event);
      const entry = finishedOf(event, now);
      if (entry) finished.push(entry);
      if (entry && entry.task.kind !== "components" && entry.task.kind !== "add") done.add(entry.task.node);
      const step = addonStepOf(event, record.spec, now);
      if (step) addonSteps.push(step);
    }
    onProgress?.({ rehearsal, seconds: (seen.now - now) / 1000, nodesDone: done.size });
  };
  const options = { identity: "rehearsal", onPass, stop, observe: simulation.follow.bind(simulation) };
  const outcome = await clock.run(drive(ports, options)).catch(unfinished);
  const seconds = (clock.now() - now) / 1000;
  const ending = stallsIn(view, latest, outcome, ofDrains);
  if (outcome.result === "completed" || outcome.result === "stopped") await clock.advance(SETTLE_SECONDS);
  const { evictions, preempted = new Map(), wasTight = false } = simulation.truth.state;
  const prepareSeconds = wavesOfDownloads(simulation) * timings.prepareSeconds;
  const waiting = outcome.result === "completed" ? [...world.pods.pending.keys()] : [];
  const placed = new Set(waiting.filter((uid) => !simulation.truth.world.pods.pending.has(uid)));
  return { ...ending, seconds, finished, addonSteps, evictions, preempted, placed, wasTight, prepareSeconds };
}

/**
 * In a tight cluster, one pod's place can decide whether a later drain ends. The scheduler breaks ties at random, and
 * which pods are moved ahead depends on the real times. A pass must not rest on either.
 */
async function stallsByChance(view: RehearsedView, assumed: Assumed, oversight: Oversight): Promise<Stall[]> {
  const { spec } = view.record;
  const plain = { ...spec, rollout: { ...spec.rollout, moveAhead: false } };
  const unhurried = { ...view, record: { ...view.record, spec: plain } };
  const stalls: Stall[] = [];
  for (let draw = 1; draw <= Math.min(DRAWS.most, DRAWS.pods / view.world.pods.all.size); draw++)
    stalls.push(
      ...(await rehearse(draw % 2 === 0 ? view : unhurried, assumed, { ...oversight, rehearsal: draw + 1, draw }))
        .stalls,
    );
  return stalls.flatMap((stall) => (stall.misfit ? { ...stall, byChance: true } : []));
}

/** Rehearses, and for as long as that falls short, again with what stopped it assumed away. */
export async function rehearseWhole(
  view: RehearsedView,
  assumed: Assumed,
  oversight: Oversight = {},
): Promise<WholeRehearsal> {
  const most = view.world.pods.all.size > LARGE_PODS ? MOST_REHEARSALS.large : MOST_REHEARSALS.small;
  let last = await rehearse(view, assumed, oversight);
  let suppositions: Supposition[] = [];
  const [outcome, stalls] = [last.outcome, [...last.stalls]];
  if (outcome.result === "completed" && last.wasTight) stalls.push(...(await stallsByChance(view, assumed, oversight)));
  for (let count = 1; count < most && fellShort(last.outcome); count++) {
    const more = supposeMore(view, suppositions, last.outcome, last.stalls);
    if (!more) break;
    suppositions = more;
    last = await rehearse({ ...asSupposed(view, suppositions), addons: view.addons }, assumed, {
      ...oversight,
      rehearsal: count + 1,
    });
    // A stop that no pod explains may be the doing of a supposition.
    stalls.push(...last.stalls.filter(({ misfit }) => misfit));
  }
  return { outcome, stalls, last, supposes: suppositions.map(({ text }) => text) };
}
