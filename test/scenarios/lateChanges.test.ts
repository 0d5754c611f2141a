import { describe, expect, it } from "vitest";
import { RETRYABLE, RefitError } from "../../src/model/errors.ts";
import {
  app,
  controlPlane,
  inGroups,
  NEW,
  OLD,
  REFILLED,
  SELF_ROLLING,
  workers,
} from "../../src/sim/testing/builders.ts";
import { Scenario } from "./testing/scenario.ts";

const hooks = { commands: [{ name: "check", on: ["BeforeNodeDrain", "AfterNodeDrain"], command: ["true"] }] };

function refilled(parts, fields = {}) {
  const s = new Scenario(inGroups(parts), fields, { traits: REFILLED });
  for (const pool of ["control-plane", "workers"]) s.faults.updateTemplate(pool, NEW);
  return s;
}

describe("a control-plane node that vanishes with its Node while another is in hand", () => {
  it.each([
    ["BeforeNodeDrain", "beforeDrain"],
    ["AfterNodeDrain", "afterDrain"],
  ])("is refilled before that one goes on from %s", async (hook, stage) => {
    const s = refilled([controlPlane(), workers(1)], { hooks });
    s.faults.blockHook(hook);
    s.start();
    await s.untilStage("cp-1", stage);
    s.faults.scaleDown("cp-2");
    s.faults.releaseHook(hook);
    await s.complete();
    expect([s.versions, s.nodes.length]).toEqual([[NEW], 4]);
  });

  it("still counts in etcd, so that one gets no further step", async () => {
    const s = new Scenario([controlPlane(), workers(1)], { controlPlane: { strategy: { reboot: true } } });
    const steps = (name) => s.actions.filter(({ step }) => step?.name === name).map(({ step }) => step.node);
    s.start();
    await s.until(() => steps("kubelet").length > 0);
    const lost = steps("kubelet")[0] === "cp-3" ? "cp-2" : "cp-3";
    s.faults.killNode(lost);
    s.faults.change({ kind: "node", drop: lost });
    await s.wait(600);
    expect([steps("reboot"), await s.whyCodes()]).toEqual([[], expect.arrayContaining(["EtcdUnhealthy"])]);
  });
});

it("cordons a control-plane node after a long hook only once a peer that restarted is steady", async () => {
  const s = new Scenario([controlPlane(), workers(1)], { hooks });
  s.faults.blockHook("BeforeNodeDrain");
  s.start();
  await s.untilStage("cp-1", "beforeDrain");
  s.run.kill();
  s.faults.killNode("cp-3");
  s.faults.reviveNode("cp-3");
  await s.until(() => s.sim.truth.state.planes.get("cp-3").state === "serving");
  const servesAt = s.seconds;
  s.faults.releaseHook("BeforeNodeDrain");
  await s.complete({});
  const cordon = s.actions.find(({ edit }) => edit?.add?.includes("cordon"));
  expect(cordon.seconds - servesAt).toBeGreaterThanOrEqual(15);
});

it("sends a failed cordon again only while the control plane is still healthy", async () => {
  const s = new Scenario([controlPlane(3, { version: NEW }), workers(1)]);
  let refusals = 0;
  const intercept = ({ edit }, when) => {
    if (when !== "before" || !edit?.add?.includes("cordon") || refusals === 4) return;
    if (++refusals === 4) s.faults.breakComponent("cp-2", "etcd");
    throw new RefitError(RETRYABLE, "the server is overloaded");
  };
  s.start({ line: { intercept } });
  await s.until(() => refusals === 4);
  await s.wait(120);
  expect(s.node("w-1").unschedulable).toBe(false);
  s.faults.breakComponent("cp-2", "etcd", false);
  await s.complete();
});

it("sends a control-plane node its next step only once a peer that restarted meanwhile is steady", async () => {
  const s = new Scenario([controlPlane(), workers(1)], { controlPlane: { strategy: { reboot: true } } });
  const steps = (name) => s.actions.filter(({ step }) => step?.name === name);
  s.start();
  await s.until(() => steps("kubelet").length > 0);
  s.faults.killNode("cp-3");
  await s.wait(120);
  s.faults.reviveNode("cp-3");
  await s.until(() => s.sim.truth.state.planes.get("cp-3").state === "serving");
  const servesAt = s.seconds;
  await s.until(() => steps("reboot").length > 0);
  expect(steps("reboot")[0].seconds - servesAt).toBeGreaterThanOrEqual(14);
});

describe("a removal that is resumed", () => {
  it("drains the pods that came while nobody was watching", async () => {
    const pools = [{ name: "workers", strategy: { type: "Replace" } }];
    const nodes = [controlPlane(3, { version: NEW }), workers(1)];
    const spares = ["w-1", "spare"].map((name) => ({ name }));
    const s = new Scenario([nodes, { kind: "spares", spares }], { pools }, { traits: { machines: "spares" } });
    s.faults.failStep({ node: "w-1", step: "reset" });
    expect((await s.apply()).result).toBe("halted");
    s.faults.cordon("w-1", false);
    for (const change of app("web", ["w-1"])) s.faults.change(change);
    s.faults.cordon("w-1");
    await s.order("retry", "w-1");
    await s.complete({});
    expect(s.actions.filter(({ kind }) => kind === "evict")).toHaveLength(1);
  });

  it("F01: drains them before the etcd member goes", async () => {
    const s = new Scenario([controlPlane(), workers(1)], { controlPlane: { strategy: { type: "Replace" } } });
    let node = "";
    const intercept = (action) => {
      if (action.kind !== "removeMember") return;
      node = s.sim.truth.state.etcd.members.find(({ id }) => id === action.memberId).node;
      s.run.kill();
    };
    s.start({ line: { intercept } });
    await s.until(() => node);
    const hasMember = () => s.sim.truth.state.etcd.members.some((member) => member.node === node);
    s.faults.cordon(node, false);
    for (const change of app("web", [node])) s.faults.change(change);
    await s.wait(60);
    s.start();
    await s.until(() => s.actions.some(({ kind }) => kind === "evict"));
    expect(hasMember()).toBe(true);
    await s.complete();
  });

  it.each(["afterDrain", "destroy"])("leaves alone a new machine that has taken the name (%s)", async (stage) => {
    const s = refilled([controlPlane(3, { version: NEW }), workers(1)], { hooks });
    const [node, machine] = [s.node("w-1"), s.sim.world.machines.get("w-1")];
    if (stage === "afterDrain") s.faults.blockHook("AfterNodeDrain");
    s.start();
    await s.untilStage("w-1", stage);
    s.run.kill();
    s.faults.releaseHook("AfterNodeDrain");
    s.faults.scaleDown("w-1");
    await s.wait(600);
    const member = { ...machine.member, id: "second", outdated: false };
    const fresh = { uid: "second", kubeletVersion: NEW, member: { pool: "workers", outdated: false } };
    s.faults.change({ kind: "machine", put: { ...machine, member } });
    s.faults.change({ kind: "node", put: { ...node, ...fresh } });
    const before = s.actions.length;
    await s.complete({});
    expect(s.actions.slice(before).filter(({ edit }) => edit?.add?.includes("cordon"))).toEqual([]);
    expect(s.node("w-1").uid).toBe("second");
  });
});

describe("a group that rolls by itself, and takes a cordoned node for available", () => {
  const limits = { surge: 1, unavailable: 0 };
  const scenario = (nodes) =>
    new Scenario(
      inGroups([controlPlane(3, { version: NEW }), nodes], { workers: { limits } }),
      {},
      { traits: SELF_ROLLING },
    );

  it.each(["w-1", "w-4"])("is made to choose it first (%s)", async (node) => {
    const s = scenario([workers(4), app("web", [node, node])]);
    s.faults.cordon(node);
    await s.complete();
    expect(s.versions).toEqual([NEW]);
  });

  it("is not blamed for the limit that the node takes up", async () => {
    const s = scenario(workers(4));
    s.start();
    await s.until(() => s.tasks("finished").some(({ kind }) => kind === "remove"));
    const { name } = s.nodes.find((node) => !node.controlPlane && node.kubeletVersion === NEW);
    s.faults.cordon(name);
    const { result, reasons } = await s.finish();
    expect([result, reasons[0]]).toMatchObject([
      "blocked",
      { code: "LimitSpent", objects: ["Pool/workers", `Node/${name}`] },
    ]);
  });
});

describe.each([
  ["a few, for a moment", -2, 30],
  ["most of the pool, for long", 2, 300],
])("old nodes that are not Ready: %s", (_, from, seconds) => {
  const parts = () => [controlPlane(3, { version: NEW }), workers(9)];
  const pools = [{ name: "workers", strategy: { type: "Replace" } }];

  it.each([
    ["groups", () => refilled(parts())],
    ["machines on demand", () => new Scenario(parts(), { pools })],
  ])("are not removed past the limit (%s)", async (_, scenario) => {
    const s = scenario();
    const removals = (kind) => s.tasks(kind).filter((task) => task.kind === "remove");
    s.start();
    await s.until(() => removals("finished").length > 0);
    const names = s.nodes
      .filter(({ kubeletVersion }) => kubeletVersion === OLD)
      .map(({ name }) => name)
      .slice(from);
    const setReady = (ready) => {
      for (const node of names.flatMap((name) => s.node(name) ?? []))
        s.faults.change({ kind: "node", put: { ...node, ready, readyChangedAt: s.clock.now() } });
    };
    setReady(false);
    await s.wait(seconds);
    expect(removals("started").filter(({ node }) => names.includes(node))).toEqual([]);
    setReady(true);
    await s.complete();
  });
});

it.each([
  ["aws:///zone-a/another", 1],
  [undefined, 0],
])("removes an old machine that has no Node only if no Node could be its own (%s)", async (providerId, removed) => {
  const s = refilled([controlPlane(3, { version: NEW }), workers(1)]);
  const [node, machine] = [s.node("w-1"), s.sim.world.machines.get("w-1")];
  const member = { ...machine.member, id: "lost", outdated: true };
  s.faults.change({ kind: "machine", put: { ...machine, name: "lost", node: "lost", member } });
  const stranger = { name: "other", uid: "other", kubeletVersion: NEW, member: undefined, providerId };
  s.faults.change({ kind: "node", put: { ...node, ...stranger } });
  await s.apply();
  expect(s.tasks().filter((task) => task.node === "lost")).toHaveLength(removed);
});

it("scales a control plane in place whose kubelets have a build suffix", async () => {
  const nodes = [controlPlane(1, { version: `${NEW}+build1` }), workers(1, { version: NEW })];
  const s = new Scenario(nodes, { controlPlane: { replicas: 3 } });
  await s.complete();
  expect(s.nodes.filter((node) => node.controlPlane)).toHaveLength(3);
});

it("counts a group's new machine whose kubelet has a build suffix", async () => {
  const s = refilled([controlPlane(3, { version: NEW }), workers(2)]);
  s.faults.updateTemplate("workers", `${NEW}+build1`);
  await s.complete();
  expect(s.tasks("finished").filter(({ kind }) => kind === "add")).toHaveLength(2);
});
