export const CORE_GROUP = "cluster.x-k8s.io";
export const CONTROL_PLANE_GROUP = "controlplane.cluster.x-k8s.io";
export const BOOTSTRAP_GROUP = "bootstrap.cluster.x-k8s.io";
export const INFRASTRUCTURE_GROUP = "infrastructure.cluster.x-k8s.io";
export const SIDERO_GROUP = "metal.sidero.dev";

export const CLUSTER_LABEL = "cluster.x-k8s.io/cluster-name";
export const CONTROL_PLANE_LABEL = "cluster.x-k8s.io/control-plane";
export const DEPLOYMENT_LABEL = "cluster.x-k8s.io/deployment-name";
export const MACHINE_POOL_LABEL = "cluster.x-k8s.io/pool-name";
/** The name of the topology's entry, on the objects that were generated from it. */
export const ENTRY_LABELS = ["topology.cluster.x-k8s.io/deployment-name", "topology.cluster.x-k8s.io/pool-name"];

export const PAUSED = "cluster.x-k8s.io/paused";
export const DELETE_FIRST = "cluster.x-k8s.io/delete-machine";
export const CLONED_FROM = "cluster.x-k8s.io/cloned-from-name";
export const DEFER = "topology.cluster.x-k8s.io/defer-upgrade";
export const HOLD_SEQUENCE = "topology.cluster.x-k8s.io/hold-upgrade-sequence";
export const BEFORE_UPGRADE_HOOKS = "before-upgrade.hook.cluster.cluster.x-k8s.io";
export const PRE_DRAIN_HOOKS = "pre-drain.delete.hook.machine.cluster.x-k8s.io";
export const PRE_TERMINATE_HOOKS = "pre-terminate.delete.hook.machine.cluster.x-k8s.io";
/** The lifecycle hooks that the topology controller still has to call, with commas between. */
export const PENDING_HOOKS = "runtime.cluster.x-k8s.io/pending-hooks";
export const SKIPPED_CHECKS = "machineset.cluster.x-k8s.io/skip-preflight-checks";
export const NO_DRAIN = "machine.cluster.x-k8s.io/exclude-node-draining";
export const DRAIN_LABEL = "cluster.x-k8s.io/drain";
export const METAL3_HOST = "metal3.io/BareMetalHost";

/** The value by which refit knows its own among annotations that anyone may set. */
export const OURS = "refit";
export const REFIT_HOOK = `${PRE_DRAIN_HOOKS}/refit`;
/** Kept apart from `delete-machine`, which someone else may have set first. */
export const NOMINATED = "refit.dev/nominated";

const READ = [
  PAUSED,
  DELETE_FIRST,
  CLONED_FROM,
  DEFER,
  HOLD_SEQUENCE,
  PENDING_HOOKS,
  SKIPPED_CHECKS,
  NO_DRAIN,
  METAL3_HOST,
  NOMINATED,
];
const HOOKS = [BEFORE_UPGRADE_HOOKS, PRE_DRAIN_HOOKS, PRE_TERMINATE_HOOKS];

/** Others are dropped at the edge: some hold a whole bootstrap configuration, secrets and all. */
export const isReadAnnotation = (key: string): boolean =>
  READ.includes(key) || HOOKS.some((prefix) => key.startsWith(prefix));

export const groupOf = (apiVersion: string): string => apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
