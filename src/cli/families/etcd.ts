import { type Command, Option } from "commander";
import * as flags from "../flags.ts";
import { type Entry, register } from "../register.ts";

const cluster = (): Option[] => flags.cluster().filter(({ long }) => long !== "--cluster");

const hosts = (): Option =>
  new Option("--host <name[=address]>", "a node that refit may not know of, or its address; repeatable")
    .argParser((text, earlier?: string[]) =>
      /^\w[\w.-]*(=[\w:][\w.:-]*)?$/.test(text) ? flags.repeated(text, earlier) : flags.refuse("NAME or NAME=ADDRESS"),
    )
    .helpGroup("Hosts:");

const entries = (): Entry[] => [
  {
    usage: "snapshot",
    does: "take a verified snapshot, and copy it off the hosts",
    options: [
      ...cluster(),
      new Option("--to <place>", "copy it to a folder, or to s3://BUCKET/PREFIX"),
      ...flags.timeout("give up after this long"),
    ],
    examples: ["etcd snapshot --to /backups/prod", "etcd snapshot --to s3://backups/prod"],
    load: async () => (await import("../commands/etcd.ts")).snapshot,
  },
  {
    usage: "list",
    does: "list the snapshots on the hosts and at the manifest's destination; needs no API",
    options: [
      ...cluster(),
      hosts(),
      new Option("--from <place>", "look only in this folder or s3://BUCKET/PREFIX; repeatable").argParser(
        flags.repeated,
      ),
    ],
    examples: ["etcd list", "etcd list --from s3://backups/prod"],
    load: async () => (await import("../commands/etcd.ts")).list,
  },
  {
    usage: "restore <snapshot>",
    does: "take the whole cluster back to a snapshot: an id, HOST:PATH, a file or an s3:// URL; run it again to resume",
    options: [
      ...cluster(),
      hosts(),
      new Option("--without <node>", "leave out a node that is gone for good; repeatable").argParser(flags.repeated),
      new Option(
        "--snapshot-version <version>",
        "the Kubernetes version of a snapshot that has no description file",
      ).argParser(flags.fullVersion),
      new Option("--confirm <name>", "the cluster's name; needed where there is no terminal"),
      new Option("-y, --yes").hideHelp(),
      ...flags.timeout(),
    ],
    examples: [
      "etcd restore /backups/prod/20260301-020000-manual.db",
      "etcd restore 20260301-020000-manual --without cp3 --confirm prod",
    ],
    load: async () => (await import("../commands/etcd.ts")).restore,
  },
];

export function addEtcd(program: Command, finish: (status: number) => void): void {
  register(
    program.command("etcd").description("take, list and restore snapshots of etcd").helpGroup("Recover:"),
    entries(),
    finish,
  );
}
