import { nodeRef, poolRef } from "../../model/names.ts";
import { listOf, plural } from "../../model/reason.ts";
import { isOlder, minorOf, oldestOf } from "../../model/version.ts";
import { componentVersionsOf } from "../cluster/components.ts";
import { fleetOf } from "../cluster/pools.ts";
import { downgradeOf, isTooFarBehind, kubeletSkewAt, skewReason, unknownPatchReason } from "../upgrade/path.ts";
import type { View } from "../view.ts";
import { type Issue, onNode, rated } from "./observation.ts";
import type { PoolChange, Scope } from "./scope.ts";

/** A breach of S1 that was there before. It does not block the run that ends it. */
function kubeletsAhead(view: View, { minors, touched }: Scope): Issue[] {
  const server = oldestOf(fleetOf(view).controlPlane.nodes.flatMap((node) => componentVersionsOf(view, node)));
  return [...view.world.nodes.values()].flatMap(({ name, kubeletVersion, controlPlane }) => {
    if (controlPlane || !server || !kubeletVersion || minorOf(kubeletVersion) <= minorOf(server)) return [];
    const isCured = minorOf(kubeletVersion) <= minors.last || touched.get(name)?.removes;
    return onNode(name, {
      code: "VersionSkew",
      severity: isCured ? "warning" : "blocker",
      message: `The kubelet on ${name} runs ${kubeletVersion}, ahead of the control plane's ${server}.`,
      fix: isCured
        ? "Nothing to do; this run ends that."
        : `Upgrade to ${kubeletVersion} or later, or replace the node with one at the cluster's version.`,
    });
  });
}

function badPin({ traits, record: { spec } }: View, { path }: Scope, { pool, version }: PoolChange): Issue[] {
  if (!pool.pinned || pool.deferred) return [];
  const pinned = pool.pinned;
  const ahead = pool.nodes.filter(({ kubeletVersion }) => kubeletVersion && isOlder(pinned, kubeletVersion));
  const names = ahead.map(({ name }) => name);
  if (names.length === 0) return [];
  const common = { severity: "blocker", objects: [poolRef(pool.name), ...names.map(nodeRef)] } as const;
  if (!pool.goesBack) {
    const message = `${pool.name} is held at ${pinned}, below what runs on ${listOf(names)}, and its distribution cannot take a kubelet back in place.`;
    return [{ ...common, code: "Downgrade", message, fix: "Raise the pool's version, or give it strategy Replace." }];
  }
  const server = path.at(-1) ?? ahead[0]?.kubeletVersion ?? version;
  const allowed = kubeletSkewAt(traits, server);
  if (minorOf(server) - minorOf(pinned) <= allowed) {
    const isImported = spec.pools.some(({ name, holdUntilSkew }) => name === pool.name && holdUntilSkew);
    const how = pool.replaces ? "on new machines" : "each after its drain. Their configuration files stay as they are";
    const message = `The kubelets on ${listOf(names)} go back to ${pinned}, ${how}.`;
    const fix = `Nothing to do if that is what you want. Otherwise ${isImported ? "pass --take-along, or " : ""}raise the version in the manifest.`;
    // Whoever pins a pool that is replaced asks for just this, but an imported file may only be out of date.
    return pool.replaces && !isImported
      ? []
      : [{ ...common, severity: "warning", code: "KubeletGoesBack", message, fix }];
  }
  const message = `${pool.name} would go back to ${pinned}, and at ${server} kubelets may be ${plural(allowed, "minor")} behind.`;
  return [{ ...common, code: "VersionSkew", message, fix: "Raise the pool's version." }];
}

/** A pool whose version came from another tool's manifest: whether it stays there, or skew takes it along. */
function heldUntilSkew({ record: { spec }, traits }: View, { path }: Scope, { pool }: PoolChange): Issue[] {
  const { name, pinned, deferred, nodes } = pool;
  if (deferred || !spec.pools.some((each) => each.name === name && each.holdUntilSkew)) return [];
  const objects = [poolRef(name)];
  if (pinned && nodes.some(({ kubeletVersion }) => isOlder(pinned, kubeletVersion ?? pinned))) return [];
  if (pinned && isOlder(pinned, spec.version)) {
    const message = `${name} stays at ${pinned}, its own version in the manifest, with the control plane at ${spec.version}.`;
    const fix = `Nothing, if it should stay. To upgrade it too, pass --take-along.`;
    return [{ code: "PoolStaysBehind", severity: path.length > 0 ? "warning" : "info", objects, message, fix }];
  }
  const oldest = oldestOf(nodes.flatMap((node) => node.kubeletVersion ?? []));
  if (pinned || !oldest || !isTooFarBehind(traits, oldest, spec.version)) return [];
  const allowed = plural(kubeletSkewAt(traits, spec.version), "minor");
  const message = `${name} is taken along from ${oldest} to ${spec.version}, where kubelets may be ${allowed} behind.`;
  const fix = "Raise its version in the manifest afterwards. To stop it part of the way, write that version there now.";
  return [{ code: "PoolTakenAlong", severity: "info", objects, message, fix }];
}

/** `isLive`: the patches have been looked up, so one that is still unknown will stay so. */
export function versionChecks(view: View, scope: Scope, isLive: boolean): Issue[] {
  const behind = scope.path.map((version) => skewReason(view, version)).find(Boolean);
  const unknown = scope.path.map((version) => unknownPatchReason(view, version));
  return [
    ...rated("blocker", [downgradeOf(view), behind]),
    ...scope.changes.flatMap((change) => badPin(view, scope, change)),
    ...scope.changes.flatMap((change) => heldUntilSkew(view, scope, change)),
    ...kubeletsAhead(view, scope),
    // A refilled group brings its patch with its template.
    ...rated(isLive && view.traits.machines !== "refilled" ? "blocker" : "info", unknown),
  ];
}
