import { expect, it } from "vitest";
import { savingsText } from "./savings.ts";

it("says that a saving is an estimate, and where its setting is", () => {
  const savings = [
    { setting: "rollout.maxUnavailable", value: 5, seconds: 4510 },
    { setting: "strategy.maxSurge", object: "Pool/general", value: 2, seconds: 290 },
  ];
  expect([savingsText({ savings }), savingsText({})]).toEqual([
    "by an estimated 1h15m with rollout.maxUnavailable: 5; or by an estimated 5m with strategy.maxSurge: 2 in Pool/general",
    "",
  ]);
});
