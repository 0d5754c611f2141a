// Reads Cluster API's objects, from v1alpha3 to v1beta2. Control planes of any kind are read by the common contract.
import { z } from "zod";
import { type Fields, fields, flag, items, number, optionalText, text, texts, time } from "../objects/fields.ts";
import { selectorOf } from "../objects/metadata.ts";
import { bootstrapSections } from "../settings/bootstrap.ts";
import { type Section, sectionSchema } from "../settings/settings.ts";
import { type Limit, limit } from "../spec/scalars.ts";
import { parseVersion, type Version } from "../version.ts";
import { at, firstAt, linkOf, metaOf, readAnnotations } from "./meta.ts";
import {
  BOOTSTRAP_GROUP,
  CONTROL_PLANE_GROUP,
  CORE_GROUP,
  groupOf,
  INFRASTRUCTURE_GROUP,
  SIDERO_GROUP,
} from "./names.ts";
import type { Blueprint, Meta, ReportedCounts, Resource, Topology, TopologyEntry } from "./resources.ts";
import { installedBy, talosSettingsOf, talosVersionIn } from "./talos.ts";

type Reader = (meta: Meta, spec: Fields, status: Fields, object: Fields) => Resource;

/** Where `refit dump` keeps the sections of an object, in place of the configuration that they are read from. */
export const SECTIONS_FIELD = "componentSettings";

export function sectionsOf(object: Fields): Section[] {
  const isPattern =
    groupOf(text(object.apiVersion)) === CONTROL_PLANE_GROUP || /ConfigTemplate$/.test(text(object.kind));
  return isPattern ? (z.array(sectionSchema).safeParse(object[SECTIONS_FIELD]).data ?? bootstrapSections(object)) : [];
}

const versionOf = (value: unknown): Version | undefined => parseVersion(text(value));
const limitOf = (value: unknown): Limit | undefined => limit.safeParse(number(value) ?? value).data;

function topologyOf(topology: Fields, namespace: string): Topology {
  const entries = (kind: TopologyEntry["kind"], list: string): TopologyEntry[] =>
    items(at(topology, `workers.${list}`)).map((entry) => ({
      kind,
      name: text(entry.name),
      replicas: number(entry.replicas),
      annotations: readAnnotations(at(entry, "metadata.annotations")),
    }));
  return {
    version: versionOf(topology.version),
    class: {
      namespace: text(firstAt(topology, "classRef.namespace", "classNamespace")) || namespace,
      name: text(firstAt(topology, "classRef.name", "class")),
    },
    controlPlaneReplicas: number(at(topology, "controlPlane.replicas")),
    entries: [...entries("MachineDeployment", "machineDeployments"), ...entries("MachinePool", "machinePools")],
  };
}

const cluster: Reader = (meta, { controlPlaneRef, topology }) => ({
  ...meta,
  role: "cluster",
  cluster: meta.name,
  controlPlane: linkOf(controlPlaneRef),
  topology: at(topology, "version") === undefined ? undefined : topologyOf(fields(topology), meta.namespace),
});

const blueprintOf = (machine: Fields): Blueprint => ({
  version: versionOf(machine.version),
  infrastructure: linkOf(machine.infrastructureRef),
  bootstrap: linkOf(at(machine, "bootstrap.configRef")),
  failureDomain: optionalText(machine.failureDomain),
});

const controlPlaneBlueprintOf = (spec: Fields): Blueprint =>
  blueprintOf({
    version: firstAt(spec, "version", "agentConfig.version"),
    infrastructureRef: ["machineTemplate.spec.infrastructureRef", "machineTemplate.infrastructureRef"]
      .concat("infrastructureRef", "infrastructureTemplate")
      .map((path) => at(spec, path))
      .find(linkOf),
  });

const COUNTERS = {
  replicas: "replicas",
  updatedReplicas: "updated",
  upToDateReplicas: "updated",
  readyReplicas: "ready",
  availableReplicas: "available",
} as const;

function claimsOf(status: Fields): ReportedCounts[] {
  return Object.entries(COUNTERS).flatMap(([counter, count]) =>
    [counter, `v1beta2.${counter}`].flatMap((field) => {
      const value = number(at(status, field));
      return value === undefined ? [] : { field, count, value };
    }),
  );
}

const owner: Reader = (meta, spec, status, object) => {
  const strategy = fields(firstAt(spec, "rollout.strategy", "rolloutStrategy", "strategy"));
  const isControlPlane = meta.group === CONTROL_PLANE_GROUP;
  return {
    ...meta,
    ...(isControlPlane ? controlPlaneBlueprintOf(spec) : blueprintOf(fields(at(spec, "template.spec")))),
    role: "owner",
    replicas: number(spec.replicas),
    onDelete: strategy.type === "OnDelete",
    maxSurge: limitOf(at(strategy, "rollingUpdate.maxSurge")),
    maxUnavailable: limitOf(at(strategy, "rollingUpdate.maxUnavailable")),
    rolloutAfter: time(firstAt(spec, "rollout.after", "rolloutAfter", "upgradeAfter")),
    talos: talosSettingsOf(fields(at(spec, "controlPlaneConfig.controlplane"))),
    sections: sectionsOf(object),
    claims: claimsOf(status),
    reportedVersion: versionOf(status.version),
    nodes: items(status.nodeRefs).map(({ name }) => text(name)),
  };
};

const machine: Reader = (meta, spec, status, object) => ({
  ...meta,
  ...blueprintOf(spec),
  role: "machine",
  phase: text(status.phase),
  failure: optionalText(firstAt(status, "failureMessage", "deprecated.v1beta1.failureMessage", "failureReason")),
  node: optionalText(at(status, "nodeRef.name")),
  providerId: optionalText(spec.providerID),
  kubeletVersion: versionOf(at(status, "nodeInfo.kubeletVersion")),
  osImage: optionalText(at(status, "nodeInfo.osImage")),
  deletionStageAt: time(
    firstAt(status, "deletion.waitForNodeVolumeDetachStartTime", "deletion.nodeDrainStartTime") ??
      at(object, "metadata.deletionTimestamp"),
  ),
});

/** A list that is left out chooses everything, and so does a selector. */
const orAll = (list: unknown): readonly Fields[] => (items(list).length > 0 ? items(list) : [{}]);

const drainRule: Reader = (meta, spec) => {
  const { behavior, order } = fields(spec.drain);
  return {
    ...meta,
    role: "drainRule",
    behavior: behavior === "Drain" ? "evict" : behavior === "WaitCompleted" ? "wait" : "skip",
    order: number(order) ?? 0,
    machines: orAll(spec.machines).map(({ selector, clusterSelector }) => ({
      machines: selectorOf(selector) ?? {},
      clusters: selectorOf(clusterSelector) ?? {},
    })),
    choices: orAll(spec.pods).map(({ selector, namespaceSelector }) => ({
      pods: selectorOf(selector) ?? {},
      namespaces: selectorOf(namespaceSelector) ?? {},
    })),
  };
};

const part: Reader = (meta, whole, _, object) => {
  const spec = meta.kind.endsWith("Template") ? fields(at(whole, "template.spec")) : whole;
  return {
    ...meta,
    role: "part",
    serverClass: optionalText(at(spec, "serverClassRef.name")),
    server: optionalText(at(spec, "serverRef.name")),
    talos: talosSettingsOf(spec),
    sections: sectionsOf(object),
  };
};

const clusterClass: Reader = (meta, { kubernetesVersions }) => ({
  ...meta,
  role: "class",
  versions: texts(kubernetesVersions).flatMap((each) => parseVersion(each) ?? []),
});

const sidero: Reader = (meta, spec, status) => ({
  ...meta,
  role: "sidero",
  environment: optionalText(at(spec, "environmentRef.name")),
  installs: installedBy(spec) ?? talosVersionIn(text(at(spec, "kernel.url"))),
  accepted: flag(spec.accepted),
  cordoned: flag(spec.cordoned),
  clean: flag(status.isClean),
  serversAvailable: texts(status.serversAvailable),
  serversInUse: texts(status.serversInUse),
});

const CORE_READERS = new Map<string, Reader>([
  ["Cluster", cluster],
  ["ClusterClass", clusterClass],
  ["Machine", machine],
  ["MachineDeployment", owner],
  ["MachineDrainRule", drainRule],
  ["MachineSet", owner],
  ["MachinePool", owner],
]);

function readerOf({ apiVersion, kind }: Fields): Reader | undefined {
  const [group, name] = [groupOf(text(apiVersion)), text(kind)];
  // Before v1alpha4, MachinePool was experimental and had a group of its own.
  if (group === CORE_GROUP || group === `exp.${CORE_GROUP}`) return CORE_READERS.get(name);
  if (group === CONTROL_PLANE_GROUP) return name.endsWith("Template") ? undefined : owner;
  if (group === INFRASTRUCTURE_GROUP) return /Machine(Template)?$/.test(name) ? part : undefined;
  if (group === BOOTSTRAP_GROUP) return /^TalosConfig|ConfigTemplate$/.test(name) ? part : undefined;
  return group === SIDERO_GROUP ? sidero : undefined;
}

export const isResource = (object: Fields): boolean => readerOf(object) !== undefined;

/** Undefined for an object that has no name, or that says nothing about a rollout. */
export function slimResource(object: unknown): Resource | undefined {
  const top = fields(object);
  const reader = readerOf(top);
  if (!reader || text(at(top, "metadata.name")) === "") return undefined;
  return reader(metaOf(top), fields(top.spec), fields(top.status), top);
}
