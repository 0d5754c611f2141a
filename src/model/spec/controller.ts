import { z } from "zod";

const secretName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/, "must be the name of an object in the same namespace")
  .describe("In the RefitCluster's own namespace.");

export const controller = z.strictObject({
  kubeconfigSecret: z
    .strictObject({
      name: secretName,
      key: z.string().min(1).optional().describe("Default: `kubeconfig`, else `value`, as Cluster API writes it."),
    })
    .optional()
    .describe("The Secret with the cluster's kubeconfig. Left out, the controller manages its own cluster."),
  sshSecret: z
    .strictObject({ name: secretName })
    .optional()
    .describe("Holds `ssh-privatekey` and `known_hosts`, for logging in to the hosts."),
  accept: z.array(z.string()).default([]).describe("Findings to waive, each as `CODE` or `CODE:object`."),
  deletionPolicy: z
    .enum(["Orphan", "Delete"])
    .default("Orphan")
    .describe("When the RefitCluster is deleted: leave the machines alone, or wipe Kubernetes off them."),
});
