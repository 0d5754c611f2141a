import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { fleetText } from "../../bench/fleet.ts";
import { fullDump } from "../../bench/fullFleet.ts";
import { openRun } from "../../src/app/plan/plan.ts";
import { rehearse } from "../../src/app/plan/rehearse.ts";
import { assumedTimings } from "../../src/app/plan/timings.ts";
import { openDump } from "../../src/app/target/copies.ts";
import { viewWith } from "../../src/app/target/target.ts";
import { RETRYABLE, RefitError } from "../../src/model/errors.ts";
import { ZONE_LABEL } from "../../src/model/names.ts";
import { GIB } from "../../src/sim/objects.ts";
import { app, controlPlane, NEW, START, volume, workers } from "../../src/sim/testing/builders.ts";
import { Scenario } from "./testing/scenario.ts";

const requests = { milliCpu: 1000, memoryBytes: GIB };
const on = (...numbers) => numbers.map((number) => `w-${number}`);
const order = (scenario) => scenario.tasks().map(({ node }) => node);

/** Each worker holds four pods. w-1 and w-4 are in zone a, w-2 and w-5 in b, w-3 and w-6 in c. */
function cluster(count, parts, maxUnavailable = 1) {
  const nodes = workers(count, { allocatable: { milliCpu: 4000, memoryBytes: 16 * GIB } });
  const spec = { pools: [{ name: "workers", strategy: { maxUnavailable } }] };
  return new Scenario([controlPlane(1, { version: NEW }), nodes, parts], spec, { timings: { nodeSeconds: 120 } });
}

function volumeIn(zone, name) {
  const nodeAffinity = [{ labels: [{ key: ZONE_LABEL, operator: "In", values: [zone] }], names: [] }];
  return volume(name, { nodeAffinity, singleWriter: false });
}

/** A StatefulSet that may lose one pod at a time. Each pod has a volume in the zone of its node. */
function zonal(name, homes) {
  const zoneOf = (node) => "abc"[(Number(node.slice(2)) - 1) % 3];
  const bound = (pod) => ({ ...pod, claims: [`${name}-${zoneOf(pod.node)}`] });
  const fields = { kind: "StatefulSet", maxUnavailable: 1, startSeconds: 1, pod: { requests, graceSeconds: 1 } };
  return [
    ...app(name, homes, fields).map((change) =>
      change.kind === "pod" ? { ...change, put: bound(change.put) } : change,
    ),
    ...["a", "b", "c"].map((zone) => volumeIn(zone, `${name}-${zone}`)),
  ];
}

/** Single pods that may run anywhere. */
const fillers = (node, count, fields = {}) =>
  Array.from({ length: count }, (_, index) => app(`${node}-${index}`, [node], { pod: { requests, ...fields } }));

describe("a drain that would stall", () => {
  it("is put off until another node of the zone has come back with room", async () => {
    const slow = { graceSeconds: 30 };
    const parts = [zonal("db", on(1, 1, 2)), fillers("w-4", 4, slow)];
    for (const node of on(2, 3)) parts.push(fillers(node, 1, slow));
    const scenario = cluster(4, parts);
    await scenario.complete();
    expect(order(scenario).indexOf("w-4")).toBeLessThan(order(scenario).indexOf("w-1"));
  });

  it("S5: is never begun while nothing can make room, and is named", async () => {
    const scenario = cluster(3, [zonal("db", on(1, 1, 2))]);
    const { result, reasons } = await scenario.apply();
    expect([result, order(scenario).toSorted()]).toEqual(["blocked", on(2, 3)]);
    expect(reasons[0]).toMatchObject({
      code: "StallPredicted",
      message:
        "A drain of w-1 would stall: no other node could run 2 pods of StatefulSet/default/db on it, and budget default/db lets only 1 be unavailable.",
    });
  });

  it("is tried all the same once the prediction is waived", async () => {
    const scenario = cluster(3, [zonal("db", on(1, 1, 2))]);
    const { reasons } = await scenario.apply({ accepted: ["StallPredicted:StatefulSet/default/db"] });
    expect([reasons[0].code, order(scenario).includes("w-1")]).toEqual(["DrainTimedOut", true]);
  });

  it("is predicted by a rehearsal, with the budget that would let it end", async () => {
    const scenario = cluster(3, [zonal("db", on(1, 1, 2))]);
    const now = await scenario.view();
    const view = { ...now, record: openRun(undefined, { spec: now.record.spec, purpose: "change" }, now.now) };
    const { stalls } = await rehearse(view, assumedTimings(view));
    expect(stalls).toMatchObject([
      {
        subject: "StatefulSet/default/db",
        nodes: on(1),
        misfit: { wantsNode: "inEachZone" },
        budget: { name: "db", limit: { maxUnavailable: 2 } },
      },
    ]);
  });

  it("is not one whose budget lets its pods wait for their own node", async () => {
    const scenario = cluster(3, [zonal("db", on(1))]);
    await scenario.complete();
    expect(scenario.sim.evictions.map(({ replacementNode }) => replacementNode)).toEqual(on(1));
  });
});

/** Only w-1 is old. Two of db's pods need the two places on w-4, where the scheduler would also put w-1's other pod. */
function lastOfItsZone() {
  const others = [fillers("w-1", 1), fillers("w-2", 2), fillers("w-3", 3), fillers("w-4", 2)];
  const scenario = cluster(4, [zonal("db", on(1, 1, 1, 2)), ...others]);
  for (const name of on(2, 3, 4))
    scenario.faults.change({ kind: "node", put: { ...scenario.node(name), kubeletVersion: NEW } });
  return scenario;
}

it("evicts a node's zonal pods before a pod that could take their room", async () => {
  const scenario = lastOfItsZone();
  await scenario.complete();
  const [first, second] = scenario.sim.evictions;
  expect([first, second]).toMatchObject(Array(2).fill({ workload: "StatefulSet/default/db", replacementNode: "w-4" }));
});

it("lets a node's other pods go when its zonal pods are held up by something else", async () => {
  const scenario = lastOfItsZone();
  const intercept = ({ kind, pod }) => {
    if (kind === "evict" && pod.name.startsWith("db")) throw new RefitError(RETRYABLE, "a webhook does not answer");
  };
  scenario.start({ line: { intercept } });
  await scenario.wait(300);
  expect(await scenario.why("w-1")).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining("whose room it could take") }),
  );
  await scenario.wait(600);
  expect(scenario.sim.evictions).toMatchObject([{ workload: "Deployment/default/w-1-0" }]);
});

it("does not run together two drains that would each hold a budget that the other needs", async () => {
  // Each of the two workloads has one pod in zone b and one in zone c, and no zone has a second node.
  const parts = [zonal("x", on(2, 3)), zonal("y", on(3, 2))];
  const scenario = cluster(3, parts, 2);
  await scenario.complete();
  const [, second, third] = scenario.tasks();
  expect(third.seconds - second.seconds).toBeGreaterThan(120);
});

describe("a generated cluster that is 85% full and has zonal volumes", () => {
  async function rehearsalOf(shape, moveAhead) {
    const folder = mkdtempSync(join(tmpdir(), "refit-full-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const file = join(folder, "fleet.json");
    writeFileSync(file, fullDump([...fleetText({ profile: "tight", ...shape })].join(""), 85));
    const target = { ...(await openDump(file, undefined, { to: NEW })), now: () => START };
    const spec = { ...target.spec, rollout: { ...target.spec.rollout, moveAhead } };
    const view = viewWith(target, openRun(undefined, { spec, purpose: "change" }, START));
    const rehearsal = await rehearse(view, assumedTimings(view, 120));
    expect(rehearsal.outcome.result).toBe("completed");
    return rehearsal;
  }

  it.each([1, 2])("gets through, no slower for moving pods ahead (seed %i)", async (seed) => {
    const shape = { workers: 50, seed };
    const [ahead, plain] = [await rehearsalOf(shape, true), await rehearsalOf(shape, false)];
    expect(ahead.seconds).toBeLessThanOrEqual(1.03 * plain.seconds);
  });

  it("has no pod moved ahead if it is small", async () => {
    const shape = { workers: 21, seed: 2 };
    const [ahead, plain] = [await rehearsalOf(shape, true), await rehearsalOf(shape, false)];
    expect(ahead.evictions).toEqual(plain.evictions);
  });
});
