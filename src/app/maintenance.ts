// The orders behind `reboot`, `patch`, `run` and `certs renew`.

import { controlPlaneVersions, fleetOf, idleRecord, isChosen, pathOf } from "../core/index.ts";
import { RefitError } from "../model/errors.ts";
import { type Maintenance, selectionText } from "../model/maintenance.ts";
import { listOf } from "../model/reason.ts";
import { isOlder, newestOf, type Version } from "../model/version.ts";
import type { Order } from "./plan/plan.ts";
import { labelHint } from "./selector.ts";
import { type Target, viewWith } from "./target/target.ts";

export const runningVersion = ({ world }: Target): Version | undefined => newestOf(controlPlaneVersions(world));

/** A misspelt name must not pass for a run with nothing to do. */
export function refuseBadSelection(target: Target, { spec, selection }: Order): void {
  if (!selection) return;
  const { pools } = fleetOf(viewWith(target, idleRecord(undefined, spec)));
  const refuse = (message: string, fix: string): never => {
    throw new RefitError("input", message, { fix });
  };
  const strangers = selection.pools?.filter((name) => !pools.has(name)) ?? [];
  if (strangers.length > 0)
    refuse(`${spec.name} has no pool ${listOf(strangers)}.`, `Give one of: ${[...pools.keys()].join(", ")}.`);
  const chosen = new Set(
    [...pools.values()].flatMap(({ name, nodes }) =>
      nodes.filter((node) => isChosen({ selection }, node, name)).map((node) => node.name),
    ),
  );
  const missed = selection.nodes?.filter((name) => !chosen.has(name)) ?? [];
  const unknown = missed.filter((name) => !target.world.nodes.has(name));
  // An open run may have replaced them.
  if (target.record?.run?.selection) return;
  if (unknown.length > 0)
    refuse(`${spec.name} has no node ${listOf(unknown)}.`, "Check its name with `kubectl get nodes`.");
  if (missed.length > 0)
    refuse(
      `--node names ${listOf(missed)}, which is in no pool, or not among those that --pool and --selector choose.`,
      "A node must meet all three. `refit status` shows the pools.",
    );
  if (chosen.size > 0 || !selection.selector) return;
  const hints = selection.selector.flatMap(({ key, operator }) =>
    operator === "In" || operator === "Exists" ? labelHint(target.world, key) : [],
  );
  refuse(
    [`${spec.name} has no node ${selectionText(selection)}.`, ...hints].join(" "),
    "Check the labels with `kubectl get nodes --show-labels`.",
  );
}

/** A manifest's version would otherwise go on record as what the cluster is to become, though nobody asked for that. */
function versionAsItIs({ record, world, spec }: Target): Version {
  return newestOf([...controlPlaneVersions(world), ...(record ? [record.spec.version] : [])]) ?? spec.version;
}

/**
 * With `mayUpgrade`, a version that is due is reached in the same run, and each node is drained once for both. Otherwise
 * the run does nothing else. An open run goes on towards its own spec, and takes the maintenance on.
 */
export function maintenanceOrder(target: Target, asked: Order, maintenance: Maintenance, mayUpgrade = false): Order {
  const { record, world, label } = target;
  if (world.api.state === "absent" || asked.purpose === "create")
    throw new RefitError("blocked", `${label} has not been created yet.`, { fix: "Create it with `refit apply`." });
  const path = pathOf(viewWith(target, idleRecord(record && { ...record, run: undefined }, asked.spec)));
  const isDowngrade = controlPlaneVersions(world).some((version) => isOlder(asked.spec.version, version));
  if (mayUpgrade && (path.controlPlane.length + path.workers.length > 0 || isDowngrade))
    return { ...asked, maintenance };
  const only = { ...maintenance, only: true } as const;
  if (record?.run && record.run.purpose !== "forget" && record.run.errandsOnly !== "whole") {
    // Flags still count, but a manifest would change what the open run was agreed to do.
    return { ...asked, spec: target.hasManifest ? record.spec : asked.spec, maintenance: only };
  }
  // A pool that the manifest has dropped keeps its machines.
  const pools = asked.spec.pools.map((pool) =>
    target.spec.pools.some(({ name }) => name === pool.name) ? pool : { ...pool, replicas: undefined },
  );
  return { ...asked, spec: { ...asked.spec, pools, version: versionAsItIs(target) }, maintenance: only };
}
