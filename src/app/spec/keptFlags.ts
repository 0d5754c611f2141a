// Flags that an earlier command left on record: which are in force, and how each is turned off.

import { SPEC_FLAGS, type SpecFlag } from "../../model/keptFlags.ts";
import { durationText } from "../../model/reason.ts";
import type { Run } from "../../model/record.ts";
import type { Spec } from "../../model/spec/spec.ts";
import { distributionOf, traitsOf } from "../drivers.ts";
import type { Overrides } from "../request.ts";
import type { Target } from "../target/target.ts";

interface Keeping {
  /** Its values in the spec, but for the default. A switch that is on has one, which is empty. */
  values(spec: Spec): readonly (string | number | false | undefined)[];
  without(spec: Spec): Spec;
}

const strategiesOf = ({ controlPlane, pools }: Spec) => [controlPlane, ...pools].map(({ strategy }) => strategy);

const inPools = (spec: Spec, change: object): Spec => ({
  ...spec,
  pools: spec.pools.map((pool) => ({ ...pool, strategy: { ...pool.strategy, ...change } })),
});
const everywhere = (spec: Spec, change: object): Spec => ({
  ...inPools(spec, change),
  controlPlane: { ...spec.controlPlane, strategy: { ...spec.controlPlane.strategy, ...change } },
});
const inDrain =
  (change: Partial<Spec["drain"]>) =>
  (spec: Spec): Spec => ({ ...spec, drain: { ...spec.drain, ...change } });

const ofSsh = (field: "user" | "configFile" | "identityFile"): Keeping => ({
  values: ({ provider }) => [provider.hosts?.ssh[field]],
  without(spec) {
    const { hosts } = spec.provider;
    return hosts ? { ...spec, provider: { hosts: { ...hosts, ssh: { ...hosts.ssh, [field]: undefined } } } } : spec;
  },
});

const KEEPING: Record<SpecFlag, Keeping> = {
  strategy: {
    values: (spec) => strategiesOf(spec).map(({ type }) => type === "Replace" && "replace"),
    without: (spec) => everywhere(spec, { type: "InPlace" }),
  },
  "max-unavailable": {
    values: ({ pools }) => pools.map(({ strategy }) => strategy.maxUnavailable),
    without: (spec) => inPools(spec, { maxUnavailable: undefined }),
  },
  "max-surge": {
    values: ({ pools }) => pools.map(({ strategy }) => strategy.maxSurge),
    without: (spec) => inPools(spec, { maxSurge: undefined }),
  },
  "when-no-spare": {
    values: ({ rollout }) => [
      { Stop: undefined, RemoveFirst: "remove-first", InPlace: "in-place" }[rollout.whenNoSpare],
    ],
    without: (spec) => ({ ...spec, rollout: { ...spec.rollout, whenNoSpare: "Stop" } }),
  },
  reboot: {
    values: (spec) => strategiesOf(spec).map(({ reboot }) => reboot && ""),
    without: (spec) => everywhere(spec, { reboot: false }),
  },
  reversible: {
    values: ({ rollout }) => [rollout.reversible && ""],
    without: (spec) => ({ ...spec, rollout: { ...spec.rollout, reversible: undefined } }),
  },
  "finalize-after": {
    values: ({ rollout }) => [
      rollout.reversible?.soakSeconds !== undefined && durationText(rollout.reversible.soakSeconds),
    ],
    without: (spec) => ({ ...spec, rollout: { ...spec.rollout, reversible: spec.rollout.reversible && {} } }),
  },
  "delete-emptydir-data": {
    values: ({ drain }) => [drain.emptyDir === "Delete" && ""],
    without: inDrain({ emptyDir: "Block" }),
  },
  "delete-emptydir-data-of": {
    values: ({ drain }) => drain.emptyDirOf ?? [],
    without: inDrain({ emptyDirOf: undefined }),
  },
  "surge-single-replicas": {
    values: ({ drain }) => [drain.surgeSingleReplicas && ""],
    without: inDrain({ surgeSingleReplicas: false }),
  },
  "do-not-disrupt-wait": {
    values: ({ drain: { doNotDisruptSeconds: seconds } }) => [seconds !== undefined && durationText(seconds)],
    without: inDrain({ doNotDisruptSeconds: undefined }),
  },
  "ignore-preflight-errors": {
    values: (spec) => distributionOf(spec).flagsIn?.(spec).ignorePreflightErrors ?? [],
    without: (spec) => distributionOf(spec).withFlags?.(spec, { ignorePreflightErrors: [] }) ?? spec,
  },
  artifacts: {
    values: (spec) => [distributionOf(spec).flagsIn?.(spec).artifacts ?? undefined],
    without: (spec) => distributionOf(spec).withFlags?.(spec, { artifacts: null }) ?? spec,
  },
  "ssh-user": ofSsh("user"),
  "ssh-config": ofSsh("configFile"),
  "ssh-key": ofSsh("identityFile"),
};

export const withoutFlags = (spec: Spec, unset: readonly string[] = []): Spec =>
  SPEC_FLAGS.filter((name) => unset.includes(name)).reduce((rest, name) => KEEPING[name].without(rest), spec);

export interface KeptFlag {
  readonly name: string;
  /** As it would be typed. Pools may differ, so there may be several values. */
  readonly text: string;
}

function flagOf(name: string, values: ReturnType<Keeping["values"]>): KeptFlag[] {
  const set = [...new Set(values.filter((value) => value !== undefined && value !== false))];
  return set.length > 0 ? [{ name, text: `--${name} ${set.join(",")}`.trim() }] : [];
}

export const runFlagsIn = ({ force, stopAfter, accepted }: Run): KeptFlag[] => [
  ...flagOf("force", [force && ""]),
  ...flagOf("stop-after", [stopAfter]),
  ...flagOf("accept", accepted),
];

/** These add to what is on record. Any other that is given takes its place. */
const ADDING = ["delete-emptydir-data-of", "accept"];

/** The flags that hold although this command does not give them. A manifest takes the place of all but the open run's. */
export function keptFlags(
  { record, hasManifest }: Pick<Target, "record" | "hasManifest">,
  given: Overrides,
): KeptFlag[] {
  if (!record) return [];
  const ofSpec = hasManifest ? [] : SPEC_FLAGS.flatMap((name) => flagOf(name, KEEPING[name].values(record.spec)));
  // A group that rolls by itself has its own strategy, which the record only mirrors.
  const mirrored =
    traitsOf(record.spec).machines === "self-rolling" ? ["strategy", "max-unavailable", "max-surge"] : [];
  const named = Object.entries(given).flatMap(([key, value]) =>
    value === undefined ? [] : key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`),
  );
  const overruled = [...named.filter((name) => !ADDING.includes(name)), ...unsetBy(given), ...mirrored];
  if (overruled.includes("reversible")) overruled.push("finalize-after");
  return [...ofSpec, ...(record.run ? runFlagsIn(record.run) : [])].filter(({ name }) => !overruled.includes(name));
}

/** By `--unset`, or by the `--no-` form of a switch. */
export function unsetBy({
  unset = [],
  reboot,
  reversible,
  deleteEmptydirData,
  surgeSingleReplicas,
}: Overrides): string[] {
  const switches = {
    reboot,
    reversible,
    "delete-emptydir-data": deleteEmptydirData,
    "surge-single-replicas": surgeSingleReplicas,
  };
  return [...unset, ...Object.entries(switches).flatMap(([name, on]) => (on === false ? name : []))];
}
