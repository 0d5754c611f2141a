import { type Command, Option } from "commander";
import * as flags from "../flags.ts";
import { type Entry, register } from "../register.ts";
import { maintenanceOptions } from "./maintenance.ts";

const withinDays = (does: string): Option =>
  new Option("--within-days <days>", does).argParser((text) =>
    /^\d{1,5}$/.test(text) ? Number(text) : flags.refuse("a whole number of days"),
  );

const entries = (): Entry[] => [
  {
    usage: "check",
    does: "show when each certificate expires, and whether it is the one in use",
    options: [
      withinDays("report certificates that expire this soon as due for renewal; default: 30"),
      ...flags.cluster(),
      ...flags.selection().filter(({ long }) => long === "--node"),
    ],
    examples: ["certs check", "certs check --within-days 60 -o json"],
    load: async () => (await import("../commands/certs.ts")).check,
  },
  {
    usage: "renew",
    does: "renew the control plane's certificates and restart it, one node at a time; also once they have expired",
    options: [withinDays("only on nodes with a certificate that expires this soon"), ...maintenanceOptions()],
    examples: ["certs renew", "certs renew --within-days 60 --yes", "certs renew -f inventory/hosts.ini"],
    load: async () => (await import("../commands/certs.ts")).renew,
  },
];

export function addCerts(program: Command, finish: (status: number) => void): void {
  register(program.command("certs").description("check or renew certificates"), entries(), finish);
}
