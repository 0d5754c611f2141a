import { z } from "zod";
import { addons } from "./addons.ts";
import { addonTable } from "./addonTable.ts";
import { aws } from "./aws.ts";
import { clusterApi } from "./clusterApi.ts";
import { command } from "./command.ts";
import { controller } from "./controller.ts";
import { gates } from "./gates.ts";
import { hooks } from "./hooks.ts";
import { hosts } from "./hosts.ts";
import { kubeadm } from "./kubeadm.ts";
import { maintenance } from "./maintenance.ts";
import { metal } from "./metal.ts";
import { notifications } from "./notifications.ts";
import { drain, rehearsal, repair, rollout } from "./policy.ts";
import { controlPlane, pool } from "./pool.ts";
import { k3s, rke2 } from "./rancher.ts";
import { fitTogether, labels, MOST_NODES, name, uniqueNames, version } from "./scalars.ts";
import { simulated } from "./simulated.ts";
import { talos } from "./talos.ts";
import { windows } from "./windows.ts";

export const API_VERSION = "refit.dev/v1alpha1";
export const KIND = "RefitCluster";

const hasOneKey = (choice: object): boolean => Object.values(choice).filter(Boolean).length === 1;

const fields = {
  clusterId: z.string().optional().describe("The UID of the kube-system namespace. refit acts on no other cluster."),
  version: version.describe("The Kubernetes version that the cluster should run."),
  versionPath: z
    .array(version)
    .default([])
    .describe("The release to use for each minor on the way. Default: refit looks it up."),
  provider: z
    .strictObject({
      hosts: hosts.optional(),
      metal: metal.optional(),
      aws: aws.optional(),
      clusterApi: clusterApi.optional(),
      simulated: simulated.optional(),
    })
    .refine(hasOneKey, "needs exactly one provider")
    .prefault({ simulated: {} })
    .describe("Where machines come from."),
  distribution: z
    .strictObject({
      kubeadm: kubeadm.optional(),
      rke2: rke2.optional(),
      k3s: k3s.optional(),
      talos: talos.optional(),
      command: command.optional(),
    })
    .refine(hasOneKey, "needs exactly one distribution")
    .prefault({ kubeadm: {} })
    .describe("How Kubernetes gets onto a machine. With `aws` and `clusterApi`, machines see to that themselves."),
  controlPlane: controlPlane.prefault({}),
  pools: z
    .array(pool)
    .superRefine(uniqueNames)
    .refine(
      (pools) =>
        fitTogether(
          pools.map((each) => each.replicas),
          MOST_NODES,
        ),
      `must have at most ${MOST_NODES} replicas in all`,
    )
    .default([])
    .describe("The workers, in the order in which they roll."),
  rollout: rollout.prefault({}),
  drain: drain.prefault({}),
  repair: repair.prefault({}),
  addons: addons.optional().describe("Add-ons to upgrade between the control plane's steps."),
  hooks: hooks.prefault({}),
  gates: gates.default([]).describe("Health checks that must pass before each node is taken out of service."),
  windows: windows.default([]).describe("When nodes may be taken out of service; by default at any time."),
  notifications: notifications.default([]).describe("Webhooks that are told when a run starts, blocks, fails or ends."),
  addonTable: addonTable
    .optional()
    .describe("Rows that add to refit's table of add-ons, or take the place of its own."),
  snapshots: z
    .strictObject({
      copyTo: z
        .string()
        .regex(/^(s3:\/\/[^/]|\/|[A-Za-z]:[\\/](?!\/))/, "must be an absolute path or s3://BUCKET/PREFIX")
        .optional()
        .describe("A folder on the machine that drives the run, or `s3://BUCKET/PREFIX`. A failed copy halts the run."),
    })
    .optional()
    .describe("Where each etcd snapshot is copied, off the hosts. A snapshot holds every Secret."),
  rehearsal: rehearsal.prefault({}),
  maintenance: maintenance
    .optional()
    .describe("Maintenance that `refit controller` starts by itself when it is due, inside the windows."),
  controller: controller.optional().describe("Read only by `refit controller`."),
};

/** A RefitCluster as users write it. */
export const manifestSchema = z.strictObject({
  apiVersion: z.literal(API_VERSION),
  kind: z.literal(KIND),
  metadata: z.strictObject({
    name,
    namespace: name.optional(),
    labels: labels.optional(),
    annotations: labels.optional(),
  }),
  spec: z.strictObject(fields),
});
export type Manifest = z.input<typeof manifestSchema>;

/** What the cluster should be, with defaults filled in. Parsing a Spec gives the same Spec. It holds no secrets. */
export const specSchema = z.strictObject({ name, ...fields });
export type Spec = z.output<typeof specSchema>;
export type SpecInput = z.input<typeof specSchema>;
