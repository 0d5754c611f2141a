// The version of a group that rolls by itself is refit's to set, whether or not the group has machines.

import type { Goal } from "../../model/record.ts";
import { isOlder, isSameVersion, minorOf, type Version } from "../../model/version.ts";
import type { Group } from "../../model/world/machines.ts";
import type { View } from "../view.ts";
import { goalAt, type Pool } from "./pools.ts";

export function isBehind(pool: Pool, { version }: Group, goal: Goal): boolean {
  return !version || (pool.pinned ? !isSameVersion(version, goal.version) : isOlder(version, goal.version));
}

/** What the pool's groups would give a machine made now, where refit can change that. */
export const versionsSetOn = ({ traits }: View, pool: Pool): Version[] =>
  traits.machines === "self-rolling" ? pool.groups.flatMap(({ version }) => version ?? []) : [];

/** A pool of no machines is behind too, and may keep the whole cluster from its next version. */
export function awaitsVersion(view: View, pool: Pool): boolean {
  if (view.traits.machines !== "self-rolling" || pool.deferred) return false;
  const goal = goalAt(pool, view.record.spec.version);
  return pool.groups.some((group) => group.version !== undefined && isBehind(pool, group, goal));
}

/** The group that would make no machine at `version` under a control plane at `served`. */
export const groupRefusing = ({ groups }: Pool, version: Version, served: Version): Group | undefined =>
  groups.find(({ follows }) =>
    follows === "minor"
      ? minorOf(version) !== minorOf(served)
      : follows === "version" && !isSameVersion(version, served),
  );

export const refusalText = ({ name, follows }: Group, served: Version): string =>
  `${name} makes machines only at the control plane's ${follows === "minor" ? `minor, v1.${minorOf(served)}` : served}`;
