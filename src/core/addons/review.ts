import {
  type AddonReport,
  type AddonsReport,
  type AddonUpgrade,
  compareLines,
  type InstalledAddon,
  type KnownAddon,
} from "../../model/addons.ts";
import { groupBy } from "../../model/groupBy.ts";
import { listOf } from "../../model/reason.ts";
import { pointOf } from "../../model/spec/addons.ts";
import type { AddonRow } from "../../model/spec/addonTable.ts";
import type { Spec } from "../../model/spec/spec.ts";
import type { Survey } from "../../model/survey.ts";
import { minorOf, type Version } from "../../model/version.ts";
import type { World } from "../../model/world/world.ts";
import { controlPlaneSpan } from "../cluster/components.ts";
import { scopeOf } from "../preflight/scope.ts";
import type { View } from "../view.ts";
import { versionIn } from "./images.ts";
import { asRelease, inventoryOf } from "./installed.ts";
import { isAmiss, type Judgement, judge, rowOf, worstOf } from "./judge.ts";
import { allows } from "./kubeVersion.ts";
import { tableWith } from "./table.ts";
import { inOrder, type Route, routeOf } from "./upgrades.ts";

export interface AddonQuestion {
  readonly world: World;
  readonly spec: Pick<Spec, "addons" | "addonTable">;
  readonly survey: Survey | undefined;
  /** Over those of the spec. */
  readonly rows: readonly AddonRow[] | undefined;
  readonly current: Version;
  /** When it is empty, the add-ons are held against `current`. */
  readonly path: readonly Version[];
}

type Judged = Judgement & { readonly version?: string };

export interface Assessment extends Route {
  readonly installed: InstalledAddon;
  readonly known: KnownAddon | undefined;
  /** As it is installed. */
  readonly now: Judged;
  /** With the upgrades that the manifest carries out. */
  readonly planned: Judged;
}

const OF_DISTRIBUTION: Judgement = {
  state: "suits",
  why: "comes with the distribution, which moves it with Kubernetes.",
};
const UNREADABLE: Judgement = { state: "unknown", why: "tells no version, by image tag, label or Helm release." };
const NO_ROUTE: Route = { upgrades: [], unbridged: [] };

function ofChart({ release }: InstalledAddon, step: Version): Judgement[] {
  if (!release?.kubeVersion || allows(release.kubeVersion, step)) return [];
  const why = `has a chart whose kubeVersion, "${release.kubeVersion}", leaves out v1.${minorOf(step)}.`;
  return [
    { state: "outside", why, cited: { source: `the chart ${release.chart} ${release.chartVersion ?? ""}`.trim() } },
  ];
}

/** The newest version that the manifest has installed by this point of the run, if that is newer than what runs. */
function plannedAt(
  { spec }: AddonQuestion,
  { name, release, version }: InstalledAddon,
  point: number,
): string | undefined {
  const entry = spec.addons?.find(({ name: named, helm }) =>
    helm && release ? helm.release === release.name && helm.namespace === release.namespace : named === name,
  );
  const planned = versionIn(entry?.versions.findLast((each) => pointOf(each) <= point)?.version);
  return planned && (!version || compareLines(planned, version) > 0) ? planned : undefined;
}

function assess(question: AddonQuestion, installed: InstalledAddon, known: KnownAddon | undefined): Assessment {
  const { current, path } = question;
  if (installed.managedBy === "distribution")
    return { installed, known, now: OF_DISTRIBUTION, planned: OF_DISTRIBUTION, ...NO_ROUTE };
  const steps = path.length > 0 ? path : [current];
  const ofTable = (version: string, step: Version): Judged[] =>
    known ? [{ ...judge(known, version, minorOf(step)), version }] : [];
  const asInstalled = (step: Version): Judged[] => [
    ...installed.versions.flatMap((version) => ofTable(version, step)),
    ...(known && !installed.version ? [UNREADABLE] : []),
    ...ofChart(installed, step),
  ];
  // An upgrade just after the step keeps it in range, but comes too late for one that the step breaks.
  const asPlanned = (step: Version): Judged[] => {
    const [before, after] = [0, 1].map((offset) => plannedAt(question, installed, 2 * minorOf(step) + offset));
    const during = before ? ofTable(before, step) : asInstalled(step);
    return after ? [...during.filter(({ state }) => state === "breaks"), ...ofTable(after, step)] : during;
  };
  const [now = UNREADABLE, planned = { state: "suits", why: "is upgraded by the manifest." } as const] = [
    asInstalled,
    asPlanned,
  ].map((at) => worstOf(steps.flatMap(at)));
  const route =
    known && installed.version && isAmiss(now) ? routeOf(known, installed.version, current, path) : NO_ROUTE;
  return { installed, known, now, planned, ...route };
}

export function assessAddons(question: AddonQuestion): { assessments: Assessment[]; unrecognised: string[] } {
  const table = tableWith([...(question.spec.addonTable ?? []), ...(question.rows ?? [])]);
  const { addons, unrecognised, otherReleases } = inventoryOf(question.world, question.survey, table);
  // A chart that is not in the table is listed only when its own constraint is in the way.
  const ofCharts = otherReleases.map((release) => {
    const version = versionIn(release.appVersion);
    return assess(
      question,
      { name: release.chart, version, versions: version ? [version] : [], ...asRelease(release) },
      undefined,
    );
  });
  const assessments = addons.map((installed) => assess(question, installed, table.get(installed.name)));
  return { assessments: [...assessments, ...ofCharts.filter(({ now }) => isAmiss(now))], unrecognised };
}

export const statement = ({ name, version: oldest }: InstalledAddon, { version = oldest, why }: Judged): string =>
  [name, version, why].filter(Boolean).join(" ");

const targetText = ({ to, below }: AddonUpgrade): string => (below ? `${to} (below ${below})` : to);

export function adviceOf({ installed, known, upgrades, unbridged }: Assessment, path: readonly Version[]): string {
  const moves = [...groupBy(upgrades, ({ before }) => before ?? "")].map(([before, same]) => {
    const [first, ...others] = same.map(targetText);
    const lines =
      others.length > 2 ? `each line from ${first} to ${others.at(-1)} in turn` : [first, ...others].join(", then ");
    const last = path.at(-1);
    const when = before
      ? ` before Kubernetes v1.${minorOf(before)}`
      : last
        ? ` after Kubernetes v1.${minorOf(last)}`
        : "";
    return `to ${lines}${when}`;
  });
  const through = installed.managedBy ? `, through ${installed.managedBy}` : "";
  const gaps = unbridged.map(({ step }) => `v1.${minorOf(step) - 1} to v1.${minorOf(step)}`);
  const isAhead =
    known && installed.version && (rowOf(known, installed.version)?.oldest ?? 0) > minorOf(path[0] ?? "v1.99.0");
  const sentences = [
    ...(moves.length > 0 ? [`Upgrade it ${moves.join("; ")}${through}.`] : []),
    ...(gaps.length > 0 && !isAhead ? [`No release in the table bridges ${listOf(gaps)}.`] : []),
  ];
  return sentences.join(" ") || "Move it to a release that suits that version.";
}

function reportOf(assessment: Assessment, path: readonly Version[]): AddonReport {
  const { installed, known, now, planned } = assessment;
  const isPlanned = isAmiss(now) && !isAmiss(planned);
  const advice = isPlanned ? "The manifest upgrades it in time." : adviceOf(assessment, path);
  return {
    ...installed,
    version: installed.version ?? null,
    verdict: isAmiss(now) ? "unsupported" : now.state === "suits" ? "supported" : "unknown",
    needs: statement(installed, now) + (isAmiss(now) ? ` ${advice}` : ""),
    source: (now.cited ?? known?.lines.at(-1))?.source ?? null,
    checked: now.cited?.checked,
    ...(now.state === "breaks" && { breaks: true }),
    retired: known?.retired?.why,
    ...(isPlanned && { planned: true }),
  };
}

export function reviewAddons(question: AddonQuestion): AddonsReport {
  const { assessments, unrecognised } = assessAddons(question);
  const open = assessments.filter(({ planned }) => isAmiss(planned));
  return {
    addons: assessments.map((each) => reportOf(each, question.path)),
    upgrades: inOrder(open.flatMap(({ upgrades }) => upgrades)),
    unbridged: open.flatMap(({ unbridged }) => unbridged),
    unrecognised,
  };
}

/** Undefined when the run takes the control plane to no new minor: a patch changes nothing for add-ons. */
export function questionOf(
  view: View,
  survey?: Survey,
  rows?: readonly AddonRow[],
  { path } = scopeOf(view),
): AddonQuestion | undefined {
  const current = controlPlaneSpan(view)?.oldest;
  if (!current || path.every((step) => minorOf(step) <= minorOf(current))) return undefined;
  return { world: view.world, spec: view.record.spec, survey, rows, current, path };
}

export function addonsOnPath(view: View, survey?: Survey, rows?: readonly AddonRow[]): AddonsReport | undefined {
  const question = questionOf(view, survey, rows);
  return question && reviewAddons(question);
}
