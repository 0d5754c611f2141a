import { describe, expect, test } from "vitest";
import { beginRun, preflight, withErrands } from "../../src/core/index.ts";
import { resultText } from "../../src/model/history.ts";
import { HELD_OUT_ANNOTATION } from "../../src/model/names.ts";
import { deleteNode } from "../../src/sim/hosts/nodes.ts";
import {
  app,
  controlPlane,
  inGroups,
  NEW,
  node,
  OLD,
  SELF_ROLLING,
  specOf,
  workers,
} from "../../src/sim/testing/builders.ts";
import { errands, handErrands, heldIn, startErrands } from "./testing/errands.ts";
import { Scenario } from "./testing/scenario.ts";

const pool = (strategy, fields = {}) => ({ pools: [{ name: "workers", strategy, ...fields }] });
const TWO_AT_ONCE = pool({ maxUnavailable: 2 });
const web = () => app("web", ["w-1", "w-1", "w-2", "w-3"], { maxUnavailable: 1 });
const cluster = (fields = TWO_AT_ONCE, planes = 3, options = {}) =>
  new Scenario([controlPlane(planes), workers(4), web()], fields, options);
const podsOn = (rig, name) => [...rig.sim.world.pods.onNode(name).values()].filter(({ mirror }) => !mirror);
const codes = ({ reasons }) => reasons.map(({ code }) => code);
const change = (rig, name, fields) => rig.faults.change({ kind: "node", put: { ...rig.node(name), ...fields } });

async function holding(name, ...settings) {
  const rig = cluster(...settings);
  expect((await errands(rig, "drain", name)).result).toBe("completed");
  return rig;
}

async function blockersOf(rig) {
  const view = await rig.view();
  const record = beginRun(view.record, specOf(rig.fields), { now: view.now, by: "tester" });
  return preflight({ view: { ...view, record }, hosts: undefined }).filter(({ severity }) => severity === "blocker");
}

describe("a drain", () => {
  test("empties the node, says who holds it and why, and takes the cluster to no version", async () => {
    const rig = await holding("w-1");
    expect([podsOn(rig, "w-1"), rig.node("w-1").unschedulable, rig.versions, rig.marks]).toEqual([[], true, [OLD], []]);
    expect((await rig.status()).heldOut).toMatchObject([
      { node: "w-1", by: "ana", reason: "bad DIMM", cordoned: true },
    ]);
    expect((await rig.why("w-1"))[0].message).toMatch(/held out by ana since 2026.*bad DIMM/);
    expect((await rig.record()).history).toMatchObject([
      { kind: "drain", by: "ana", reason: "bad DIMM", nodesChanged: 1 },
    ]);
  });

  test("waits for its hook, and a return calls the other", async () => {
    const on = ["BeforeNodeDrain", "AfterNodeDrain", "AfterNodeReady"];
    const rig = cluster({ hooks: { commands: [{ name: "all", on, command: ["true"] }] } });
    rig.faults.blockHook("BeforeNodeDrain", { seconds: 100 });
    await errands(rig, "drain", "w-1");
    expect(rig.seconds).toBeGreaterThan(100);
    await errands(rig, "return", "w-1");
    expect([...new Set(rig.actions.flatMap(({ call }) => call?.hook ?? []))]).toEqual(on);
  });

  test("that is interrupted holds nothing, and is finished by the next process", async () => {
    const rig = cluster();
    const run = startErrands(rig, "drain", ["w-1"]);
    await rig.untilStage("w-1", "drain");
    run.interrupt();
    await rig.finish();
    expect([heldIn(rig), rig.node("w-1").unschedulable]).toEqual([[], false]);
    await rig.complete({ opens: false });
    expect([heldIn(rig), rig.versions]).toEqual([["w-1"], [OLD]]);
  });

  test("goes no further than the limit, and names who has spent it", async () => {
    const rig = await holding("w-1", {});
    const outcome = await errands(rig, "drain", "w-2");
    expect([outcome.result, heldIn(rig)]).toEqual(["blocked", ["w-1"]]);
    expect(outcome.reasons[0]).toMatchObject({
      code: "LimitSpent",
      message: expect.stringMatching(/w-1 is held out by ana/),
    });
  });

  test("takes a dead node too, which repair then leaves alone", async () => {
    const rig = cluster({
      ...pool({ type: "Replace", maxUnavailable: 1 }, { replicas: 4 }),
      repair: { enabled: true },
    });
    rig.faults.killNode("w-1");
    await rig.wait(120);
    await errands(rig, "drain", "w-1");
    await rig.wait(3600);
    await rig.complete({});
    expect([heldIn(rig), rig.node("w-1").kubeletVersion, rig.nodes.length]).toEqual([["w-1"], OLD, 7]);
  });

  test("is refused where the group rolls by itself", async () => {
    const rig = new Scenario(inGroups([controlPlane(3), workers(3)]), {}, { traits: SELF_ROLLING });
    expect([codes(await errands(rig, "drain", "w-1")), heldIn(rig)]).toEqual([["CannotHoldOut"], []]);
  });
});

describe("a node that is held out", () => {
  test("stays out through an upgrade of the rest, and the status and the history say so", async () => {
    const rig = await holding("w-1");
    await rig.complete({ force: true });
    expect(rig.nodes.filter((one) => one.kubeletVersion === OLD || one.unschedulable).map(({ name }) => name)).toEqual([
      "w-1",
    ]);
    expect(await rig.status()).toMatchObject({ complete: false, pools: [{ desired: 4, updated: 3, available: 3 }] });
    expect(resultText((await rig.record()).history[0])).toBe("completed, but for nodes held out");
    await errands(rig, "return", "w-1");
    expect(rig.node("w-1")).toMatchObject({ unschedulable: false, kubeletVersion: OLD });
    expect(rig.node("w-1").annotations).toEqual({});
    await rig.complete({});
    expect((await rig.status()).complete).toBe(true);
  });

  test("outlasts an abort, and a lost record", async () => {
    const rig = await holding("w-1");
    rig.start();
    await rig.untilStage("w-2", "drain");
    await rig.order("abort");
    await rig.finish();
    const anew = new Scenario([...rig.sim.world.contents()], TWO_AT_ONCE);
    await anew.complete();
    expect(anew.node("w-1")).toMatchObject({ unschedulable: true, kubeletVersion: OLD });
  });

  test("blocks a plan when it spends the limit", async () => {
    expect(await blockersOf(await holding("w-1", {}))).toMatchObject([
      {
        code: "LimitSpent",
        message: expect.stringMatching(/held out by ana.*bad DIMM/),
        fix: expect.stringMatching(/node return w-1/),
      },
    ]);
  });

  test("keeps the control plane within its skew", async () => {
    const traits = { kubeletSkew: [{ fromMinor: 0, minors: 1 }] };
    const rig = await holding("w-1", { ...TWO_AT_ONCE, version: "v1.35.2", versionPath: [NEW] }, 3, { traits });
    expect(await blockersOf(rig)).toMatchObject([{ code: "VersionSkew", objects: ["Node/w-1"] }]);
    expect(codes(await rig.apply())).toContain("VersionSkew");
    expect(rig.node("cp-1").kubeletVersion).toBe(NEW);
  });

  test("is still left alone after `kubectl uncordon`, and can be drained again", async () => {
    const rig = await holding("w-1");
    rig.faults.cordon("w-1", false);
    await rig.complete({});
    expect(rig.node("w-1").kubeletVersion).toBe(OLD);
    expect((await rig.why("w-1"))[0].message).toMatch(/lifted its cordon/);
    await errands(rig, "drain", "w-1");
    expect([podsOn(rig, "w-1"), rig.node("w-1").unschedulable]).toEqual([[], true]);
    await errands(rig, "return", "w-1");
    expect(rig.node("w-1").unschedulable).toBe(false);
  });

  test("is not the one that a shrinking pool loses", async () => {
    const rig = await holding("w-4", { version: OLD, ...TWO_AT_ONCE });
    await rig.edit(pool({ maxUnavailable: 2 }, { replicas: 3 }));
    await rig.complete({});
    expect([heldIn(rig), rig.nodes.length]).toEqual([["w-4"], 6]);
  });

  test("is so whatever its annotation has been edited to", async () => {
    const rig = new Scenario([
      controlPlane(1),
      workers(2),
      node("w-9", { annotations: { [HELD_OUT_ANNOTATION]: "{oops" } }),
    ]);
    await rig.complete();
    expect([rig.node("w-9").kubeletVersion, (await rig.status()).heldOut[0].reason]).toEqual([OLD, "{oops"]);
  });
});

describe("beside an open run", () => {
  test("the process that drives it drains and returns", async () => {
    const rig = cluster();
    rig.start();
    await rig.untilStage("cp-2", "phase");
    await handErrands(rig, "drain", "w-1", "w-2");
    await rig.until(() => heldIn(rig).length === 2);
    await handErrands(rig, "return", "w-2");
    await rig.complete();
    expect([heldIn(rig), rig.node("w-1").kubeletVersion, rig.node("w-2").kubeletVersion]).toEqual([["w-1"], OLD, NEW]);
  });

  test("a worker is held out before the control plane's nodes have all had their turn", async () => {
    const rig = cluster(TWO_AT_ONCE, 5);
    rig.start();
    await rig.untilStage("cp-2", "phase");
    await handErrands(rig, "drain", "w-3");
    await rig.until(() => heldIn(rig).length === 1);
    expect(rig.tasks("finished").filter(({ kind }) => kind === "components").length).toBeLessThan(5);
  });

  test("a run that nobody drives is left as it was", async () => {
    const rig = await holding("w-1", {});
    expect((await rig.apply()).result).toBe("blocked");
    expect((await errands(rig, "return", "w-1")).result).toBe("interrupted");
    expect([heldIn(rig), rig.node("w-2").kubeletVersion]).toEqual([[], OLD]);
    await rig.complete({ opens: false });
    expect(rig.versions).toEqual([NEW]);
  });

  test("a node in flight delays a drain, and does not block its plan", async () => {
    const rig = cluster({});
    rig.start();
    await rig.until(() => rig.nodes.some((one) => one.unschedulable && !one.controlPlane));
    const view = await rig.view();
    const name = rig.nodes.find((one) => !one.unschedulable && !one.controlPlane).name;
    const asked = [{ node: name, do: "drain", by: "ana" }];
    const record = withErrands(view.record, view.record.spec, asked, { now: view.now, by: "ana" });
    const findings = preflight({ view: { ...view, record }, hosts: undefined });
    expect(findings.filter(({ code }) => code === "LimitSpent")).toMatchObject([{ severity: "warning" }]);
  });

  test("a paused run takes no errand", async () => {
    const rig = cluster();
    rig.start();
    await rig.wait(5);
    await rig.order("pause");
    await expect(handErrands(rig, "drain", "w-1")).rejects.toThrow(/is paused/);
  });
});

describe("a control-plane node", () => {
  test.each([1, 2])("of %i is refused", async (planes) => {
    const rig = cluster({}, planes);
    expect([codes(await errands(rig, "drain", "cp-1")), heldIn(rig)]).toEqual([["CannotHoldOut"], []]);
  });

  test("is refused while a peer is unhealthy", async () => {
    const rig = cluster();
    rig.faults.breakComponent("cp-2", "etcd");
    expect([(await errands(rig, "drain", "cp-1")).result, heldIn(rig)]).toEqual(["blocked", []]);
  });

  test("gives up etcd's leadership, and then holds back its peers and any version step", async () => {
    const rig = await holding("cp-1");
    expect(rig.actions.filter(({ kind }) => kind === "moveLeader")).toMatchObject([{ node: "cp-1" }]);
    expect(codes(await errands(rig, "drain", "cp-2"))).toContain("ControlPlaneHeldOut");
    await rig.order("skip", "cp-2");
    expect(await blockersOf(rig)).toMatchObject([{ code: "ControlPlaneHeldOut" }]);
    expect(codes(await rig.apply())).toContain("ControlPlaneHeldOut");
    expect(rig.actions.filter(({ kind }) => kind === "step")).toEqual([]);
    await errands(rig, "return", "cp-1");
    await rig.complete({});
    expect(rig.versions).toEqual([NEW]);
  });
});

describe("a return", () => {
  test.each([
    ["is not Ready", (rig) => rig.faults.killNode("w-1")],
    ["cannot start pods", (rig) => Object.assign(rig.sim.truth.state.hosts.get("w-1"), { cannotStartPods: true })],
  ])("leaves a node out that %s", async (_, damage) => {
    const rig = await holding("w-1");
    damage(rig);
    await rig.wait(120);
    const outcome = await errands(rig, "return", "w-1");
    expect([outcome.result, codes(outcome)[0], heldIn(rig)]).toEqual(["blocked", "CannotReturn", ["w-1"]]);
  });

  test("leaves someone else's cordon", async () => {
    const rig = cluster();
    rig.faults.cordon("w-1");
    await errands(rig, "drain", "w-1");
    await errands(rig, "return", "w-1");
    expect([heldIn(rig), rig.node("w-1").unschedulable]).toEqual([[], true]);
  });

  test("keeps the cordon of a node that is too old, until a run has upgraded it", async () => {
    const rig = await holding("w-1", { version: OLD });
    change(rig, "w-1", { kubeletVersion: "v1.29.0" });
    await errands(rig, "return", "w-1");
    expect([heldIn(rig), rig.node("w-1").unschedulable]).toEqual([[], true]);
    await rig.complete({});
    expect(rig.node("w-1")).toMatchObject({ unschedulable: false, kubeletVersion: OLD });
  });

  test("ends when the Node is deleted meanwhile", async () => {
    const rig = await holding("w-1");
    rig.faults.killNode("w-1");
    await rig.wait(120);
    startErrands(rig, "return", ["w-1"]);
    await rig.wait(10);
    deleteNode(rig.sim.truth, "w-1");
    await rig.complete();
  });
});
