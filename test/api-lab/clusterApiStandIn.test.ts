import { beforeAll } from "vitest";
import { describeApiLab } from "../../lab/api/vitest.ts";
import { UPSTREAM } from "../upstream/testing/folder.ts";
import { clusterApiScenarios } from "./testing/clusterApi/scenarios/index.ts";
import { installCrds } from "./testing/clusterApi/standIn/crds.ts";
import { underStandIn } from "./testing/clusterApi/standIn/index.ts";

describeApiLab("under a stand-in for Cluster API", (lab) => {
  beforeAll(() => installCrds(lab(), UPSTREAM));
  clusterApiScenarios(lab, underStandIn, 8 * 60_000);
});
