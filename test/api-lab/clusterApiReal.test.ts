import { beforeAll, it } from "vitest";
import { describeApiLab } from "../../lab/api/vitest.ts";
import { startControllers } from "./testing/clusterApi/real/controllers.ts";
import { underRealControllers } from "./testing/clusterApi/real/index.ts";
import { clusterApiScenarios } from "./testing/clusterApi/scenarios/index.ts";

const TITLE = "under Cluster API's real controllers";
const folder = process.env.REFIT_CLUSTER_API;

if (folder) {
  describeApiLab(TITLE, (lab) => {
    beforeAll(() => startControllers(lab(), folder));
    clusterApiScenarios(lab, underRealControllers, 25 * 60_000);
  });
} else {
  it(TITLE, ({ skip }) => {
    const reason = "REFIT_CLUSTER_API names no folder of Cluster API's programs and manifests. See docs/api-lab.md.";
    process.stderr.write(`The tests ${TITLE} are skipped: ${reason}\n`);
    skip(reason);
  });
}
