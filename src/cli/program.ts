import { Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { addCerts } from "./families/certs.ts";
import { addController, detaching } from "./families/controller.ts";
import { addEtcd } from "./families/etcd.ts";
import { addKops } from "./families/kops.ts";
import { addMaintenance, maintenanceOptions } from "./families/maintenance.ts";
import { addServers } from "./families/servers.ts";
import { addTools } from "./families/tools.ts";
import * as flags from "./flags.ts";
import { type Entry, register } from "./register.ts";

const changing = (): Entry[] => [
  {
    usage: "plan",
    does: "check the cluster and rehearse the change; changes nothing",
    options: [
      ...flags.cluster(),
      ...flags.dump(),
      ...flags.offline(),
      ...flags.change(),
      ...flags.selection(),
      ...flags.review(),
    ],
    examples: ["plan --to v1.34.3", "plan -f prod.yaml", "plan --dump cluster.yaml --to v1.34.3 -o json"],
    load: async () => (await import("./commands/plan.ts")).plan,
  },
  {
    usage: "apply",
    alias: "upgrade",
    does: "show the plan, ask, and carry it out; run it again to resume",
    options: [
      ...flags.cluster(),
      ...flags.change(),
      ...flags.selection(),
      ...flags.approved(),
      ...flags.yes(),
      ...flags.timeout(),
      ...detaching(),
    ],
    examples: ["upgrade --to v1.34.3 --ssh-user ops", "apply -f prod.yaml --yes", "apply --force --reboot"],
    load: async () => (await import("./commands/apply.ts")).apply,
  },
  {
    usage: "finalize",
    does: "do the rest of a reversible upgrade; it can then no longer be rolled back",
    options: [...flags.cluster(), ...flags.goingBack(), ...flags.yes(), ...flags.timeout()],
    examples: ["upgrade --to v1.34.3 --reversible", "finalize"],
    load: async () => (await import("./commands/undo.ts")).finalize,
  },
  {
    usage: "rollback <pool>",
    does: "take control-plane, or a pool, back to its previous version and template",
    options: [...flags.cluster(), ...flags.goingBack(), ...flags.yes(), ...flags.timeout()],
    examples: ["rollback control-plane", "rollback workers", "rollback workers --yes --delete-emptydir-data"],
    load: async () => (await import("./commands/undo.ts")).rollback,
  },
  {
    usage: "delete",
    does: "wipe Kubernetes off every machine of the cluster",
    options: [...flags.cluster(), new Option("--confirm <name>", "the cluster's name"), ...flags.timeout()],
    load: async () => (await import("./commands/apply.ts")).deleteCluster,
  },
];

const looking = (): Entry[] => [
  {
    usage: "status",
    does: "count the nodes that are upgraded, ready and in progress",
    options: [...flags.cluster(), ...flags.dump(), new Option("-w, --watch", "keep showing changes")],
    load: async () => (await import("./commands/status.ts")).status,
  },
  {
    usage: "why [node-or-pool]",
    does: "say what the run is waiting for, and what to do about it",
    options: [...flags.cluster(), ...flags.dump()],
    load: async () => (await import("./commands/status.ts")).why,
  },
  {
    usage: "validate",
    does: "is the cluster healthy?",
    options: [
      ...flags.cluster(),
      ...flags.dump(),
      new Option("--wait", "wait until the cluster is healthy"),
      ...flags.timeout("wait, and give up after this long").map((option) => option.implies({ wait: true })),
    ],
    load: async () => (await import("./commands/status.ts")).validate,
  },
  {
    usage: "addons",
    does: "list the add-ons, and which of them the target version needs upgraded",
    options: [
      ...flags.cluster(),
      ...flags.dump(),
      ...flags.change().filter(({ long }) => long === "--to" || long === "--addon-table"),
    ],
    examples: ["addons --to v1.35.2", "addons --dump prod.json --to v1.35.2 -o json"],
    load: async () => (await import("./commands/addons.ts")).addons,
  },
  {
    usage: "dump",
    does: "print the cluster's state as JSON, without secrets, for --dump",
    options: flags.cluster().filter(({ long }) => long === "--kubeconfig" || long === "--context"),
    examples: ["dump > prod.json", "plan --dump prod.json --to v1.34.3"],
    load: async () => (await import("./commands/dump.ts")).dump,
  },
  {
    usage: "history [run]",
    does: "list past runs, or show what one did to each node",
    options: [...flags.cluster(), new Option("--report <file>", "write the run as one HTML page")],
    examples: ["history", "history last", "history 20260105-090000 --report run.html"],
    load: async () => (await import("./commands/history.ts")).history,
  },
];

const runControls = (): Entry[] => [
  {
    usage: "pause",
    does: "start nothing new until the run is resumed",
    options: flags.cluster(),
    load: async () => (await import("./commands/control.ts")).pause,
  },
  {
    usage: "resume",
    does: "end a pause, and continue the run unless another process is running it",
    options: [...flags.cluster(), ...flags.timeout()],
    load: async () => (await import("./commands/control.ts")).resume,
  },
  {
    usage: "abort",
    does: "end the run, remove refit's cordons and taints, and report the state of each pool",
    options: [...flags.cluster(), ...flags.timeout()],
    load: async () => (await import("./commands/control.ts")).abort,
  },
];

const nodeEntries = (): Entry[] =>
  (
    [
      ["retry", "try a failed node again"],
      ["skip", "leave a node out of this run"],
      ["forget", "remove what is left of a machine that is dead for good"],
      ["logs", "show the latest steps on a node's host, with their output"],
    ] as const
  ).map(([verb, does]) => ({
    usage: `${verb} <node>`,
    does,
    options: flags.cluster(),
    load: async () => (await import("./commands/control.ts"))[verb],
  }));

const errandEntries = (): Entry[] => [
  {
    usage: "drain [nodes...]",
    does: "drain nodes, and keep them cordoned and out of every run until node return",
    options: maintenanceOptions(),
    examples: ["node drain w-3 --reason 'bad DIMM'", "node drain --selector rack=r12 --max-unavailable 8 --dry-run"],
    load: async () => (await import("./commands/errands.ts")).drain,
  },
  {
    usage: "return [nodes...]",
    does: "check nodes that node drain took out, and put them back into service",
    options: maintenanceOptions().filter(({ long = "" }) => !/unavailable|emptydir|surge|disrupt/.test(long)),
    examples: ["node return w-3", "node return --pool general"],
    load: async () => (await import("./commands/errands.ts")).giveBack,
  },
];

const starting = (): Entry[] => [
  {
    usage: "demo [scenario]",
    does: "run a simulated cluster: upgrade (the default), undo, hooks, replace or failure",
    options: [new Option("--ui", "watch it in a browser, at a slower pace"), ...flags.timeout()],
    load: async () => (await import("./commands/demo.ts")).demo,
  },
  {
    usage: "init",
    does: "write a manifest for the cluster as it is",
    options: [...flags.cluster(), ...flags.dump(), ...flags.suggesting()],
    examples: ["init --ssh-user ops > prod.yaml", "init -f inventory/prod/hosts.ini > prod.yaml"],
    load: async () => (await import("./commands/manifest.ts")).init,
  },
  {
    usage: "convert",
    does: "print a manifest or inventory as a RefitCluster",
    options: [...flags.manifests(), ...flags.change().filter(({ long }) => long === "--to")],
    load: async () => (await import("./commands/manifest.ts")).convert,
  },
];

const EPILOGUE = `
Try it without a cluster:  refit demo
Upgrade one:               refit upgrade --to v1.34.3

Exit status: 0 done, 1 failed, 2 bad usage or input, 3 blocked or stopped before the end.`;

export function buildProgram(finish: (status: number) => void): Command {
  const program = new Command("refit")
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .addHelpText("after", EPILOGUE);
  register(program.commandsGroup("Start:"), starting(), finish);
  register(program.commandsGroup("Change:"), changing(), finish);
  addMaintenance(program, finish);
  addCerts(program, finish);
  register(program.commandsGroup("Look:"), looking(), finish);
  register(program.commandsGroup("Control a run:"), runControls(), finish);
  register(
    program.command("node").description("drain, return, retry, skip or forget a node, or read its logs"),
    [...errandEntries(), ...nodeEntries()],
    finish,
  );
  for (const add of [addEtcd, addServers, addKops, addController, addTools]) add(program, finish);
  return program.helpCommand(false);
}
