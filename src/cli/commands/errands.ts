import { handOver } from "../../app/control.ts";
import { awaitErrands, type ErrandOrder, errandOrder, sequelsOf, unmet } from "../../app/errands.ts";
import { look } from "../../app/look.ts";
import { makePlan } from "../../app/plan/plan.ts";
import type { RunReport } from "../../app/run.ts";
import { withTarget } from "../../app/target/open.ts";
import type { Target } from "../../app/target/target.ts";
import { listOf, type Reason } from "../../model/reason.ts";
import type { Errand } from "../../model/record.ts";
import { BY_RESULT, EXIT } from "../exit.ts";
import { type Flags, requestOf } from "../flags.ts";
import { commandLine } from "../invocation.ts";
import { commandList } from "../render/outcome.ts";
import { reasonList } from "../render/reasons.ts";
import { RunDisplay } from "../runDisplay.ts";
import { catchInterrupts, driverOf, driveWithDisplay, onCluster } from "../running.ts";
import { answer } from "../terminal/data.ts";
import { sections, toned } from "../terminal/lines.ts";
import { confirm, progress } from "../terminal/screen.ts";
import { showPlan } from "./apply.ts";
import { tell } from "./control.ts";
import { toldBy, writeFiles } from "./plan.ts";

type Asked = ErrandOrder["order"];
type ErrandFlags = Flags & { readonly dryRun?: boolean };

/** Has the errands done, by the process that drives the run or else by this one. Undefined when that one did all. */
async function carryThrough(target: Target, flags: Flags, order: Asked): Promise<RunReport | undefined> {
  const driver = await driverOf(target);
  if (!driver) return driveWithDisplay(target, flags, new RunDisplay(progress), order);
  await handOver(target, { ...order, isDriven: true }, driver);
  progress.note("waiting", `${driver} is driving a run, and does this as soon as the limits allow. Waiting for it.`);
  const { windDown, release } = catchInterrupts(flags.timeout, () => {});
  const end = await awaitErrands(target, order.errands, windDown).finally(release);
  // A simulated cluster is read once, so it is opened anew.
  const takeOver = (): Promise<RunReport | undefined> =>
    withTarget(requestOf(flags), (anew) => carryThrough(anew, flags, order));
  return end === "undriven" ? takeOver() : undefined;
}

async function conclude(
  flags: Flags,
  order: Asked,
  sequels: readonly Reason[],
  report: RunReport | undefined,
): Promise<number> {
  const { status, reasons: all } = report?.status ? { ...report, status: report.status } : await look(requestOf(flags));
  const nodes = order.errands.map(({ node }) => node);
  const left = unmet(status, order.errands);
  const isOwnOpen = report !== undefined && (status.errandsOnly || report.result === "halted");
  const isDone = left.length === 0 && !isOwnOpen;
  const isDrain = order.errands[0]?.do === "drain";
  const result = isDone ? "completed" : report?.result === "halted" ? "halted" : "blocked";
  const reasons = isDone ? sequels : all;
  const are = (names: readonly string[]): string => `${listOf(names)} ${names.length === 1 ? "is" : "are"}`;
  const headline = isDone
    ? `${are(nodes)} ${isDrain ? "drained and held out" : "no longer held out"}.`
    : left.length > 0
      ? `${are(left)} ${isDrain ? "NOT held out yet" : "still held out"}.`
      : "The run has not ended, and stays on record.";
  const ways: [string, string][] = [];
  if (isDone && isDrain) ways.push([`node return ${nodes.join(" ")}`, "end the hold"]);
  if (status.state !== "idle")
    ways.push(report ? ["resume", "carry the open run on"] : ["status --watch", "follow the open run"]);
  if (status.errandsOnly) ways.push(["abort", "or end it here"]);
  else if (status.state !== "idle" && left[0])
    ways.push([`node skip ${left[0]}`, "or call this off, which the run still has to do"]);
  await answer(flags.output, { cluster: status.cluster, result, nodes, reasons, status }, (width) =>
    sections(
      [[isDone ? toned("good", "✔ ") : toned("bad", "✗ "), headline]],
      reasonList(reasons, width),
      commandList(
        "From here:",
        ways.map(([words, does]) => [commandLine(words), does]),
        width,
      ),
    ),
  );
  return BY_RESULT[result];
}

function errand(verb: Errand["do"], flags: ErrandFlags, names: readonly string[]): Promise<number> {
  return onCluster(flags, async (target) => {
    const selection = { nodes: [...names, ...(flags.node ?? [])], selector: flags.selector, pools: flags.pool };
    const asked = { ...toldBy(flags), accepted: flags.accept, nodeSeconds: flags.nodeSeconds };
    const { order, notes, doubts } = errandOrder(target, { ...asked, do: verb, selection, overrides: flags });
    for (const note of notes) progress.note("detail", note);
    for (const doubt of doubts) progress.note("warning", doubt);
    if (order.errands.length === 0)
      return tell(flags, { cluster: target.spec.name, message: `There is nothing to ${verb}.` });
    const planned = await makePlan(target, order);
    const { ok } = planned.report;
    await showPlan(flags, planned, !ok || flags.dryRun === true);
    await writeFiles(target, flags, planned);
    if (!ok || flags.dryRun) return ok ? EXIT.done : EXIT.blocked;
    const nodes = listOf(order.errands.map(({ node }) => node));
    if (!flags.yes) await confirm(verb === "drain" ? `Drain ${nodes}, and hold out?` : `Return ${nodes} to service?`);
    const sequels = sequelsOf(target, order);
    return conclude(
      flags,
      order,
      sequels,
      await carryThrough(target, flags, { ...planned.order, errands: order.errands }),
    );
  });
}

export const drain = (flags: Flags, _: string | undefined, names: readonly string[]): Promise<number> =>
  errand("drain", flags, names);
export const giveBack = (flags: Flags, _: string | undefined, names: readonly string[]): Promise<number> =>
  errand("return", flags, names);
