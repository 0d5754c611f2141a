import type { Finding } from "../../model/reason.ts";
import type { Given } from "../../model/settings/settings.ts";
import type { AddonRow } from "../../model/spec/addonTable.ts";
import { EMPTY_SURVEY, type Survey } from "../../model/survey.ts";
import type { HostReport } from "../../model/world/machines.ts";
import { errandChecks, heldOutChecks } from "../errands/findings.ts";
import { Memo } from "../memo.ts";
import type { View } from "../view.ts";
import { withWaivers } from "./accepts.ts";
import { addonChecks } from "./addons.ts";
import { capacityChecks } from "./capacity.ts";
import { configurationChecks } from "./configuration.ts";
import { healthChecks, shapeChecks } from "./controlPlane.ts";
import { dataChecks } from "./data.ts";
import { disruptionChecks } from "./disruptions.ts";
import { budgetChecks, budgetsLeftToOthers, leaversOf } from "./drains.ts";
import { type EtcdUpgrade, etcdChecks, etcdMinorsOf, isEtcdUnchecked } from "./etcd.ts";
import { gapChecks } from "./gaps.ts";
import { groupChecks } from "./groups.ts";
import { homeChecks } from "./homes.ts";
import { hostChecks } from "./hosts.ts";
import { kubeletChecks } from "./kubelets.ts";
import { leftOutChecks } from "./leftOut.ts";
import { findingsFrom, type Issue } from "./observation.ts";
import { bySeverity } from "./outcome.ts";
import { apiChecks } from "./removedApis.ts";
import { reversibleChecks } from "./reversible.ts";
import { type Scope, scopeOf } from "./scope.ts";
import { settingChecks } from "./settings.ts";
import { storageChecks } from "./storage.ts";
import { versionChecks } from "./versions.ts";
import { webhookChecks } from "./webhooks.ts";

export interface Evidence {
  readonly view: View;
  /** Undefined when the hosts could not be asked, as with a dump. */
  readonly hosts: readonly HostReport[] | undefined;
  readonly survey?: Survey;
  /** What the components are given, but for the pools' own templates. */
  readonly given?: readonly Given[];
  /** Undefined when etcd stays as it is, or is not the distribution's. */
  readonly etcd?: EtcdUpgrade;
  /** What the drivers and the manifest's reader have to say. It can be waived like the rest. */
  readonly ofDrivers?: readonly Finding[];
  /** Rows for the table of add-ons, over those of the spec. */
  readonly addonTable?: readonly AddonRow[];
  readonly gateFaults?: readonly { readonly gate: string; readonly message: string }[];
}

/** The run's own checks pass over what is waived, and the plan must show it. */
function withoutWaivers(view: View): View {
  const { run } = view.record;
  return run ? { ...view, record: { ...view.record, run: { ...run, accepted: [] } } } : view;
}

const gateChecks = ({ gateFaults = [] }: Evidence): Issue[] =>
  gateFaults.map(({ gate, message }) => ({
    code: "GateInvalid",
    severity: "blocker",
    objects: [`Gate/${gate}`],
    message,
    fix: "Correct it in spec.gates.",
  }));

const ofDrains = new Memo<Issue[][]>();

/** These read every pod, and a plan asks before the rehearsal has ended, after it, and after the trial. */
function drainChecksOf({ view: asked, survey = EMPTY_SURVEY }: Evidence, view: View, scope: Scope): Issue[][] {
  const { world, record, traits, now } = asked;
  return ofDrains.get(world, "", [world.stamp, record, traits, now, survey], () => {
    const leavers = leaversOf(view, scope);
    return [
      budgetChecks(view, leavers, survey.operators),
      storageChecks(view, scope, survey.operators),
      dataChecks(view, scope, leavers),
      disruptionChecks(view, scope, leavers),
      homeChecks(view, leavers),
      webhookChecks(view, scope, survey.webhooks),
    ];
  });
}

function observe(evidence: Evidence): Issue[] {
  const { hosts, survey = EMPTY_SURVEY, given = [], etcd } = evidence;
  const view = withoutWaivers(evidence.view);
  const scope = scopeOf(view);
  const drainChecks = () => drainChecksOf(evidence, view, scope);
  // No host is changed, so only what a drain meets matters.
  if (view.record.run?.errandsOnly) {
    return [
      errandChecks(view, scope),
      scope.touched.size > 0 ? [...healthChecks(view, scope), ...gateChecks(evidence)] : [],
      ...drainChecks(),
    ].flat();
  }
  return [
    errandChecks(view, scope),
    heldOutChecks(view, scope),
    versionChecks(view, scope, hosts !== undefined),
    reversibleChecks(view, scope, given, hosts),
    healthChecks(view, scope),
    etcdChecks(view, etcd),
    shapeChecks(view, scope),
    capacityChecks(view, scope),
    leftOutChecks(view, scope),
    groupChecks(view, scope),
    ...drainChecks(),
    apiChecks(scope.minors, survey, hosts ?? []),
    addonChecks(view, scope, survey, evidence.addonTable),
    kubeletChecks(scope),
    settingChecks(view, scope, given, etcdMinorsOf(view, etcd)),
    hostChecks(view, scope, hosts ?? []),
    configurationChecks(view, scope, hosts ?? [], evidence.view.record.run?.accepted ?? []),
    gateChecks(evidence),
    evidence.ofDrivers ?? [],
    gapChecks(view, scope, {
      gaps: survey.gaps,
      given,
      hostsAsked: hosts !== undefined,
      etcdVersion: isEtcdUnchecked(view, etcd),
    }),
  ].flat();
}

/** Everything that is known to stand in the run's way, blockers first. */
export function preflight(evidence: Evidence): Finding[] {
  const issues = withWaivers(observe(evidence), evidence.view.record.run?.accepted ?? []);
  return bySeverity(findingsFrom(issues));
}

/** The budgets that a rehearsal must do without, since it plays neither operators nor people. By reference. */
export function unrehearsableBudgets(view: View): Set<string> {
  return budgetsLeftToOthers(view, leaversOf(view, scopeOf(view)));
}
