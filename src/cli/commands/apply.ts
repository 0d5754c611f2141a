import { differsFromRun, handOver } from "../../app/control.ts";
import { refuseDriverChange } from "../../app/driverSettings.ts";
import { deletionOrder } from "../../app/orders.ts";
import { refuseDrift, refuseOtherOrder } from "../../app/plan/approval.ts";
import type { Order, Planned } from "../../app/plan/plan.ts";
import { boundOrder, type PlanFile, readPlanFile } from "../../app/plan/planFile.ts";
import { carriedOver } from "../../app/spec/effective.ts";
import type { Target } from "../../app/target/target.ts";
import { RefitError } from "../../model/errors.ts";
import { listOf, plural } from "../../model/reason.ts";
import { BY_RESULT, EXIT } from "../exit.ts";
import type { DetachFlags } from "../families/controller.ts";
import type { Flags } from "../flags.ts";
import { commandLine } from "../invocation.ts";
import { planInView } from "../planDisplay.ts";
import { planLines, withCommand } from "../render/plan.ts";
import { driveInView, driverOf, onCluster } from "../running.ts";
import { answer } from "../terminal/data.ts";
import { confirm, confirmByName, progress, results } from "../terminal/screen.ts";
import { isSlowToRehearse, orderOf } from "./plan.ts";

function drivenBy(driver: string, handedOver: boolean): RefitError {
  const handed = handedOver ? " Your change is on record, and that process takes it from there." : "";
  const fix = `Follow it with: ${commandLine("status --watch")}`;
  return new RefitError("blocked", `${driver} is driving the run.${handed}`, { fix });
}

/** With `-o json` stdout gets one document: the plan when nothing follows it, else the outcome. */
export async function showPlan({ output, plan }: Flags, planned: Planned, isLast: boolean): Promise<void> {
  // An approved plan takes no further flags.
  const report = plan === undefined ? withCommand(planned.report) : planned.report;
  if (isLast) return answer(output, report, (width) => planLines(report, width));
  const screen = output === "text" ? results : progress;
  screen.print([...planLines(report, screen.width), ""]);
}

async function runPlanned(target: Target, flags: Flags, { order }: Planned): Promise<number> {
  return BY_RESULT[(await driveInView(target, flags, order)).result];
}

/** `apply` lifts no pause, halt or abort, so that a pipeline cannot overrule a person. */
function brakeOn({ record }: Target, { report }: Planned): string | undefined {
  const { control, controlBy = "someone", tasks = [] } = record?.run ?? {};
  const failed = tasks.find(({ failure }) => failure)?.node;
  if (control === "abort") return `${controlBy} has aborted the open run. This ends it; apply again afterwards.`;
  // The rehearsal gets past a halt only where the order corrects what failed.
  if (failed && !report.rehearsed) {
    return `The run stays halted until ${failed} is retried, skipped or forgotten, or its spec is corrected.`;
  }
  const resume = commandLine("resume");
  return control === "pause"
    ? `${controlBy} has paused the run. It waits until the pause is lifted: ${resume}`
    : undefined;
}

/** Plans, gets the user's agreement, and only then writes anything. */
export async function planAndRun(
  target: Target,
  flags: Flags,
  order: Order,
  agree: () => Promise<void>,
  approved?: PlanFile,
): Promise<number> {
  const driver = await driverOf(target);
  if (driver && target.record?.run) refuseDriverChange(target.record.spec, order.spec, driver);
  if (driver && !differsFromRun(target, order)) throw drivenBy(driver, false);
  progress.note(
    "action",
    target.record?.run ? "A run is open. Rehearsing the rest of it." : "Checking and rehearsing.",
  );
  // Whoever declines, or has no terminal to be asked on, may well come back.
  const keepsRehearsal = !flags.yes && isSlowToRehearse(target);
  const planned = await planInView(target, order, { reusesRehearsal: true, keepsRehearsal });
  if (approved) refuseDrift(approved, target, planned);
  const { ok, changes } = planned.report;
  await showPlan(flags, planned, !ok || !changes);
  if (!ok || !changes) return ok ? EXIT.done : EXIT.blocked;
  const brake = brakeOn(target, planned);
  if (brake) progress.note("warning", brake);
  await agree();
  // The watches have gone on while the question waited for its answer.
  if (approved) refuseDrift(approved, target, planned);
  const driverNow = driver && (await driverOf(target));
  if (!driverNow) return runPlanned(target, flags, planned);
  await handOver(target, planned.order, driverNow);
  throw drivenBy(driverNow, true);
}

function question({ record, spec }: Target, { purpose }: Order): string {
  if (record?.run) return `Carry on the run on ${spec.name}?`;
  return purpose === "create" ? `Create ${spec.name} as a NEW cluster?` : `Apply this plan to ${spec.name}?`;
}

async function applyApproved(flags: Flags, path: string): Promise<number> {
  const approved = await readPlanFile(path);
  const work = (target: Target): Promise<number> => {
    const order = boundOrder(approved, orderOf(target, flags).order);
    refuseOtherOrder(approved, target, order);
    const agree = async (): Promise<void> => (flags.yes ? undefined : confirm(question(target, order)));
    return planAndRun(target, flags, order, agree, approved);
  };
  return onCluster(flags, work, approved.spec);
}

function needTarget({ hasManifest, record }: Target, { to, force }: Flags): void {
  if (hasManifest || record || to || force) return;
  throw new RefitError("input", "Nothing says what the cluster should become.", {
    fix: "Pass --to VERSION or -f FILE.",
  });
}

export async function warnOfLosses(target: Target, flags: Flags, unconfirmedPools: readonly string[]): Promise<void> {
  const kept = target.hasManifest || target.record?.run ? [] : carriedOver(target.spec, flags);
  if (kept.length > 0) {
    progress.note(
      "warning",
      `As in the last run, ${listOf(kept)}. To change that, pass --unset FLAG, or a manifest with -f.`,
    );
  }
  for (const pool of unconfirmedPools) {
    progress.note("warning", `Pool ${pool} is gone from the manifest, so its machines will be removed.`);
    await confirmByName("Remove the pool?", pool, `--delete-pool ${pool}`);
  }
}

export function apply(flags: DetachFlags): Promise<number> {
  if (!flags.detach && (flags.namespace ?? flags.controllerContext) !== undefined) {
    throw new RefitError("input", "--namespace and --controller-context go with --detach.", { fix: "Add --detach." });
  }
  if (flags.plan !== undefined) return applyApproved(flags, flags.plan);
  return onCluster(flags, async (target) => {
    if (flags.detach)
      return (await import("./detach.ts")).detach(target, flags, { needTarget, showPlan, warnOfLosses });
    needTarget(target, flags);
    const { order, unconfirmedPools } = orderOf(target, flags);
    return planAndRun(target, flags, order, async () => {
      await warnOfLosses(target, flags, unconfirmedPools);
      if (!flags.yes) await confirm(question(target, order));
    });
  });
}

export function deleteCluster(flags: Flags): Promise<number> {
  if (!flags.filename) {
    const fix = "Name it with -f FILE; `refit init` writes one. It is how an interrupted deletion is found again.";
    throw new RefitError("input", "delete needs the cluster's manifest.", { fix });
  }
  return onCluster(flags, async (target) => {
    const { spec, world, record } = target;
    if (flags.confirm !== undefined && flags.confirm !== spec.name) {
      const message = `--confirm names ${flags.confirm}, but this cluster is ${spec.name}. Nothing was changed.`;
      throw new RefitError("input", message, { fix: "Check that this is the cluster that you mean." });
    }
    if (world.api.state === "absent" && !record?.run) {
      await answer(flags.output, { cluster: spec.name, result: "completed" }, () => [`${spec.name} does not exist.`]);
      return EXIT.done;
    }
    const driver = await driverOf(target);
    if (driver) throw drivenBy(driver, false);
    progress.note("warning", `This wipes Kubernetes and its data off ${plural(world.nodes.size, "node")}, for good.`);
    if (flags.confirm === undefined) await confirmByName(`Delete ${spec.name}?`, spec.name, `--confirm ${spec.name}`);
    return BY_RESULT[(await driveInView(target, flags, deletionOrder(target))).result];
  });
}
