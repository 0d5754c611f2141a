import {
  asksTheSame,
  type Evidence,
  forResuming,
  isBlocker,
  pathOf,
  preemptionFindings,
  preflight,
  type View,
  withOutcome,
  withPlaced,
  withStalls,
} from "../../core/index.ts";
import { RefitError } from "../../model/errors.ts";
import type { Finding } from "../../model/reason.ts";
import { driverFindings } from "../drivers.ts";
import type { Target } from "../target/target.ts";
import { configurationOf, inspectMachines, withSpares } from "./evidence.ts";
import { recordSizeFindings } from "./recordSize.ts";
import type { WholeRehearsal } from "./rehearse.ts";
import { runTrial } from "./trial.ts";

const isErrand = ({ record }: View): boolean => record.run?.errandsOnly !== undefined;

function refuseBadInput(findings: readonly Finding[]): void {
  const downgrade = findings.find((finding) => finding.code === "Downgrade" && isBlocker(finding));
  if (downgrade) throw new RefitError("input", downgrade.message, { fix: downgrade.fix });
}

/** With what the drivers say. `removed` are the nodes that the run removes, and `more` what else it is seen to meet. */
function reviewed(target: Target, seen: Evidence, removed: readonly string[], more: readonly Finding[]): Evidence {
  const { view } = seen;
  const [before, managed] = [target.record?.spec, target.managed?.()];
  const review = { ...seen, before, path: pathOf(view).controlPlane, removed, managed };
  const ofDrivers = [
    ...(isErrand(view) ? [] : driverFindings(review)),
    ...more,
    ...(seen.ofDrivers ?? []),
    ...(target.warnings ?? []),
  ];
  return { ...seen, ...configurationOf(target, review), ofDrivers };
}

function allowingResume({ record }: Target, view: View, findings: Finding[]): Finding[] {
  if (!record?.run || isErrand(view)) return findings;
  return forResuming(findings, record.run, asksTheSame(record.spec, view.record.spec));
}

/** What is known before the rehearsal has ended. A waiver that matches nothing may be meant for what that will find. */
export function findingsSoFar(target: Target, seen: Evidence): Finding[] {
  const findings = preflight(reviewed(target, seen, [], [])).filter(({ code }) => code !== "AcceptUnused");
  return allowingResume(target, seen.view, findings);
}

export async function findingsOf(
  target: Target,
  ofNodes: Evidence,
  whole: WholeRehearsal,
  ofEstimate: readonly Finding[],
  withTrial: boolean,
): Promise<Finding[]> {
  const { view } = ofNodes;
  const rehearsal = whole.last;
  const adds = rehearsal.finished.some(({ task }) => task.kind === "add");
  const removed = rehearsal.finished.flatMap(({ task }) => (task.kind === "remove" ? task.node : []));
  const evidence = reviewed(target, adds ? await withSpares(target, ofNodes) : ofNodes, removed, [
    ...recordSizeFindings(view, rehearsal.finished),
    ...preemptionFindings(rehearsal.preempted),
    ...ofEstimate,
  ]);
  const judged = (more: readonly Finding[]): Finding[] => {
    const known = preflight({ ...evidence, ofDrivers: [...(evidence.ofDrivers ?? []), ...more] });
    const standing = whole.supposes.length > 0 ? known : withPlaced(view, known, rehearsal.placed);
    const all = withStalls(view, withOutcome(standing, whole.outcome), whole.stalls);
    refuseBadInput(all);
    return allowingResume(target, view, all);
  };
  const findings = judged([]);
  // Last, since it may log in to machines and download images, which a blocked plan has no need of.
  const isBlocked = findings.some(isBlocker);
  const late = [
    ...(isBlocked ? [] : await inspectMachines(target, view, rehearsal.finished)),
    ...(withTrial ? await runTrial(target, view, isBlocked) : []),
  ];
  return late.length > 0 ? judged(late) : findings;
}
