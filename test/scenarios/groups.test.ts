import { describe, expect, it } from "vitest";
import {
  app,
  controlPlane,
  daemon,
  inGroups,
  NEW,
  OLD,
  REFILLED,
  SELF_ROLLING,
  workers,
} from "../../src/sim/testing/builders.ts";
import { Scenario } from "./testing/scenario.ts";

const NODES = ["w-1", "w-2", "w-3", "w-4"];
const parts = () => [controlPlane(), workers(4), app("web", NODES, { maxUnavailable: 1 }), daemon("network", NODES)];
const orders = (s, verb) => s.actions.filter(({ order }) => order?.do === verb).map(({ order }) => order);
const removals = (s) => s.tasks("finished").filter(({ kind }) => kind === "remove");
const machines = (s) => [...s.sim.world.machines.values()];
const isDraining = (s, pool) => async () =>
  (await s.record())?.run?.tasks.some((task) => task.pool === pool && task.stage === "drain");

describe("groups that are refilled", () => {
  const scenario = (fields = {}, more = parts(), groups = {}) =>
    new Scenario(inGroups(more, groups), fields, { traits: REFILLED });
  const updated = (s, ...pools) => {
    for (const pool of pools) s.faults.updateTemplate(pool, NEW);
    return s;
  };

  it("roll the control plane, stop until the workers' templates are updated, and then roll those", async () => {
    const s = updated(scenario(), "control-plane");
    s.faults.slowApiServer(240);
    const { result, reasons } = await s.apply();
    expect([result, reasons[0]?.code, reasons[0]?.objects[0]]).toEqual([
      "stopped",
      "TemplateNotUpdated",
      "Group/workers",
    ]);
    expect(removals(s).map(({ node }) => node)).toEqual(["cp-1", "cp-2", "cp-3"]);
    await updated(s, "workers").complete({});
    expect(s.versions).toEqual([NEW]);
    expect((await s.status()).complete).toBe(true);
    expect(orders(s, "detach")).toHaveLength(4);
    expect(orders(s, "withdraw")).toHaveLength(7);
    await s.expectTranscript("refilled-groups");
  });

  it("touch nothing while the control plane's template is old, or past the step", async () => {
    const s = scenario();
    expect(await s.apply()).toMatchObject({ result: "blocked", reasons: [{ code: "TemplateNotUpdated" }, {}] });
    s.faults.updateTemplate("control-plane", "v1.35.0");
    expect((await s.apply()).reasons[0].code).toBe("TemplateAhead");
    expect(s.tasks()).toEqual([]);
  });

  it("tell a template's version from a machine when the provider cannot", async () => {
    const s = scenario({}, parts(), { "control-plane": { version: undefined } });
    expect((await s.apply()).reasons[0].message).toBe(
      `Group/control-plane would still make machines at ${OLD}, not ${NEW}.`,
    );
  });

  it("leave a deferred control plane alone, unless it needs the version", async () => {
    const current = [controlPlane(3, { version: NEW }), workers(2)];
    const s = updated(scenario({ controlPlane: { defer: true } }, current), "control-plane", "workers");
    expect((await s.apply({ force: true })).result).toBe("completed");
    expect(removals(s).map(({ pool }) => pool)).toEqual(["workers", "workers"]);
    const behind = updated(scenario({ controlPlane: { defer: true } }), "control-plane", "workers");
    await behind.complete({});
    expect(behind.versions).toEqual([NEW]);
  });

  it("use both limits once the canary has passed", async () => {
    const pools = [{ name: "workers", strategy: { maxSurge: 2, maxUnavailable: 2 } }];
    const s = updated(scenario({ pools }, [controlPlane(3, { version: NEW }), workers(12)]), "workers");
    let most = 0;
    s.start();
    while (!s.run.outcome) {
      most = Math.max(most, machines(s).filter(({ state }) => state === "provisioning").length);
      await s.wait(5);
    }
    expect([s.run.outcome.result, most, s.nodes.length]).toEqual(["completed", 4, 15]);
  });

  it("roll a group of API servers with the control plane, whatever its place in the list", async () => {
    const all = [parts(), workers(2, { pool: "api" })];
    const s = scenario({ pools: [{ name: "workers" }, { name: "api" }] }, all, { api: { servesApi: true } });
    await updated(s, "control-plane", "api", "workers").complete();
    expect([...new Set(removals(s).map(({ pool }) => pool))]).toEqual(["control-plane", "api", "workers"]);
  });

  it("put a node back into its load balancers when its drain is aborted", async () => {
    const pools = [{ name: "workers", strategy: { maxSurge: 0 } }];
    const s = updated(scenario({ pools }), "control-plane", "workers");
    s.start();
    await s.until(isDraining(s, "workers"));
    await s.order("abort");
    expect((await s.finish()).result).toBe("aborted");
    expect(orders(s, "restore")).toEqual(
      orders(s, "withdraw")
        .slice(3)
        .map((order) => ({ ...order, do: "restore" })),
    );
    expect(orders(s, "restore")).toHaveLength(1);
  });

  it("halt on a new machine that never becomes Ready, with no old one lost", async () => {
    const s = updated(scenario({}, [controlPlane(3, { version: NEW }), workers(4)]), "workers");
    s.faults.neverReady();
    expect((await s.apply()).result).toBe("halted");
    expect([orders(s, "detach").length, removals(s)]).toEqual([1, []]);
  });

  it("replace a lone control-plane node without taking it out of its load balancer", async () => {
    const s = updated(scenario({}, [controlPlane(1), workers(1)]), "control-plane", "workers");
    await s.complete();
    expect([s.versions, orders(s, "withdraw")]).toEqual([[NEW], [{ do: "withdraw", machine: "id-w-1" }]]);
  });

  it("count no Node as a stand-in before its machine is known", async () => {
    const s = updated(scenario({}, [controlPlane(3, { version: NEW }), workers(2)]), "workers");
    s.faults.change(workers(3, { version: NEW })[2]);
    s.start();
    await s.wait(60);
    expect([orders(s, "detach").length, s.tasks()]).toEqual([1, []]);
  });

  it("replace every machine once under --force", async () => {
    const s = scenario({ version: OLD });
    await s.complete({ force: true });
    expect(removals(s)).toHaveLength(7);
  });
});

describe("groups that roll by themselves", () => {
  const limits = { surge: 1, unavailable: 0 };
  const scenario = (fields = {}, more = parts(), own = {}) =>
    new Scenario(inGroups(more, { "control-plane": { limits }, workers: { limits, ...own } }), fields, {
      traits: SELF_ROLLING,
    });

  it("are given one minor at a time, the control plane first, and drained by refit", async () => {
    const s = scenario({ version: "v1.35.1", versionPath: [NEW] });
    await s.complete();
    expect(orders(s, "setVersion").map(({ pool, version }) => `${pool} ${version}`)).toEqual([
      `control-plane ${NEW}`,
      `workers ${NEW}`,
      "control-plane v1.35.1",
      "workers v1.35.1",
    ]);
    expect([s.versions, removals(s).length]).toEqual([["v1.35.1"], 14]);
    expect((await s.status()).complete).toBe(true);
    await s.expectTranscript("self-rolling-groups");
  });

  it("are steered away from a node that cannot be drained, until it is the last", async () => {
    const s = scenario({}, [parts(), app("db", ["w-1"], { minAvailable: 1 })]);
    const { result, reasons } = await s.apply();
    expect([result, reasons.some(({ code }) => code === "BudgetNeverAllows")]).toEqual(["blocked", true]);
    expect(s.nodes.filter(({ kubeletVersion }) => kubeletVersion === OLD)).toMatchObject([
      { name: "w-1", unschedulable: false },
    ]);
    expect(s.sim.world.machines.get("w-1").member.preDrainHooked).toBe(true);
  });

  it("keep their gates through a pause, and lose them at an abort", async () => {
    const s = scenario();
    s.start();
    await s.until(isDraining(s, "workers"));
    await s.order("pause");
    await s.wait(3600);
    expect(machines(s).filter(({ member }) => member.preDrainHooked)).toHaveLength(4);
    await s.order("abort");
    expect((await s.finish()).result).toBe("aborted");
    expect(machines(s).filter(({ member }) => member.preDrainHooked || member.nominated)).toEqual([]);
  });

  it("wait behind a failing gate with their machines in service", async () => {
    const s = scenario({ gates: [{ name: "slo", pools: ["workers"], command: ["true"] }] });
    s.start();
    await s.until(() => removals(s).length === 4);
    s.faults.failGate("slo");
    await s.wait(7200);
    expect([removals(s).length, await s.whyCodes()]).toEqual([4, expect.arrayContaining(["GateFailing"])]);
    s.faults.passGate("slo");
    await s.complete();
  });

  it("have their machines deleted by refit when they wait for that", async () => {
    const s = scenario({}, parts(), { onDelete: true });
    await s.complete();
    expect([s.versions, s.nodes.length]).toEqual([[NEW], 7]);
  });

  it("get no gate, which would hold up repair, before they may begin", async () => {
    const s = scenario({ gates: [{ name: "slo", command: ["true"] }] });
    s.faults.failGate("slo");
    s.start();
    await s.wait(120);
    expect([orders(s, "mark"), await s.whyCodes()]).toEqual([[], expect.arrayContaining(["GateFailing"])]);
  });

  it.each([false, true])(
    "lose no more machines once a new one has the old kubelet (onDelete: %s)",
    async (onDelete) => {
      const s = scenario({}, [controlPlane(3, { version: NEW }), workers(4)], { onDelete });
      const fresh = () => s.nodes.find(({ name }) => name.startsWith("workers-"));
      s.start();
      await s.until(() => s.tasks("finished").some(({ kind }) => kind === "add"));
      s.faults.change({ kind: "node", put: { ...fresh(), kubeletVersion: OLD } });
      const begun = s.tasks("started").filter(({ kind }) => kind === "remove").length;
      const { result, reasons } = await s.finish();
      expect([result, reasons[0]?.code, removals(s).length]).toEqual(["blocked", "MachineNotJoined", begun]);
    },
  );

  const workersOnly = (fields = {}, count = 2, own = {}) =>
    scenario(fields, [controlPlane(3, { version: NEW }), workers(count)], own);
  const setGroup = (s, pool, change) =>
    s.faults.change({
      kind: "groups",
      groups: s.sim.world.groups.map((group) => (group.pool === pool ? { ...group, ...change } : group)),
    });
  const reason = (code) => ({ code, objects: ["Cluster/test"], message: `${code} holds.`, fix: "Lift it." });

  it.each([
    ["before", false],
    ["after", true],
  ])("get past a node that dies %s the group has chosen the healthy one", async (_, isUnwatched) => {
    const s = workersOnly();
    const run = s.start();
    await s.until(() => orders(s, "setVersion").length > 0);
    const dead = machines(s).find(({ pool, member }) => pool === "workers" && member.outdated && !member.nominated);
    if (isUnwatched) run.kill();
    s.faults.killNode(dead.node);
    await s.until(() => machines(s).some(({ state }) => state === "deleting"));
    expect(machines(s).find(({ state }) => state === "deleting").node === dead.node).toBe(!isUnwatched);
    if (isUnwatched) s.start({ opens: false });
    expect([(await s.finish()).result, s.versions, removals(s)[0].node]).toEqual(["completed", [NEW], dead.node]);
  });

  it("are given a version again only inside the window", async () => {
    const s = workersOnly({ windows: [{ start: "00:00", end: "00:02", timeZone: "UTC" }] });
    s.start();
    await s.until(() => {
      // As a GitOps controller would.
      if (s.sim.world.groups.every(({ version }) => version === NEW)) setGroup(s, "workers", { version: OLD });
      return s.seconds > 600;
    });
    const times = s.actions.filter(({ order }) => order?.do === "setVersion").map(({ seconds }) => seconds);
    expect([times.length > 1, times.filter((seconds) => seconds > 120)]).toEqual([true, []]);
    expect(await s.whyCodes()).toContain("OutsideWindow");
  });

  it("get their drained node back while they are paused, for however long", async () => {
    const s = scenario();
    s.start();
    await s.until(isDraining(s, "workers"));
    setGroup(s, "workers", { suspended: reason("Paused") });
    await s.wait(7200);
    expect([removals(s).length, s.nodes.filter(({ unschedulable }) => unschedulable)]).toEqual([3, []]);
    expect([s.run.outcome, await s.whyCodes()]).toEqual([undefined, expect.arrayContaining(["Paused"])]);
    setGroup(s, "workers", { suspended: undefined });
    expect((await s.finish()).result).toBe("completed");
  });

  it.each([
    ["an interrupt", "Paused", "interrupted"],
    ["an abort", "Paused", "aborted"],
    ["their deletion", "ClusterDeleting", "blocked"],
  ])("let %s end the run while they hold a machine that refit has drained", async (_, code, result) => {
    const s = workersOnly();
    const run = s.start({ line: { delaySeconds: () => 2 } });
    await s.until(async () => (await s.record())?.run?.tasks.some(({ kind, touched }) => kind === "remove" && touched));
    setGroup(s, "workers", { suspended: reason(code) });
    if (result === "interrupted") run.interrupt();
    if (result === "aborted") await s.order("abort");
    expect((await s.finish(3600)).result).toBe(result);
  });

  it("keep the run open until their own last hook has let go", async () => {
    const s = workersOnly();
    setGroup(s, "control-plane", { finishing: reason("HookBlocking") });
    s.start();
    await s.wait(7200);
    expect([s.versions, s.run.outcome, await s.whyCodes()]).toEqual([[NEW], undefined, ["HookBlocking"]]);
    setGroup(s, "control-plane", { finishing: undefined });
    expect((await s.finish()).result).toBe("completed");
  });

  it("refuse --force", async () => {
    const { reasons } = await scenario({ version: OLD }).apply({ force: true });
    expect(reasons.map(({ code }) => code)).toEqual(["StrategyUnsupported"]);
  });
});
