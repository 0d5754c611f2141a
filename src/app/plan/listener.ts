import type { Finding } from "../../model/reason.ts";

export interface RehearsalProgress {
  /** Counted from 1. A plan rehearses again past an obstacle, and with other ties in a cluster that is nearly full. */
  readonly rehearsal: number;
  /** How far it has come on the plan's clock. */
  readonly seconds: number;
  readonly nodesDone: number;
}

/** Hears how a plan is coming along. */
export interface PlanListener {
  /** `nodes` is how many the run takes out. */
  begun(size: { readonly nodes: number; readonly pods: number }): void;
  /** The cluster and its hosts have been checked. `findings` gives all that is known without the rehearsal. */
  checked(findings: () => Finding[]): void;
  rehearsing(progress: RehearsalProgress): void;
  /** `keptAt` is given when an earlier plan's rehearsal stands in for this one's. */
  rehearsed(keptAt?: number): void;
}
