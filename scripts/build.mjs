import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import typescript from "typescript";
import { bundledPackages, noticesOf, sbomOf } from "./notices.mjs";

const outdir = process.argv[2] ?? "dist";

const program = () =>
  build({
    entryPoints: {
      refit: "src/cli/main.ts",
      index: "src/index.ts",
      "chunks/podThread": "src/formats/dump/podThread.ts",
    },
    outdir,
    bundle: true,
    // Each command loads its own chunks, so that `refit --help` stays quick.
    splitting: true,
    chunkNames: "chunks/[name]-[hash]",
    format: "esm",
    platform: "node",
    target: "node20.20",
    // CommonJS dependencies call require().
    banner: {
      js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
    },
    metafile: true,
    logLevel: "warning",
  });

const dashboard = () =>
  build({
    entryPoints: ["page.tsx", "page.css", "index.html", "icon.svg"].map((file) => `src/ui/page/${file}`),
    outdir: join(outdir, "ui"),
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    loader: { ".html": "copy", ".svg": "copy" },
    metafile: true,
    logLevel: "warning",
  });

function writeDeclarations() {
  const { outputText, diagnostics } = typescript.transpileDeclaration(readFileSync("src/index.ts", "utf8"), {});
  if (diagnostics.length > 0) throw new Error(`src/index.ts: ${diagnostics[0].messageText}`);
  writeFileSync(join(outdir, "index.d.ts"), outputText);
}

rmSync(outdir, { recursive: true, force: true });
const packages = bundledPackages((await Promise.all([program(), dashboard()])).map(({ metafile }) => metafile));
writeFileSync(join(outdir, "THIRD_PARTY_NOTICES"), noticesOf(packages));
writeFileSync(join(outdir, "sbom.cdx.json"), sbomOf(packages, JSON.parse(readFileSync("package.json", "utf8"))));
writeDeclarations();
writeFileSync(join(outdir, "schema.json"), execFileSync(process.execPath, [join(outdir, "refit.js"), "schema"]));
