// Settings, annotations and hooks that keep Cluster API from acting on a control plane or a pool.

import { BEFORE_UPGRADE_HOOKS, PAUSED } from "../../../model/clusterApi/names.ts";
import { type Meta, refTo } from "../../../model/clusterApi/resources.ts";
import { CONTROL_PLANE, poolRef } from "../../../model/names.ts";
import { listOf, type Reason } from "../../../model/reason.ts";
import { clusterRef, deferralOf, type ManagedCluster, type NodeGroup } from "../cluster.ts";
import { isVersion } from "../outdated.ts";
import { hooksOn, kubectl, ownerText, quoted, titleOf } from "./words.ts";

export function pausedReasons(object: Meta | undefined): Reason[] {
  if (!object?.paused) return [];
  const bySpec = object.paused === "spec";
  const lift = bySpec
    ? kubectl("patch", object, `--type merge -p '{"spec":{"paused":false}}'`)
    : kubectl("annotate", object, `${PAUSED}-`);
  const how = bySpec ? "spec.paused" : `the annotation ${PAUSED}`;
  return [
    {
      code: "Paused",
      objects: [refTo(object)],
      message: `${titleOf(object)} is paused by ${how}, so Cluster API does not roll it.`,
      fix: `Find out who paused it, then lift that: ${lift}`,
    },
  ];
}

/** The topology's version has not been handed down to it. */
export const isPending = ({ object }: ManagedCluster, { owner, entry, pool }: NodeGroup): boolean =>
  owner !== undefined &&
  (entry !== undefined || pool === CONTROL_PLANE) &&
  !isVersion(owner.version, object?.topology?.version);

function annotationHook(cluster: ManagedCluster, object: Meta): Reason[] {
  const hooks = hooksOn(object, BEFORE_UPGRADE_HOOKS);
  if (hooks.length === 0 || !isPending(cluster, cluster.controlPlane)) return [];
  const named = listOf(hooks.map((hook) => ownerText(object, hook)));
  return [
    {
      code: "HookBlocking",
      objects: [refTo(object)],
      message: `The upgrade to ${cluster.version} is held by the annotation ${named}. Meanwhile no Machine is made or repaired.`,
      fix: `Ask the hook's owner. If that is gone, remove it: ${kubectl("annotate", object, `${hooks[0]}-`)}`,
    },
  ];
}

function topologyComplaint(object: Meta): Reason[] {
  const { status, reason = "", message = "" } = object.conditions.get("TopologyReconciled") ?? {};
  if (status !== "False") return [];
  const objects = [refTo(object)];
  if (/ReconcileFailed|ClusterClassNotReconciled/.test(reason)) {
    const fix = "Correct what it names: the ClusterClass, a variable, or a runtime extension that does not answer.";
    return [{ code: "TopologyFailing", objects, message: `The topology fails: ${quoted(message || reason)}`, fix }];
  }
  // The other lines name pools, and "hook" may be part of such a name.
  const [, said = ""] = /((?:Following )?\bhooks? (?:"|are blocking)(?:.|\n(?!\s*\* ))*)/.exec(message) ?? [];
  if (!said && !/HookBlocking/.test(reason)) return [];
  const fix = "The runtime extension behind the hook decides: see `kubectl get extensionconfigs` and its logs.";
  return [
    {
      code: "HookBlocking",
      objects,
      message: `A lifecycle hook holds Cluster ${object.name}. Cluster API says: ${quoted(said || message || reason)}`,
      fix,
    },
  ];
}

export function deletingReasons(cluster: ManagedCluster): Reason[] {
  const { object } = cluster;
  if (!object?.deleting) return [];
  const { message = "" } = object.conditions.get("Deleting") ?? {};
  return [
    {
      code: "ClusterDeleting",
      objects: [refTo(object)],
      message: `${titleOf(object)} is being deleted.${message && ` ${quoted(message)}`}`,
      fix: "It cannot be upgraded. If a run is open, `refit abort` removes the pre-drain hooks that would hold up the deletion.",
    },
  ];
}

/** Those that hold the control plane and every pool. */
export function clusterHolds(cluster: ManagedCluster): Reason[] {
  const { object } = cluster;
  if (!object) return [];
  const annotated = annotationHook(cluster, object);
  return [
    ...deletingReasons(cluster),
    ...pausedReasons(object),
    ...(annotated.length > 0 ? annotated : topologyComplaint(object)),
  ];
}

/** `ours`: refit's own annotation too, which an open run lifts by itself. */
export function deferralReasons(cluster: ManagedCluster, nodeGroup: NodeGroup, ours: boolean): Reason[] {
  const deferral = deferralOf(cluster, nodeGroup);
  if (!deferral || (deferral.ours && !ours) || !isPending(cluster, nodeGroup)) return [];
  const { annotation, on } = deferral;
  const byHand = `from the entry ${on} under spec.topology.workers of Cluster ${cluster.name}`;
  return [
    {
      code: "PoolDeferred",
      objects: [poolRef(nodeGroup.pool), nodeGroup.ref, clusterRef(cluster)],
      message: `${nodeGroup.pool} stays at ${nodeGroup.version}, held by ${deferral.ours ? "refit's" : "the"} annotation ${annotation} on ${on}. The topology takes no other version until it has followed.`,
      fix: deferral.ours
        ? `Run \`refit upgrade --to ${cluster.version}\`, which lifts it. To let Cluster API roll the pool without refit's pre-drain hooks, remove it ${byHand}.`
        : `When the pool may go, remove the annotation ${byHand}.`,
    },
  ];
}
