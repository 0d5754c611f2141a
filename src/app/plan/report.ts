import type { AddonUpgrade } from "../../model/addons.ts";
import type { AddonStep } from "../../model/addonUpgrades.ts";
import type { Selection } from "../../model/maintenance.ts";
import type { Plan } from "../../model/report.ts";
import type { Version } from "../../model/version.ts";
import type { Consequences } from "./consequences.ts";
import type { MaintenancePlan } from "./maintenance.ts";
import type { Pace } from "./pace.ts";
import type { Saving } from "./savings.ts";
import type { Span } from "./timeline.ts";
import type { Assumed } from "./timings.ts";

export interface PlanReport extends Plan, Consequences {
  /** The control plane's version now; undefined for a cluster that is still to be created. */
  readonly from: Version | undefined;
  readonly workerPath: readonly Version[];
  /** Whether applying it would do anything. */
  readonly changes: boolean;
  /** Whether the rehearsal reached the end. If not, the estimate covers only what came before the blocker. */
  readonly rehearsed: boolean;
  /** The obstacles that the steps and the estimate assume away, each as a clause. */
  readonly supposes: readonly string[];
  /** Flags that hold because an earlier run left them on record. */
  readonly kept: readonly string[];
  readonly maintenance?: MaintenancePlan;
  readonly selection?: Selection;
  readonly timings: Assumed;
  readonly pace: Pace | undefined;
  /** Settings that would each shorten the run, the largest saving first. */
  readonly savings?: readonly Saving[];
  /** Those that the path needs and the manifest does not see to, in order. Undefined when there are none. */
  readonly addonsNeeded?: readonly AddonUpgrade[];
  readonly windows: readonly string[];
  /** The steps with their kinds, and the work on control-plane components, which takes no node out. */
  readonly timeline: readonly Span[];
  /** The upgrades of spec.addons, in order. Left out when there are none. */
  readonly addonSteps?: readonly AddonStep[];
}
