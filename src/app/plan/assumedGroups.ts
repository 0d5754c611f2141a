import { fleetOf, limitsOf, type Pool, type View, zoneOf } from "../../core/index.ts";
import { poolRef } from "../../model/names.ts";
import { hasGroups } from "../../model/traits.ts";
import { oldestOf } from "../../model/version.ts";
import type { Change } from "../../model/world/change.ts";
import type { DrainRule } from "../../model/world/drainRules.ts";
import type { Group } from "../../model/world/machines.ts";
import type { World } from "../../model/world/world.ts";

function groupFor({ traits }: View, pool: Pool): Group {
  const group = { name: poolRef(pool.name), pool: pool.name, desired: pool.nodes.length, assumed: true };
  if (traits.machines === "refilled") return { ...group, version: undefined };
  const version = oldestOf(pool.nodes.flatMap((node) => node.kubeletVersion ?? []));
  return { ...group, version, limits: limitsOf(pool, group.desired) };
}

/** What waits for a person, a hook or a pod's own end would hold a rehearsal for ever. Findings name it instead. */
function* withoutOpenWaits({ groups, machines }: World): Generator<Change> {
  const going = ({ suspended: _, finishing: __, holds, ...group }: Group): Group => ({
    ...group,
    holds: holds?.filter(({ code }) => code !== "HookBlocking"),
  });
  yield { kind: "groups", groups: groups.map(going) };
  for (const machine of machines.values()) {
    const { member } = machine;
    const drainRules = member?.drainRules?.map(
      (rule): DrainRule => (rule.behavior === "wait" ? { ...rule, behavior: "skip" } : rule),
    );
    if (member && drainRules) yield { kind: "machine", put: { ...machine, member: { ...member, drainRules } } };
  }
}

/** The groups to rehearse with. A dump or a manifest shows none, and gets one for each pool, with a machine for each node. */
export function* assumedGroups(view: View): Generator<Change> {
  if (!hasGroups(view.traits)) return;
  if (view.world.groups.length > 0) return yield* withoutOpenWaits(view.world);
  const pools = [...fleetOf(view).pools.values()].filter(({ nodes }) => nodes.length > 0);
  yield { kind: "groups", groups: pools.map((pool) => groupFor(view, pool)) };
  for (const { name: pool, nodes } of pools) {
    for (const node of nodes) {
      const { name, createdAt } = node;
      const member = { id: name, group: poolRef(pool), providerId: undefined, createdAt, outdated: false };
      yield { kind: "machine", put: { name, node: name, pool, zone: zoneOf(node), state: "running", member } };
      yield { kind: "node", put: { ...node, member: { pool, outdated: false } } };
    }
  }
}
