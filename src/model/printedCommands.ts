// Messages quote commands between backticks, and do not know how their reader reaches the cluster. The terminal, the
// report, the dashboard, webhooks and the controller add that just before they show one.
import { shellWord } from "./text.ts";

/** What leads a command to one cluster, and to no other. All but the last three stand for refit's flags. */
export interface ClusterAccess {
  readonly files?: readonly string[];
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly cluster?: string;
  readonly dump?: readonly string[];
  readonly sshUser?: string;
  readonly sshConfig?: string;
  readonly sshKey?: string;
  readonly inventory?: string;
  readonly managementKubeconfig?: string;
  /** For the cluster's own API, where `kubeconfig` and `context` lead to its management cluster, or nowhere. */
  readonly ownKubeconfig?: string;
  /** For the API that holds the RefitCluster, where a controller drives the cluster. */
  readonly controllerKubeconfig?: string;
  /** How refit is started, as shell words; by default `refit`. */
  readonly program?: string;
}

type Given = readonly [flag: string, value: string | undefined];

const KUBE = ["--kubeconfig", "--context"];
const SSH = ["--ssh-user", "--ssh-config", "--ssh-key"];
const LIVE = ["-f", ...KUBE, "--cluster", ...SSH];

/** The flags that each command is given, by its first words. The first row that fits counts. */
const FLAGS_OF: readonly (readonly [command: RegExp, flags: readonly string[]])[] = [
  [/^(dump|validate cluster|rolling-update)( |$)/, KUBE],
  [/^(plan|status|why|validate|addons|ui)( |$)/, [...LIVE, "--dump"]],
  [/^(apply|upgrade|finalize|rollback|delete|reboot|patch|run|certs|history|pause|resume|abort|node)( |$)/, LIVE],
  // It is what writes the manifest.
  [/^init( |$)/, [...KUBE, "--cluster", ...SSH]],
  [/^etcd( |$)/, ["-f", ...KUBE, ...SSH]],
  [/^servers( |$)/, ["-f", "--inventory", "--management-kubeconfig"]],
  [/^convert( |$)/, ["-f"]],
  [/^(demo|install|controller|schema|completion)( |$)/, []],
];

const QUOTED = /`([^`\n]+)`/g;
const NAMES_ITS_OWN = / --(kubeconfig|context|cluster|dump|offline|help)\b/;
const PIPED_FILE = /^(-|\/dev\/stdin|\/dev\/fd\/\d+)$/;
const NEEDS_MANIFEST = /^(plan|apply|upgrade|delete|convert)( |$)/;
/** Objects that are kept in the management cluster. */
const OF_MANAGEMENT = /\.x-k8s\.io\/|\b(extensionconfigs|refitcluster)\b/;
/** It reads no cluster, is only named, or is part of a script that is meant for a host. */
const KUBECTL_AS_IS = /^(config|kustomize|cluster-info) |^(?!api-resources)\S+$| && /;

const wordsOf = (given: readonly Given[]): string[] =>
  given.flatMap(([flag, value]) => (value === undefined ? [] : [flag, shellWord(value)]));

function kubeFlags({ kubeconfig, context, ownKubeconfig }: ClusterAccess, isOwnApi: boolean): Given[] {
  if (isOwnApi && ownKubeconfig !== undefined) return [["--kubeconfig", ownKubeconfig]];
  return [
    ["--kubeconfig", kubeconfig],
    ["--context", context],
  ];
}

function flagsFor(words: string, access: ClusterAccess): Given[] {
  const { files = [], dump = [], context, cluster } = access;
  // What was piped in cannot be read again. Where the context finds the cluster, its record has the spec.
  const isRecordEnough = context !== undefined && !NEEDS_MANIFEST.test(words);
  const kept = isRecordEnough && files.some((file) => PIPED_FILE.test(file)) ? [] : files;
  return [
    ...kept.map((file): Given => ["-f", file]),
    ...dump.map((path): Given => ["--dump", path]),
    // `etcd` takes no --cluster, and must not be led to the management cluster's etcd.
    ...kubeFlags(access, cluster !== undefined && words.startsWith("etcd")),
    ["--cluster", cluster],
    ["--ssh-user", access.sshUser],
    ["--ssh-config", access.sshConfig],
    ["--ssh-key", access.sshKey],
    ["--inventory", access.inventory],
    ["--management-kubeconfig", access.managementKubeconfig],
  ];
}

const takenBy = (words: string): readonly string[] | undefined =>
  FLAGS_OF.find(([command]) => command.test(words))?.[1];

/** The whole command line for what follows `refit`, such as `node retry w-1`. */
export function refitCommand(words: string, access: ClusterAccess): string {
  // What follows `--` is the operator's own command.
  const [own = "", ...rest] = words.split(" -- ");
  const taken = NAMES_ITS_OWN.test(own) ? [] : (takenBy(own) ?? []);
  const added = flagsFor(own, access).filter(([flag]) => taken.includes(flag) && !own.split(" ").includes(flag));
  return [[access.program ?? "refit", own, ...wordsOf(added)].join(" "), ...rest].join(" -- ");
}

/** The whole command line for what follows `kubectl`. */
export function kubectlCommand(words: string, access: ClusterAccess): string {
  const { controllerKubeconfig } = access;
  const where = controllerKubeconfig && /\brefitcluster\b/.test(words) ? { kubeconfig: controllerKubeconfig } : access;
  const isAsIs = KUBECTL_AS_IS.test(words) || NAMES_ITS_OWN.test(` ${words}`);
  const added = isAsIs ? [] : kubeFlags(where, !OF_MANAGEMENT.test(words));
  return ["kubectl", ...wordsOf(added), words].join(" ");
}

/** The text, with each `refit …` and `kubectl …` that it quotes led to the cluster. All else stays as it is. */
export const withAccessIn = (text: string, access: ClusterAccess): string =>
  text.replace(QUOTED, (span, quoted: string) => {
    const [, program, words = ""] = /^(refit|kubectl) (.+)$/.exec(quoted) ?? [];
    if (program === "kubectl") return `\`${kubectlCommand(words, access)}\``;
    return takenBy(words) ? `\`${refitCommand(words, access)}\`` : span;
  });

/** A copy of plain data, with `withAccessIn` applied to the fix of each reason or finding in it, and to a run's notes. */
export function withAccessInFixes<Data>(data: Data, access: ClusterAccess): Data {
  const copy = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(copy);
    if (typeof value !== "object" || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
    if ("message" in value && "fix" in value && typeof value.fix === "string")
      return { ...value, fix: withAccessIn(value.fix, access) };
    // A large plan has hundreds of thousands of flat rows, in which there is nothing to change.
    if (Object.values(value).every((each) => typeof each !== "object" || each === null)) return value;
    const note = (each: unknown): unknown => (typeof each === "string" ? withAccessIn(each, access) : each);
    const field = (key: string, each: unknown): unknown =>
      key === "notes" && Array.isArray(each) ? each.map(note) : copy(each);
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, field(key, each)]));
  };
  return copy(data) as Data;
}

/** At most `most` characters. A quoted command goes whole or not at all, since half of one may name no cluster. */
export function shortened(text: string, most: number): string {
  if (text.length <= most) return text;
  const split = [...text.matchAll(QUOTED)].find(({ 0: span, index }) => index < most && index + span.length >= most);
  return `${text.slice(0, split?.index ?? most - 1)}…`;
}
