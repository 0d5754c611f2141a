import { poolRef, refOf } from "../../model/names.ts";
import { listOf } from "../../model/reason.ts";
import { hasGroups } from "../../model/traits.ts";
import { minorOf, oldestOf } from "../../model/version.ts";
import { componentVersionsOf, controlPlaneSpan } from "../cluster/components.ts";
import { awaitsVersion, groupRefusing, refusalText } from "../cluster/groupVersions.ts";
import { fleetOf } from "../cluster/pools.ts";
import { podName } from "../drain/pods.ts";
import { podsKeptOn } from "../drain/rules.ts";
import { aheadReason, servesApi, templateFaults, templateVersionOf, unsupportedByGroups } from "../rollout/groups.ts";
import type { View } from "../view.ts";
import { type Issue, rated } from "./observation.ts";
import type { PoolChange, Scope } from "./scope.ts";

/** S1: an autoscaler or a failure can make a worker from its template at any time. A newer patch does no harm. */
function workersAhead(view: View): Issue[] {
  const { controlPlane, workers } = fleetOf(view);
  const served = oldestOf(controlPlane.nodes.flatMap((node) => componentVersionsOf(view, node)));
  const reasons = workers.flatMap((pool) =>
    pool.groups.map((group) => {
      const made = !group.servesApi && templateVersionOf(view, pool, group);
      return made && served && minorOf(made) > minorOf(served) ? aheadReason(pool, group, made, served) : undefined;
    }),
  );
  return rated("blocker", reasons);
}

/** The run goes as far as the templates allow and stops there. Only the rehearsal can tell that this is nowhere. */
function templatesDue(view: View, { path }: Scope, { pool, nodes, version }: PoolChange): Issue[] {
  if (nodes.length === 0) return [];
  const steps = (pool.controlPlane || servesApi(pool)) && path.length > 0 ? path : [version];
  const [first = [], ...later] = steps.map((step) => templateFaults(view, pool, step));
  const isDue = ({ code }: { code: string }): boolean => code === "TemplateNotUpdated";
  const due = [first, ...later].map((faults) => faults.filter(isDue)).find((faults) => faults.length > 0) ?? [];
  const stops = due.map((reason) => ({ ...reason, message: `${reason.message} The run stops before it.` }));
  return rated("warning", stops);
}

/** The group would take the version, and then make no machine. */
function refusedPin(view: View, { path }: Scope, { pool, nodes, version }: PoolChange): Issue[] {
  const served = path.at(-1) ?? controlPlaneSpan(view)?.newest;
  const isRolled = pool.pinned !== undefined && (nodes.length > 0 || awaitsVersion(view, pool));
  const group = isRolled && served ? groupRefusing(pool, version, served) : undefined;
  if (!group || !served) return [];
  const message = `${pool.name} cannot be rolled to ${version}: ${refusalText(group, served)}.`;
  const fix = "Take the pool's own `version` out of the manifest, or give it `defer: true` to leave it as it is.";
  return [{ code: "VersionSkew", severity: "blocker", objects: [poolRef(pool.name), group.name], message, fix }];
}

function awaitedPods({ world }: View, { touched }: Scope): Issue[] {
  const pods = [...touched.keys()].flatMap((node) => podsKeptOn(world, node, "wait"));
  if (pods.length === 0) return [];
  const message = `A drain rule has the drains wait until ${listOf(pods.map(podName))} completes. That has no time limit, and is not in the estimate.`;
  const fix = "Make sure that each of them will end.";
  return [
    { code: "HeldByDrainRule", severity: "warning", objects: pods.map((pod) => refOf("Pod", pod)), message, fix },
  ];
}

/** S15: no budget, and none of refit's rules, protects a pod that is never evicted. */
function skippedPods({ world }: View, { touched }: Scope): Issue[] {
  const pods = [...touched.keys()].flatMap((node) => podsKeptOn(world, node, "skip"));
  if (pods.length === 0) return [];
  const message = `Drain rules leave ${listOf(pods.map(podName))} running until the machine is deleted. Such a pod ends with no eviction, whatever its budget or its other replicas, and loses its local data.`;
  const fix = "Nothing to do if the rules are meant for these pods. Otherwise narrow the rules.";
  return [{ code: "LeftToProvider", severity: "warning", objects: pods.map((pod) => refOf("Pod", pod)), message, fix }];
}

function leftToProvider({ changes }: Scope): Issue[] {
  const change = changes.find(({ pool, nodes }) => pool.controlPlane && nodes.length > 0);
  if (!change) return [];
  const message = "etcd's membership and its backups stay with the provider: refit takes no snapshot.";
  const fix = "Make sure that a recent backup of etcd exists.";
  return [{ code: "LeftToProvider", severity: "info", objects: [poolRef(change.pool.name)], message, fix }];
}

export function groupChecks(view: View, scope: Scope): Issue[] {
  if (!hasGroups(view.traits)) return [];
  const isRefilled = view.traits.machines === "refilled";
  return [
    ...rated("blocker", [unsupportedByGroups(view)]),
    ...(isRefilled
      ? [...workersAhead(view), ...scope.changes.flatMap((change) => templatesDue(view, scope, change))]
      : []),
    ...scope.changes.flatMap((change) => refusedPin(view, scope, change)),
    ...awaitedPods(view, scope),
    ...skippedPods(view, scope),
    ...leftToProvider(scope),
  ];
}
