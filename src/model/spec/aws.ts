import { z } from "zod";
import { poolName, replicas, uniqueNames } from "./scalars.ts";

const group = z.strictObject({
  name: poolName.describe("The instance group. A Node group is the pool of the same name."),
  role: z.enum(["ControlPlane", "APIServer", "Node", "Bastion"]).describe("What its instances are for."),
  minSize: replicas.optional().describe("As kOps declares it. A run uses the Auto Scaling group's actual sizes."),
  maxSize: replicas.optional().describe("As kOps declares it."),
  machineType: z.string().optional().describe("Shown by `validate cluster`."),
  subnets: z.array(z.string()).default([]).describe("Shown by `validate cluster`."),
});

export const aws = z.strictObject({
  region: z.string().optional().describe("Default: as the AWS SDK would choose."),
  groups: z.array(group).superRefine(uniqueNames).default([]).describe("Left out, they are found by their tags."),
  pollSeconds: z.number().min(0.1).max(60).default(10).describe("How often AWS is asked about the instances."),
});
export type AwsSpec = z.output<typeof aws>;
