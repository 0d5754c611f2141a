import type { Resource } from "../../model/clusterApi/resources.ts";
import { isResource, slimResource } from "../../model/clusterApi/slim.ts";
import { RefitError } from "../../model/errors.ts";
import { type Fields, fields, optionalText, text } from "../../model/objects/fields.ts";
import { isOfWorldKind, slim } from "../../model/objects/slim.ts";
import type { ClusterRecord } from "../../model/record.ts";
import { World } from "../../model/world/world.ts";
import { asUtf8 } from "../encoding.ts";
import { TELLING_BYTES, wrongFile } from "../knownFiles.ts";
import { inputError, type Place, placeText, quote, visible } from "../problems.ts";
import { chunksOf, isFolder, nameOf } from "../sources.ts";
import { faultIn } from "./faults.ts";
import { objectFilesIn } from "./folder.ts";
import { splitJson } from "./json.ts";
import { LogFilter } from "./logs.ts";
import { NamespaceCoverage } from "./namespaces.ts";
import { Parser } from "./parsing.ts";
import { Assembler, DUMP_AGAIN, type ReadPod } from "./pieces.ts";
import { isRecordHolder, recordIn } from "./record.ts";
import { splitYaml } from "./yaml.ts";

export interface Dump {
  readonly world: World;
  /** The UID of the kube-system namespace. */
  readonly clusterId: string | undefined;
  readonly record: ClusterRecord | undefined;
  /** The kinds that it holds. One that is missing may not have been asked for. */
  readonly kinds: Set<string>;
  /** What Cluster API keeps there. With these, it may hold no Nodes. */
  readonly resources: readonly Resource[];
  /** A sentence, when it is known to lack the pods of some namespaces. */
  readonly missingPods: string | undefined;
}

const MOST_KINDS_NAMED = 8;

async function* resumed(first: Buffer[], rest: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield* first;
  yield* rest;
}

async function* keepingHead(chunks: AsyncIterable<Buffer>, head: Buffer[]): AsyncGenerator<Buffer> {
  let room = TELLING_BYTES;
  for await (const chunk of chunks) {
    if (room > 0) head.push(chunk);
    room -= chunk.length;
    yield chunk;
  }
}

/** The first character that is not blank tells JSON from YAML. */
async function split(file: string, chunks: AsyncGenerator<Buffer>, assembler: Assembler): Promise<void> {
  const emit = assembler.add.bind(assembler);
  const seen: Buffer[] = [];
  for (let next = await chunks.next(); !next.done; next = await chunks.next()) {
    seen.push(next.value);
    const start = next.value.toString().trimStart();
    if (start === "") continue;
    const all = resumed(seen, chunks);
    return /^[[{]/.test(start) ? splitJson(file, all, new Parser(emit)) : splitYaml(file, all, emit);
  }
}

/** In a file, a record that cannot be read is bad input rather than a failure of the cluster. */
function recordAt(holder: Fields, at: Place): ClusterRecord | undefined {
  try {
    return recordIn(holder, placeText(at));
  } catch (cause) {
    if (!(cause instanceof RefitError)) throw cause;
    const fix = "Read the dump with the refit that wrote the record, or take ConfigMap kube-system/refit out of it.";
    throw new RefitError("input", visible(cause.message), { fix, cause });
  }
}

export function noNodes(file: string, kinds: ReadonlySet<string>): RefitError {
  const others = [...kinds].filter((kind) => kind !== "Node").slice(0, MOST_KINDS_NAMED);
  const what =
    others.length > 0 ? `holds no Nodes, only ${others.map(quote).join(", ")}` : "is empty: it holds no Nodes";
  return new RefitError("input", `The dump in ${visible(file)} ${what}.`, {
    fix: "Make it with `refit dump`, or `kubectl get nodes,pods,pdb,deploy,rs,sts,ds,hpa,pv -A -o json`.",
  });
}

type OnObject = (object: unknown) => void;

const identityFrom = (group: string, kind: string, namespace: string, name: string): string =>
  [group, kind, namespace, name].join("/");

/** The same for an object that was printed through two versions of its API. */
function identityOf({ apiVersion, kind, metadata }: Fields): string | undefined {
  const { namespace, name } = fields(metadata);
  const group = text(apiVersion).replace(/\/?[^/]*$/, "");
  return text(name) === "" ? undefined : identityFrom(group, text(kind), text(namespace), text(name));
}

/** Gathers the objects of any number of files into one dump. */
class DumpReader {
  readonly #onObject: OnObject | undefined;
  readonly #world = new World();
  readonly #kinds = new Set<string>();
  readonly #resources = new Map<string | undefined, Resource>();
  /** The resourceVersion of each object so far. */
  readonly #versions = new Map<string, number>();
  readonly #coverages: NamespaceCoverage[] = [];
  #cluster: { readonly id: string; readonly at: Place } | undefined;
  #record: ClusterRecord | undefined;

  constructor(onObject: OnObject | undefined) {
    this.#onObject = onObject;
  }

  async readPath(path: string): Promise<void> {
    if (!(await isFolder(path))) return this.readFile(nameOf(path), chunksOf(path));
    const coverage = this.#newCoverage();
    for (const file of await objectFilesIn(path)) await this.#read(file, chunksOf(file), coverage);
  }

  /** A file that fails or tells nothing of a cluster may be something else altogether, and is then named as that. */
  async readFile(file: string, bytes: AsyncIterable<Buffer>): Promise<void> {
    const head: Buffer[] = [];
    const mistake = () => wrongFile({ name: file, bytes: Buffer.concat(head) }, "--dump");
    const isTelling = await this.#read(file, keepingHead(bytes, head), this.#newCoverage()).catch((error: unknown) => {
      throw (error instanceof RefitError && mistake()) || error;
    });
    const refusal = isTelling ? undefined : mistake();
    if (refusal) throw refusal;
  }

  result(name: string): Dump {
    const [world, kinds, resources] = [this.#world, this.#kinds, [...this.#resources.values()]];
    if (world.nodes.size === 0 && resources.length === 0) throw noNodes(name, kinds);
    const missingPods = NamespaceCoverage.gapIn(this.#coverages);
    return { world, clusterId: this.#cluster?.id, record: this.#record, kinds, resources, missingPods };
  }

  #newCoverage(): NamespaceCoverage {
    const coverage = new NamespaceCoverage();
    this.#coverages.push(coverage);
    return coverage;
  }

  /** Whether the file holds any object that a plan is made from. */
  async #read(file: string, bytes: AsyncIterable<Buffer>, coverage: NamespaceCoverage): Promise<boolean> {
    let isTelling = false;
    const assembler = new Assembler({
      object: (object, at, inTypedList) => {
        isTelling ||= isOfWorldKind(object) || isResource(object);
        coverage.seeObject(text(object.kind), text(fields(object.metadata).namespace), inTypedList);
        this.#take(object, at);
      },
      pod: (read, inTypedList) => {
        isTelling = true;
        coverage.seeObject("Pod", read.pod.namespace, inTypedList);
        this.#takePod(read);
      },
      typedList: (kind) => {
        this.#kinds.add(kind);
        coverage.seeTypedList(kind);
      },
    });
    const logs = new LogFilter();
    const chunks = logs.filter(file, asUtf8(file, bytes));
    await split(file, chunks, assembler).finally(() => chunks.return(undefined));
    if (logs.hasMetLogs) coverage.seeLogs();
    return isTelling;
  }

  /** Of an object that is given twice the newer counts, and else the later. */
  #noteVersion(identity: string | undefined, resourceVersion: unknown): "first" | "newer" | "older" {
    if (identity === undefined) return "first";
    const [earlier, version] = [this.#versions.get(identity), Number(resourceVersion || Number.NaN)];
    if (earlier !== undefined && version < earlier) return "older";
    this.#versions.set(identity, version);
    return earlier === undefined ? "first" : "newer";
  }

  #takePod({ pod, resourceVersion }: ReadPod): void {
    this.#kinds.add("Pod");
    const standing = this.#noteVersion(identityFrom("", "Pod", pod.namespace, pod.name), resourceVersion);
    if (standing !== "older") this.#world.apply({ kind: "pod", put: pod });
  }

  #take(object: Fields, at: Place): void {
    const { name, uid, resourceVersion } = fields(object.metadata);
    const fault = faultIn(object);
    if (fault) throw inputError(at, fault, DUMP_AGAIN);
    this.#kinds.add(text(object.kind));
    if (object.kind === "Namespace" && name === "kube-system") this.#identify(optionalText(uid), at);
    const identity = identityOf(object);
    const standing = this.#noteVersion(identity, resourceVersion);
    if (standing === "older") return;
    const put = slim(object);
    if (put) this.#world.apply(put);
    else if (isRecordHolder(object)) this.#record = recordAt(object, at);
    else for (const resource of [slimResource(object) ?? []].flat()) this.#resources.set(identity, resource);
    if (standing === "first") this.#onObject?.(object);
  }

  #identify(id: string | undefined, at: Place): void {
    if (id === undefined) return;
    this.#cluster ??= { id, at };
    if (this.#cluster.id === id) return;
    const message = `this kube-system namespace is of another cluster than the one at ${placeText(this.#cluster.at)}`;
    throw inputError(at, message, "Give the files of one cluster at a time.");
  }
}

/** As `readDump`, from bytes. `file` names them in messages. */
export async function readDumpFrom(file: string, bytes: AsyncIterable<Buffer>, onObject?: OnObject): Promise<Dump> {
  const reader = new DumpReader(onObject);
  await reader.readFile(file, bytes);
  return reader.result(file);
}

/**
 * Reads `refit dump`, `kubectl get … -o json|yaml` or `kubectl cluster-info dump` from files, folders or `-`.
 * `onObject` sees each object once, with its kind. Of the pods, it is sure to see only those of kube-system.
 */
export async function readDump(paths: string | readonly string[], onObject?: OnObject): Promise<Dump> {
  const distinct = [...new Set([paths].flat())];
  const reader = new DumpReader(onObject);
  for (const path of distinct) await reader.readPath(path);
  return reader.result(distinct.map(nameOf).join(", "));
}
