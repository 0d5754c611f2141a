// The answer to a question of safety. Asking changes nothing: what must be done to get a better answer, such as a probe
// or a timer, comes back in the verdict, and `Pass.apply` carries it out.

import type { Intent } from "../model/action.ts";
import type { Reason } from "../model/reason.ts";
import type { RunView } from "./view.ts";

/**
 * How long a reason may hold a run that has nothing in flight: `patient` for ever, `timed` up to the validation limit,
 * `final` not at all, since waiting cannot cure it. A `note` only explains.
 */
export type WaitPolicy = "note" | "patient" | "timed" | "final";

export interface Hold {
  readonly waitPolicy: WaitPolicy;
  /** Put into words only when someone asks: most passes have hundreds of reasons and no reader. */
  readonly reason: () => Reason;
  /** It comes from an attempt or a probe, which another process cannot see, so it is kept in the record. */
  readonly isRecorded?: boolean;
}

export interface Verdict {
  readonly allowed: boolean;
  readonly holds: readonly Hold[];
  /** Probes and gate checks to send. None of them changes the cluster. */
  readonly intents: readonly Intent[];
  /** When the answer may change although nothing new is observed. */
  readonly wakeAt: number | undefined;
}

export const ALLOW: Verdict = { allowed: true, holds: [], intents: [], wakeAt: undefined };

export const refuse = (...holds: readonly Hold[]): Verdict => ({ ...ALLOW, allowed: false, holds });

export const wait = (waitPolicy: WaitPolicy, reason: () => Reason): Verdict => refuse({ waitPolicy, reason });

/** Allows when there is no reason. */
export function unless(waitPolicy: WaitPolicy, reasons: readonly Reason[], isRecorded = false): Verdict {
  return reasons.length === 0
    ? ALLOW
    : refuse(...reasons.map((reason) => ({ waitPolicy, reason: () => reason, isRecorded })));
}

/** Allows, and has the question asked again at that time. */
export const askAgainAt = (wakeAt: number): Verdict => ({ ...ALLOW, wakeAt });

export const earliest = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined || b === undefined ? (a ?? b) : Math.min(a, b);

function both(a: Verdict, b: Verdict): Verdict {
  if (a === ALLOW || b === ALLOW) return a === ALLOW ? b : a;
  return {
    allowed: a.allowed && b.allowed,
    holds: [...a.holds, ...b.holds],
    intents: [...a.intents, ...b.intents],
    wakeAt: earliest(a.wakeAt, b.wakeAt),
  };
}

/** Allows when all do, and has the reasons of all that do not. */
export const allOf = (verdicts: readonly Verdict[]): Verdict => verdicts.reduce(both, ALLOW);

/** Like `allOf`, but a question is not asked while one before it refuses. */
export function inTurn(...questions: readonly (() => Verdict)[]): Verdict {
  return questions.reduce((verdict, ask) => (verdict.allowed ? both(verdict, ask()) : verdict), ALLOW);
}

/** For a question that one pass asks for each of many pods or nodes. */
export function askOnce(view: RunView, question: string, ask: () => Verdict): Verdict {
  const verdict = view.answers.get(question) ?? ask();
  view.answers.set(question, verdict);
  return verdict;
}
