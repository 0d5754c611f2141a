import { expect, test } from "vitest";
import { worldOf } from "../model/world/world.ts";
import { controlPlane, node, OLD, specOf } from "../sim/testing/builders.ts";
import { errandOrder } from "./errands.ts";
import { makePlan } from "./plan/plan.ts";

const spec = specOf({ version: OLD });
const world = worldOf(
  [controlPlane(1), node("w-1", { labels: { pool: "general" } }), node("w-2", { labels: { pool: "gpu" } })].flat(),
);
const target = { kind: "dump", spec, hasManifest: true, world, now: () => 0 };
const not = (key, ...values) => ({ key, operator: "NotIn", values });
const VALUES = 'The values of pool are "general" and "gpu".';

test.each([
  [not("pool", "general"), []],
  [{ key: "pool", operator: "DoesNotExist" }, []],
  [not("pool", "genral"), [`pool!=genral excludes no node. ${VALUES}`]],
  [not("pool", "gpu", "genral"), [`pool!=genral excludes no node. ${VALUES}`]],
  [not("pol", "general"), ["pol!=general excludes no node. No node has the label pol."]],
  [{ key: "gpu", operator: "DoesNotExist" }, ["!gpu excludes no node. No node has the label gpu."]],
])("a reboot's plan and a drain warn of an exclusion that excludes no node: %j", async (term, warnings) => {
  const selection = { selector: [term] };
  const maintenance = { only: true, reboot: { when: "always" } };
  const { report } = await makePlan(target, { spec, purpose: "change", maintenance, selection });
  const messages = warnings.map((text) => `The selector's term ${text}`);
  expect(report.findings.filter(({ code }) => code === "SelectorExcludesNothing")).toMatchObject(
    messages.map((message) => ({ severity: "warning", message })),
  );
  expect(errandOrder(target, { do: "drain", selection, overrides: {} }).doubts).toEqual(messages);
});
