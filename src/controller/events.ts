// The Kubernetes Events of a run. Those of a block or a halt come from the conditions, in reporter.ts.
import type { ObjectEvent } from "../io/kube/refitClusters.ts";
import { resultText } from "../model/history.ts";
import type { ClusterRecord } from "../model/record.ts";
import type { Outcome, RunEvent } from "../model/report.ts";

const REASONS: Partial<Record<RunEvent["kind"], string>> = {
  finished: "NodeFinished",
  putBack: "NodePutBack",
  milestone: "Milestone",
};

/** Undefined for what is only logged. */
export function eventOf({ kind, message }: RunEvent): ObjectEvent | undefined {
  const reason = REASONS[kind];
  return reason ? { type: "Normal", reason, message } : undefined;
}

export function runEndedEvent({ history: [past] }: ClusterRecord, result: Outcome["result"]): ObjectEvent {
  return {
    type: "Normal",
    reason: result === "aborted" ? "RunAborted" : "RunCompleted",
    message: `Run ${past?.id} has ended: ${past ? resultText(past) : result}.`,
  };
}
