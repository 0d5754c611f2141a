// Settings that bear on a rollout, and for which a RefitCluster has no field.
import type { Field } from "../manifest/field.ts";
import { type MachineGroup, settingOf } from "./groups.ts";
import { PAUSED } from "./plain.ts";
import { CONTROL_PLANE_LABEL, CORE, type Resources, TOPOLOGY } from "./resources.ts";

type Advice = readonly [consequence: string, fix: string];

const NOTHING_TO_DO = "Nothing, if Cluster API goes on making the machines: it still heeds this.";

const SETTINGS: readonly (readonly [paths: readonly [string, ...string[]], ...Advice])[] = [
  [
    ["minReadySeconds"],
    "refit counts a node as available once it is Ready, so a rollout may take longer than its plan.",
    "To let the first nodes soak, set rollout.canary.soakSeconds in a RefitCluster.",
  ],
  [
    ["deletion.order", "strategy.rollingUpdate.deletePolicy"],
    "refit chooses the next machine itself, by what the disruption budgets allow.",
    "Nothing, unless the order matters to you.",
  ],
  [
    ["readinessGates"],
    "refit does not wait for these conditions of a Machine.",
    "To wait for something else before each node goes, set spec.gates in a RefitCluster.",
  ],
  [
    ["rollout.before", "rolloutBefore"],
    "refit warns of certificates that expire, but starts no rollout for them.",
    NOTHING_TO_DO,
  ],
  [
    ["remediation", "remediationStrategy", "strategy.remediation"],
    "refit's repair has no such limits, only the brake repair.maxUnhealthy.",
    NOTHING_TO_DO,
  ],
];

const HOOK_FIX = "Make sure that its owner removes it, or use spec.hooks in a RefitCluster instead.";

const MACHINE_ANNOTATIONS: readonly (readonly [prefix: string, ...Advice])[] = [
  [`pre-drain.delete.hook.machine.${CORE}/`, "the plan allows no time for this hook.", HOOK_FIX],
  [`pre-terminate.delete.hook.machine.${CORE}/`, "the plan allows no time for this hook.", HOOK_FIX],
  [
    `machine.${CORE}/exclude-wait-for-node-volume-detach`,
    "refit waits for these nodes' volumes all the same.",
    "To wait on no node, set `drain.volumeDetachSeconds: 0` in a RefitCluster.",
  ],
];

const DRAIN_ANNOTATIONS: typeof MACHINE_ANNOTATIONS = [
  [
    `machine.${CORE}/exclude-node-draining`,
    "refit drains these nodes all the same.",
    "To drain no node at all, set `drain.enabled: false` in a RefitCluster.",
  ],
];

const WHEN_PAUSED: Advice = [
  "a RefitCluster cannot be paused from its manifest, and Cluster API moves no Machine of a paused Cluster.",
  "Lift the pause before you upgrade. To hold a run, use `refit pause`.",
];

const CLUSTER_ANNOTATIONS: readonly (readonly [prefix: string, ...Advice])[] = [
  [PAUSED, ...WHEN_PAUSED],
  [`before-upgrade.hook.cluster.${CORE}/`, "the plan allows no time for this hook, which holds the start.", HOOK_FIX],
  [
    `unsafe.${TOPOLOGY}/disable-update-version-check`,
    "refit keeps to the version skew policy all the same.",
    "Remove the annotation.",
  ],
];

function warnOfAnnotations(metadata: Field, known: typeof MACHINE_ANNOTATIONS): void {
  const annotations = metadata.get("annotations");
  for (const key of annotations.keys()) {
    for (const [prefix, ...advice] of known) if (key.startsWith(prefix)) annotations.key(key).warn(...advice);
  }
}

/** An API server fills in these, and they ask for nothing. */
const isIdle = (field: Field): boolean => ["0", "{}", "[]", '"Random"'].includes(JSON.stringify(field.plain()));

export function warnOfGroup(group: MachineGroup): void {
  for (const [paths, ...advice] of SETTINGS) {
    const field = settingOf(group, ...paths);
    if (field && !isIdle(field)) field.warn(...advice);
  }
  for (const metadata of group.metadata) warnOfAnnotations(metadata, MACHINE_ANNOTATIONS);
}

const OWNER_LABELS = [CONTROL_PLANE_LABEL, ...["deployment", "set", "pool"].map((kind) => `${CORE}/${kind}-name`)];

export function warnOfCluster(resources: Resources): void {
  const { cluster } = resources;
  if (cluster.get("spec.paused").flag()) cluster.get("spec.paused").warn(...WHEN_PAUSED);
  warnOfAnnotations(cluster.get("metadata"), CLUSTER_ANNOTATIONS);
  for (const object of resources.members("Machine", "MachineSet")) {
    const labels = object.get("metadata.labels").keys();
    if (OWNER_LABELS.some((key) => labels.includes(key))) continue;
    object.warn(
      "this belongs to no MachineDeployment or MachinePool, so refit leaves it as it is.",
      "Replace it yourself, or move its work to a MachineDeployment.",
    );
  }
}

/** For a cluster that leaves Cluster API: refit reads drain rules only from a management cluster. */
export function warnOfDrainRules(resources: Resources, groups: readonly MachineGroup[]): void {
  for (const rule of resources.all("MachineDrainRule")) {
    rule.warn(
      "refit's own drains do not follow this rule's order, nor skip or wait for the pods that it names.",
      "Move pods that must go in order in a BeforeNodeDrain hook.",
    );
  }
  for (const metadata of groups.flatMap((group) => group.metadata)) warnOfAnnotations(metadata, DRAIN_ANNOTATIONS);
}
