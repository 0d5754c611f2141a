// Small clusters of every kind that a driver's traits can describe.
import { CLUSTER_HOOKS, NODE_HOOKS } from "../../src/model/spec/hooks.ts";
import {
  app,
  controlPlane,
  inGroups,
  REFILLED,
  SELF_ROLLING,
  TRAITS,
  workers,
} from "../../src/sim/testing/builders.ts";
import { Rig } from "../scenarios/testing/rig.ts";

export const HOOKS = [...CLUSTER_HOOKS, ...NODE_HOOKS];
const [COMPONENTS, ...DRAINED] = TRAITS.phases;
const OS = { name: "os", scope: "node", drain: true, when: "os", proof: "os" };

export const DRIVERS = {
  "on-demand": {},
  spares: { machines: "spares", choosesZone: false },
  embedded: {
    phases: DRAINED.filter(({ drain }) => drain),
    components: "embedded",
    kubeletSkew: [{ fromMinor: 0, minors: 1 }],
  },
  os: { phases: [COMPONENTS, OS, ...DRAINED], os: { wanted: "v1.12.1" } },
  refilled: REFILLED,
  "self-rolling": SELF_ROLLING,
};

const STRATEGIES = [
  {},
  { maxUnavailable: 2, reboot: true },
  { type: "Replace" },
  { type: "Replace", maxSurge: 0 },
  { type: "Replace", maxSurge: 2, maxUnavailable: 1 },
];
const LIMITS = [
  { surge: 1, unavailable: 0 },
  { surge: 0, unavailable: 1 },
  { surge: 2, unavailable: 1 },
];

function machinesFor(driver, nodes, { pick, oneIn }, free) {
  if (driver === "spares") {
    const names = [...nodes.map(({ put }) => put.name), ...["spare-1", "spare-2"].slice(0, free)];
    return [nodes, { kind: "spares", spares: names.map((name) => ({ name })) }];
  }
  if (driver === "refilled") return inGroups(nodes);
  if (driver !== "self-rolling") return nodes;
  const pool = () => ({ limits: pick(LIMITS), onDelete: oneIn(5) });
  return inGroups(nodes, { "control-plane": { limits: LIMITS[0] }, workers: pool(), b: pool() });
}

export function rigFrom(dice, { driver = dice.pick(Object.keys(DRIVERS)), terse, traits = DRIVERS[driver] }) {
  const { below, pick, oneIn } = dice;
  const [planes, count, free] = [pick([1, 3, 3]), 2 + below(3), below(3)];
  const image = { osImage: "Talos (v1.11.5)" };
  const nodes = [controlPlane(planes, image), workers(count, image), workers(1, { pool: "b", ...image })].flat();
  const homes = (replicas) => Array.from({ length: replicas }, () => `w-${1 + below(count)}`);
  const parts = [
    machinesFor(driver, nodes, dice, free),
    app("web", homes(3), { maxUnavailable: 1, startSeconds: 5 }),
    app("db", homes(2), { kind: "StatefulSet", minAvailable: 1, startSeconds: 10 }),
  ];
  const isGrouped = driver === "refilled" || driver === "self-rolling";
  const strategy = () => pick(isGrouped ? STRATEGIES.slice(2) : STRATEGIES);
  const lacksSpare = driver === "spares" && free === 0;
  const replaced = planes === 1 ? (lacksSpare ? [] : [{ type: "Replace" }]) : STRATEGIES.slice(2, 4);
  const fields = {
    controlPlane: { replicas: planes, strategy: pick([{}, { reboot: true }, ...replaced]) },
    pools: [
      { name: "workers", replicas: pick([count, undefined]), strategy: strategy() },
      { name: "b", replicas: 1, strategy: strategy() },
    ],
    rollout: {
      poolConcurrency: 1 + below(2),
      canary: { soakSeconds: pick([0, 0, 30]) },
      steadySeconds: 2,
      nodeTimeoutSeconds: 200,
      validationTimeoutSeconds: 120,
      whenNoSpare: lacksSpare ? pick(["RemoveFirst", "InPlace"]) : "RemoveFirst",
    },
    drain: { timeoutSeconds: 200, loadBalancerSeconds: oneIn(4) ? 5 : 0 },
    hooks: { commands: oneIn(2) ? [{ name: "all", on: HOOKS, command: ["true"] }] : [] },
    gates: oneIn(2) ? [{ name: "load", command: ["true"] }] : [],
  };
  // It goes by throws that have been made, so that a seed keeps its cluster and its faults.
  if ((count + free) % 2 === 0) fields.rollout.maxUnavailable = [1, 2, "25%"][(planes + free) % 3];
  const timings = {
    nodeSeconds: 10,
    controlPlaneSeconds: 10,
    machineSeconds: 20,
    laterPhaseSeconds: pick([0, 15]),
    testPodSeconds: below(3),
  };
  return Object.assign(new Rig(parts, fields, { timings, traits, terse }), { driver, isGrouped });
}
