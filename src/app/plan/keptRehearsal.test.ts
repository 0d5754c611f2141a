import { mkdtempSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { memoryStore } from "../../io/store/memoryStore.ts";
import { worldOf } from "../../model/world/world.ts";
import { app, budget, controlPlane, node, START, simulate, specOf, workers } from "../../sim/testing/builders.ts";
import { makePlan } from "./plan.ts";

const CLUSTER = [controlPlane(3), workers(2), app("shop", ["w-1", "w-2"], { maxUnavailable: 1 })];
const WINDOWS = { windows: [{ start: "22:00", end: "02:00" }] };

function cache() {
  const home = mkdtempSync(join(tmpdir(), "refit-cache-"));
  vi.stubEnv("XDG_CACHE_HOME", home);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    vi.useRealTimers();
    rmSync(home, { recursive: true });
  });
  return join(home, "refit");
}

/** As one process does, which opens the cluster afresh. */
async function plan(options, { parts = [], fields = {}, order = {}, inspect, seconds = 0 } = {}) {
  const { sim } = simulate([...CLUSTER, ...parts]);
  const ports = sim.connect(memoryStore());
  if (inspect) ports.distribution.inspect = inspect;
  const [world, reach] = [worldOf(sim.world.contents()), { ports, folder: "/state/prod" }];
  const target = { world, reach, hasManifest: true, now: () => START + seconds * 1000 };
  const listener = { begun() {}, checked() {}, rehearsing: vi.fn(), rehearsed() {} };
  const planned = await makePlan(
    target,
    { spec: specOf(fields), purpose: "change", ...order },
    { ...options, listener },
  );
  return { ...planned, wasRehearsed: listener.rehearsing.mock.calls.length > 0 };
}

const [KEEP, REUSE] = [{ keepsRehearsal: true }, { reusesRehearsal: true }];

test("with the same inputs a later plan takes over the rehearsal, and says the same", async () => {
  cache();
  const first = await plan(KEEP);
  const second = await plan(REUSE, { seconds: 600, order: { reason: "CHG-1" } });
  expect([first.wasRehearsed, second.wasRehearsed]).toEqual([true, false]);
  expect(second.report).toEqual(first.report);
  expect(second.order.forecast).toEqual(first.order.forecast);
});

test.each([
  ["a node", { parts: [node("w-3")] }],
  ["a budget", { parts: [budget("shop", { maxUnavailable: 0 })] }],
  ["the spec", { fields: { rollout: { moveAhead: false } } }],
  ["a waiver", { order: { accepted: ["HandEdits"] } }],
  ["a timing", { order: { nodeSeconds: 5 } }],
])("after a change of %s it rehearses again", async (_, change) => {
  cache();
  await plan(KEEP);
  expect((await plan(REUSE, change)).wasRehearsed).toBe(true);
});

test("what the hosts have come to object to blocks, although the rehearsal is taken over", async () => {
  cache();
  await plan(KEEP);
  const inspect = async () => ({
    obstacles: [{ message: "Its disk is read-only.", fix: "Repair it." }],
    handEdits: [],
  });
  const { report, wasRehearsed } = await plan(REUSE, { inspect });
  expect([wasRehearsed, report.ok, report.findings[0].code]).toEqual([false, false, "HostObstacle"]);
});

test.each([
  ["met an obstacle", { parts: [budget("shop", { maxUnavailable: 0 })] }],
  ["waits for a window", { fields: WINDOWS }],
  [
    "has a pod that may still be starting",
    { parts: [app("new", ["w-1"], { pod: { ready: false, createdAt: START } })] },
  ],
])("a rehearsal that %s is not kept", async (_, state) => {
  cache();
  await plan(KEEP, state);
  expect((await plan(REUSE, state)).wasRehearsed).toBe(true);
});

test("one that is an hour old, or damaged, counts as none", async () => {
  const folder = cache();
  await plan(KEEP);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000 });
  expect((await plan({ ...KEEP, ...REUSE })).wasRehearsed).toBe(true);
  writeFileSync(join(folder, readdirSync(folder)[0]), '{"inputs":');
  expect((await plan(REUSE)).wasRehearsed).toBe(true);
});

test("a file that was altered is not trusted, and one that has expired is removed", async () => {
  const folder = cache();
  await plan(KEEP);
  const [own] = readdirSync(folder);
  writeFileSync(join(folder, own), readFileSync(join(folder, own), "utf8").replace('"finished":[', '"finished":[{},'));
  expect((await plan(REUSE)).wasRehearsed).toBe(true);
  writeFileSync(join(folder, "rehearsal-other"), "");
  utimesSync(join(folder, "rehearsal-other"), 0, 0);
  await plan(KEEP);
  expect(readdirSync(folder)).toEqual([own]);
});
