// What `refit dump` copies of a management cluster's objects. Bootstrap data, patches and variables may hold secrets.
import { readAnnotations } from "../../model/clusterApi/meta.ts";
import { installedBy, talosVersionIn } from "../../model/clusterApi/talos.ts";
import { text } from "../../model/objects/fields.ts";
import { FLAT_MAPPING, keep, type Rule, type Rules } from "./rules.ts";

const link = keep("apiGroup", "apiVersion", "kind", "name");
const strategy: Rules = { type: true, rollingUpdate: keep("maxSurge", "maxUnavailable") };
const conditions = keep("type", "status", "reason", "message", "lastTransitionTime");
const selector: Rules = { matchLabels: FLAT_MAPPING, matchExpressions: keep("key", "operator", "values") };
const counters = keep("replicas", "updatedReplicas", "upToDateReplicas", "readyReplicas", "availableReplicas");
const entry: Rules = { ...keep("name", "class", "replicas"), metadata: { annotations: readAnnotations } };

/** Of Talos' patches, only the version of the installer that they choose. */
const installer =
  (field: string, written: (image: string) => unknown): Rule =>
  (patches) => {
    const version = installedBy({ [field]: patches });
    return version && [written(`withheld:${version}`)];
  };
const talos: Rules = {
  talosVersion: true,
  configPatches: installer("configPatches", (value) => ({ op: "replace", path: "/machine/install/image", value })),
  strategicPatches: installer("strategicPatches", (image) => `machine: {install: {image: "${image}"}}`),
};
const machine: Rules = {
  ...keep("clusterName", "version", "failureDomain", "providerID"),
  ...talos,
  infrastructureRef: link,
  bootstrap: { configRef: link },
  serverClassRef: link,
  serverRef: link,
};

/** One set serves every kind, since the kinds of providers cannot be listed. */
export const CLUSTER_API_FIELDS: Rules = {
  metadata: {
    ...keep("name", "namespace", "uid", "generation", "creationTimestamp", "deletionTimestamp"),
    ownerReferences: { ...link, controller: true },
    labels: FLAT_MAPPING,
    annotations: readAnnotations,
  },
  spec: {
    ...machine,
    ...keep("paused", "replicas", "rolloutAfter", "upgradeAfter", "kubernetesVersions", "accepted", "cordoned"),
    controlPlaneRef: link,
    topology: {
      ...keep("version", "class", "classNamespace"),
      classRef: keep("name", "namespace"),
      controlPlane: keep("replicas"),
      workers: { machineDeployments: entry, machinePools: entry },
    },
    template: { spec: machine },
    machineTemplate: { infrastructureRef: link, spec: { infrastructureRef: link } },
    infrastructureTemplate: link,
    agentConfig: keep("version"),
    controlPlaneConfig: { controlplane: talos },
    strategy,
    rolloutStrategy: strategy,
    rollout: { after: true, strategy },
    drain: keep("behavior", "order"),
    machines: { selector, clusterSelector: selector },
    pods: { selector, namespaceSelector: selector },
    environmentRef: link,
    kernel: { url: (url) => talosVersionIn(text(url))?.replace(/^/, "withheld:") },
  },
  status: {
    ...counters,
    ...keep("observedGeneration", "version", "phase", "failureReason", "failureMessage"),
    ...keep("isClean", "serversAvailable", "serversInUse"),
    conditions,
    v1beta2: { ...counters, conditions },
    deprecated: { v1beta1: { conditions, failureMessage: true } },
    deletion: keep("nodeDrainStartTime", "waitForNodeVolumeDetachStartTime"),
    nodeRef: keep("name"),
    nodeRefs: keep("name"),
    nodeInfo: keep("kubeletVersion", "osImage"),
  },
};
