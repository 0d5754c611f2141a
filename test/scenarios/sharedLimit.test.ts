import { describe, expect, it } from "vitest";
import { app, controlPlane, inGroups, NEW, node, SELF_ROLLING, workers } from "../../src/sim/testing/builders.ts";
import { Scenario } from "./testing/scenario.ts";

const NODE_SECONDS = 100;

/** Only the workers are behind. `sizes` are by pool. */
function cluster(sizes, rollout, { strategy = {}, parts = [], settings = {} } = {}) {
  const nodes = Object.entries(sizes).map(([pool, count]) => workers(count, { pool }));
  const pools = Object.keys(sizes).map((name) => ({ name, strategy, ...settings[name] }));
  const timings = { nodeSeconds: NODE_SECONDS };
  return new Scenario([controlPlane(1, { version: NEW }), nodes, parts], { pools, rollout }, { timings });
}

/** The most nodes, or the most of whatever `keyOf` names, that were worked on at once. */
function mostAtOnce(scenario, keyOf = ({ node }) => node, kinds = ["update"]) {
  const tasks = scenario.tasks().filter(({ kind }) => kinds.includes(kind));
  const endOf = ({ node }) => scenario.tasks("finished").find((task) => task.node === node).seconds;
  const at = (seconds) => tasks.filter((task) => task.seconds <= seconds && seconds < endOf(task));
  return Math.max(...tasks.map(({ seconds }) => new Set(at(seconds).map(keyOf)).size));
}

const FIVE_POOLS = { a: 3, b: 3, c: 3, d: 3, e: 3 };
const wavesOf = (scenario) => Math.round(scenario.seconds / NODE_SECONDS);

describe("rollout.maxUnavailable", () => {
  it.each([
    [undefined, 1, 15],
    [2, 2, 8],
    ["20%", 3, 6],
    ["1%", 1, 15],
    // Each pool still has its own limit, of one node.
    [10, 5, 4],
  ])("S5: at %s, takes %i out at once and needs %i waves", async (maxUnavailable, atOnce, waves) => {
    const scenario = cluster(FIVE_POOLS, { maxUnavailable });
    await scenario.complete();
    expect([mostAtOnce(scenario), wavesOf(scenario)]).toEqual([atOnce, waves]);
  });

  it("S5: holds a pool whose own limit is higher", async () => {
    const scenario = cluster({ a: 6, b: 2 }, { maxUnavailable: 2 }, { strategy: { maxUnavailable: 4 } });
    await scenario.complete();
    expect(mostAtOnce(scenario)).toBe(2);
  });

  it("keeps to a poolConcurrency above 1", async () => {
    const scenario = cluster(FIVE_POOLS, { maxUnavailable: 4, poolConcurrency: 2 });
    await scenario.complete();
    expect(mostAtOnce(scenario, ({ pool }) => pool)).toBe(2);
  });

  it("S14: gives each new template a canary of its own, so such pools roll in turn", async () => {
    const withFile = (content) => ({ template: { files: [{ path: "/etc/pool", content }] } });
    const options = { strategy: { maxUnavailable: 3 }, settings: { a: withFile("a"), b: withFile("b") } };
    const scenario = cluster({ a: 4, b: 4 }, { maxUnavailable: 6 }, options);
    await scenario.complete();
    const [first, second] = scenario.tasks().filter(({ pool }) => pool === "b");
    expect([mostAtOnce(scenario, ({ pool }) => pool), second.seconds - first.seconds >= NODE_SECONDS]).toEqual([
      1,
      true,
    ]);
  });

  it("gives groups that roll by themselves their versions in turn", async () => {
    const nodes = [controlPlane(1, { version: NEW }), workers(2, { pool: "a" }), workers(2, { pool: "b" })];
    const fields = { pools: [{ name: "a" }, { name: "b" }], rollout: { maxUnavailable: 2 } };
    const scenario = new Scenario(inGroups(nodes), fields, { traits: SELF_ROLLING });
    await scenario.complete();
    const givenAt = scenario.actions.find(({ order }) => order?.do === "setVersion" && order.pool === "b").seconds;
    expect(scenario.tasks("finished").filter(({ pool, seconds }) => pool === "a" && seconds > givenAt)).toEqual([]);
  });

  it("takes the canary from the first pool, and does not leave the longest pool to the end", async () => {
    const scenario = cluster({ a: 3, b: 2, c: 4 }, { maxUnavailable: 2 });
    await scenario.complete();
    expect([scenario.tasks()[0].pool, wavesOf(scenario)]).toEqual(["a", 5]);
  });

  it("stops after the pool that --stop-after names, and those before it", async () => {
    const scenario = cluster({ a: 1, b: 2, c: 4 }, { maxUnavailable: 3 });
    expect((await scenario.apply({ stopAfter: "b" })).result).toBe("stopped");
    expect(scenario.tasks().map(({ pool }) => pool)).toEqual(["a", "b", "b"]);
  });

  it("S5: counts a node that is out in a deferred pool, and names it when it uses up the limit", async () => {
    const parts = [node("idle", { unschedulable: true, labels: { "refit.dev/pool": "b" } })];
    const options = { parts, settings: { b: { defer: true } }, strategy: { maxUnavailable: 2 } };
    const slowed = cluster({ a: 4, b: 1 }, { maxUnavailable: 2 }, options);
    await slowed.complete();
    expect(mostAtOnce(slowed)).toBe(1);

    const { result, reasons } = await cluster({ a: 4, b: 1 }, { maxUnavailable: 1 }, options).apply();
    expect([result, reasons[0].code, reasons[0].message]).toEqual([
      "blocked",
      "LimitSpent",
      "rollout.maxUnavailable lets 1 worker be unavailable across all pools, and that is taken up by idle, cordoned or not Ready.",
    ]);
  });

  it("does not count a node whose replacement is in service", async () => {
    const parts = ["a", "b", "c"].map((pool) => app(pool, [`${pool}-1`, `${pool}-2`]));
    const scenario = cluster({ a: 2, b: 2, c: 2 }, { maxUnavailable: 1 }, { strategy: { type: "Replace" }, parts });
    await scenario.complete();
    expect(mostAtOnce(scenario, undefined, ["remove"])).toBeGreaterThan(1);
  });

  it("S5: counts a node that is removed before its replacement is made", async () => {
    const strategy = { type: "Replace", maxSurge: 0 };
    const scenario = cluster({ a: 2, b: 2, c: 2 }, { maxUnavailable: 2 }, { strategy });
    await scenario.complete();
    expect(mostAtOnce(scenario, undefined, ["add", "remove"])).toBe(2);
  });

  it("is what `why` names for a node that waits for it", async () => {
    const scenario = cluster(FIVE_POOLS, { maxUnavailable: 2 });
    scenario.start();
    await scenario.until(() => scenario.tasks().length === 3);
    expect((await scenario.why("e-1")).map(({ message }) => message)).toContain(
      "rollout.maxUnavailable lets 2 workers be unavailable across all pools, and that many are out.",
    );
  });
});
