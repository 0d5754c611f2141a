import { execFileSync } from "node:child_process";
import { closeSync, existsSync, openSync, renameSync } from "node:fs";
import { join, parse } from "node:path";
import { type HardShape, writeFleet } from "../fleet.ts";

const [PROFILE, SEED] = ["typical", 1] as const;
const TRAITS: Record<HardShape, readonly string[]> = {
  "anti-affinity": ["one-namespace", "anti-affinity", "spread"],
  "one-budget": ["one-budget=1"],
};

export interface DumpSource {
  /** Dumps that are there already are used again. */
  readonly folder: string;
  /** In place of bench/fleet.ts: a module that prints a dump when run as `MODULE WORKERS PROFILE SEED [padded]`. */
  readonly generator: string | undefined;
  /** A module that gives that dump a hard shape, when run as `MODULE TRAIT… < DUMP`. */
  readonly roughen: string | undefined;
}

function runInto(file: string, args: readonly string[], input?: string): void {
  const [stdin, stdout] = [input === undefined ? "ignore" : openSync(input, "r"), openSync(file, "w")] as const;
  execFileSync(process.execPath, args, { stdio: [stdin, stdout, "inherit"] });
  for (const descriptor of [stdin, stdout]) if (descriptor !== "ignore") closeSync(descriptor);
}

/** The path of the dump. */
export async function dumpOf(
  source: DumpSource,
  workers: number,
  form: "plain" | "padded" | HardShape,
): Promise<string> {
  const { folder, generator, roughen } = source;
  const file = join(folder, `${generator ? parse(generator).name : "fleet"}-${workers}-${form}.json`);
  if (existsSync(file)) return file;
  const [draft, padded] = [`${file}.draft`, form === "padded"];
  const hard = form === "plain" || form === "padded" ? undefined : form;
  if (!generator) await writeFleet(draft, { workers, profile: PROFILE, seed: SEED, padded, hard });
  else if (hard && roughen) runInto(draft, [roughen, ...TRAITS[hard]], await dumpOf(source, workers, "plain"));
  else runInto(draft, [generator, `${workers}`, PROFILE, `${SEED}`, ...(padded ? ["padded"] : [])]);
  renameSync(draft, file);
  return file;
}
