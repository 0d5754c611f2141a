import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { fleetItems, writeFleet } from "../../bench/fleet.ts";
import { faultsIn } from "../../bench/scheduleCheck.ts";
import { NODE_SECONDS, planOf } from "../../bench/schedulePlan.ts";
import { STEER_TAINT } from "../../src/model/marks.ts";
import { GIB } from "../../src/sim/objects.ts";
import { app, controlPlane, NEW, volume, workers } from "../../src/sim/testing/builders.ts";
import { Scenario } from "./testing/scenario.ts";

const on = (...numbers) => numbers.map((number) => `w-${number}`);
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** Only the workers are behind. */
function cluster(count, parts, { strategy = { maxUnavailable: 1 }, node, ...fields } = {}) {
  const contents = [controlPlane(3, { version: NEW }), workers(count, node), parts];
  const spec = { pools: [{ name: "workers", strategy }], ...fields };
  return new Scenario(contents, spec, { timings: { nodeSeconds: NODE_SECONDS } });
}

const startOf = (scenario, name) => scenario.tasks().find(({ node }) => node === name)?.seconds ?? Infinity;
const endOf = (scenario, name) => scenario.tasks("finished").find(({ node }) => node === name).seconds;
const movedAhead = (scenario) =>
  scenario.sim.evictions.filter(({ node, atSeconds }) => atSeconds < startOf(scenario, node));
const mostAtOnce = (scenario) => {
  const tasks = scenario.tasks();
  const outAt = (seconds) => tasks.filter((task) => task.seconds <= seconds && seconds < endOf(scenario, task.node));
  return Math.max(...tasks.map(({ seconds }) => outAt(seconds).length));
};

describe("the choice of nodes", () => {
  it("F09: does not run together nodes that compete for a budget", async () => {
    const parts = [
      app("quorum", on(2, 3, 4), { maxUnavailable: 1, startSeconds: 100 }),
      upTo(6).map((number) => app(`free${number}`, on(number))),
    ];
    const scenario = cluster(6, parts, { strategy: { maxUnavailable: 3 } });
    await scenario.complete();
    const [, ...others] = scenario.tasks().map(({ node }) => node);
    expect(others.slice(0, 3)).toEqual(on(2, 5, 6));
  });

  it("F24: keeps every slot busy", async () => {
    const parts = upTo(20).map((first) => app(`app${first}`, on(first, first + 20, 41), { maxUnavailable: 1 }));
    const scenario = cluster(41, parts, { strategy: { maxUnavailable: 10 } });
    await scenario.complete();
    expect(mostAtOnce(scenario)).toBe(10);
    // The canary and four waves, with less than half a wave to spare.
    expect(scenario.seconds).toBeLessThan(5.5 * NODE_SECONDS + 100);
  });

  it("takes out no more nodes than the others have room for", async () => {
    const node = { allocatable: { milliCpu: 4000, memoryBytes: 16 * GIB } };
    const pod = { requests: { milliCpu: 1000, memoryBytes: GIB } };
    // Each node is three quarters full, so six can carry the pods of eight.
    const parts = upTo(3).map((number) => app(`app${number}`, on(...upTo(8)), { pod }));
    const scenario = cluster(8, parts, { strategy: { maxUnavailable: 5 }, node });
    await scenario.complete();
    expect(mostAtOnce(scenario)).toBe(2);
  });

  it("goes on in a full cluster when no node in flight would bring room back", async () => {
    const pod = { requests: { milliCpu: 4000, memoryBytes: GIB } };
    const node = { allocatable: { milliCpu: 4000, memoryBytes: 16 * GIB } };
    const scenario = cluster(3, [app("big", on(1, 2, 3), { pod })], { strategy: { maxUnavailable: 2 }, node });
    await scenario.complete();
    expect(mostAtOnce(scenario)).toBe(1);
  });

  it.each([
    ["in place", { maxUnavailable: 1 }],
    ["by replacement", { type: "Replace", maxSurge: 1 }],
  ])("F13: moves each pod once %s, but for those of the canary", async (_, strategy) => {
    const parts = upTo(3).map((number) => app(`app${number}`, on(...upTo(9)), { maxUnavailable: 1 }));
    const scenario = cluster(9, parts, { strategy });
    await scenario.complete();
    expect(scenario.sim.evictions.length).toBe(strategy.type ? 27 : 30);
  });
});

describe("moving ahead", () => {
  const slow = (fields) => app("slow", on(...upTo(12)), { maxUnavailable: 1, ...fields });
  const fourAtOnce = { strategy: { maxUnavailable: 4 } };

  it.each([
    ["in place", { maxUnavailable: 4 }],
    ["by replacement", { type: "Replace", maxSurge: 2 }],
  ])("lands pods on upgraded nodes %s, and only after the canary", async (_, strategy) => {
    const scenario = cluster(12, [slow({ startSeconds: 30 })], { strategy });
    await scenario.complete();
    const moves = movedAhead(scenario);
    expect(moves.length).toBeGreaterThan(3);
    for (const { replacementNode, atSeconds } of moves)
      expect(endOf(scenario, replacementNode)).toBeLessThanOrEqual(atSeconds);
  });

  it("ends a run sooner, and can be turned off", async () => {
    const parts = [slow({ startSeconds: 20 })];
    const [ahead, plain] = [true, false].map((moveAhead) =>
      cluster(12, parts, { ...fourAtOnce, rollout: { moveAhead } }),
    );
    await ahead.complete();
    await plain.complete();
    expect(movedAhead(plain)).toEqual([]);
    expect(ahead.seconds).toBeLessThan(plain.seconds);
  });

  const job = { kind: "Job", name: "batch", uid: "job-batch" };
  const hooks = { commands: [{ name: "prepare", on: ["BeforeNodeDrain"], command: ["true"] }] };
  it.each([
    ["a plain pod", true, {}, {}],
    ["a pod with a network volume", true, { claims: ["network"] }, {}],
    ["a pod with an emptyDir", false, { emptyDirs: ["scratch"] }, { drain: { emptyDir: "Delete" } }],
    ["a pod with a hostPath", false, { hostPaths: ["/data"] }, {}],
    ["a pod with a local volume", false, { claims: ["disk"] }, {}],
    ["a pod that is not Ready", false, { ready: false, trouble: "CrashLoopBackOff" }, {}],
    ["a pod with no controller", false, { owner: undefined }, { drain: { ownerless: "Delete" } }],
    ["a Job's pod", false, { owner: job }, {}],
    ["a pod marked as not safe to evict", false, { safeToEvict: false }, {}],
    ["a pod that ignores the steering", false, { placement: { tolerations: [STEER_TAINT] } }, {}],
    [
      "a pod that only an old node would take",
      false,
      { placement: { nodeSelector: { "topology.kubernetes.io/zone": "c" } } },
      {},
    ],
    ["a pod while steering is off", false, {}, { rollout: { steer: false } }],
    ["a pod whose node has a hook before its drain", false, {}, { hooks }],
  ])("S13: %s is moved ahead: %s", async (_, moves, pod, fields) => {
    const volumes = [volume("network"), volume("disk", { local: true })];
    const parts = [app("first", on(2), { pod: { hostPaths: ["/stays"] } }), app("tried", on(3), { pod }), volumes];
    const scenario = cluster(3, parts, fields);
    await scenario.complete();
    expect(scenario.tasks()[2].node).toBe("w-3");
    expect(movedAhead(scenario).map(({ pod }) => pod)).toEqual(moves ? ["default/tried-0"] : []);
  });

  it.each([
    [1, ["default/tried-0"]],
    [2, []],
  ])("S13: with %i canaries, moves %j ahead while the second worker is out", async (nodes, moved) => {
    const parts = [app("first", on(2), { pod: { hostPaths: ["/stays"] } }), app("tried", on(3))];
    const scenario = cluster(3, parts, { rollout: { canary: { nodes } } });
    await scenario.complete();
    expect(movedAhead(scenario).map(({ pod }) => pod)).toEqual(moved);
  });

  it("S13: moves no more than the upgraded nodes can hold, counting pods that are yet to be made", async () => {
    const node = { allocatable: { milliCpu: 4000, memoryBytes: 16 * GIB } };
    const pod = { requests: { milliCpu: 1000, memoryBytes: GIB } };
    // Their pods are slow enough for each to be worth moving by itself.
    const fields = { kind: "StatefulSet", maxUnavailable: 1, startSeconds: 200, pod };
    const parts = [2, 3, 3, 3, 3].map((number, index) => app(`db${index}`, on(number), fields));
    const scenario = cluster(3, parts, { node });
    await scenario.complete();
    expect(movedAhead(scenario).map(({ replacementNode }) => replacementNode)).toEqual(on(1, 1, 1));
  });

  it.each([
    [3, 3],
    [4, 0],
  ])(
    "with room for three, moves of a node's %i quick pods %i, since only an empty node saves time",
    async (pods, moved) => {
      const node = { allocatable: { milliCpu: 4000, memoryBytes: 16 * GIB } };
      const fields = { kind: "StatefulSet", startSeconds: 5, pod: { requests: { milliCpu: 1000, memoryBytes: GIB } } };
      const parts = [2, ...upTo(pods).map(() => 3)].map((number, index) => app(`db${index}`, on(number), fields));
      const scenario = cluster(3, parts, { node });
      await scenario.complete();
      expect(movedAhead(scenario).length).toBe(moved);
    },
  );

  it("gives the canary's room to the workload that sets the pace, so that none of its pods moves again", async () => {
    const node = { allocatable: { milliCpu: 5000, memoryBytes: 16 * GIB } };
    const pod = { requests: { milliCpu: 1000, memoryBytes: GIB } };
    const pacer = app("pacer", on(...upTo(12).slice(1)), {
      kind: "StatefulSet",
      maxUnavailable: 1,
      startSeconds: 200,
      pod,
    });
    const crowd = upTo(12).flatMap((number) => ["a", "b"].map((name) => app(`${name}${number}`, on(number), { pod })));
    const scenario = cluster(12, [pacer, crowd], { ...fourAtOnce, node });
    await scenario.complete();
    expect(scenario.sim.evictions.filter(({ workload }) => workload.endsWith("/pacer")).length).toBe(11);
    expect(mostAtOnce(scenario)).toBe(4);
  });

  it("takes one pod at a time from a workload without a budget", async () => {
    const scenario = cluster(3, [app("first", on(2)), app("bare", on(3, 3, 3, 3), { startSeconds: 15 })]);
    await scenario.complete();
    const moves = movedAhead(scenario);
    expect(moves.length).toBe(4);
    expect(moves.slice(1).map(({ atSeconds }) => atSeconds)).toEqual(
      moves.slice(0, -1).map(({ replacementReadySeconds }) => replacementReadySeconds),
    );
  });

  it("leaves a node that cannot be drained as it is", async () => {
    const parts = [app("stuck", on(3), { minAvailable: 1 }), app("beside", on(3)), app("first", on(2))];
    const scenario = cluster(3, parts);
    expect((await scenario.apply()).result).toBe("blocked");
    expect(scenario.sim.evictions.map(({ node }) => node)).toEqual(on(2));
  });

  it("S8: stops for a pause, and goes on after it", async () => {
    const scenario = cluster(12, [slow({ startSeconds: 30 })], fourAtOnce);
    scenario.start();
    await scenario.until(() => movedAhead(scenario).length > 0);
    await scenario.order("pause");
    const before = movedAhead(scenario).length;
    await scenario.wait(600);
    expect(movedAhead(scenario).length).toBe(before);
    await scenario.order("resume");
    await scenario.complete();
    expect(movedAhead(scenario).length).toBeGreaterThan(before);
  });

  it("S8: stops while a gate fails", async () => {
    const gates = [{ name: "storage", command: ["true"] }];
    const parts = [
      app("first", on(2), { pod: { graceSeconds: 600 } }),
      app("many", on(3, 3, 3, 3, 3, 3), { maxUnavailable: 1, startSeconds: 70 }),
    ];
    const scenario = cluster(3, parts, { gates });
    scenario.start();
    await scenario.until(() => movedAhead(scenario).length > 0);
    scenario.faults.failGate("storage");
    await scenario.wait(300);
    expect(movedAhead(scenario).length).toBe(1);
    scenario.faults.passGate("storage");
    await scenario.complete();
    expect(movedAhead(scenario).length).toBeGreaterThan(1);
  });
});

describe("the benchmark's checker", () => {
  const shape = { workers: 20, profile: "tight", seed: 1 } as const;
  const terms = { maxUnavailable: 2, nodeSeconds: NODE_SECONDS };
  let honest;

  beforeAll(async () => {
    const folder = mkdtempSync(join(tmpdir(), "refit-schedule-"));
    await writeFleet(join(folder, "fleet.json"), shape);
    honest = await planOf(join(folder, "fleet.json"));
    return () => rmSync(folder, { recursive: true });
  });

  const faultsAfter = (falsify) => {
    const input = { plan: structuredClone(honest), items: [...fleetItems(shape)], terms: { ...terms } };
    falsify(input);
    return faultsIn(input.plan, input.items, input.terms);
  };
  const each = (kind, change) => (input) => input.items.filter((item) => item.kind === kind).forEach(change);

  it("finds no fault in refit's plan", () => {
    expect(faultsAfter(() => {})).toEqual([]);
  });

  it.each([
    ["was Ready too soon", ({ plan }) => plan.evictions[0].replacementReadySeconds--],
    ["was broken", each("PodDisruptionBudget", ({ spec }) => Object.assign(spec, { maxUnavailable: 1 }))],
    ["more cpu than it has", each("Node", ({ status }) => Object.assign(status.allocatable, { cpu: "10" }))],
    ["2 workers were out at once", ({ terms }) => terms.maxUnavailable--],
    ["was changed with a pod", ({ plan }) => plan.evictions.shift()],
    ["was changed with a pod", ({ terms }) => terms.nodeSeconds++],
    ["was not upgraded exactly once", ({ plan }) => plan.steps.pop()],
    [
      "while it was cordoned",
      ({ plan }) =>
        Object.assign(plan.evictions[0], {
          replacementNode: plan.evictions[0].node,
          replacementReadySeconds: plan.evictions[0].replacementReadySeconds + 5,
        }),
    ],
    ["did not go alone", ({ plan }) => Object.assign(plan.steps.at(-1), { startSeconds: plan.evictions[0].atSeconds })],
    ["not as estimated", ({ plan }) => plan.estimate.workerSeconds--],
  ])("reports a falsified plan: %s", (fault, falsify) => {
    expect(faultsAfter(falsify).join("\n")).toContain(fault);
  });
});
