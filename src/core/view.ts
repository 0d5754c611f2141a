import type { Attempt } from "../model/action.ts";
import type { Reason } from "../model/reason.ts";
import type { ClusterRecord, Run, Task } from "../model/record.ts";
import type { Spec } from "../model/spec/spec.ts";
import type { Traits } from "../model/traits.ts";
import type { World } from "../model/world/world.ts";
import type { Verdict } from "./verdict.ts";

/** All that a decision may depend on. The spec is `record.spec`. */
export interface View {
  readonly world: World;
  readonly record: ClusterRecord;
  readonly traits: Traits;
  readonly now: number;
  /** What the provider adds to `why` and the status. It does no I/O, and no decision reads it. */
  readonly driverReasons?: (view: View) => Reason[];
}

/** The view from inside a run: also what this process has tried, and the tasks as they stand in this pass. */
export interface RunView extends View {
  readonly spec: Spec;
  readonly run: Omit<Run, "tasks">;
  /** By node, oldest first. */
  readonly tasks: ReadonlyMap<string, Task>;
  readonly attempts: ReadonlyMap<string, Attempt>;
  /** For `askOnce`. In a WeakMap they would keep each pass, which they refer to, until a full garbage collection. */
  readonly answers: Map<string, Verdict>;
}
