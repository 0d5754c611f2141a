import { type Fields, fields, flag, items, labels, number, optionalText, text, time } from "../objects/fields.ts";
import type { Labels } from "../selector.ts";
import { CLUSTER_LABEL, groupOf, isReadAnnotation, PAUSED, SIDERO_GROUP } from "./names.ts";
import type { Meta, ObjectReference, ReportedCondition } from "./resources.ts";

export const at = (object: unknown, path: string): unknown =>
  path.split(".").reduce((inner: unknown, step) => fields(inner)[step], object);

/** The value at the first of the paths that has one. The API versions keep one setting in different places. */
export const firstAt = (object: unknown, ...paths: string[]): unknown =>
  paths.map((path) => at(object, path)).find((value) => value !== undefined && value !== null);

export function linkOf(value: unknown): ObjectReference | undefined {
  const { apiGroup, apiVersion, kind, name } = fields(value);
  if (text(name) === "") return undefined;
  return { group: text(apiGroup) || groupOf(text(apiVersion)), kind: text(kind), name: text(name) };
}

export const readAnnotations = (all: unknown): Labels =>
  Object.fromEntries(Object.entries(labels(all)).filter(([key]) => isReadAnnotation(key)));

const CONDITION_LISTS = ["deprecated.v1beta1.conditions", "conditions", "v1beta2.conditions"];

function conditionsOf(all: readonly Fields[]): Map<string, ReportedCondition> {
  return new Map(
    all.map(({ type, status: holds, reason, message }) => [
      text(type),
      // YAML that was edited by hand may hold a bare True.
      {
        status: text(holds).replace(/^[tf]/, (first) => first.toUpperCase()),
        reason: text(reason),
        message: text(message),
      },
    ]),
  );
}

export function metaOf(object: Fields): Meta {
  const [metadata, spec] = [fields(object.metadata), fields(object.spec)];
  const group = groupOf(text(object.apiVersion));
  const owners = items(metadata.ownerReferences);
  const owner = linkOf(owners.find(({ controller }) => flag(controller)) ?? owners[0]);
  const [own, annotations] = [labels(metadata.labels), readAnnotations(metadata.annotations)];
  const observed = number(at(object, "status.observedGeneration"));
  const conditions = CONDITION_LISTS.flatMap((path) => items(at(object.status, path)));
  const createdAt = time(metadata.creationTimestamp) ?? 0;
  return {
    group,
    kind: text(object.kind),
    namespace: group === SIDERO_GROUP ? "" : text(metadata.namespace) || "default",
    name: text(metadata.name),
    uid: text(metadata.uid),
    createdAt,
    changedAt: Math.max(createdAt, ...conditions.map(({ lastTransitionTime }) => time(lastTransitionTime) ?? 0)),
    deleting: Boolean(metadata.deletionTimestamp),
    labels: own,
    annotations,
    owner,
    cluster:
      optionalText(spec.clusterName) ?? own[CLUSTER_LABEL] ?? (owner?.kind === "Cluster" ? owner.name : undefined),
    conditions: conditionsOf(conditions),
    unobserved: observed !== undefined && observed < (number(metadata.generation) ?? 0),
    paused: flag(spec.paused) ? "spec" : PAUSED in annotations ? "annotation" : undefined,
  };
}
