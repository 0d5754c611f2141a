// Pods are most of a dump, so other threads reduce them to slim records. This is what passes between the threads.
import { changedPod } from "../../model/objects/changedPod.ts";
import { fields, text } from "../../model/objects/fields.ts";
import { intern, share, shareList } from "../../model/objects/share.ts";
import { slim } from "../../model/objects/slim.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import { faultIn } from "./faults.ts";
import type { ReadPod } from "./pieces.ts";

/** JSON objects, one after the other. */
export interface PodBatch {
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly lengths: readonly number[];
}

/** All in which a workload's pods usually differ. */
type Row = readonly [
  model: number,
  uid: string,
  name: string,
  node: string | undefined,
  createdAt: number,
  startSeconds: number | undefined,
  resourceVersion: string,
];
const IN_ROW: ReadonlySet<string> = new Set(["uid", "name", "node", "createdAt", "startSeconds"]);

/** Copying between threads is slow, so a run of like pods is sent as one model and a short row for each. */
export interface PackedPods {
  readonly models: readonly PodInfo[];
  /** One for each object of the batch. Undefined for one that must be read in full, or that has a fault to report. */
  readonly rows: readonly (Row | undefined)[];
}

export function batchOf(objects: readonly Uint8Array[]): PodBatch {
  const lengths = objects.map(({ length }) => length);
  // Not Buffer.concat, which may return part of a pool that cannot be handed to another thread.
  const bytes = Buffer.allocUnsafeSlow(lengths.reduce((sum, length) => sum + length, 0));
  let at = 0;
  for (const object of objects) {
    bytes.set(object, at);
    at += object.length;
  }
  return { bytes, lengths };
}

/** The survey reads the pods of kube-system in full, for the settings of the control plane. */
function readPod(json: string): ReadPod | undefined {
  try {
    const object = fields(JSON.parse(json));
    const read = faultIn(object) ? undefined : slim(object);
    if (read?.kind !== "pod" || read.put.namespace === "kube-system") return undefined;
    const { namespace, resourceVersion } = fields(object.metadata);
    return text(namespace) === "" ? undefined : { pod: read.put, resourceVersion: text(resourceVersion) };
  } catch {
    return undefined;
  }
}

/** Equal parts of slim pods are the very same objects. */
function isLike(model: PodInfo, pod: PodInfo): boolean {
  let key: keyof PodInfo;
  for (key in pod) if (pod[key] !== model[key] && !IN_ROW.has(key)) return false;
  return true;
}

export function packPods({ bytes, lengths }: PodBatch): PackedPods {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const models: PodInfo[] = [];
  let end = 0;
  const rows = lengths.map((length): Row | undefined => {
    end += length;
    const read = readPod(buffer.toString("utf8", end - length, end));
    if (!read) return undefined;
    const [{ pod, resourceVersion }, last] = [read, models.at(-1)];
    if (!last || !isLike(last, pod)) models.push(pod);
    return [models.length - 1, pod.uid, pod.name, pod.node, pod.createdAt, pod.startSeconds, resourceVersion];
  });
  return { models, rows };
}

/** With this thread's one copy of each part, as `slim` would have given. */
function withSharedParts(model: PodInfo): PodInfo {
  const parts: Record<string, unknown> = {};
  for (const [key, part] of Object.entries(model)) {
    if (Array.isArray(part)) parts[key] = shareList(part);
    else if (!IN_ROW.has(key) && (typeof part === "object" || typeof part === "string")) parts[key] = share(part);
  }
  return changedPod(model, parts);
}

export function unpackPods({ models, rows }: PackedPods): (ReadPod | undefined)[] {
  const shared = models.map(withSharedParts);
  return rows.map((row) => {
    const model = row && shared[row[0]];
    if (!row || !model) return undefined;
    const [, uid, name, node, createdAt, startSeconds, resourceVersion] = row;
    const own = { uid: intern(uid), name, node: node && intern(node), createdAt, startSeconds };
    return { pod: changedPod(model, own), resourceVersion };
  });
}
