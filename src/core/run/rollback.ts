import { RefitError } from "../../model/errors.ts";
import { CONTROL_PLANE } from "../../model/names.ts";
import { listOf, plural } from "../../model/reason.ts";
import type { ClusterRecord, Goal } from "../../model/record.ts";
import { canGoBack, type Reversible } from "../../model/reversible.ts";
import { revisionOf } from "../../model/revision.ts";
import type { Spec } from "../../model/spec/spec.ts";
import { isOlder, isSameVersion, minorOf, type Version } from "../../model/version.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { controlPlaneSpan } from "../cluster/components.ts";
import { isOutdated } from "../cluster/drift/index.ts";
import { groupRefusing, refusalText } from "../cluster/groupVersions.ts";
import { adoptedBy, fleetOf, isUnfinished, type Pool } from "../cluster/pools.ts";
import { reversibleOf, reversibleReason, reversibleStatusOf } from "../cluster/reversible.ts";
import { unfinishedReason } from "../report/why.ts";
import { reattachedLines } from "../rollout/reattach.ts";
import { kubeletSkewAt } from "../upgrade/path.ts";
import { beforeLastVersion } from "../upgrade/snapshots.ts";
import type { View } from "../view.ts";

// Where `refit rollback POOL` leads, and whether the pool can get there.

/** The goal to go back to. Asking again while a rollback is under way must carry it on, and not reverse it. */
function earlierGoalOf(record: ClusterRecord, name: string): Goal | undefined {
  const adopted = adoptedBy(record, name);
  const asked = record.run && record.spec.pools.find((pool) => pool.name === name && !pool.defer);
  if (!adopted || !asked) return adopted?.previous;
  const revision = revisionOf(asked.template);
  if (revision === adopted.revision) return adopted.isRollback ? adopted : adopted.previous;
  // The open run's template has not had its turn: it is either this very rollback, or the change to take back.
  return revision === adopted.previous?.revision ? adopted.previous : adopted;
}

/** `spec`, with the pool held at what it ran before its last rollout. */
export function rolledBack(record: ClusterRecord, name: string, spec = record.spec): Spec {
  const pool = spec.pools.find((other) => other.name === name);
  if (!pool) {
    const fix = `Give one of: ${[CONTROL_PLANE, ...spec.pools.map((other) => other.name)].join(", ")}.`;
    throw new RefitError("input", `There is no pool "${name}".`, { fix });
  }
  const earlier = earlierGoalOf(record, name);
  if (!earlier) throw new RefitError("blocked", `No earlier revision of ${name} is on record.`);
  // Without a pin, nodes that are ahead of the spec would stay where they are.
  const isAhead = isOlder(spec.version, adoptedBy(record, name)?.version ?? spec.version);
  const version = earlier.version === spec.version && !isAhead ? undefined : earlier.version;
  // The operator has chosen this version, so no later upgrade may take the pool along unasked.
  const { holdUntilSkew: _, ...held } = { ...pool, version, template: earlier.template };
  return { ...spec, pools: spec.pools.map((other) => (other === pool ? held : other)) };
}

/** Why the pool's nodes cannot go back to the version; undefined when they can. */
function obstacleToRollback(view: View, pool: Pool, version: Version): "inPlace" | "skew" | "group" | undefined {
  const isAhead = ({ kubeletVersion }: NodeInfo): boolean => !!kubeletVersion && isOlder(version, kubeletVersion);
  if (!pool.replaces && !view.traits.goesBackInPlace && pool.nodes.some(isAhead)) return "inPlace";
  const newest = controlPlaneSpan(view)?.newest ?? version;
  if (groupRefusing(pool, version, newest)) return "group";
  return minorOf(newest) - minorOf(version) > kubeletSkewAt(view.traits, newest) ? "skew" : undefined;
}

/** For a view with the rolled-back spec. Where no kubelet goes back in place, the run would end well having undone nothing. */
export function refuseImpossibleRollback(view: View, name: string): void {
  const pool = fleetOf(view).pools.get(name);
  const obstacle = pool?.pinned && obstacleToRollback(view, pool, pool.pinned);
  if (obstacle === "inPlace") {
    const message = `${name} is upgraded in place, and its distribution cannot take a kubelet back to ${pool?.pinned} on the same machine.`;
    throw new RefitError("blocked", `${message} Nothing was changed.`, {
      fix: "To go back on fresh machines, give the pool `strategy: {type: Replace}` in the manifest and roll back again.",
    });
  }
  const served = controlPlaneSpan(view)?.newest;
  const group = pool?.pinned && served && groupRefusing(pool, pool.pinned, served);
  if (group) {
    const message = `${name} cannot go back to ${pool.pinned}: ${refusalText(group, served)}. Nothing was changed.`;
    throw new RefitError("blocked", message, {
      fix: "Go forward instead, with a corrected machine template or a newer patch.",
    });
  }
  if (obstacle === "skew") {
    const message = `${name} ran ${pool?.pinned} before, which is too old for a control plane at ${controlPlaneSpan(view)?.newest}. Nothing was changed.`;
    throw new RefitError("blocked", message, { fix: "Set a newer `version` on the pool in the manifest, and apply." });
  }
}

/** What the control plane ran before its last move, by the record. */
function versionBefore({ record: { upgrade, run, history } }: View, newest: Version): Version | undefined {
  const earlier = [upgrade?.step?.from, run?.from, ...history.map(({ from }) => from)];
  const before = earlier.find((version) => version !== undefined && !isSameVersion(version, newest));
  return before !== undefined && isOlder(before, newest) ? before : undefined;
}

/** Where `refit rollback control-plane` leads. A patch can be taken back whether it was reversible or not. */
export function wayBackOfControlPlane(view: View): Reversible {
  const newest = controlPlaneSpan(view)?.newest;
  const from = newest && versionBefore(view, newest);
  const state = reversibleOf(view) ?? (newest && from ? ({ from, version: newest, final: true } as const) : undefined);
  if (!state) {
    throw new RefitError("blocked", `The control plane runs ${newest}, and no earlier version of it is on record.`, {
      fix: "See `refit history`. To end a run that has not moved it yet, use `refit abort`.",
    });
  }
  const { goesBackInPlace, whyIrreversible = "Its driver has no way back." } = view.traits;
  const refuse = (cause: string): RefitError =>
    new RefitError("blocked", `The control plane cannot be rolled back to ${state.from}. ${cause}`, {
      fix: "Restoring a snapshot goes back, and loses every write since: see `refit etcd list` and `refit etcd restore`.",
    });
  if (!goesBackInPlace) throw refuse(whyIrreversible);
  if (!canGoBack(state))
    throw refuse(
      `${state.version} has served in full, and may have stored what v1.${minorOf(state.from)} cannot read.`,
    );
  if (state.final && fleetOf(view).controlPlane.replaces)
    throw refuse("Its machines are replaced, not changed in place.");
  return state;
}

const fatesOf = ({ groups }: Pool): string[] => groups.flatMap(({ fate }) => fate ?? []);

function controlPlaneLine(view: View): string[] {
  const [span, status] = [controlPlaneSpan(view), reversibleStatusOf(view)];
  const fates = fatesOf(fleetOf(view).controlPlane);
  if (!span || fates.length > 0) return fates;
  if (status) {
    const { message, fix } = reversibleReason(status);
    return [`${message} ${fix}`];
  }
  const [last] = view.record.history;
  const snapshot = last && beforeLastVersion(last);
  const isPatch = view.traits.goesBackInPlace && minorOf(last?.from ?? span.oldest) === minorOf(span.newest);
  const restore = snapshot ? ` Only restoring the etcd snapshot at ${snapshot} takes it back.` : "";
  const back = isPatch ? " `refit rollback control-plane` takes it back." : restore;
  if (!isSameVersion(span.oldest, span.newest)) {
    return [
      `The control plane is between ${span.oldest} and ${span.newest}. That works for a while; finish it with \`refit upgrade --to ${span.newest}\`.${back}`,
    ];
  }
  return [`The control plane is at ${span.newest}${last?.from === span.newest ? ", unchanged." : `.${back}`}`];
}

function wayBack(view: View, pool: Pool): string {
  const { previous } = adoptedBy(view.record, pool.name) ?? {};
  if (!previous || !controlPlaneSpan(view) || view.traits.machines === "refilled") return "";
  const obstacle = obstacleToRollback(view, pool, previous.version);
  if (obstacle === "inPlace") return "A kubelet that was upgraded in place is not taken back.";
  if (obstacle) return `${previous.version} is too old for the control plane, so there is no way back.`;
  return `\`refit rollback ${pool.name}\` undoes that.`;
}

function poolLine(view: View, pool: Pool): string {
  const fates = fatesOf(pool);
  if (fates.length > 0) return fates.join(" ");
  const goal = adoptedBy(view.record, pool.name);
  const changed = goal?.previous ? pool.nodes.filter((node) => !isOutdated(view, node, pool, goal)) : [];
  if (changed.length === 0) return `${pool.name}: no node has changed.`;
  return `${pool.name}: ${changed.length} of ${plural(pool.nodes.length, "node")} moved to ${goal?.version}. ${wayBack(view, pool)}`.trim();
}

/** After an abort: where things stand, and what can still be undone. */
export function aftermath(view: View): string[] {
  const { world, record } = view;
  const extra = record.swaps.flatMap((swap) => (swap.new && world.nodes.has(swap.old) ? swap.new : []));
  const detached = [...world.machines.values()].filter(({ member }) => member?.detached).map(({ name }) => name);
  const missing = record.swaps.filter((swap) => !swap.new && !world.nodes.has(swap.old)).map((swap) => swap.old);
  return [
    ...controlPlaneLine(view),
    ...fleetOf(view).workers.map((pool) => poolLine(view, pool)),
    ...[...world.nodes.values()]
      .filter(isUnfinished)
      .map(unfinishedReason)
      .map(({ message, fix }) => `${message} ${fix}`),
    ...(extra.length > 0
      ? [`${listOf(extra)} came up as a replacement and stays, as an extra machine, until the next apply.`]
      : []),
    ...reattachedLines(view),
    ...(detached.length > 0 ? [`Detached, and running until the next run: ${listOf(detached)}.`] : []),
    ...(missing.length > 0 ? [`${listOf(missing)} was removed, and the next apply adds its replacement.`] : []),
  ];
}
