// Flags, feature gates and admission plugins with which a version on the path does not start.
import { type Rejection, rejectionsOf } from "../../knowledge/settings.ts";
import { groupBy } from "../../model/groupBy.ts";
import { nodeRef, poolRef } from "../../model/names.ts";
import { listOf } from "../../model/reason.ts";
import { fileSections } from "../../model/settings/files.ts";
import { type Given, placed, type Setting, sectionAt, settingsOfArgs } from "../../model/settings/settings.ts";
import type { Template } from "../../model/spec/pool.ts";
import { minorOf, oldestOf } from "../../model/version.ts";
import { adoptedBy } from "../cluster/pools.ts";
import type { View } from "../view.ts";
import type { EtcdMinors } from "./etcd.ts";
import type { Issue } from "./observation.ts";
import type { PoolChange, Scope } from "./scope.ts";

/** A refused setting, in one place, on one node or for all. */
interface Sighting {
  readonly given: Given;
  readonly setting: Setting;
  readonly rejection: Rejection;
  readonly node: string | undefined;
  readonly doubt: string | undefined;
}

interface Judge {
  readonly view: View;
  readonly scope: Scope;
  readonly etcd: EtcdMinors | undefined;
  /** The components for which it is known what new machines will be given. */
  readonly declared: ReadonlySet<string>;
}

const templateSections = ({ kubeletArgs, files }: Template) => [
  ...sectionAt("kubelet", "kubeletArgs", settingsOfArgs(kubeletArgs)),
  ...fileSections(files),
];

const givenByTemplate = ({ pool: { name, template } }: PoolChange): Given[] =>
  placed(templateSections(template), { place: `the template of ${name}`, pool: name, objects: [poolRef(name)] });

/** `after` is the last minor that is known to take the setting. */
function sightings(given: Given, after: number, last: number, node?: string, doubt = given.doubt): Sighting[] {
  return given.settings.flatMap((setting) => {
    const rejection = rejectionsOf(given.component, setting).find(({ since }) => after < since && since <= last);
    return rejection ? { given, setting, rejection, node, doubt } : [];
  });
}

/** The run writes a pool's template anew before it changes the kubelet, so what the old one set does not count. */
function withoutOldTemplate({ record }: View, given: Given, { pool }: PoolChange): Given {
  if (given.component !== "kubelet") return given;
  const old = settingsOfArgs(adoptedBy(record, pool.name)?.template.kubeletArgs);
  return { ...given, settings: given.settings.filter(({ name }) => !old.some((each) => each.name === name)) };
}

function onOneNode({ view, scope, etcd, declared }: Judge, given: Given, name: string): Sighting[] {
  const change = scope.touched.get(name);
  if (!change) return [];
  const { grouped, controlPlane } = change.pool;
  // A new machine does not get what the old one runs with, which only hints at what its configuration holds.
  if (change.removes && (declared.has(given.component) || !(grouped || controlPlane))) return [];
  const doubt = grouped ? "New machines get it only if their configuration still has it." : given.doubt;
  if (given.component === "etcd") return etcd ? sightings(given, etcd.after, etcd.last, name, doubt ?? etcd.doubt) : [];
  const runs = view.world.nodes.get(name)?.kubeletVersion;
  const after = given.running && runs ? minorOf(runs) : 0;
  return sightings(withoutOldTemplate(view, given, change), after, minorOf(change.version), name, doubt);
}

function inPool(given: Given, { pool, version, nodes, growth }: PoolChange): Sighting[] {
  if (nodes.length > 0 || growth > 0) return sightings(given, 0, minorOf(version));
  const runs = oldestOf(pool.nodes.flatMap(({ kubeletVersion }) => kubeletVersion ?? []));
  const doubt = "This run starts none, but the next new machine would.";
  return runs ? sightings(given, 0, minorOf(runs), undefined, doubt) : [];
}

function sightingsOf(judge: Judge, given: Given): Sighting[] {
  const { scope, etcd } = judge;
  const { component, settings, nodes, pool } = given;
  if (!settings.some((setting) => rejectionsOf(component, setting).length > 0)) return [];
  if (nodes) return nodes.flatMap((name) => onOneNode(judge, given, name));
  if (component === "etcd") return etcd ? sightings(given, 0, etcd.last, undefined, given.doubt ?? etcd.doubt) : [];
  const isFor = (change: PoolChange): boolean =>
    pool === undefined ? component === "kubelet" || change.pool.controlPlane : change.pool.name === pool;
  return scope.changes.filter(isFor).flatMap((change) => inPool(given, change));
}

function titleOf({ kind, name, value }: Setting, { lockedTo }: Rejection): string {
  if (kind === "flag" || kind === "choice") return `--${name}`;
  if (kind === "field") return name.replace("=", ": ");
  if (kind === "plugin") return `the admission plugin ${name}`;
  return lockedTo === undefined ? `the feature gate ${name}` : `${name}=${value} (the gate is locked to ${lockedTo})`;
}

function placesOf(same: readonly Sighting[]): string[] {
  return [...groupBy(same, ({ given }) => given.place)].map(([place, here]) => {
    const nodes = [...new Set(here.flatMap(({ node }) => node ?? []))];
    return nodes.length > 0 ? `${place} on ${listOf(nodes, 3)}` : place;
  });
}

/** One finding for a component's setting, wherever it is set. A doubt remains only if every place has one. */
function issuesOf(all: readonly [Sighting, ...Sighting[]]): Issue[] {
  const sure = all.filter(({ doubt }) => doubt === undefined);
  const same = sure.length > 0 ? sure : all;
  const { given, setting, rejection, doubt } = same.reduce((a, b) => (b.rejection.since < a.rejection.since ? b : a));
  const { component } = given;
  const release = `${component} ${component === "etcd" ? "3" : "v1"}.${rejection.since}`;
  const refuses = `${release} does not start with ${titleOf(setting, rejection)}`;
  const message = `${refuses}, which is set in ${placesOf(same).join(", and in ")}.${doubt ? ` ${doubt}` : ""}`;
  const steps = same.flatMap(({ given: { steps, place } }) => steps ?? `Remove it from ${place}.`);
  const fix = [...new Set([rejection.first ?? [], steps].flat())].join(" ");
  const code = component === "kubelet" && setting.kind === "flag" ? "KubeletFlagRemoved" : "SettingRefused";
  return same.map(({ given: { objects = [] }, node }) => {
    const named = node === undefined ? objects : [...objects, nodeRef(node)];
    return { code, severity: doubt ? "warning" : "blocker", objects: named, message, fix };
  });
}

export function settingChecks(view: View, scope: Scope, given: readonly Given[], etcd?: EtcdMinors): Issue[] {
  const declared = new Set(given.filter(({ running }) => !running).map(({ component }) => component));
  const judge = { view, scope, etcd, declared };
  const all = [...given, ...scope.changes.flatMap(givenByTemplate)].flatMap((each) => sightingsOf(judge, each));
  // The edit of a stored configuration comes first, so that nothing puts the setting back.
  all.sort((a, b) => Number(a.given.running !== undefined) - Number(b.given.running !== undefined));
  const keyOf = ({ given: { component }, setting }: Sighting): string => `${component} ${setting.kind} ${setting.name}`;
  return [...groupBy(all, keyOf).values()].flatMap(issuesOf);
}
