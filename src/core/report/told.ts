// The last touch to the reasons of a run that goes on. It comes after every decision, so none depends on it.

import { durationText, type Reason } from "../../model/reason.ts";
import { recordedBlockOf } from "../run/hooks.ts";
import type { View } from "../view.ts";

const MINUTE_MS = 60_000;

/** In whole minutes, since a controller writes its status whenever a message changes. */
function withTimeBlocked({ record: { run }, now }: View, reason: Reason): Reason {
  const minutes = Math.floor((now - (recordedBlockOf(run, reason.objects)?.since ?? now)) / MINUTE_MS);
  if (minutes < 1) return reason;
  return { ...reason, message: `${reason.message} It has blocked for ${durationText(minutes * 60)}.` };
}

export const asTold = (view: View, reasons: readonly Reason[]): Reason[] =>
  reasons.map((reason) => (reason.code === "HookBlocking" ? withTimeBlocked(view, reason) : reason));
