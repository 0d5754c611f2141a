// What `refit plan` costs: on a large cluster against one a tenth of its size, and on hard shapes against a plain one.
// Options: --only size|shapes  --workers 5000  --shape-workers 200,2000  --runs 1  --dumps FOLDER
//          --against OTHER/dist/refit.js  --faster 2.5  --generator MODULE  --roughen MODULE
import { mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { HARD_SHAPES } from "./fleet.ts";
import { type DumpSource, dumpOf } from "./scale/dumps.ts";
import { type Figures, Meter } from "./scale/meter.ts";

const LIMITS = { wallSeconds: 60, peakMegabytes: 1500, tenfoldRatio: 15, shapeRatio: 2 };

const path = z.string().transform((given) => resolve(given));
const optionsSchema = z.object({
  only: z.enum(["size", "shapes"]).optional(),
  workers: z.coerce.number().min(20).multipleOf(10).default(5000),
  "shape-workers": z
    .string()
    .default("200,2000")
    .transform((list) => list.split(",").map(Number))
    .pipe(z.array(z.int().min(2))),
  runs: z.coerce.number().int().min(1).default(1),
  dumps: path.optional(),
  against: path.optional(),
  faster: z.coerce.number().positive().optional(),
  generator: path.optional(),
  roughen: path.optional(),
});
type Options = z.output<typeof optionsSchema>;

const row = (...cells: readonly (string | number)[]): void => console.log(`| ${cells.join(" | ")} |`);
const FIGURE_TITLES = ["Evictions", "Wall time", "CPU time", "Peak RSS"];

function heading(...titles: readonly string[]): void {
  console.log();
  row(...titles);
  row(...titles.map(() => "---"));
}

const cellsOf = ({ evictions, wallSeconds, cpuSeconds, peakMegabytes }: Figures): (string | number)[] => [
  evictions,
  `${wallSeconds.toFixed(1)} s`,
  `${cpuSeconds.toFixed(1)} s`,
  `${Math.round(peakMegabytes)} MB`,
];

const ratioText = (a: Figures, b: Figures): string =>
  `${(a.wallSeconds / b.wallSeconds).toFixed(2)} times as long (CPU time: ${(a.cpuSeconds / b.cpuSeconds).toFixed(2)})`;

/** Returns the limits that were missed. */
async function compareSizes(
  meter: Meter,
  source: DumpSource,
  { workers, against, faster = 1 }: Options,
): Promise<string[]> {
  const measure = async (size: number, other?: string): Promise<Figures> => {
    const dump = await dumpOf(source, size, "padded");
    const figures = meter.measure(dump, size, other);
    row(other ? "the other" : "this", size, `${Math.round(statSync(dump).size / 1e6)} MB`, ...cellsOf(figures));
    return figures;
  };
  heading("Build", "Workers", "Dump", ...FIGURE_TITLES);
  const [small, large] = [await measure(workers / 10), await measure(workers)];
  const other = against === undefined ? undefined : await measure(workers, against);
  console.log(`\nTen times the workers take ${ratioText(large, small)}.`);
  if (other) console.log(`The other build takes ${ratioText(other, large)}.`);
  const isTooSlow = other && other.wallSeconds < faster * large.wallSeconds;
  return [
    large.wallSeconds > LIMITS.wallSeconds && `took more than ${LIMITS.wallSeconds} s`,
    large.peakMegabytes > LIMITS.peakMegabytes && `took more than ${LIMITS.peakMegabytes} MB`,
    large.wallSeconds > LIMITS.tenfoldRatio * small.wallSeconds &&
      `took more than ${LIMITS.tenfoldRatio} times as long as that for ${workers / 10}`,
    isTooSlow && `was less than ${faster} times as fast as the other build's`,
  ].flatMap((miss) => (miss ? `The plan for ${workers} workers ${miss}.` : []));
}

/** Returns the limits that were missed. */
async function compareShapes(meter: Meter, source: DumpSource, options: Options): Promise<string[]> {
  const misses: string[] = [];
  heading("Workers", "Shape", ...FIGURE_TITLES, "Ratio to plain");
  for (const workers of options["shape-workers"]) {
    const plain = meter.measure(await dumpOf(source, workers, "plain"), workers);
    row(workers, "plain", ...cellsOf(plain), "");
    for (const shape of HARD_SHAPES) {
      const figures = meter.measure(await dumpOf(source, workers, shape), workers);
      const ratio = figures.wallSeconds / plain.wallSeconds;
      row(workers, shape, ...cellsOf(figures), ratio.toFixed(2));
      if (ratio > LIMITS.shapeRatio)
        misses.push(`At ${workers} workers, ${shape} took more than ${LIMITS.shapeRatio} times as long as plain.`);
    }
  }
  return misses;
}

function misuseOf({ only, against, faster, generator, roughen }: Options): string | undefined {
  if (faster !== undefined && against === undefined) return "--faster needs --against.";
  if (against !== undefined && only === "shapes") return "--against does not go with --only shapes.";
  if (roughen !== undefined && generator === undefined) return "--roughen needs --generator.";
  const lacksShapes = generator !== undefined && roughen === undefined && only !== "size";
  return lacksShapes ? "--generator needs --roughen for the hard shapes, or else --only size." : undefined;
}

async function compare(scratch: string, options: Options): Promise<string[]> {
  const { only, runs, dumps = scratch, generator, roughen } = options;
  mkdirSync(dumps, { recursive: true });
  const [meter, source] = [new Meter(scratch, runs), { folder: dumps, generator, roughen }];
  return [
    ...(only === "shapes" ? [] : await compareSizes(meter, source, options)),
    ...(only === "size" ? [] : await compareShapes(meter, source, options)),
  ];
}

const flags = Object.fromEntries(Object.keys(optionsSchema.shape).map((name) => [name, { type: "string" } as const]));
const { data: options, error } = optionsSchema.safeParse(parseArgs({ options: flags }).values);
const misuse = options ? misuseOf(options) : z.prettifyError(error);
if (options && misuse === undefined) {
  const scratch = mkdtempSync(join(tmpdir(), "refit-scale-"));
  const misses = await compare(scratch, options).finally(() => rmSync(scratch, { recursive: true, force: true }));
  for (const miss of misses) console.error(miss);
  process.exitCode = Number(misses.length > 0);
} else {
  console.error(misuse);
  process.exitCode = 2;
}
