import { z } from "zod";
import { limit, seconds } from "./scalars.ts";

export const DO_NOT_DISRUPT_SECONDS = 3600;
export const STORAGE_TIMEOUT_SECONDS = 3600;

/** `shop`, `shop/cache` or `Deployment/shop/cache`. */
const NAMESPACE_OR_WORKLOAD = /^([a-z0-9-]+|([A-Z][A-Za-z0-9]*\/)?[a-z0-9-]+\/[a-z0-9.-]+)$/;

export const drain = z.strictObject({
  enabled: z
    .boolean()
    .default(true)
    .describe("If false, nodes are cordoned and changed with their pods still on them."),
  timeoutSeconds: seconds
    .default(1800)
    .describe("How long a drain may go without progress, on top of its pods' grace period."),
  onTimeout: z
    .enum(["GiveUp", "DeletePods"])
    .default("GiveUp")
    .describe("GiveUp returns the node to service and carries on with others. DeletePods bypasses budgets."),
  emptyDir: z.enum(["Block", "Delete"]).default("Block").describe("Whether pods may lose their emptyDir data."),
  emptyDirOf: z
    .array(z.string().regex(NAMESPACE_OR_WORKLOAD, "must be NAMESPACE, NAMESPACE/NAME or Kind/NAMESPACE/NAME"))
    .optional()
    .describe("Namespaces, and workloads as NAMESPACE/NAME, whose pods may lose their emptyDir data."),
  doNotDisruptSeconds: seconds
    .optional()
    .describe(
      `How long to wait for pods that ask not to be disrupted before evicting them. Default: ${DO_NOT_DISRUPT_SECONDS}.`,
    ),
  ownerless: z.enum(["Block", "Delete"]).default("Block").describe("Whether pods with no controller may be lost."),
  localVolumes: z
    .enum(["Block", "Delete"])
    .default("Block")
    .describe("Whether a machine that holds a node-local PersistentVolume may be removed."),
  gracePeriodSeconds: z.int().min(1).optional().describe("Takes the place of each pod's own grace period."),
  volumeDetachSeconds: seconds.default(300).describe("How long to wait for volumes to detach after the pods left."),
  loadBalancerSeconds: seconds
    .default(0)
    .describe("Above 0, a node is taken out of external load balancers for this long before it is changed."),
  surgeSingleReplicas: z
    .boolean()
    .default(false)
    .describe("Start a second pod of a one-replica Deployment before the first one is evicted."),
});
export type DrainPolicy = z.output<typeof drain>;

export const rollout = z.strictObject({
  poolConcurrency: z
    .int()
    .min(1)
    .default(1)
    .describe("How many pools roll at once, in the order of the list. With `maxUnavailable`, 1 sets no limit."),
  maxUnavailable: limit
    .optional()
    .describe(
      "How many workers may be out of service across all pools; rounds down, and is at least 1. With it the pools roll together, each also within its own limit.",
    ),
  canary: z
    .strictObject({
      nodes: z.int().min(1).default(1).describe("How many workers go one by one before the rest."),
      soakSeconds: seconds.default(0).describe("How long they must then stay healthy."),
    })
    .prefault({}),
  reversible: z
    .strictObject({
      soakSeconds: seconds
        .optional()
        .describe(
          "Finalize once the cluster and its gates have been healthy for this long. Left out, wait for `refit finalize`.",
        ),
    })
    .optional()
    .describe("Stop each version step once the control plane has its new binaries, while it can still be taken back."),
  steer: z.boolean().default(true).describe("Make the scheduler prefer nodes that are already upgraded."),
  moveAhead: z.boolean().default(true).describe("Move pods onto upgraded nodes ahead of their own node's turn."),
  whenNoSpare: z
    .enum(["Stop", "RemoveFirst", "InPlace"])
    .default("Stop")
    .describe(
      "For a Replace pool with no spare host: block the plan, reuse each node's own host, or upgrade in place.",
    ),
  scaleWhileHeld: z.boolean().default(false).describe("Let a pool that waits for a version change its replica count."),
  steadySeconds: seconds.default(15).describe("How long a control-plane node must be healthy before the next goes."),
  nodeTimeoutSeconds: seconds.default(1800).describe("How long one step on a node, or its return to health, may take."),
  podStartSeconds: seconds
    .default(120)
    .describe("How long a test pod may take to start, or a moved pod may show an error, before the run halts."),
  validationTimeoutSeconds: seconds.default(900).describe("How long a run waits for the cluster to be healthy."),
  storageTimeoutSeconds: seconds
    .optional()
    .describe(`How long Longhorn or Ceph may take to recover after a node. Default: ${STORAGE_TIMEOUT_SECONDS}.`),
});

export const repair = z.strictObject({
  enabled: z.boolean().default(false).describe("Replace machines whose node has stopped being Ready."),
  afterSeconds: seconds.default(300).describe("How long a node must have been down."),
  maxUnhealthy: limit
    .default("40%")
    .describe(
      "If more of a pool is down than this, no node is repaired, and none is replaced beyond `maxUnavailable`.",
    ),
});

export const rehearsal = z.strictObject({
  nodeSeconds: seconds
    .optional()
    .describe("How long a node takes from drained to Ready again. Default: as in past runs, else 60."),
  controlPlaneSeconds: seconds
    .optional()
    .describe("How long upgrading one node's control plane takes. Default: as in past runs, else 150."),
  machineSeconds: seconds
    .optional()
    .describe("How long a new machine takes to become Ready. Default: as in past runs, else 180."),
  prepareSeconds: seconds
    .optional()
    .describe(
      "How long downloads take. Default: as in past runs, else 60, or 20 for each host when artifacts are pushed.",
    ),
});
