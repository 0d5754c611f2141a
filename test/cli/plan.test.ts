import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { fleetItems } from "../../bench/fleet.ts";
import { newcomer } from "./testing/refit.ts";

const UPGRADE = ["-f", "examples/upgrade.yaml"];

test.each([
  ["plan-upgrade", ["plan", ...UPGRADE]],
  ["plan-replace", ["plan", "-f", "examples/replace.yaml"]],
  ["status", ["status", ...UPGRADE]],
])("%s reads as its golden file, and changes nothing", async (name, args) => {
  const user = newcomer();
  const { status, stdout } = await user.run(...args);
  await expect(stdout).toMatchFileSnapshot(`golden/${name}.txt`);
  expect(status).toBe(0);
  expect(existsSync(user.state)).toBe(false);
});

test("a plan has one step for each node, the control plane first, and says where its timings came from", async () => {
  const plan = await newcomer().json("plan", ...UPGRADE, "--node-seconds", "77");
  expect(plan).toMatchObject({ ok: true, path: ["v1.34.3"], estimate: { evictions: plan.evictions.length } });
  expect(plan.timings).toMatchObject({
    node: { seconds: 77, source: "flag" },
    controlPlane: { source: "manifest" },
    machine: { source: "default" },
  });
  expect(new Set(plan.steps.map(({ node }) => node)).size).toBe(15);
  expect(plan.steps.map(({ pool }) => pool).lastIndexOf("control-plane")).toBe(2);
  expect(plan.steps).toHaveLength(15);
  for (const step of plan.steps) expect(step.endSeconds - step.startSeconds).toBeGreaterThanOrEqual(77);
});

test("a replacement is one step, under the old node's name", async () => {
  const { steps } = await newcomer().json("plan", "-f", "examples/replace.yaml");
  const old = [1, 2, 3].map((n) => `control-plane-${n}`).concat([1, 2, 3, 4, 5, 6].map((n) => `general-${n}`));
  expect(steps.map(({ node }) => node).sort()).toEqual(old);
  for (const step of steps) expect(step).toMatchObject({ from: "v1.33.4", to: "v1.34.3" });
});

test("offline, a minor whose patch is unknown reads as .x", async () => {
  const { stdout } = await newcomer().run("plan", "--offline", ...UPGRADE, "--to", "v1.35.2", "-o", "yaml");
  expect(parse(stdout).path).toEqual(["v1.34.x", "v1.35.2"]);
});

test("a plan with a blocker exits 3, and apply then changes nothing", async () => {
  const user = newcomer();
  const file = user.example("upgrade", (spec) => {
    spec.provider.simulated.workloads = [{ name: "ledger", replicas: 2, minAvailable: 2 }];
  });
  const { status, stdout } = await user.run("apply", "--yes", "-f", file, "-o", "json");
  expect(status).toBe(3);
  const blockers = JSON.parse(stdout).findings.filter(({ severity }) => severity === "blocker");
  expect(new Set(blockers.map(({ code }) => code))).toEqual(new Set(["BudgetNeverAllows"]));
  expect(existsSync(user.state)).toBe(false);
});

test("a reader that closes the pipe causes no error", async () => {
  const refit = newcomer().start("plan", ...UPGRADE, "-o", "json");
  refit.child.stdout.destroy();
  const { status, stderr } = await refit.ended;
  expect(stderr).not.toMatch(/EPIPE/);
  expect(status).toBe(0);
});

test("a dump that is large enough to be read on several threads gives the plan of a small one", async () => {
  const user = newcomer();
  const planWith = (notes) => {
    const items = [...fleetItems({ workers: 3, profile: "loose", seed: 1 })];
    const noted = items.map((item) => ({ ...item, metadata: { ...item.metadata, annotations: { notes } } }));
    const dump = user.write("dump.json", JSON.stringify({ kind: "List", items: noted }));
    return user.json("plan", "--dump", dump, "--to", "v1.34.3");
  };
  const small = await planWith("");
  expect(small.evictions.length).toBeGreaterThan(80);
  expect(await planWith("x".repeat(150_000))).toEqual(small);
});
