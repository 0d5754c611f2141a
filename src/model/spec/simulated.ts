import { z } from "zod";
import { CLUSTER_HOOKS, NODE_HOOKS } from "./hooks.ts";
import {
  fitTogether,
  limit,
  MOST_NODES,
  MOST_SIMULATED_PODS,
  name,
  poolName,
  replicas,
  seconds,
  uniqueNames,
  version,
} from "./scalars.ts";

const workload = z.strictObject({
  name: name.describe("Also its pods' `app` label."),
  kind: z.enum(["Deployment", "StatefulSet"]).default("Deployment").describe("What makes its pods."),
  replicas: replicas.default(2).describe("How many pods it has."),
  pool: poolName.optional().describe("The pool that its pods must run in; by default any."),
  minAvailable: limit.optional().describe("Gives it a PodDisruptionBudget."),
  maxUnavailable: limit.optional().describe("Gives it a PodDisruptionBudget, unless `minAvailable` does."),
  startSeconds: seconds.default(15).describe("How long a pod takes to become Ready."),
  unhealthy: replicas.default(0).describe("How many of its pods are crash-looping."),
});
export type SimulatedWorkload = z.output<typeof workload>;

const faults = z.strictObject({
  failStepOn: z.array(name).default([]).describe("Nodes on which a step fails once."),
  cordoned: z.array(name).default([]).describe("Nodes that an operator has cordoned."),
  dead: z.array(name).default([]).describe("Nodes whose machine has no power."),
  needReboot: z.array(name).optional().describe("Nodes whose host says that it needs a reboot."),
  haveUpdates: z.array(name).optional().describe("Nodes whose host has a kernel update to install."),
  slowApiServerSeconds: seconds.default(0).describe("How much longer each API server takes to start."),
  blockHooks: z
    .partialRecord(z.enum([...CLUSTER_HOOKS, ...NODE_HOOKS]), seconds)
    .default({})
    .describe("Hooks that block, each for so many seconds from the making of the cluster."),
});

export const simulated = z.strictObject({
  from: version.optional().describe("The version at which the cluster exists at first. Left out, refit creates it."),
  sizes: z
    .record(poolName, replicas)
    .refine((sizes) => fitTogether(Object.values(sizes), MOST_NODES), `must have at most ${MOST_NODES} nodes in all`)
    .default({})
    .describe(
      "Initial node count by pool, control-plane included. Default: `replicas`, else 3. Nodes are named POOL-1 and so on.",
    ),
  zones: z.array(z.string()).min(1).default(["zone-a", "zone-b", "zone-c"]).describe("For pools that name none."),
  spares: replicas.optional().describe("How many spare hosts there are. Left out, machines are made on demand."),
  workloads: z
    .array(workload)
    .superRefine(uniqueNames)
    .refine(
      (all) =>
        fitTogether(
          all.map((each) => each.replicas),
          MOST_SIMULATED_PODS,
        ),
      `must have at most ${MOST_SIMULATED_PODS} replicas in all`,
    )
    .optional()
    .describe("What runs on it. Left out, a mix that suits its size."),
  speed: z.number().min(0.1).max(100_000).default(60).describe("Simulated seconds for each real one."),
  faults: faults.prefault({}).describe("What goes wrong."),
});
export type SimulatedSpec = z.output<typeof simulated>;
