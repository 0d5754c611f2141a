import { KUBEADM_TRAITS } from "../../drivers/kubeadm/traits.ts";
import { POOL_LABEL, ZONE_LABEL } from "../../model/names.ts";
import { specSchema } from "../../model/spec/spec.ts";
import { VirtualClock } from "../clock.ts";
import { makeNode, makePod } from "../objects.ts";
import { Simulation } from "../simulation.ts";
import { makeBudget, workloadObjects } from "../workloads.ts";

export { daemonObjects as daemon } from "../workloads.ts";

export const OLD = "v1.33.4";
export const NEW = "v1.34.3";
export const START = Date.UTC(2026, 0, 5);

export const TRAITS = {
  ...KUBEADM_TRAITS,
  kubeletSkew: [{ fromMinor: 0, minors: 3 }],
  machines: "on-demand",
  choosesZone: true,
} as const;

export const specOf = (fields = {}) =>
  specSchema.parse({ name: "test", version: NEW, pools: [{ name: "workers" }], ...fields });

export const node = (name, { version = OLD, ...fields } = {}) => ({
  kind: "node",
  put: makeNode(name, version, fields),
});

/** `PREFIX-1` and on, over zones a, b and c. */
const several = (count, prefix, labels, fields) =>
  Array.from({ length: count }, (_, index) =>
    node(`${prefix}-${index + 1}`, {
      ...fields,
      labels: { [ZONE_LABEL]: "abc"[index % 3], ...labels, ...fields.labels },
    }),
  );

export const controlPlane = (count = 3, fields = {}) => several(count, "cp", {}, { controlPlane: true, ...fields });

/** `w-1` and on, or `POOL-1` and on. */
export const workers = (count, { pool = "workers", ...fields } = {}) =>
  several(count, pool === "workers" ? "w" : pool, { [POOL_LABEL]: pool }, fields);

/** With no controller unless `fields` gives one. */
export const pod = (name, on, fields = {}) => ({ kind: "pod", put: makePod("default", name, { node: on, ...fields }) });

/** Pods `NAME-0` and on, one on each of `nodes`; `minAvailable` or `maxUnavailable` adds a budget. */
export const app = (name, nodes, { pod: podFields = {}, ...fields } = {}) =>
  workloadObjects({ name, kind: "Deployment", startSeconds: 20, unhealthy: 0, ...fields }, nodes, podFields);

export const budget = (appName, fields) => ({ kind: "budget", put: makeBudget(appName, fields) });

/** Bound to the claim of the same name. */
export const volume = (name, fields = {}) => ({
  kind: "volume",
  put: { name, claim: `default/${name}`, local: false, attachedAs: name, singleWriter: true, ...fields },
});

export const localVolume = (name, on, fields = {}) =>
  volume(name, {
    local: true,
    attachedAs: undefined,
    nodeAffinity: [{ labels: [], names: [{ key: "metadata.name", operator: "In", values: [on] }] }],
    ...fields,
  });

/** `parts` may nest. A step's `version` is NEW unless given. */
export function simulate(parts, { traits = {}, ...options } = {}) {
  const clock = new VirtualClock(START);
  const sim = new Simulation({ clock, traits: { ...TRAITS, ...traits }, contents: parts.flat(Infinity), ...options });
  const fencing = { epoch: 1, signal: new AbortController().signal };
  const podNamed = (name) => [...sim.world.pods.all.values()].find((one) => one.name === name);
  let steps = 0;
  const stepOf = (on, name, fields = {}) => ({
    id: `step-${++steps}`,
    node: on,
    name,
    controlPlane: on.startsWith("cp"),
    version: NEW,
    first: false,
    template: {},
    ...fields,
  });
  return {
    clock,
    sim,
    fencing,
    podNamed,
    stepOf,
    seconds: () => (clock.now() - START) / 1000,
    evict: (name) => sim.cluster.evict(podNamed(name), undefined),
    cordon: (name) => sim.cluster.editNode(name, { add: ["cordon"] }),
    step: (on, name, fields = {}) => clock.run(sim.distribution.run(stepOf(on, name, fields), fencing)),
  };
}

const MANAGED = { phases: [], datastore: "none", choosesZone: false };
export const REFILLED = { ...MANAGED, machines: "refilled", balancers: true };
export const SELF_ROLLING = { ...MANAGED, machines: "self-rolling", kubeletSkew: [{ fromMinor: 0, minors: 1 }] };

/** Puts the nodes among the parts into a group for each pool. `fields` are the groups' own, by pool. */
export function inGroups(parts, fields = {}) {
  const groups = new Map();
  const changes = parts.flat(Infinity).flatMap((change) => {
    if (change.kind !== "node") return change;
    const { name, labels, controlPlane: leads, kubeletVersion: version } = change.put;
    const pool = leads ? "control-plane" : labels[POOL_LABEL];
    const group = { name: `Group/${pool}`, pool, version, desired: (groups.get(pool)?.desired ?? 0) + 1 };
    groups.set(pool, group);
    const member = { id: `id-${name}`, group: group.name, createdAt: 0, outdated: false };
    return [
      { kind: "node", put: { ...change.put, member: { pool, outdated: false } } },
      { kind: "machine", put: { name, node: name, pool, zone: labels[ZONE_LABEL], state: "running", member } },
    ];
  });
  const all = [...groups.values()].map((group) => ({ ...group, ...fields[group.pool] }));
  return [...changes, { kind: "groups", groups: all }];
}
