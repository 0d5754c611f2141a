import { join } from "node:path";
import { beforeAll, describe, vi } from "vitest";
import { buildRefit } from "../../../../../lab/api/controller.ts";
import type { ApiLab } from "../../../../../lab/api/index.ts";
import type { BringUp } from "../played.ts";
import { faultScenarios } from "./faults.ts";
import type { Setting } from "./operator.ts";
import { topologyScenarios } from "./topologies.ts";
import { upgradeScenarios } from "./upgrades.ts";

/** They mostly wait, so they run side by side, each with a workload cluster of its own. */
export function clusterApiScenarios(lab: () => ApiLab, bringUp: BringUp, timeout: number): void {
  let setting: Setting;
  beforeAll(async () => {
    vi.stubEnv("REFIT_STATE_DIR", join(lab().folder, "state"));
    setting = { management: lab(), program: await buildRefit(lab()), bringUp };
  });
  describe("refit", { concurrent: true, timeout }, () => {
    for (const scenarios of [upgradeScenarios, topologyScenarios, faultScenarios]) scenarios(() => setting);
  });
}
