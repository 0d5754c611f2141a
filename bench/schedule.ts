// How close the drain scheduler comes to the lower bound, in virtual time.
// Options: --workers 200,500  --profiles loose,typical,tight  --seeds 1-10  --generator MODULE
import { execFileSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import {
  type FleetShape,
  type FleetWorkload,
  fleetWorkloads,
  lowerBoundSeconds,
  PROFILES,
  STOP_SECONDS,
  writeFleet,
} from "./fleet.ts";
import { faultsIn } from "./scheduleCheck.ts";
import { medianOf, numbersIn, profilesIn } from "./scheduleOptions.ts";
import { NODE_SECONDS, planOf } from "./schedulePlan.ts";

const CANARY_SECONDS = STOP_SECONDS + NODE_SECONDS;
const TARGETS = { median: 1.1, worst: 1.22, evictionsPerPod: 1.15 };

interface Source {
  write(file: string, shape: FleetShape): Promise<void>;
  workloads(shape: FleetShape): readonly FleetWorkload[];
  readonly lowerBoundSeconds: typeof lowerBoundSeconds;
}

interface Result {
  readonly ratio: number;
  readonly evictionsPerPod: number;
  readonly faults: readonly string[];
}

/**
 * Another generator: a module that prints a dump when run as `MODULE WORKERS PROFILE SEED`, and exports
 * `makeWorkloads(workers, profile, seed)` and `lowerBoundSeconds`.
 */
async function sourceFrom(path: string): Promise<Source> {
  const generator = await import(pathToFileURL(path).href);
  return {
    lowerBoundSeconds: generator.lowerBoundSeconds,
    workloads: ({ workers, profile, seed }) => generator.makeWorkloads(workers, profile, seed),
    async write(file, { workers, profile, seed }) {
      const out = openSync(file, "w");
      execFileSync(process.execPath, [path, `${workers}`, profile, `${seed}`], { stdio: ["ignore", out, "inherit"] });
      closeSync(out);
    },
  };
}

async function measure(source: Source, shape: FleetShape, dump: string): Promise<Result> {
  await source.write(dump, shape);
  const plan = await planOf(dump);
  const workloads = source.workloads(shape);
  const maxUnavailable = Math.max(1, Math.floor(shape.workers / 10));
  const bound = source.lowerBoundSeconds(shape.workers, workloads, maxUnavailable, NODE_SECONDS);
  const { items } = JSON.parse(readFileSync(dump, "utf8"));
  const blockers = plan.findings.filter(({ severity }) => severity === "blocker").map(({ message }) => message);
  return {
    ratio: (plan.estimate.workerSeconds - CANARY_SECONDS) / bound,
    // DaemonSet pods are never evicted, so they do not count.
    evictionsPerPod: plan.evictions.length / workloads.reduce((pods, { nodes }) => pods + nodes.length, 0),
    faults: [...blockers, ...faultsIn(plan, items, { maxUnavailable, nodeSeconds: NODE_SECONDS })],
  };
}

/** Prints a row of the table; false if it misses a target. */
function report(workers: number, profile: string, results: readonly Result[]): boolean {
  const ratios = results.map(({ ratio }) => ratio);
  const [median, worst] = [medianOf(ratios), Math.max(...ratios)];
  const evictions = Math.max(...results.map(({ evictionsPerPod }) => evictionsPerPod));
  const faults = results.flatMap((result) => result.faults).length;
  const figures = [median, worst, evictions].map((figure) => figure.toFixed(3));
  console.log(`| ${[workers, profile, ...figures, faults].join(" | ")} |`);
  return median <= TARGETS.median && worst <= TARGETS.worst && evictions <= TARGETS.evictionsPerPod && faults === 0;
}

const { values: options } = parseArgs({
  options: {
    workers: { type: "string", default: "200,500" },
    profiles: { type: "string", default: PROFILES.join() },
    seeds: { type: "string", default: "1-10" },
    generator: { type: "string" },
  },
});
const [sizes, seeds] = [numbersIn("workers", options.workers), numbersIn("seeds", options.seeds)];
const profiles = profilesIn(options.profiles);
const source = options.generator
  ? await sourceFrom(options.generator)
  : { write: writeFleet, workloads: fleetWorkloads, lowerBoundSeconds };
const folder = mkdtempSync(join(tmpdir(), "refit-bench-"));

async function measureSeeds(workers: number, profile: FleetShape["profile"]): Promise<Result[]> {
  const results: Result[] = [];
  for (const seed of seeds) {
    const result = await measure(source, { workers, profile, seed }, join(folder, "fleet.json"));
    const figures = `ratio ${result.ratio.toFixed(3)}, ${result.evictionsPerPod.toFixed(3)} evictions a pod`;
    console.error([`${workers} ${profile}, seed ${seed}: ${figures}`, ...result.faults.slice(0, 5)].join("\n  "));
    results.push(result);
  }
  return results;
}

try {
  console.log("| Workers | Profile | Median | Worst | Most evictions a pod | Faults |\n|---|---|---|---|---|---|");
  for (const workers of sizes) {
    for (const profile of profiles)
      if (!report(workers, profile, await measureSeeds(workers, profile))) process.exitCode = 1;
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
