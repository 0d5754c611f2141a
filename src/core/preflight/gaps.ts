// All that could not be checked, as one finding. It names only what bears on this run.

import { operatorOf, REPLICATED_STORAGE } from "../../knowledge/operators.ts";
import { removalsWithin } from "../../knowledge/removedApis.ts";
import { LAST_KNOWN_MINOR } from "../../knowledge/sources.ts";
import { groupBy } from "../../model/groupBy.ts";
import { listOf } from "../../model/reason.ts";
import type { Given } from "../../model/settings/settings.ts";
import type { Gap } from "../../model/survey.ts";
import { hasGroups } from "../../model/traits.ts";
import { minorOf } from "../../model/version.ts";
import type { PodInfo } from "../../model/world/objects.ts";
import type { View } from "../view.ts";
import type { Issue } from "./observation.ts";
import type { Scope } from "./scope.ts";

export interface Unseen {
  readonly gaps: readonly Gap[];
  readonly given: readonly Given[];
  readonly hostsAsked: boolean;
  readonly etcdVersion: boolean;
}

interface Omission {
  readonly topic: string;
  readonly what: string;
  readonly why: string;
  readonly fix: string;
}

const TOPICS: Readonly<Record<Gap["topic"], string>> = {
  workloads: "workloads",
  budgets: "disruption budgets",
  volumes: "local volumes",
  settings: "flags and feature gates",
  objects: "removed APIs in live objects",
  releases: "removed APIs in Helm releases",
  requests: "requests for removed APIs",
  webhooks: "admission webhooks",
  operators: "the state of replicated storage and virtual machines",
};
const LOOK_CLOSER = "Plan against the live cluster, or a `refit dump` of it, as a user who may read all of it.";

const kubeletsMove = ({ changes }: Scope): boolean =>
  changes.some(({ nodes, version }) =>
    nodes.some(({ kubeletVersion }) => kubeletVersion && minorOf(kubeletVersion) < minorOf(version)),
  );

const hasStateOfItsOwn = (pod: PodInfo): boolean =>
  operatorOf(pod) === "KubeVirt" || REPLICATED_STORAGE.some(({ keepsData }) => keepsData(pod));

function matters(topic: Gap["topic"], { world }: View, scope: Scope): boolean {
  const { minors, touched } = scope;
  const hasClaims = (node: string): boolean =>
    [...world.pods.onNode(node).values()].some(({ claims }) => claims.length);
  switch (topic) {
    case "volumes":
      return (
        scope.changes.some(({ growth }) => growth < 0) ||
        [...touched].some(([node, { removes }]) => removes || hasClaims(node))
      );
    case "operators":
      return [...touched.keys()].some((node) => [...world.pods.onNode(node).values()].some(hasStateOfItsOwn));
    case "settings":
    case "requests":
      return minors.last > minors.after;
    case "objects":
    case "releases":
      return removalsWithin(minors).length > 0;
    default:
      return touched.size > 0;
  }
}

function causeOf(gaps: readonly Gap[]): string {
  const whys = [...new Set(gaps.map(({ why }) => why))];
  return whys.slice(0, 2).join(" ") + (whys.length > 2 ? ` And ${whys.length - 2} more.` : "");
}

function ofSurvey(view: View, scope: Scope, { gaps, given, hostsAsked }: Unseen): Omission[] {
  // A copy has no settings of its own, and a manifest or the hosts may have told them all the same.
  const isTold = !hostsAsked && given.some(({ component }) => component === "kube-apiserver");
  return [...groupBy(gaps, ({ topic }) => topic).values()]
    .filter(([{ topic }]) => matters(topic, view, scope) && !(topic === "settings" && isTold))
    .map((same) => ({ topic: same[0].topic, what: TOPICS[same[0].topic], why: causeOf(same), fix: LOOK_CLOSER }));
}

function ofHosts({ traits }: View, scope: Scope, { given, hostsAsked }: Unseen): Omission[] {
  if (
    hostsAsked ||
    hasGroups(traits) ||
    scope.changes.every(({ nodes, growth }) => nodes.length === 0 && growth <= 0)
  ) {
    return [];
  }
  const knowsKubelets = given.some(({ component, nodes }) => component === "kubelet" && nodes);
  return [
    "whether each can be reached and upgraded",
    ...(kubeletsMove(scope) && !knowsKubelets ? ["the kubelets' own flags"] : []),
    ...(traits.datastore === "etcd" ? ["etcd's health"] : []),
  ].map((what) => ({ topic: "hosts", what, why: "No host was asked.", fix: LOOK_CLOSER }));
}

function ofGroups({ traits, world }: View, { touched }: Scope): Omission[] {
  if (!hasGroups(traits) || world.groups.length > 0 || touched.size === 0) return [];
  const what = "whether each pool's template gets each version in time";
  return [{ topic: "groups", what, why: "The groups were not seen.", fix: LOOK_CLOSER }];
}

function ofTables({ changes, minors }: Scope): Omission[] {
  const last = Math.max(0, ...changes.filter(({ nodes }) => nodes.length > 0).map(({ version }) => minorOf(version)));
  if (last <= Math.max(LAST_KNOWN_MINOR, minors.after === minors.last ? last : 0)) return [];
  const what = `the settings, APIs, etcd and bundled components of v1.${LAST_KNOWN_MINOR + 1}${last > LAST_KNOWN_MINOR + 1 ? " and later" : ""}`;
  const why = `This refit's tables end at v1.${LAST_KNOWN_MINOR}.`;
  return [{ topic: "tables", what, why, fix: "Use a newer refit, or read the release notes." }];
}

const ETCD_VERSION: Omission = {
  topic: "etcd",
  what: "etcd's upgrade path",
  why: "Not every etcd member tells its version.",
  fix: "Ask each with `etcdctl endpoint status`.",
};

export function gapChecks(view: View, scope: Scope, unseen: Unseen): Issue[] {
  const all = [
    ...ofTables(scope),
    ...ofHosts(view, scope, unseen),
    ...ofGroups(view, scope),
    ...ofSurvey(view, scope, unseen),
    ...(unseen.etcdVersion ? [ETCD_VERSION] : []),
  ];
  if (all.length === 0) return [];
  const sentences = [...groupBy(all, ({ why }) => why)].map(
    ([why, same]) =>
      `${why} That leaves out ${listOf(
        same.map(({ what }) => what),
        same.length,
      )}.`,
  );
  return [
    {
      code: "NotChecked",
      severity: all.some(({ topic }) => topic === "tables") ? "warning" : "info",
      objects: [...new Set(all.map(({ topic }) => `Check/${topic}`))],
      message: sentences.join(" "),
      fix: [...new Set(all.map(({ fix }) => fix))].join(" "),
    },
  ];
}
