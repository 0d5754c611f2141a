import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build, type Plugin } from "esbuild";

const BENCHMARKS = [
  "schedule",
  "full",
  "scale",
  "peer",
  "agreement",
  "startup",
  "controller",
  "procedure",
  "dashboard",
];
const root = fileURLToPath(new URL("..", import.meta.url));

/** In a bundle, each file should still find its neighbours. */
const keepLocations: Plugin = {
  name: "keep-locations",
  setup: (builder) =>
    builder.onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
      loader: "ts",
      contents: (await readFile(path, "utf8"))
        .replaceAll("import.meta.url", () => JSON.stringify(pathToFileURL(path)))
        .replaceAll("import.meta.dirname", () => JSON.stringify(dirname(path))),
    })),
};

/** Runs bench/NAME.ts as a script, bundled as the product is: tsx would slow down the code that is measured. */
async function run(name: string, args: readonly string[]): Promise<number> {
  const cache = join(root, "node_modules", ".cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "bench-"));
  const outfile = join(folder, `${name}.mjs`);
  try {
    await build({
      entryPoints: [join(root, "bench", `${name}.ts`)],
      outfile,
      bundle: true,
      packages: "external",
      format: "esm",
      platform: "node",
      plugins: [keepLocations],
    });
    return spawnSync(process.execPath, [outfile, ...args], { stdio: "inherit" }).status ?? 1;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const [name = "schedule", ...args] = process.argv.slice(2);
if (BENCHMARKS.includes(name)) process.exitCode = await run(name, args);
else {
  console.error(`There is no benchmark "${name}". Usage: npm run bench -- ${BENCHMARKS.join("|")} [OPTION...]`);
  process.exitCode = 2;
}
