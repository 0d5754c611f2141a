// Whether a cluster needs a run. `stored` is the record as it is kept, and `view` has the spec that is asked for.

import type { ClusterRecord } from "../../model/record.ts";
import { digestOf } from "../../model/revision.ts";
import type { Spec } from "../../model/spec/spec.ts";
import { awaitsVersion } from "../cluster/groupVersions.ts";
import { fleetOf } from "../cluster/pools.ts";
import { awaitsDecision, reversibleOf } from "../cluster/reversible.ts";
import { needsWork } from "../rollout/pools.ts";
import { leftoverNodes } from "../run/runs.ts";
import type { View } from "../view.ts";
import { statusOf } from "./status.ts";
import { explain } from "./why.ts";

/** Whether the two ask the same of the cluster, however its hosts are reached and its patches were found. */
export function asksTheSame(a: Spec, b: Spec): boolean {
  const asked = ({ provider, versionPath: _, controller: __, ...rest }: Spec): string =>
    digestOf([rest, provider.hosts?.hosts]);
  return asked(a) === asked(b);
}

/** An upgrade stays on record for as long as a pool is deferred, and no run can end it meanwhile. */
function owesUpgrade(view: View, { upgrade, spec }: ClusterRecord): boolean {
  if (reversibleOf(view)) return !awaitsDecision(view);
  if (!upgrade || upgrade.step) return upgrade !== undefined;
  return !fleetOf(view).workers.some((pool) => pool.deferred && needsWork(view, pool, spec.version));
}

/** A run is needed even if no node changes: to end an upgrade, to record a new spec, to give an empty group its version, or to take refit's marks off. */
export function hasLooseEnds(view: View, stored: ClusterRecord | undefined, asked: Spec): boolean {
  if (stored && (owesUpgrade(view, stored) || !asksTheSame(stored.spec, asked))) return true;
  if (fleetOf(view).workers.some((pool) => awaitsVersion(view, pool))) return true;
  return leftoverNodes({ world: view.world, record: stored }).length > 0;
}

/** A cheap look, for a cluster at rest; only a rehearsal can tell for sure. */
export function mayNeedRun(view: View, stored: ClusterRecord | undefined, asked: Spec): boolean {
  if (hasLooseEnds(view, stored, asked) || view.world.api.state === "absent") return true;
  if (explain(view).some(({ code }) => code === "NotRunning" || code === "Downgrade")) return true;
  return (
    asked.repair.enabled && [...fleetOf(view).pools.values()].some(({ nodes }) => nodes.some(({ ready }) => !ready))
  );
}

/**
 * Whether `apply` has anything to do when its rehearsal changed no node. A person asked for it, so unlike the
 * controller it also runs for a deferred upgrade, and waits for a cluster that is not complete.
 */
export function isWorthApplying(view: View, stored: ClusterRecord | undefined, hasManifest: boolean): boolean {
  if (stored?.run) return true;
  if (view.record.run?.maintenance?.only) return false;
  if (awaitsDecision(view)) return hasLooseEnds(view, stored, view.record.spec);
  if (stored?.upgrade || reversibleOf(view)) return true;
  if (hasLooseEnds(view, stored, stored && !hasManifest ? stored.spec : view.record.spec)) return true;
  return !statusOf({ ...view, record: { ...view.record, run: undefined } }).complete;
}
