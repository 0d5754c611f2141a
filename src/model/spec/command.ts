import { z } from "zod";
import { argv } from "./scalars.ts";

const program = z.strictObject({
  command: argv.describe("A program and its arguments, with no shell. It must be safe to repeat."),
  runOn: z
    .enum(["Local", "Host"])
    .default("Local")
    .describe("Local runs it where refit runs. Host runs it on the node as root, over SSH."),
  timeoutSeconds: z.int().min(1).max(86_400).default(1500).describe("After this long it is killed, and has failed."),
});
export type Program = z.output<typeof program>;

export const command = z.strictObject({
  upgrade: program.describe("Takes one drained node, with any control plane on it, to $REFIT_VERSION."),
  prepare: program.optional().describe("Downloads what a node will need, before any node is drained."),
  snapshot: program.optional().describe("Backs up the datastore, and prints the backup's location as its last line."),
  configure: program.optional().describe("Applies a pool's changed template to a drained node."),
  join: program.optional().describe("Makes a spare host a node."),
  reset: program.optional().describe("Takes a drained node out of the cluster, with its etcd member, and wipes it."),
});
export type CommandSpec = z.output<typeof command>;
