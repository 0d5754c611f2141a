import { liveDriver } from "../app/control.ts";
import type { Order } from "../app/plan/plan.ts";
import { carryOut, type RunReport } from "../app/run.ts";
import { openWhenApiAnswers, using } from "../app/target/open.ts";
import type { Target } from "../app/target/target.ts";
import type { Spec } from "../model/spec/spec.ts";
import { type Flags, requestOf } from "./flags.ts";
import { clusterAccess, commandLine } from "./invocation.ts";
import { outcomeLines } from "./render/outcome.ts";
import { clusterLine } from "./render/reasons.ts";
import { RunDisplay } from "./runDisplay.ts";
import { answer } from "./terminal/data.ts";
import { progress } from "./terminal/screen.ts";

const GRACE_MS = 10_000;

export interface Interrupts {
  readonly windDown: AbortSignal;
  readonly stop: AbortSignal;
  release(): void;
}

/** Turns signals and the time limit, which counts from the start of the process, into the two ways to end a run. */
export function catchInterrupts(timeoutSeconds: number | undefined, say: (text: string) => void): Interrupts {
  const [windDown, stop] = [new AbortController(), new AbortController()];
  const timers: NodeJS.Timeout[] = [];
  const hurry = (cause: string): void => {
    say(`${cause}: starting nothing new, and stopping within ${GRACE_MS / 1000}s.`);
    windDown.abort();
    timers.push(setTimeout(() => stop.abort(), GRACE_MS));
  };
  const onInterrupt = (): void => {
    const again = windDown.signal.aborted;
    say(
      again
        ? "Stopping now. Steps that are running on hosts go on to their end."
        : "Winding down: nothing new starts, and nodes that were changed are finished. Ctrl-C again stops now.",
    );
    (again ? stop : windDown).abort();
  };
  const handlers = { SIGINT: onInterrupt, SIGTERM: () => hurry("Terminated"), SIGHUP: () => hurry("Hung up") };
  for (const [signal, handler] of Object.entries(handlers)) process.on(signal, handler);
  if (timeoutSeconds !== undefined) {
    timers.push(setTimeout(() => hurry("Out of time"), Math.max(0, (timeoutSeconds - process.uptime()) * 1000)));
  }
  return {
    windDown: windDown.signal,
    stop: stop.signal,
    release(): void {
      for (const timer of timers) clearTimeout(timer);
      for (const [signal, handler] of Object.entries(handlers)) process.off(signal, handler);
    },
  };
}

/** Opens and names the cluster, waiting for an API server that is restarting. */
export async function onCluster(
  flags: Flags,
  work: (target: Target) => Promise<number>,
  approved?: Spec,
): Promise<number> {
  const onWait = ({ message }: Error): void => progress.note("waiting", `Waiting for the API: ${message}`);
  const target = await openWhenApiAnswers({ ...requestOf(flags), approved }, { onWait, seconds: flags.timeout });
  progress.print([clusterLine(target.label)]);
  return using(target, work);
}

export function driverOf(target: Target): Promise<string | undefined> {
  return liveDriver(target, (holder) => progress.note("waiting", `Seeing whether ${holder} still holds the Lease.`));
}

export function driveWithDisplay(
  target: Target,
  flags: Flags,
  listener: RunDisplay,
  order?: Order,
): Promise<RunReport> {
  const { windDown, stop, release } = catchInterrupts(flags.timeout, (text) => listener.note("warning", text));
  return carryOut(target, { order, windDown, stop, listener, access: clusterAccess() }).finally(() => {
    release();
    listener.close();
  });
}

/** Drives the run in view of the user, and prints how it ended. With no order, the open run goes on as it is. */
export async function driveInView(target: Target, flags: Flags, order?: Order): Promise<RunReport> {
  const report = await driveWithDisplay(target, flags, new RunDisplay(progress), order);
  await answer(flags.output, report, (width) => outcomeLines(report, commandLine, width));
  if (flags.output !== "text") progress.print(outcomeLines(report, commandLine, progress.width));
  return report;
}
