import { expect, it } from "vitest";
import { worldOf } from "../../model/world/world.ts";
import { app, controlPlane, NEW, START, simulate, specOf, TRAITS, workers } from "../../sim/testing/builders.ts";
import { openRun } from "./plan.ts";
import { rehearse } from "./rehearse.ts";
import { savingsOf } from "./savings.ts";
import { timelineOf } from "./timeline.ts";
import { assumedTimings } from "./timings.ts";

async function planned({ parts, ...fields }) {
  const { sim } = simulate([controlPlane(1, { version: NEW }), parts]);
  const record = openRun(undefined, { spec: specOf(fields), purpose: "change" }, START);
  const view = { world: worldOf(sim.truth.world.contents()), record, traits: TRAITS, now: START };
  const rehearsal = await rehearse(view, assumedTimings(view, 120));
  return { seconds: rehearsal.seconds, savings: savingsOf(view, rehearsal, timelineOf(rehearsal.finished)) };
}

const names = (count, pool = "w") => Array.from({ length: count }, (_, index) => `${pool}-${index + 1}`);
const POOLS = ["a", "b", "c", "d", "e"];
const quick = (nodes) => app(`on-${nodes[0]}`, nodes, { maxUnavailable: 2, startSeconds: 5 });

const smallPools = (rollout) => ({
  parts: POOLS.map((pool) => [...workers(4, { pool }), ...quick(names(4, pool))]),
  pools: POOLS.map((name) => ({ name })),
  rollout,
});
const onePool = (strategy, rollout) => ({
  parts: [workers(18), quick(names(18))],
  pools: [{ name: "workers", strategy }],
  rollout,
});
const slowBudget = (limit) => ({
  ...onePool({ maxUnavailable: 6 }),
  parts: [workers(18), app("db", names(18), { ...limit, startSeconds: 200 })],
});

it.each([
  ["rollout.maxUnavailable", undefined, 2, (maxUnavailable) => smallPools({ maxUnavailable })],
  ["rollout.maxUnavailable", 2, 4, (maxUnavailable) => smallPools({ maxUnavailable })],
  ["strategy.maxUnavailable", 2, 4, (maxUnavailable) => onePool({ maxUnavailable })],
  ["strategy.maxSurge", 2, 4, (maxSurge) => onePool({ type: "Replace", maxSurge })],
  ["rollout.canary.nodes", 5, 1, (nodes) => onePool({ maxUnavailable: 6 }, { canary: { nodes } })],
  ["rollout.canary.soakSeconds", 600, 0, (soakSeconds) => onePool({ maxUnavailable: 6 }, { canary: { soakSeconds } })],
  ["spec.maxUnavailable", 1, 2, (maxUnavailable) => slowBudget({ maxUnavailable })],
  ["spec.minAvailable", 17, 16, (minAvailable) => slowBudget({ minAvailable })],
])("estimates %s, from %s to %i, within a fifth of what a rehearsal saves", async (setting, from, to, clusterWith) => {
  const [before, after] = [await planned(clusterWith(from)), await planned(clusterWith(to))];
  const [best] = before.savings;
  expect(best).toMatchObject({ setting, value: to });
  expect(Math.abs(best.seconds / (before.seconds - after.seconds) - 1)).toBeLessThan(0.2);
});

it("does not suggest a higher limit where a budget sets the pace", async () => {
  const { savings } = await planned({
    ...slowBudget({ maxUnavailable: 1 }),
    pools: onePool({ maxUnavailable: 3 }).pools,
  });
  expect(savings.map(({ object }) => object)).toEqual(["PodDisruptionBudget/default/db"]);
});

it("does not suggest a higher limit where the other nodes lack the room", async () => {
  const pod = { requests: { milliCpu: 7000, memoryBytes: 1 } };
  const parts = [workers(18), app("large", names(18), { pod, maxUnavailable: 9 })];
  expect((await planned({ ...onePool({ maxUnavailable: 2 }), parts })).savings).toEqual([]);
});

it("does not suggest that most of a small pool go at once", async () => {
  expect((await planned({ parts: workers(4) })).savings).toEqual([]);
});
