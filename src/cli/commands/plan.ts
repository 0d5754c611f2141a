import { type ChangeOrder, changeOrder } from "../../app/orders.ts";
import type { Order, Planned } from "../../app/plan/plan.ts";
import { planFileOf, refuseUnbindable, writePlanFile, writeReportFile } from "../../app/plan/planFile.ts";
import { unsetBy } from "../../app/spec/keptFlags.ts";
import { opener, using } from "../../app/target/open.ts";
import type { Target } from "../../app/target/target.ts";
import type { Selection } from "../../model/maintenance.ts";
import { withAccessInFixes } from "../../model/printedCommands.ts";
import { EXIT } from "../exit.ts";
import { type Flags, requestOf } from "../flags.ts";
import { clusterAccess } from "../invocation.ts";
import { MANY_PODS, planInView, readInView } from "../planDisplay.ts";
import { planLines, withCommand } from "../render/plan.ts";
import { clusterLine } from "../render/reasons.ts";
import { reportPage } from "../report/page.ts";
import { answer } from "../terminal/data.ts";
import { progress } from "../terminal/screen.ts";

export const toldBy = (flags: Flags): Pick<Order, "reason" | "unset"> => ({
  reason: flags.reason,
  unset: unsetBy(flags),
});

/** In one order, so that the same flags resume the same run. */
function selectionOf({ node, selector, pool }: Flags): Selection | undefined {
  const sorted = (names: readonly string[]): string[] => [...new Set(names)].sort();
  if (!node && !selector && !pool) return undefined;
  return { ...(node && { nodes: sorted(node) }), ...(selector && { selector }), ...(pool && { pools: sorted(pool) }) };
}

export function orderOf(target: Target, flags: Flags): ChangeOrder {
  const { force, stopAfter, accept: accepted, nodeSeconds, deletePool: deletePools } = flags;
  return changeOrder(target, {
    selection: selectionOf(flags),
    force,
    stopAfter,
    accepted,
    nodeSeconds,
    deletePools,
    ...toldBy(flags),
  });
}

export async function writeFiles(target: Target, { report, out }: Flags, planned: Planned): Promise<void> {
  if (report !== undefined) {
    await writeReportFile(
      report,
      reportPage(
        { ...planned, report: withAccessInFixes(planned.report, clusterAccess()) },
        target.label,
        target.now(),
      ),
    );
    progress.note("success", `Wrote the report to ${report}.`);
  }
  if (out === undefined) return;
  if (!planned.report.ok) return progress.note("warning", `${out} was not written, because the plan has a blocker.`);
  await writePlanFile(out, planFileOf(target, planned));
  progress.note("success", `Wrote the plan to ${out}. Once it is approved, pass it to apply --plan.`);
}

/** A small cluster is rehearsed again in a moment, which is not worth a file. */
export const isSlowToRehearse = ({ world }: Target): boolean => world.pods.all.size >= MANY_PODS;

export async function plan(flags: Flags): Promise<number> {
  return using(await readInView(await opener(requestOf(flags)), flags.dump !== undefined), async (target) => {
    progress.print([clusterLine(target.label)]);
    const { order, unconfirmedPools } = orderOf(target, flags);
    if (flags.out !== undefined) refuseUnbindable(target, unconfirmedPools);
    if (flags.trial)
      progress.note("detail", "The trial downloads the new version to one control-plane host, and may take minutes.");
    const keepsRehearsal = flags.out !== undefined || isSlowToRehearse(target);
    const planned = await planInView(target, order, { trial: flags.trial, keepsRehearsal });
    const report = withCommand(planned.report);
    await answer(flags.output, report, (width) => planLines(report, width));
    if (report.ok && !report.changes && flags.to === undefined) {
      progress.note("detail", `Its target is ${target.spec.version}. To rehearse an upgrade, pass --to VERSION.`);
    }
    for (const pool of unconfirmedPools) {
      progress.note("warning", `Pool ${pool} is gone from the manifest. Removing it needs --delete-pool ${pool}.`);
    }
    await writeFiles(target, flags, planned);
    return report.ok ? EXIT.done : EXIT.blocked;
  });
}
