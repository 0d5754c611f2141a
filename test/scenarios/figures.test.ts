// What is reported of a run: the same figures wherever they are shown, and no alarm in a run that goes well.
import { describe, expect, test } from "vitest";
import { runNamed } from "../../src/app/history.ts";
import { makePlan, openRun } from "../../src/app/plan/plan.ts";
import { rehearse } from "../../src/app/plan/rehearse.ts";
import { assumedTimings } from "../../src/app/plan/timings.ts";
import { liveLines } from "../../src/cli/render/live.ts";
import { statusLines } from "../../src/cli/render/status.ts";
import { validateCluster } from "../../src/core/cluster/health.ts";
import { awaitsMissingPods } from "../../src/core/drain/budgets.ts";
import { runProgressOf } from "../../src/core/report/progress.ts";
import { needsAttention } from "../../src/model/reason.ts";
import { worldOf } from "../../src/model/world/world.ts";
import { app, budget, controlPlane, NEW, OLD, specOf, workers } from "../../src/sim/testing/builders.ts";
import { Scenario } from "./testing/scenario.ts";

const REPLACE = { strategy: { type: "Replace" } };
const upgraded = (count = 1) => controlPlane(count, { version: NEW });

const taskOf = async (rig) => (await rig.record())?.run?.tasks[0];
const progressOf = async (rig) => runProgressOf(await rig.record(), rig.clock.now());
const blockedOf = async (rig) => (await rig.status()).conditions.find(({ type }) => type === "Blocked").status;
const hasUnreadyPart = (rig) => [...rig.sim.world.pods.all.values()].some((pod) => pod.component && !pod.ready);

/** As `refit apply` does: plans, and drives the run with the plan's forecast. */
async function applyWithPlan(rig) {
  const [spec, now] = [specOf(rig.fields), () => rig.clock.now()];
  const target = { kind: "dump", spec, hasManifest: true, record: await rig.record(), world: rig.sim.world, now };
  const { order, report } = await makePlan(target, { spec, purpose: "change" });
  rig.start({ open: (record) => openRun(record, order, now()) });
  await rig.wait(0);
  return report;
}

async function kill(rig) {
  rig.run.kill();
  await rig.wait(16);
}

describe("a rehearsal that begins in the middle of a step", () => {
  /** Rehearses at the first second at which each of the moments has come. */
  async function resultsAt(rig, moments) {
    const results = {};
    rig.start();
    for (const [name, hasCome] of Object.entries(moments)) {
      await rig.until(async () => hasCome((await taskOf(rig)) ?? {}));
      const view = await rig.view();
      results[name] = (await rehearse(view, assumedTimings(view))).outcome.result;
    }
    return Object.entries(results).filter(([, result]) => result !== "completed");
  }

  test("foresees no failure of a node that is being changed in place", async () => {
    const rig = new Scenario([controlPlane(), workers(1)]);
    const moments = {
      "components are down": ({ kind }) => kind === "components" && hasUnreadyPart(rig),
      "the API server starts": ({ kind, stage }) => kind === "update" && stage === "verify" && hasUnreadyPart(rig),
      "a worker's kubelet is down": () => !rig.node("w-1").ready,
    };
    expect(await resultsAt(rig, moments)).toEqual([]);
  });

  test("foresees none of a control-plane machine that joins or leaves", async () => {
    const rig = new Scenario([controlPlane()], { controlPlane: REPLACE, pools: [] });
    const moments = {
      joining: ({ stage }) => stage === "join",
      "the API server starts": ({ stage }) => stage === "verify",
      leaving: ({ stage }) => stage === "destroy",
    };
    expect(await resultsAt(rig, moments)).toEqual([]);
  });

  test("does not join a Node twice", async () => {
    const rig = new Scenario([upgraded(), workers(1)], { pools: [{ name: "workers", ...REPLACE }] });
    rig.start();
    await rig.until(async () => (await taskOf(rig))?.stage === "join");
    const { record } = await rig.view();
    rig.run.kill();
    await rig.wait(120);
    expect(rig.nodes).toHaveLength(3);
    const view = { ...(await rig.view()), record };
    expect((await rehearse(view, assumedTimings(view))).outcome.result).toBe("completed");
  });
});

describe("the time left", () => {
  test("after a kill during a step and a rerun is the rest of the work, and the time taken is the history's", async () => {
    const rig = new Scenario([upgraded(), workers(3)]);
    await applyWithPlan(rig);
    await rig.until(() => rig.tasks("finished").length === 1 && rig.nodes.some(({ ready }) => !ready));
    await kill(rig);
    const { findings, estimate } = await applyWithPlan(rig);
    expect(findings.map(({ code }) => code)).not.toContain("NodeFailed");
    expect(estimate.seconds).toBeGreaterThan(100);
    expect(await progressOf(rig)).toMatchObject({
      elapsedSeconds: Math.round(rig.seconds),
      leftSeconds: Math.round(estimate.seconds),
      lanes: [{ pool: "workers", done: 1, tasks: 3 }],
    });
    await rig.complete();
    const { seconds } = runNamed(await rig.record(), "last", rig.clock.now());
    expect(await progressOf(rig)).toMatchObject({ elapsedSeconds: seconds, lanes: [{ done: 3 }] });
  });

  test("outlasts an apply at a halt, and a resume", async () => {
    const rig = new Scenario([upgraded(), workers(3)]);
    rig.faults.failStep({ node: "w-1", step: "kubelet", times: 1 });
    await applyWithPlan(rig);
    expect((await rig.finish()).result).toBe("halted");
    const { leftSeconds } = await progressOf(rig);
    await applyWithPlan(rig);
    await rig.finish();
    await rig.order("retry", "w-1");
    rig.start({ opens: false });
    await rig.wait(0);
    expect(leftSeconds).toBeGreaterThan(100);
    expect((await progressOf(rig)).leftSeconds).toBe(leftSeconds);
  });

  test("does not fall while downloads take longer than planned", async () => {
    const rig = new Scenario([upgraded(), workers(1)], {}, { timings: { prepareSeconds: 1000 } });
    const { estimate } = await applyWithPlan(rig);
    await rig.wait(900);
    expect(await rig.whyCodes()).toContain("Preparing");
    expect((await progressOf(rig)).leftSeconds).toBe(Math.round(estimate.seconds - estimate.prepareSeconds));
  });

  test("is shown by status as by the run itself, and never as 0s", async () => {
    const rig = new Scenario([upgraded(), workers(1)]);
    rig.start();
    await rig.wait(1);
    const seen = { status: await rig.status(), reasons: [], now: rig.clock.now(), driver: "someone" };
    const texts = (leftSeconds) =>
      [statusLines({ ...seen, time: { elapsedSeconds: 780, leftSeconds } }, 200), liveLines(seen, leftSeconds)].map(
        (lines) => JSON.stringify(lines),
      );
    const both = (text) => [expect.stringContaining(`Open for 13m, ${text}`), expect.stringContaining(text)];
    expect(texts(96)).toEqual(both("about 1m36s left"));
    expect(texts(0)).toEqual(both("past its planned end"));
  });
});

describe("the counts", () => {
  test("take a node for updated only once it is back in service", async () => {
    const rig = new Scenario([upgraded(), workers(1)]);
    rig.faults.blockHook("AfterNodeReady");
    await rig.edit({ hooks: { commands: [{ name: "hook", on: ["AfterNodeReady"], command: ["true"] }] } });
    rig.start();
    await rig.untilStage("w-1", "afterReady");
    expect((await rig.status()).pools).toMatchObject([{ versions: { [NEW]: 1 }, updated: 0 }]);
    rig.faults.releaseHook("AfterNodeReady");
    await rig.complete();
    expect((await rig.status()).pools).toMatchObject([{ updated: 1 }]);
  });

  test("show components that have moved ahead of their kubelets, after an abort too", async () => {
    const rig = new Scenario([controlPlane(), workers(1)]);
    expect((await rig.status()).controlPlane.componentVersions).toBeUndefined();
    rig.start();
    await rig.until(() => rig.tasks().length === 2);
    await rig.until(async () => (await taskOf(rig)).touched);
    await rig.order("abort");
    await rig.finish();
    const status = await rig.status();
    expect(status.controlPlane).toMatchObject({ versions: { [OLD]: 3 }, componentVersions: { [OLD]: 1, [NEW]: 2 } });
    expect(JSON.stringify(statusLines({ status, reasons: [], now: 0 }, 200))).toContain(
      `kubelets 3 × ${OLD}; components `,
    );
    expect((await rig.record()).history).toMatchObject([{ result: "aborted", nodesChanged: 2 }]);
  });
});

describe("a run that goes well", () => {
  test.each([
    ["in place", {}],
    ["by replacement", { controlPlane: REPLACE }],
  ])("gives no reason that needs a person while it changes the control plane %s", async (_, fields) => {
    const rig = new Scenario([controlPlane()], { ...fields, pools: [] });
    const blocked = new Set();
    rig.start();
    await rig.until(
      async () => blocked.add(await blockedOf(rig)) && rig.tasks().length > 0 && !(await rig.record()).run,
    );
    expect([(await rig.finish()).result, ...blocked]).toEqual(["completed", "False"]);
    expect(rig.reasonsSeen).toContain("ControlPlaneRestarting");
    expect([...rig.reasonsSeen].filter((code) => needsAttention({ code }))).toEqual([]);
  });

  test("calls a restart planned only until the node has failed", async () => {
    const rig = new Scenario([controlPlane(), workers(1)], { rollout: { nodeTimeoutSeconds: 300 } });
    rig.start();
    await rig.until(async () => (await taskOf(rig))?.kind === "update" && (await taskOf(rig)).stage === "verify");
    const { node } = await taskOf(rig);
    const problems = async () => validateCluster(await rig.view());
    rig.faults.killNode(node);
    await rig.wait(10);
    expect(await problems()).toMatchObject([
      { code: "ControlPlaneRestarting", fix: expect.not.stringMatching(/forget/) },
    ]);
    expect((await rig.finish()).result).toBe("halted");
    expect(await problems()).toMatchObject([{ code: "ControlPlaneUnhealthy", fix: expect.stringMatching(/forget/) }]);
    expect((await rig.status()).conditions).toContainEqual(
      expect.objectContaining({ type: "Blocked", reason: "NodeFailed" }),
    );
  });

  test("does not call it a restart when the node dies after it was seen healthy", async () => {
    const hooks = { commands: [{ name: "hook", on: ["AfterNodeReady"], command: ["true"] }] };
    const rig = new Scenario([controlPlane(), workers(1)], { hooks });
    rig.faults.blockHook("AfterNodeReady");
    rig.start();
    await rig.until(async () => (await taskOf(rig))?.stage === "afterReady");
    rig.faults.killNode((await taskOf(rig)).node);
    await rig.wait(10);
    expect(validateCluster(await rig.view())).toMatchObject([{ code: "ControlPlaneUnhealthy" }]);
  });

  test("is not blocked while its only API server restarts", async () => {
    const rig = new Scenario([controlPlane(1), workers(1)]);
    rig.start();
    await rig.until(() => rig.sim.world.api.state === "down");
    expect([await rig.whyCodes(), await blockedOf(rig)]).toEqual([expect.arrayContaining(["ApiUnreachable"]), "False"]);
  });

  test("never waits for a budget that seems to have pods to spare", async () => {
    const nodes = Array.from({ length: 12 }, (_, index) => (index < 6 ? "w-1" : "w-2"));
    const rig = new Scenario([upgraded(), workers(2), app("web", nodes, { minAvailable: 9 })]);
    rig.start();
    await rig.until(() => rig.reasonsSeen.has("BudgetBusy"));
    await rig.wait(1);
    expect(new Set(rig.transcript.match(/waits for budget.*/g))).toEqual(
      new Set([
        "waits for budget default/web, which allows no more evictions than those under way.",
        "waits for budget default/web, which needs 9 healthy pods and has none to spare.",
      ]),
    );
  });
});

describe("a budget whose StatefulSet is recreating a pod", () => {
  const withoutLastPod = (fields) =>
    app("db", ["w-1", "w-1", "w-2"], { kind: "StatefulSet", ...fields }).filter(({ put }) => put.name !== "db-2");

  test("is busy, holds the node all the same, and blocks the run if the pod never comes", async () => {
    const rig = new Scenario([upgraded(), workers(2), withoutLastPod({ minAvailable: 2 })]);
    rig.start();
    await rig.until(() => rig.tasks("finished").length === 1);
    await rig.wait(30);
    const busy = { code: "BudgetBusy", message: expect.stringMatching(/until the missing pods of StatefulSet/) };
    expect((await rig.why("w-1")).filter(({ code }) => code.startsWith("Budget"))).toMatchObject([busy]);
    expect([rig.reasonsSeen.has("BudgetNeverAllows"), await blockedOf(rig)]).toEqual([false, "False"]);
    const { result, reasons } = await rig.finish();
    expect([result, reasons[0]]).toMatchObject(["blocked", busy]);
    expect(reasons.map(({ code }) => code)).toContain("ValidationTimedOut");
    expect(rig.tasks().map(({ node }) => node)).toEqual(["w-2"]);
  });

  test("is busy in the plan too, which warns and rehearses the whole run", async () => {
    const rig = new Scenario([upgraded(), workers(2), withoutLastPod({ minAvailable: 2 })]);
    const { ok, rehearsed, findings } = await applyWithPlan(rig);
    expect([ok, rehearsed]).toEqual([true, true]);
    expect(findings.filter(({ code }) => code.startsWith("Budget"))).toMatchObject([
      { code: "BudgetBusy", severity: "warning" },
    ]);
  });

  test.each([
    ["wants every replica", withoutLastPod({ minAvailable: 3 })],
    [
      "selects only the primary",
      [
        ...withoutLastPod().map((part) =>
          part.put.name === "db-0" ? { ...part, put: { ...part.put, labels: { app: "primary" } } } : part,
        ),
        budget("primary", { minAvailable: 1 }),
      ],
    ],
  ])("is shut for good if it %s", (_, parts) => {
    const world = worldOf(parts);
    expect([...world.pods.budgets.values()].map((one) => awaitsMissingPods(world, one))).toEqual([false]);
  });
});

test.each([
  ["w-1", ["logs", "retry", "skip", "forget"]],
  ["cp-1", ["logs", "retry", "forget"]],
])("the fix of the failed %s quotes whole commands, and only those that would be accepted", async (node, verbs) => {
  const rig = new Scenario([controlPlane(1), workers(1)]);
  rig.faults.failStep({ node, step: "kubelet" });
  const { fix } = (await rig.apply()).reasons.find(({ code }) => code === "NodeFailed");
  const commands = [...verbs.map((verb) => `node ${verb} ${node}`), "resume", "abort"];
  expect(new Set(fix.match(/`[^`]+`/g))).toEqual(new Set(commands.map((words) => `\`refit ${words}\``)));
});

test("a blocking hook says what waits and for how long, from one process to the next", async () => {
  const hooks = { commands: [{ name: "review", on: ["BeforeWorkersUpgrade"], command: ["true"] }] };
  const rig = new Scenario([upgraded(), workers(1)], { hooks });
  rig.faults.blockHook("BeforeWorkersUpgrade", { message: "change freeze" });
  rig.start();
  await rig.until(() => rig.reasonsSeen.has("HookBlocking"));
  await rig.wait(600);
  await kill(rig);
  rig.start({ opens: false });
  await rig.wait(120);
  expect((await rig.why()).filter(({ code }) => code === "HookBlocking")).toEqual([
    {
      code: "HookBlocking",
      objects: ["Hook/BeforeWorkersUpgrade"],
      message:
        "Hook BeforeWorkersUpgrade blocks: change freeze. The workers' upgrade waits for it. It has blocked for 12m.",
      fix: expect.stringContaining("asks again every 10s"),
    },
  ]);
});

test("a pool that lacks a forgotten host is told to retry it, and that gets it the host", async () => {
  const spares = { kind: "spares", spares: [{ name: "w-1" }, { name: "w-2" }] };
  const parts = [upgraded(), workers(2, { version: NEW }), spares];
  const rig = new Scenario(parts, { pools: [{ name: "workers", replicas: 2 }] }, { traits: { machines: "spares" } });
  rig.faults.killNode("w-2");
  await rig.wait(1);
  await rig.order("forget", "w-2");
  await rig.apply({ opens: false });
  const { reasons } = await rig.apply();
  expect(reasons).toMatchObject([{ code: "NoSpareMachine", fix: expect.stringContaining("`refit node retry w-2`") }]);
  expect(JSON.stringify(await rig.why())).not.toContain("Add a host");
  rig.faults.reviveNode("w-2");
  await rig.order("retry", "w-2");
  await rig.complete();
});
