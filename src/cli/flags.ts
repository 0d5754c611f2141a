import { InvalidArgumentError, Option } from "commander";
import type { Overrides, Request } from "../app/request.ts";
import { RUN_FLAGS, SPEC_FLAGS } from "../model/keptFlags.ts";
import type { Selection } from "../model/maintenance.ts";
import { expectedVersion, parseVersion } from "../model/version.ts";
import { learnAccess } from "./invocation.ts";
import { parseSelector } from "./selector.ts";
import type { Format } from "./terminal/data.ts";

export function refuse(expected: string): never {
  throw new InvalidArgumentError(`Expected ${expected}.`);
}

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600 };
/** The longest that a timer can wait. */
const MOST_SECONDS = 24 * 86_400;

export function parseSeconds(text: string): number {
  const spelt = /^\d+(\.\d+)?$/.test(text) ? `${text}s` : text;
  if (!/^(\d+(\.\d+)?[smh])+$/.test(spelt)) refuse("a duration, such as 90s, 20m or 1h30m");
  const parts = [...spelt.matchAll(/([\d.]+)([smh])/g)];
  const seconds = parts.reduce((sum, [, count, unit = "s"]) => sum + Number(count) * (UNIT_SECONDS[unit] ?? 1), 0);
  return seconds <= MOST_SECONDS ? seconds : refuse("at most 24 days");
}

function parseLimit(text: string): number | string {
  if (/^\d{1,6}$/.test(text)) return Number(text);
  return /^(100|\d{1,2})%$/.test(text) ? text : refuse("a whole number or a percentage, such as 2 or 10%");
}

export const fullVersion = (text: string): string => parseVersion(text) ?? refuse(expectedVersion(text));
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
export const commaList = (value: string, earlier: string[] = []): string[] => [...earlier, ...value.split(",")];

const LONGEST_REASON = 200;

function parseReason(text: string): string {
  const isPlain = text.trim() !== "" && text.length <= LONGEST_REASON && !/\p{Cc}/u.test(text);
  return isPlain ? text.trim() : refuse(`one line of up to ${LONGEST_REASON} characters`);
}

function parseUnset(text: string, earlier: string[] = []): string[] {
  const known: readonly string[] = [...SPEC_FLAGS, ...RUN_FLAGS];
  const names = text.split(",").map((name) => name.replace(/^--/, ""));
  return names.every((name) => known.includes(name)) ? [...earlier, ...names] : refuse(`some of ${known.join(", ")}`);
}

/** Every flag of every command, as parsed. */
export interface Flags extends Overrides {
  readonly output: Format;
  readonly filename?: string[];
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly cluster?: string;
  readonly dump?: string[];
  readonly offline?: boolean;
  readonly force?: boolean;
  readonly stopAfter?: string;
  readonly accept?: string[];
  readonly node?: string[];
  readonly selector?: Selection["selector"];
  readonly pool?: string[];
  readonly deletePool?: string[];
  readonly reason?: string;
  readonly yes?: boolean;
  /** In seconds. */
  readonly timeout?: number;
  readonly watch?: boolean;
  readonly wait?: boolean;
  readonly confirm?: string;
  readonly report?: string;
  readonly out?: string;
  readonly trial?: boolean;
  readonly plan?: string;
}

export function requestOf(flags: Flags): Request {
  const { filename: files = [], kubeconfig, context, cluster, dump, offline } = flags;
  return { files, kubeconfig, context, cluster, dump, offline, overrides: flags, onFound: learnAccess };
}

const grouped = (title: string, options: Option[]): Option[] => options.map((option) => option.helpGroup(title));

export const output = (): Option[] => [
  new Option("-o, --output <format>", "how to print the result").choices(["text", "json", "yaml"]).default("text"),
];

export const manifests = (): Option[] =>
  grouped("Cluster:", [
    new Option("-f, --filename <path>", "a manifest or inventory, a folder, or - for stdin; repeatable").argParser(
      repeated,
    ),
  ]);

export const cluster = (): Option[] => [
  ...manifests(),
  ...grouped("Cluster:", [
    new Option("--kubeconfig <file>", "as in kubectl"),
    new Option("--context <name>", "as in kubectl"),
    new Option("--cluster <name>", "a Cluster API cluster, as NAME or NAMESPACE/NAME; self for the management cluster"),
  ]),
  ...grouped("Hosts:", [
    new Option("--ssh-user <name>", "who to log in as"),
    new Option("--ssh-config <file>", "takes the place of ~/.ssh/config"),
    new Option("--ssh-key <file>", "the private key to log in with"),
  ]),
];

export const dump = (): Option[] =>
  grouped("Cluster:", [
    new Option("--dump <path>", "a file or folder of kubectl's output, in place of the live cluster; repeatable")
      .argParser(repeated)
      .conflicts(["kubeconfig", "context", "watch", "wait"]),
  ]);

export const offline = (): Option[] =>
  grouped("Cluster:", [
    new Option("--offline", "plan against an idle cluster that is simulated from the manifest").conflicts([
      "dump",
      "kubeconfig",
      "context",
      "cluster",
    ]),
  ]);

export const change = (): Option[] =>
  grouped("Change:", [
    new Option("--to <version>", "the Kubernetes version to reach").argParser(fullVersion),
    new Option("--take-along", "also upgrade the pools that an imported manifest has at an older version"),
    new Option("--strategy <type>", "how nodes are changed").choices(["in-place", "replace"]),
    new Option("--max-unavailable <n>", "nodes of a pool that may be out at once: 2, or 10%").argParser(parseLimit),
    new Option("--max-surge <n>", "extra machines that a pool may have while replacing").argParser(parseLimit),
    new Option("--when-no-spare <policy>", "what to do about a replacement with no spare host").choices([
      "stop",
      "remove-first",
      "in-place",
    ]),
    new Option("--reversible", "stop once the control plane has its new binaries, while it can still be rolled back"),
    new Option("--no-reversible", "upgrade in one go, whatever the manifest or the last run says"),
    new Option(
      "--finalize-after <duration>",
      "as --reversible, then finalize once healthy for this long: 30m, 48h",
    ).argParser(parseSeconds),
    new Option("--force", "roll every node once, changed or not"),
    new Option("--reboot", "reboot each host after its in-place change"),
    new Option("--stop-after <point>", "end the run after control-plane, a version or a pool"),
    new Option("--accept <code[:object]>", "waive a finding of the plan, and record that; repeatable").argParser(
      repeated,
    ),
    new Option("--delete-emptydir-data", "evict pods even though their emptyDir data is lost"),
    new Option(
      "--delete-emptydir-data-of <name>",
      "allow the loss of emptyDir data in one NAMESPACE or NAMESPACE/WORKLOAD; repeatable",
    ).argParser(repeated),
    new Option("--surge-single-replicas", "start a second pod of a one-replica Deployment before evicting the first"),
    new Option(
      "--do-not-disrupt-wait <duration>",
      "how long to wait for pods that ask not to be evicted: 0s, 30m, 6h",
    ).argParser(parseSeconds),
    new Option("--delete-pool <name>", "remove a pool that the manifest has dropped; repeatable").argParser(repeated),
    new Option("--ignore-preflight-errors <checks>", "kubeadm's own checks to treat as warnings").argParser(commaList),
    new Option("--artifacts <folder>", "push programs and images to the hosts from its VERSION/ARCH folders").argParser(
      (text) => text || refuse("a folder"),
    ),
    new Option("--addon-table <file>", "rows that add to or override the table of add-ons; repeatable").argParser(
      repeated,
    ),
    new Option("--node-seconds <n>", "for the estimate: how long a node takes from drained to Ready again").argParser(
      parseSeconds,
    ),
    new Option("--reason <text>", "a reason to store in the run's history").argParser(parseReason),
    new Option("--unset <flag>", "turn off a flag that is kept from an earlier run; repeatable").argParser(parseUnset),
    ...["reboot", "delete-emptydir-data", "surge-single-replicas"].map(
      (name) => new Option(`--no-${name}`, `short for --unset ${name}`),
    ),
  ]);

/** A plan file and the controller's object have no place for a selection. */
export const selection = (): Option[] =>
  grouped("Nodes:", [
    new Option("--node <name>", "only this node; repeatable").argParser(commaList),
    new Option("-l, --selector <labels>", "only the nodes with these labels, as in kubectl").argParser(parseSelector),
    new Option("--pool <name>", "only this pool, or control-plane; repeatable").argParser(commaList),
  ]).map((option) => option.conflicts(["out", "plan", "detach"]));

/** The target of `rollback` and of `finalize` is on record. The rest is there because a plan's fixes name it. */
export const goingBack = (): Option[] =>
  change().filter(
    ({ long = "" }) =>
      !/^--(to|take-along|strategy|force|stop-after|delete-pool|(no-)?reversible|finalize-after)$/.test(long),
  );

export const suggesting = (): Option[] =>
  grouped("Add-ons:", [
    new Option("--to <version>", "suggest add-on upgrades for this version (default: the next minor)").argParser(
      fullVersion,
    ),
  ]);

export const review = (): Option[] =>
  grouped("Review:", [
    new Option("--trial", "start the new etcd and API server, isolated, on a copy of the data").conflicts([
      "dump",
      "offline",
    ]),
    new Option("--report <file>", "write the plan as one HTML page"),
    new Option("--out <file>", "write a plan file, for apply --plan").conflicts("offline"),
  ]);

export const approved = (): Option[] =>
  grouped("Review:", [new Option("--plan <file>", "carry out a file from plan --out, and nothing else")]);

export const timeout = (what = "stop after this long, so that the run can be resumed"): Option[] => [
  new Option("--timeout <duration>", `${what}: 90s, 20m, 2h`).argParser(parseSeconds),
];

export const yes = (): Option[] => [new Option("-y, --yes", "do not ask; needed where there is no terminal")];
