// S8: what the controller of a group that rolls by itself says about whether refit may go on.

import type { Pool } from "../cluster/pools.ts";
import { ALLOW, allOf, unless, type Verdict } from "../verdict.ts";

/** Whoever suspends the controller means the machines to stay as they are. A pause is lifted again; a deletion is not. */
export const groupsAreActive = ({ groups }: Pool): Verdict =>
  allOf(
    groups.map(({ suspended: reason }) =>
      reason ? unless(reason.code === "Paused" ? "patient" : "final", [reason]) : ALLOW,
    ),
  );

/** The controller takes no new version before this, and a run that ended earlier would vouch for a check that may fail. */
export const lastUpgradeHasEnded = ({ groups }: Pool): Verdict =>
  allOf(
    groups.map(({ finishing: reason }) =>
      reason ? unless(reason.code === "HookBlocking" ? "patient" : "timed", [reason], true) : ALLOW,
    ),
  );
