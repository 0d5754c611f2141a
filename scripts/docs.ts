// Writes the reference pages from the code that they describe: `npm run docs`.

import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Command, Option } from "commander";
import { z } from "zod";
import { buildProgram } from "../src/cli/program.ts";
import { crdsFile } from "../src/controller/install/crds.ts";
import { workloadFile } from "../src/controller/install/manifests.ts";
import { rulesFile } from "../src/controller/install/rbac.ts";
import { TALOSCTL_OUTPUT_LIMIT } from "../src/drivers/talos/program.ts";
import { LIMITS, mebibytes } from "../src/formats/limits.ts";
import { FILE_LIMITS, OUTPUT_LIMITS, sizeText } from "../src/model/outputLimits.ts";
import { MOST_NODES, MOST_SIMULATED_PODS } from "../src/model/spec/scalars.ts";
import { manifestSchema } from "../src/model/spec/spec.ts";
import { LAST_MINOR } from "../src/model/version.ts";

type Schema = z.core.JSONSchema.JSONSchema;

const code = (text: unknown): string => `\`${text}\``;
const row = (cells: readonly string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const table = (titles: readonly string[], rows: readonly (readonly string[])[]): string =>
  [row(titles), `|${"---|".repeat(titles.length)}`, ...rows.map(row)].join("\n");
const page = (title: string, source: string, ...parts: string[]): string =>
  `${[`# ${title}`, `<!-- Written by \`npm run docs\` from ${source}. -->`, ...parts].filter(Boolean).join("\n\n")}\n`;

const asSchema = (value: unknown): Schema => (typeof value === "object" && value !== null ? (value as Schema) : {});
const fieldsOf = ({ properties = {} }: Schema): [string, Schema][] =>
  Object.entries(properties).map(([name, field]) => [name, asSchema(field)]);

function typeOf(schema: Schema): string {
  const values = schema.const === undefined ? schema.enum : [schema.const];
  if (values) return values.map(code).join(", ");
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.type === "array") return `list of ${typeOf(asSchema(schema.items))}`;
  if (schema.type !== "object" || schema.properties) return String(schema.type ?? "anything");
  return `map to ${typeOf(asSchema(schema.additionalProperties))}`;
}

function defaultOf(field: Schema, isRequired: boolean): string {
  if (isRequired) return "required";
  const { default: value } = field;
  const isEmpty = value === undefined || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
  return isEmpty ? "" : code(typeof value === "string" ? value : JSON.stringify(value));
}

/** A row for each field at any depth. A mapping gets one of its own only when there is something to say of it. */
function fieldRows(parent: Schema, prefix: string): string[][] {
  return fieldsOf(parent).flatMap(([name, field]) => {
    const given = defaultOf(field, parent.required?.includes(name) ?? false);
    const own = [code(prefix + name), typeOf(field), given, field.description ?? ""];
    const inner = field.items
      ? fieldRows(asSchema(field.items), `${prefix}${name}[].`)
      : fieldRows(field, `${prefix}${name}.`);
    return inner.length > 0 && !field.description ? inner : [own, ...inner];
  });
}

const fieldTable = (schema: Schema): string => table(["Field", "Type", "Default", "Meaning"], fieldRows(schema, ""));

/** A driver's settings get a section each; so does every other mapping or list of mappings in the spec. */
function sectionsOf(path: string, field: Schema): string[] {
  if (path === "spec.provider" || path === "spec.distribution") {
    const intro = `${field.description} Give one key. Default: ${code(JSON.stringify(field.default))}.`;
    return [`## ${path}`, intro, ...fieldsOf(field).flatMap(([name, driver]) => sectionsOf(`${path}.${name}`, driver))];
  }
  return [`## ${path}${field.items ? "[]" : ""}`, field.description ?? "", fieldTable(asSchema(field.items ?? field))];
}

const LIMIT_ROWS: Record<keyof typeof LIMITS, [string, (value: number) => string]> = {
  manifestBytes: ["One manifest file", mebibytes],
  manifestFiles: ["Manifest files", String],
  allManifestBytes: ["All manifest files together", mebibytes],
  planFileBytes: ["A plan file", mebibytes],
  nesting: ["Levels of lists and mappings", String],
  entries: ["Entries of one list or mapping in a manifest", String],
  aliasExpansion: ["What the aliases of one YAML document stand for", mebibytes],
  objectBytes: ["One object of a dump", mebibytes],
  yamlDumpBytes: ["A dump in YAML; one in JSON has no limit", mebibytes],
  dumpFolderEntries: ["Files in a folder that is given as a dump", String],
  inventoryEntries: ["Mentions of hosts in an Ansible inventory, with its ranges written out", String],
  problemsShown: ["Problems reported at once", String],
};

const FILE_ROWS: Record<keyof typeof FILE_LIMITS, string> = {
  config: "A kubeconfig, a talosconfig or kOps' configuration file",
  credential: "A certificate, key, token or password in a file of its own",
  checksums: "A file of checksums; a larger one counts as missing",
  state: "A file in the state folder, or an inventory of servers",
};

const COUNT_ROWS = [
  ["A Kubernetes version", `v1.${LAST_MINOR}`],
  ["Nodes in all pools together", String(MOST_NODES)],
  ["Pods in a simulated cluster's `workloads`", String(MOST_SIMULATED_PODS)],
];

const ALL_OUTPUT_LIMITS = { ...OUTPUT_LIMITS, talosctl: TALOSCTL_OUTPUT_LIMIT };
const [END_KEPT, FAILS] = ["only the end is kept", "the call fails"];
const OUTPUT_ROWS: Record<keyof typeof ALL_OUTPUT_LIMITS, [string, string]> = {
  hook: ["A hook's or a gate's command, and ipmitool", END_KEPT],
  command: ["A step of the `command` distribution", END_KEPT],
  host: ["One call to a host over SSH", FAILS],
  talosctl: ["talosctl", FAILS],
  credentialPlugin: ["A kubeconfig's credential plugin", FAILS],
  extension: ["A Runtime SDK extension", FAILS],
  prometheus: ["Prometheus", FAILS],
  redfish: ["A BMC over Redfish", "the answer counts as empty"],
  apiList: ["One page of a list from the Kubernetes API, unpacked", FAILS],
  apiAnswer: ["Any other answer from the Kubernetes API", FAILS],
  watchEvent: ["One event of a watch", "the watch breaks, and nothing new starts until it is back"],
  release: ["The release server, asked for a minor's newest patch", FAILS],
  stateStoreFile: ["One file of a kOps state store, in S3 or on disk", FAILS],
  bootAsset: ["The download of a kernel or an initrd", FAILS],
};

function outputTable(): string {
  const rows = Object.entries(OUTPUT_ROWS).map(([name, [what, beyond]]) => {
    const bytes = ALL_OUTPUT_LIMITS[name as keyof typeof ALL_OUTPUT_LIMITS];
    return [what, sizeText(bytes), beyond];
  });
  return table(["Output of", "At most", "Beyond that"], rows);
}

const MANIFEST_INTRO = `A manifest is one \`RefitCluster\` in YAML or JSON. \`refit init\` writes one for a live cluster, and
[examples/kubeadm.yaml](../examples/kubeadm.yaml) is a fuller one. An unknown field is an error. Cluster API
\`ExtensionConfig\` documents beside it become [hooks](hooks.md); documents of other kinds are passed over.

A string field takes its value exactly as written, so \`1.30\` needs no quotes. A field of the type "anything", such as a
patch's value, is read as kubectl would read it: \`0644\` is octal, and \`no\` is false.

The spec is stored in the cluster, so it must hold no secrets. A manifest with no provider describes a simulated cluster.
[Topology](topology.md) explains what the fields do together.`;

function manifestPage(): string {
  const whole = z.toJSONSchema(manifestSchema, { io: "input" });
  const { spec: given, ...head } = whole.properties ?? {};
  const spec = asSchema(given);
  const isNested = ([, field]: [string, Schema]): boolean => fieldsOf(asSchema(field.items ?? field)).length > 0;
  const plain = Object.fromEntries(fieldsOf(spec).filter((entry) => !isNested(entry)));
  const limits = Object.entries(LIMIT_ROWS).map(([name, [what, text]]) => [
    what,
    text(LIMITS[name as keyof typeof LIMITS]),
  ]);
  const files = Object.entries(FILE_ROWS).map(([name, what]) => [
    what,
    sizeText(FILE_LIMITS[name as keyof typeof FILE_LIMITS]),
  ]);
  return page(
    "Manifest reference",
    "src/model/spec",
    MANIFEST_INTRO,
    fieldTable({ ...whole, properties: { ...head, spec: { ...spec, properties: plain } } }),
    ...fieldsOf(spec)
      .filter(isNested)
      .flatMap(([name, field]) => sectionsOf(`spec.${name}`, field)),
    "## Input limits",
    table(["What", "At most"], [...limits, ...files, ...COUNT_ROWS]),
    outputTable(),
  );
}

/** One that only groups others has no flags; `validate` has both flags and a command below it. */
const runnableIn = ({ commands }: Command): Command[] =>
  commands.flatMap((command) => {
    const isGroup = command.commands.length > 0 && command.options.length === 0;
    return [...(isGroup ? [] : [command]), ...runnableIn(command)];
  });
const nameOf = (command: Command): string =>
  command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

function commandRow(command: Command): string[] {
  const words = command.registeredArguments.map((word) => {
    const name = word.name() + (word.variadic ? "..." : "");
    return word.required ? `<${name}>` : `[${name}]`;
  });
  const aliases = command.aliases().map((alias) => `, ${code(alias)}`);
  return [code([nameOf(command), ...words].join(" ")) + aliases.join(""), command.description()];
}

function meaningOf({ description, argChoices }: Option): string {
  return argChoices ? `${description} (${argChoices.map(code).join(", ")})` : description;
}

/** Each flag once, with the commands that take it. */
function flagRows(commands: readonly Command[]): string[][] {
  const takers = new Map<string, { option: Option; names: string[] }>();
  for (const command of commands) {
    for (const option of command.options.filter(({ hidden }) => !hidden)) {
      const key = `${option.flags} ${option.description}`;
      takers.set(key, { option, names: [...(takers.get(key)?.names ?? []), nameOf(command)] });
    }
  }
  return [...takers.values()].map(({ option, names }) => {
    const others = commands.map(nameOf).filter((name) => !names.includes(name));
    const allBut = others.length === 0 ? "all" : `all but ${others.join(", ")}`;
    return [code(option.flags), meaningOf(option), others.length < names.length ? allBut : names.join(", ")];
  });
}

const CLI_INTRO = `The program is \`refit\`, \`kubectl refit\`, or \`node dist/refit.js\` in a checkout. Results go to stdout and
progress to stderr. [Running a change](running.md) has the exit statuses and the JSON shapes.

refit takes its settings from the manifest that you pass with \`-f\`. Without one, it uses those that the last run
[stored in the cluster](running.md#what-refit-keeps), and if there are none, it discovers them from the Nodes. Flags
override all three. What a flag sets is stored too, and applies to later commands that have no \`-f\`.

## Commands that refit prints

When refit suggests a \`refit\` or \`kubectl\` command, you can paste it into a POSIX shell. The command names the context
and the kubeconfig file even if you gave neither, so it reaches the same cluster from another terminal and after
\`kubectl config use-context\`. The exception is a \`KUBECONFIG\` that lists several files, which refit does not repeat. In
the terminal, refit calls itself by the name that you started it with. JSON and reports always say \`refit\`.

| Where the cluster is | The printed command |
|---|---|
| a dump | has \`--dump\` if it only reads. A command that changes something names no context, because a dump has none, so add yours |
| simulated | has \`-f\`. \`kubectl\` cannot reach such a cluster |
| named by a piped manifest | leaves out \`-f\` where the stored settings are enough. \`plan\` and \`apply\` need the pipe again |
| managed by Cluster API | has \`--cluster\`. A \`kubectl\` command for the workload cluster reads \`NAME.kubeconfig\`, which you create with \`clusterctl get kubeconfig NAME\` |`;

const VARIABLES = [
  ["`KUBECONFIG`, `HTTPS_PROXY`, `HTTP_PROXY`, `NO_PROXY`", "as in kubectl"],
  ["`REFIT_STATE_DIR`", "where local state is kept; by default `$XDG_STATE_HOME/refit`, else `~/.local/state/refit`"],
  ["`XDG_CACHE_HOME`", "a plan keeps its rehearsal for `apply` in the folder `refit` there; by default `~/.cache`"],
  ["`REFIT_UI_TOKEN`", "the [dashboard](dashboard.md)'s token; by default a new one at each start"],
  ["`REFIT_DEBUG`", "print an error's stack; the controller logs more"],
  ["`NO_COLOR`", "print no colours"],
  ["`TALOSCONFIG`", "as in talosctl"],
  ["`AWS_PROFILE`, `AWS_REGION`, `AWS_MAX_ATTEMPTS` and the SDK's others", "as in the AWS CLI"],
  ["`KOPS_CLUSTER_NAME`, `KOPS_STATE_STORE`", "as in kOps"],
  ["`S3_ENDPOINT`, `S3_REGION`, `S3_ACCESS_KEY_ID`, `S3_SECRET_ACCESS_KEY`", "a kOps state store outside AWS"],
  ["`KOPS_AWS_ROLE_ARN`", "refused; use a profile that assumes the role"],
];

/** Commands that share few flags with the rest. */
const FAMILIES = {
  "Bare-metal servers": /^servers /,
  "As in kOps": / cluster$/,
  "The controller": /^(install|controller)$/,
};
const familyOf = (command: Command): string =>
  Object.entries(FAMILIES).find(([, names]) => names.test(nameOf(command)))?.[0] ?? "Commands";

function cliPage(): string {
  const all = runnableIn(buildProgram(() => {}));
  const sections = ["Commands", ...Object.keys(FAMILIES)].flatMap((title) => {
    const commands = all.filter((command) => familyOf(command) === title);
    return [
      `## ${title}`,
      table(["Command", "Does"], commands.map(commandRow)),
      table(["Flag", "Meaning", "Commands"], flagRows(commands)),
    ];
  });
  return page(
    "Command line",
    "src/cli",
    CLI_INTRO,
    ...sections,
    "## Environment",
    table(["Variable", "Meaning"], VARIABLES),
    "[Hooks](hooks.md) and [your own scripts](command.md) get variables of their own. Cluster API manifests may hold\n[variables](importing.md) that the environment fills in.",
  );
}

export const PAGES = {
  "docs/manifest.md": manifestPage,
  "docs/cli.md": cliPage,
  "charts/refit/files/crds.yaml": crdsFile,
  "charts/refit/files/rules.yaml": rulesFile,
  "charts/refit/files/workload.yaml": workloadFile,
};

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [path, text] of Object.entries(PAGES)) writeFileSync(new URL(`../${path}`, import.meta.url), text());
}
