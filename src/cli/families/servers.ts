import { Argument, type Command, Option } from "commander";
import type { ServerFlags } from "../commands/servers.ts";
import * as flags from "../flags.ts";
import { repeated } from "../flags.ts";
import { learnAccess } from "../invocation.ts";

type Verb = keyof typeof import("../commands/servers.ts");

const place = (): Option[] =>
  [
    new Option("-f, --filename <path>", "manifests, or Sidero's Servers; repeatable").argParser(repeated),
    new Option("--inventory <folder>", "default: the manifest's, else one in refit's state folder"),
    new Option("--management-kubeconfig <file>", "use the RefitServers of this cluster").conflicts("inventory"),
  ].map((option) => option.helpGroup("Inventory:"));

const description = (): Option[] => [
  new Option("--hostname <name>", "the name of its Node"),
  new Option("--label <key=value>", "a label that server classes can select; repeatable").argParser(repeated),
  new Option("--bmc <address>", "ipmi://USER@HOST[:PORT] or redfish://USER@HOST[:PORT]"),
  new Option("--password-stdin", "read the BMC's password from stdin, and store it"),
  new Option("--bmc-fingerprint <sha256>", "the certificate to trust, for Redfish"),
  new Option("--pxe-mode <mode>", "how it boots from the network; default: uefi").choices(["uefi", "bios"]),
];

const EXAMPLES = `
Examples:
  refit servers
  kubectl get servers -o yaml | refit servers add -f -
  refit servers add 4c4c4544-0039-3010-8048-b7c04f384432 --hostname w-1 --bmc ipmi://admin@192.0.2.21 --password-stdin
  refit servers accept w-1
  refit servers power w-1 cycle`;

export function addServers(program: Command, finish: (status: number) => void): void {
  const servers = program
    .command("servers")
    .description("list, add, accept, cordon and power servers")
    .helpGroup("Bare metal:");
  servers.addHelpText("after", EXAMPLES);
  const add = (verb: Verb, usage: string, does: string, options: Option[] = []): Command => {
    const command = servers.command(`${verb} ${usage}`.trim(), { isDefault: verb === "list" }).description(does);
    for (const option of [...options, ...place(), ...flags.output()]) command.addOption(option);
    return command.action(async () => {
      const given = command.opts<ServerFlags>();
      const { filename, inventory, managementKubeconfig } = given;
      learnAccess({ files: verb === "add" ? [] : filename, inventory, managementKubeconfig });
      finish(await (await import("../commands/servers.ts"))[verb](given, command.args));
    });
  };
  add("list", "", "show the inventory");
  add("add", "[uuid]", "add or update a server, or with -f those in the files", description());
  add("accept", "<server...>", "let refit power and wipe servers");
  add("cordon", "<server...>", "keep new machines off servers");
  add("uncordon", "<server...>", "offer servers to new machines again");
  add("power", "<server>", "read or change a server's power state through its BMC", flags.yes()).addArgument(
    new Argument("[action]", "what to do").choices(["status", "on", "off", "cycle"]).default("status"),
  );
  add("adopt", "", "mark the servers of a cluster's Nodes as allocated", [
    new Option("--kubeconfig <file>", "as in kubectl"),
    new Option("--context <name>", "as in kubectl"),
  ]);
  add(
    "release",
    "<server>",
    "free a server whose Node or cluster is gone; it is wiped before its next use",
    flags.yes(),
  );
}
