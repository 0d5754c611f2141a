// Whether the drain scheduler gets through full clusters with zonal volumes, and what moving pods ahead does there.
// Options: --workers 50  --profiles typical,tight  --seeds 1-20  --percent 85  --generator MODULE  --filter MODULE
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { PlanReport } from "../src/app/plan/report.ts";
import { type FleetShape, fleetText } from "./fleet.ts";
import { fullDump } from "./fullFleet.ts";
import { faultsIn } from "./scheduleCheck.ts";
import { medianOf, numbersIn, profilesIn, refuse } from "./scheduleOptions.ts";
import { NODE_SECONDS, planOf } from "./schedulePlan.ts";

const MOST_RATIO = 1.03;

interface Result {
  /** With moves ahead or without, although one node at a time gets through. */
  readonly jams: number;
  /** The workers' time with moves ahead over that without. Undefined unless both got through. */
  readonly ratio: number | undefined;
  readonly faults: readonly string[];
}

const { values: options } = parseArgs({
  options: {
    workers: { type: "string", default: "50" },
    profiles: { type: "string", default: "typical,tight" },
    seeds: { type: "string", default: "1-20" },
    percent: { type: "string", default: "85" },
    generator: { type: "string" },
    filter: { type: "string" },
  },
});
const [sizes, seeds] = [numbersIn("workers", options.workers), numbersIn("seeds", options.seeds)];
const [profiles, percent] = [profilesIn(options.profiles), Number(options.percent)];
if (!(percent > 0 && percent <= 100)) refuse(`--percent takes a number up to 100, not "${options.percent}".`);

const outputOf = (args: readonly string[], input?: string): string =>
  execFileSync(process.execPath, args, { input, encoding: "utf8", maxBuffer: 2 ** 30 });

/**
 * A generator prints a dump when run as `MODULE WORKERS PROFILE SEED`. A filter takes the place of `fullDump`: run as
 * `MODULE zonal full=PERCENT`, it reads a dump and prints one.
 */
function dumpOf(shape: FleetShape): string {
  const { generator, filter } = options;
  const args = [shape.workers, shape.profile, shape.seed].map(String);
  const plain = generator ? outputOf([generator, ...args]) : [...fleetText(shape)].join("");
  return filter ? outputOf([filter, "zonal", `full=${percent}`], plain) : fullDump(plain, percent);
}

const getsThrough = ({ ok, rehearsed, supposes }: PlanReport): boolean => ok && rehearsed && supposes.length === 0;

async function measure(shape: FleetShape, file: string): Promise<Result> {
  const dump = dumpOf(shape);
  writeFileSync(file, dump);
  const [ahead, plain] = [await planOf(file), await planOf(file, { rollout: { moveAhead: false } })];
  const whole = [ahead, plain].filter(getsThrough);
  // With the waiver, a drain that the scheduler would wrongly refuse is tried, so such a refusal shows as a jam.
  const oneByOne = { maxUnavailable: 1, accepted: ["StallPredicted"], rollout: { moveAhead: false } };
  const canFinish = whole.length > 0 || getsThrough(await planOf(file, oneByOne));
  const maxUnavailable = Math.max(1, Math.floor(shape.workers / 10));
  const terms = { maxUnavailable, nodeSeconds: NODE_SECONDS, podsMayWait: true };
  const { items } = JSON.parse(dump);
  const times = [ahead, plain].map((plan) => (getsThrough(plan) ? `${plan.estimate.workerSeconds} s` : "a jam"));
  const note = canFinish ? "" : "; one node at a time jams too";
  console.error(`${shape.workers} ${shape.profile}, seed ${shape.seed}: ${times.join(" against ")}${note}`);
  return {
    jams: Number(canFinish && whole.length < 2),
    ratio: whole.length === 2 ? ahead.estimate.workerSeconds / plain.estimate.workerSeconds : undefined,
    faults: whole.flatMap((plan) => faultsIn(plan, items, terms)),
  };
}

/** Prints a row of the table; false if it misses a target. */
function report(workers: number, profile: string, results: readonly Result[]): boolean {
  const ratios = results.flatMap(({ ratio }) => ratio ?? []);
  const jams = results.reduce((sum, result) => sum + result.jams, 0);
  const faults = results.flatMap((result) => result.faults);
  for (const fault of faults.slice(0, 5)) console.error(`  ${fault}`);
  const figures = [medianOf(ratios), Math.max(0, ...ratios)].map((figure) => figure.toFixed(3));
  console.log(`| ${[workers, profile, results.length, jams, ratios.length, ...figures, faults.length].join(" | ")} |`);
  return jams === 0 && ratios.length > 0 && faults.length === 0 && ratios.every((ratio) => ratio <= MOST_RATIO);
}

const folder = mkdtempSync(join(tmpdir(), "refit-bench-"));
try {
  console.log(
    "| Workers | Profile | Clusters | Jams | Compared | Median | Worst | Faults |\n|---|---|---|---|---|---|---|---|",
  );
  for (const workers of sizes) {
    for (const profile of profiles) {
      const results: Result[] = [];
      for (const seed of seeds) results.push(await measure({ workers, profile, seed }, join(folder, "fleet.json")));
      if (!report(workers, profile, results)) process.exitCode = 1;
    }
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
