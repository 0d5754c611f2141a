import { spawnSync } from "node:child_process";
import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";

const PLAN = ["plan", "--to", "v1.34.3", "--node-seconds", "120", "-o", "json"];
/** Runs in the measured process, and tells on descriptor 3 what all its threads have used. */
const METER = `if (require("node:worker_threads").isMainThread)
  process.on("exit", () => require("node:fs").writeSync(3, JSON.stringify(process.resourceUsage())));`;

const root = fileURLToPath(new URL("../..", import.meta.url));
const usageSchema = z.object({ userCPUTime: z.number(), systemCPUTime: z.number(), maxRSS: z.number() });
const planSchema = z.object({ steps: z.array(z.object({ pool: z.string() })), evictions: z.array(z.unknown()) });

export interface Figures {
  readonly evictions: number;
  readonly wallSeconds: number;
  readonly cpuSeconds: number;
  readonly peakMegabytes: number;
}

/** What the process wrote to descriptor 3. */
function runNode(args: readonly string[], stdout: number | "inherit"): string {
  const { status, output } = spawnSync(process.execPath, args, {
    cwd: root,
    stdio: ["ignore", stdout, "pipe", "pipe"],
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(`node ${args.join(" ")} ended with status ${status}:\n${output[2]}`);
  return output[3] ?? "";
}

/** Builds this checkout in a folder, and times whole runs of `refit plan`, from the start of the process to its end. */
export class Meter {
  readonly #folder: string;
  readonly #runs: number;

  constructor(folder: string, runs: number) {
    this.#folder = folder;
    this.#runs = runs;
    writeFileSync(join(folder, "package.json"), '{"type":"module"}');
    writeFileSync(join(folder, "meter.cjs"), METER);
    runNode([join("scripts", "build.mjs"), join(folder, "dist")], "inherit");
  }

  /** The run with the median wall time. `program` is another build's refit.js. */
  measure(dump: string, workers: number, program = join(this.#folder, "dist", "refit.js")): Figures {
    const runs = Array.from({ length: this.#runs }, () => this.#run(dump, workers, program));
    return runs.sort((a, b) => a.wallSeconds - b.wallSeconds)[Math.floor(runs.length / 2)] as Figures;
  }

  #run(dump: string, workers: number, program: string): Figures {
    const planFile = join(this.#folder, "plan.json");
    const stdout = openSync(planFile, "w");
    const startedAt = performance.now();
    const told = runNode(["--require", join(this.#folder, "meter.cjs"), program, ...PLAN, "--dump", dump], stdout);
    const wallSeconds = (performance.now() - startedAt) / 1000;
    closeSync(stdout);
    const { userCPUTime, systemCPUTime, maxRSS } = usageSchema.parse(JSON.parse(told));
    const { steps, evictions } = planSchema.parse(JSON.parse(readFileSync(planFile, "utf8")));
    const planned = steps.filter(({ pool }) => pool !== "control-plane").length;
    if (planned !== workers) throw new Error(`The plan upgrades ${planned} of ${workers} workers.`);
    const [cpuSeconds, peakMegabytes] = [(userCPUTime + systemCPUTime) / 1e6, (maxRSS * 1024) / 1e6];
    return { evictions: evictions.length, wallSeconds, cpuSeconds, peakMegabytes };
  }
}
