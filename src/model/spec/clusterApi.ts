import { z } from "zod";
import { name } from "./scalars.ts";

export const clusterApi = z.strictObject({
  namespace: name
    .optional()
    .describe("The Cluster's namespace in the management cluster. Default: wherever a Cluster has this name."),
  topology: z.boolean().default(false).describe("Whether it is built from a ClusterClass."),
});
