// docs/first-upgrade.md has the reader meet one blocker in its practice cluster, and fix it with one edit.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { planFor } from "../../src/app/library.ts";
import { plan } from "../../src/index.ts";
import { read } from "./testing/files.ts";

async function blockersOf(text) {
  const { findings } = await plan({ manifest: parse(text) });
  return findings.filter(({ severity }) => severity === "blocker").map(({ code }) => code);
}

test("the practice cluster is blocked until ledger has a second replica", async () => {
  const state = mkdtempSync(join(tmpdir(), "refit-docs-"));
  vi.stubEnv("REFIT_STATE_DIR", state);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(state, { recursive: true, force: true });
  });
  const shop = read("examples/first-upgrade/shop.yaml");
  expect(await blockersOf(shop)).toEqual(["BudgetNeverAllows"]);
  expect(await blockersOf(shop.replace("ledger, replicas: 1", "ledger, replicas: 2"))).toEqual([]);

  const manifest = parse(shop);
  manifest.spec.drain = { surgeSingleReplicas: true };
  const { ok, workloads } = await planFor({ manifest });
  expect([ok, workloads.find(({ workload }) => workload.endsWith("/ledger")).harms]).toEqual([true, []]);
});
