import { z } from "zod";
import { argv, caBundle, labels, name, publicUrl, timeoutSeconds, uniqueNames } from "./scalars.ts";

export const CLUSTER_HOOKS = [
  "BeforeClusterCreate",
  "AfterControlPlaneInitialized",
  "BeforeClusterUpgrade",
  "BeforeControlPlaneUpgrade",
  "AfterControlPlaneUpgrade",
  "BeforeWorkersUpgrade",
  "AfterWorkersUpgrade",
  "AfterClusterUpgrade",
  "BeforeClusterDelete",
] as const;
export const NODE_HOOKS = ["BeforeNodeDrain", "AfterNodeDrain", "AfterNodeReady"] as const;
export type ClusterHook = (typeof CLUSTER_HOOKS)[number];
export type NodeHook = (typeof NODE_HOOKS)[number];

/** An ExtensionConfig's spec, with its name. */
const extension = z.strictObject({
  name,
  clientConfig: z
    .strictObject({
      url: publicUrl(/^https$/, "must be an https:// address", "clientCertificate").optional(),
      service: z
        .strictObject({
          namespace: name,
          name,
          port: z.int().min(1).max(65_535).optional(),
          path: z.string().optional(),
        })
        .optional(),
      caBundle: caBundle.optional(),
    })
    .refine(({ url, service }) => (url === undefined) !== (service === undefined), "needs either url or service"),
  settings: labels.optional().describe("Copied into each request."),
  clientCertificate: z
    .strictObject({ certFile: z.string(), keyFile: z.string() })
    .optional()
    .describe("PEM files where refit runs, for a server that asks who is calling."),
});
export type Extension = z.output<typeof extension>;

const commandHook = z.strictObject({
  name,
  on: z.array(z.enum([...CLUSTER_HOOKS, ...NODE_HOOKS])).min(1),
  command: argv.describe("The program and its arguments. No shell is involved."),
  timeoutSeconds: timeoutSeconds.default(300),
  failurePolicy: z
    .enum(["Fail", "Ignore"])
    .default("Fail")
    .describe("Fail holds the run and tries again; Ignore goes on."),
});
export type CommandHook = z.output<typeof commandHook>;

export const hooks = z.strictObject({
  extensions: z.array(extension).superRefine(uniqueNames).default([]).describe("Cluster API Runtime SDK servers."),
  commands: z.array(commandHook).superRefine(uniqueNames).default([]).describe("Programs to run where refit runs."),
  clusterApiVersion: z
    .enum(["v1beta1", "v1beta2"])
    .default("v1beta2")
    .describe("The API version of the Cluster object in each request."),
});
