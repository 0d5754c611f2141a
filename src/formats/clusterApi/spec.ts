import { z } from "zod";
import { CONTROL_PLANE } from "../../model/names.ts";
import { name, version } from "../../model/spec/scalars.ts";
import type { Spec } from "../../model/spec/spec.ts";
import { talosTemplate } from "../../model/spec/talos.ts";
import { isSameVersion, minorOf, newestOf, parseVersion, type Version } from "../../model/version.ts";
import { specFrom } from "../manifest/field.ts";
import type { Reading } from "../manifest/reading.ts";
import { quote } from "../problems.ts";
import { drainOf } from "./drain.ts";
import { annotationOf, type ClusterLayout, type MachineGroup, settingOf } from "./groups.ts";
import { plainLayout } from "./plain.ts";
import { repairOf } from "./repair.ts";
import { type Resources, TOPOLOGY } from "./resources.ts";
import { giveSettings } from "./settings.ts";
import { controlPlaneStrategy, poolStrategy } from "./strategy.ts";
import { topologyLayout } from "./topology.ts";
import { warnOfCluster, warnOfDrainRules, warnOfGroup } from "./uncarried.ts";

/** The parts of the spec that depend on who makes the machines. */
export interface Maker {
  readonly provider: unknown;
  /** Cluster API goes on making the machines. */
  readonly staysWithClusterApi?: true;
  readonly distribution: unknown;
  shapeOf(group: MachineGroup): { readonly template: object; readonly labels?: object };
}

const DISTRIBUTIONS: Readonly<Record<string, string>> = {
  KubeadmControlPlane: "kubeadm",
  RKE2ControlPlane: "rke2",
  KThreesControlPlane: "k3s",
  TalosControlPlane: "talos",
};
const TIME = z.iso.datetime({ offset: true, error: "must be a time, such as 2026-01-31T22:00:00Z" });
const CONCURRENCY = z.int().min(1);

const stated = (values: Readonly<Record<string, unknown>>): Record<string, unknown> =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined));

function zonesOf(group: MachineGroup): string[] {
  const several = settingOf(group, "failureDomains")?.items();
  return (several ?? [settingOf(group, "failureDomain")]).flatMap((field) => field?.text() ?? []);
}

/** Setting or changing the time is a change of the template. */
function rolloutAfterOf(group: MachineGroup): string | undefined {
  const field = settingOf(group, "rollout.after", "rolloutAfter", "upgradeAfter");
  const time = field?.as(TIME);
  if (time && Date.parse(time) > Date.now()) {
    field?.warn(
      "refit counts this as a change of the template now, and does not wait for the time.",
      "Apply it when the time has come, or set spec.windows in a RefitCluster.",
    );
  }
  return time;
}

/** What any maker's `template.machine` holds beside its own fields. */
export const machineOf = (group: MachineGroup, own: MachineGroup["machine"]): Record<string, unknown> =>
  stated({ ...own, failureDomain: zonesOf(group).join(",") || undefined, rolloutAfter: rolloutAfterOf(group) });

export function clusterApiMaker({ cluster }: Resources, layout: ClusterLayout, version: Version): Maker {
  const bySuffix = /\+(rke2|k3s)/.exec(version)?.[1];
  const distribution = DISTRIBUTIONS[layout.controlPlaneKind] ?? bySuffix ?? "kubeadm";
  const namespace = cluster.namespace && cluster.get("metadata.namespace").as(name);
  return {
    provider: { clusterApi: stated({ namespace, topology: cluster.get("spec.topology").isSet }) },
    staysWithClusterApi: true,
    distribution: { [distribution]: {} },
    shapeOf(group) {
      const machine = machineOf(group, group.machine);
      const contract = distribution === "talos" ? group.bootstrap?.get("talosVersion") : undefined;
      const talosVersion = contract?.text() && contract.as(talosTemplate.shape.talosVersion);
      const hasMachine = Object.keys(machine).length > 0;
      return {
        template: stated({ machine: hasMachine ? machine : undefined, talos: talosVersion && { talosVersion } }),
      };
    },
  };
}

function refuseClashes(workers: readonly MachineGroup[]): void {
  const taken = new Set([CONTROL_PLANE]);
  for (const { name, source } of workers) {
    if (name && taken.has(name)) source.refuse(`the name ${quote(name)} is taken, and each pool needs its own`);
    taken.add(name);
  }
}

/** When it returns undefined it has added to the reading's problems. */
export function specOf(resources: Resources, reading: Reading, makerOf: typeof clusterApiMaker): Spec | undefined {
  const { cluster } = resources;
  const header = cluster.get("apiVersion");
  if (/\/v1alpha[12]$/.test(header.text() ?? "")) return header.refuse("is too old; refit reads v1alpha3 and later");
  const clusterName = cluster.get("metadata.name").need(name);
  const layout = cluster.get("spec.topology").isSet ? topologyLayout(resources) : plainLayout(resources);
  const version = layout && clusterVersion(layout);
  if (!layout || !version) return undefined;
  const { controlPlane, workers, hosted, versionPath } = layout;
  const groups = hosted ? workers : [controlPlane, ...workers];
  if (hosted) {
    controlPlane.source.warn(
      "this control plane has no Machines, so its provider upgrades it and the plan's steps for it are a guess.",
      "Nothing, if you need the plan only for the pools.",
    );
  }
  refuseClashes(workers);
  warnOfCluster(resources);
  groups.forEach(warnOfGroup);
  groups.forEach(giveSettings);
  const maker = makerOf(resources, layout, version);
  if (!maker.staysWithClusterApi) warnOfDrainRules(resources, groups);
  const shared = (group: MachineGroup): object => ({
    ...stated({ replicas: group.replicas }),
    zones: zonesOf(group),
    ...maker.shapeOf(group),
  });
  const pools = workers.map((group) => ({
    name: group.name,
    strategy: poolStrategy(group, resources),
    ...holdOf(group, version),
    defer: group.deferred,
    ...shared(group),
  }));
  const concurrency = annotationOf([cluster.get("metadata")], `${TOPOLOGY}/upgrade-concurrency`);
  const input = {
    name: clusterName,
    version,
    versionPath,
    provider: maker.provider,
    distribution: maker.distribution,
    controlPlane: { strategy: controlPlaneStrategy(controlPlane), ...shared(controlPlane) },
    pools,
    rollout: { poolConcurrency: concurrency?.need(CONCURRENCY) },
    drain: drainOf(groups),
    repair: repairOf(groups, resources),
  };
  return specFrom(input, cluster, reading);
}

const MINOR_ONLY = /^v?1\.(\d+)$/;
const NAME_PATCH = "To name another, pass --to VERSION.";

const writtenVersions = (groups: readonly MachineGroup[]): Version[] =>
  groups.flatMap((group) => parseVersion(group.version?.text() ?? "") ?? []);

/** Hosted control planes, such as EKS's, may name only a minor, or leave even that to the cloud. */
function clusterVersion({ controlPlane, workers, hosted }: ClusterLayout): Version | undefined {
  const field = controlPlane.version;
  const [, minor] = MINOR_ONLY.exec(field.text() ?? "") ?? [];
  if (!hosted || (field.isSet && !minor)) return field.need(version);
  const ofWorkers = newestOf(writtenVersions(workers).filter((each) => !minor || minorOf(each) === Number(minor)));
  const taken = ofWorkers ?? (minor ? `v1.${minor}.0` : field.need(version));
  field.warn(`${minor ? "names no patch" : "is not set"}, so refit takes ${taken} for the cluster.`, NAME_PATCH);
  return taken;
}

/** Every such object names a version, so one that differs may only mean that the pool's turn has not come. */
function holdOf(group: MachineGroup, cluster: Version): object {
  const own = pinnedVersion(group, cluster);
  return own === undefined ? {} : { version: own, holdUntilSkew: true };
}

/** Undefined when the pool is to run what the cluster does. */
function pinnedVersion({ version: field }: MachineGroup, cluster: Version): Version | undefined {
  const [, minor] = MINOR_ONLY.exec(field?.text() ?? "") ?? [];
  if (minor) return Number(minor) === minorOf(cluster) ? undefined : `v1.${minor}.0`;
  const own = field?.text() === undefined ? undefined : field.as(version);
  if (own === undefined) return undefined;
  // A Machine's version often lacks the distribution's suffix.
  return isSameVersion(own, own.includes("+") ? cluster : cluster.replace(/\+.*/, "")) ? undefined : own;
}
