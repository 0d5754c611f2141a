import { isDownWhileMoved, surgeFor, type View } from "../../core/index.ts";
import type { ReasonCode } from "../../model/codes.ts";
import type { Finding } from "../../model/reason.ts";
import type { PlanEviction } from "../../model/report.ts";

/** From the worst. `unreplaced` is for any other workload that ends the rehearsal short of a Ready pod. */
const HARMS = ["down", "losesWork", "losesData", "unreplaced"] as const;
export type Harm = (typeof HARMS)[number];

const FORETOLD_BY: Partial<Record<ReasonCode, Harm>> = {
  WorkloadWillBeDown: "down",
  WorkWillBeLost: "losesWork",
  DataWillBeLost: "losesData",
};

export interface MovedWorkload {
  /** `Kind/namespace/name` */
  readonly workload: string;
  /** How many it has now. */
  readonly pods: number;
  readonly evictions: number;
  /** From an eviction until its replacement was Ready. Null when none ever was. */
  readonly longestWaitSeconds: number | null;
  readonly harms: readonly Harm[];
}

interface Tally {
  pods: number;
  evictions: number;
  longestWaitSeconds: number | null;
  /** Ready pods taken, less replacements that became Ready. */
  missing: number;
  readonly harms: Set<Harm>;
}

function talliesOf(evictions: readonly PlanEviction[]): Map<string, Tally> {
  const tallies = new Map<string, Tally>();
  for (const { workload, wasReady, atSeconds, replacementReadySeconds: readyAt } of evictions) {
    const tally = tallies.get(workload) ?? {
      pods: 0,
      evictions: 0,
      longestWaitSeconds: null,
      missing: 0,
      harms: new Set(),
    };
    tallies.set(workload, tally);
    tally.evictions++;
    tally.missing += Number(wasReady) - Number(readyAt !== null);
    if (readyAt !== null) tally.longestWaitSeconds = Math.max(tally.longestWaitSeconds ?? 0, readyAt - atSeconds);
  }
  return tallies;
}

const rankOf = ({ harms: [worst] }: MovedWorkload): number => (worst ? HARMS.indexOf(worst) : HARMS.length);

/** Every workload that the rehearsal evicted from: those that come to harm first, then by their longest wait. */
export function movedWorkloads(
  view: View,
  evictions: readonly PlanEviction[],
  findings: readonly Finding[],
): MovedWorkload[] {
  const tallies = talliesOf(evictions);
  for (const pod of view.world.pods.all.values()) {
    const tally = tallies.get(view.world.workloadRefOf(pod));
    if (!tally || pod.phase === "Succeeded" || pod.phase === "Failed") continue;
    // No finding says so of a workload whose budget blocks the plan, or whose pod asks to stay.
    if (tally.pods++ === 0 && isDownWhileMoved(view, pod)) tally.harms.add("down");
    // Its second pod was Ready before the eviction, so none follows it.
    if (tally.missing > 0 && surgeFor(view, pod)) tally.missing = 0;
  }
  for (const { code, objects } of findings) {
    const harm = FORETOLD_BY[code];
    if (harm) for (const object of objects) tallies.get(object)?.harms.add(harm);
  }
  const moved = [...tallies].map(([workload, { missing, harms, ...counts }]): MovedWorkload => {
    if (missing > 0 && !harms.has("losesWork")) harms.add("unreplaced");
    return { workload, ...counts, harms: HARMS.filter((harm) => harms.has(harm)) };
  });
  const waitOf = ({ longestWaitSeconds }: MovedWorkload): number => longestWaitSeconds ?? Number.MAX_SAFE_INTEGER;
  return moved.sort((a, b) => rankOf(a) - rankOf(b) || waitOf(b) - waitOf(a) || (a.workload < b.workload ? -1 : 1));
}
