import { REVERSIBLE_ANNOTATION } from "../names.ts";
import type { Labels } from "../selector.ts";
import { parseVersion } from "../version.ts";
import { COMPONENTS, type PodInfo } from "../world/objects.ts";
import { conditionOf, type Fields, fields, isTrue, items, labels, number, text, time } from "./fields.ts";
import { controllerOf, identityOf } from "./metadata.ts";
import { imagesOf } from "./origin.ts";
import { placementOf } from "./placement.ts";
import { startSecondsOf, troubleOf } from "./podStatus.ts";
import { requestsOf } from "./resources.ts";
import { share, shareList } from "./share.ts";

export const MIRROR_ANNOTATION = "kubernetes.io/config.mirror";
export const SAFE_TO_EVICT_ANNOTATION = "cluster-autoscaler.kubernetes.io/safe-to-evict";
export const SAFE_VOLUMES_ANNOTATION = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
export const DO_NOT_DISRUPT_ANNOTATIONS = ["karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict"];

const PHASES = ["Pending", "Running", "Succeeded", "Failed", "Unknown"] as const;
/** With their priorities, for a file in which no API server has filled in `spec.priority`. */
const CRITICAL_CLASSES = new Map([
  ["system-node-critical", 2_000_001_000],
  ["system-cluster-critical", 2_000_000_000],
]);

/** Empty when the image has none, as when it is named by its digest alone. A registry's port is not a tag. */
export const tagOf = (image: string): string => /:([^:/]+)$/.exec(image.split("@")[0] ?? "")?.[1] ?? "";

/** A tag cannot hold the `+` of a revision, and a hardened image adds the day of its build. */
const releaseIn = (tag: string): string => tag.replace(/^(v1\.\d+\.\d+)-([a-z0-9]+r\d+)-build\d+$/, "$1+$2");

function componentOf(podName: string, podLabels: Labels, annotations: Fields, spec: Fields): PodInfo["component"] {
  const name = COMPONENTS.find((each) => each === podLabels.component || podName === `${each}-${text(spec.nodeName)}`);
  if (!name) return undefined;
  const containers = items(spec.containers);
  const main = containers.find((container) => container.name === name) ?? containers[0];
  const reversibleFrom = parseVersion(text(annotations[REVERSIBLE_ANNOTATION]));
  return share({ name, tag: releaseIn(tagOf(text(main?.image))), ...(reversibleFrom && { reversibleFrom }) });
}

function fromVolumes(spec: Fields, source: string, read: (source: Fields) => unknown): readonly string[] {
  const volumes = items(spec.volumes).filter((volume) => volume[source]);
  return shareList(volumes.map((volume) => text(read(fields(volume[source])))));
}

function ephemeralsOf(spec: Fields): readonly string[] | undefined {
  const volumes = items(spec.volumes).filter(({ ephemeral }) => ephemeral);
  return volumes.length > 0 ? shareList(volumes.map(({ name }) => text(name))) : undefined;
}

/** As the cluster autoscaler has it, an emptyDir in memory is scratch, and so is one that the pod says may go. */
function emptyDirsOf(spec: Fields, annotations: Fields): readonly string[] {
  const onDisk = items(spec.volumes).filter(({ emptyDir }) => emptyDir && fields(emptyDir).medium !== "Memory");
  const safe = onDisk.length === 0 ? [] : text(annotations[SAFE_VOLUMES_ANNOTATION]).split(",");
  return shareList(onDisk.map(({ name }) => text(name)).filter((name) => !safe.some((one) => one.trim() === name)));
}

/** The scheduler's binding leaves no entry in `managedFields`, so one that owns `nodeName` is its creator's. */
export const setsNodeName = (managedFields: unknown): boolean =>
  items(managedFields).some(({ fieldsV1 }) => "f:nodeName" in fields(fields(fieldsV1)["f:spec"]));

function safeToEvictOf(annotations: Fields): boolean | undefined {
  const answer = text(annotations[SAFE_TO_EVICT_ANNOTATION]);
  return answer === "true" || answer === "false" ? answer === "true" : undefined;
}

export function slimPod(metadata: Fields, spec: Fields, status: Fields): PodInfo {
  const { uid, namespace, name } = identityOf(metadata, "Pod");
  const annotations = fields(metadata.annotations);
  const podLabels = share(labels(metadata.labels));
  const mirror = MIRROR_ANNOTATION in annotations;
  const ready = isTrue(conditionOf(status, "Ready"));
  return {
    // What a search among many pods reads comes first, so that it lies together in memory.
    uid,
    node: share(text(spec.nodeName)) || undefined,
    owner: mirror ? undefined : controllerOf(metadata, namespace),
    phase: PHASES.find((phase) => phase === status.phase) ?? "Pending",
    ready,
    terminating: Boolean(metadata.deletionTimestamp),
    createdAt: time(metadata.creationTimestamp) ?? 0,
    mirror,
    namespace,
    trouble: ready ? undefined : troubleOf(status),
    startSeconds: startSecondsOf(spec, status),
    graceSeconds: number(spec.terminationGracePeriodSeconds) ?? 30,
    name,
    labels: podLabels,
    component: mirror && namespace === "kube-system" ? componentOf(name, podLabels, annotations, spec) : undefined,
    images: imagesOf(spec),
    critical: CRITICAL_CLASSES.has(text(spec.priorityClassName)),
    priority: (number(spec.priority) ?? CRITICAL_CLASSES.get(text(spec.priorityClassName))) || undefined,
    neverPreempts: spec.preemptionPolicy === "Never" || undefined,
    requests: share(requestsOf(spec)),
    placement: placementOf(spec, namespace, podLabels),
    emptyDirs: emptyDirsOf(spec, annotations),
    ephemerals: ephemeralsOf(spec),
    hostPaths: fromVolumes(spec, "hostPath", ({ path }) => path),
    // The claim of a generic ephemeral volume goes with its pod, so it does not bind a replacement.
    claims: fromVolumes(spec, "persistentVolumeClaim", ({ claimName }) => claimName),
    safeToEvict: safeToEvictOf(annotations),
    doNotDisrupt: DO_NOT_DISRUPT_ANNOTATIONS.find((key) => annotations[key] === "true"),
    runsOnce: spec.restartPolicy === "Never" || spec.restartPolicy === "OnFailure" || undefined,
    pinned: setsNodeName(metadata.managedFields) || undefined,
  };
}
