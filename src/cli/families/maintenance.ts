import { type Command, Option } from "commander";
import * as flags from "../flags.ts";
import { type Entry, register } from "../register.ts";

const OF_CHANGE = [
  "--max-unavailable",
  "--accept",
  "--delete-emptydir-data",
  "--delete-emptydir-data-of",
  "--surge-single-replicas",
  "--do-not-disrupt-wait",
  "--node-seconds",
  "--reason",
  "--unset",
];

/** What every maintenance command takes. `more` names further flags of `apply`. */
export const maintenanceOptions = (...more: string[]): Option[] => [
  ...flags.cluster(),
  ...flags.selection(),
  ...flags.change().filter(({ long = "" }) => [...OF_CHANGE, ...more].includes(long.replace("--no-", "--"))),
  new Option("--dry-run", "stop at the plan").helpGroup("Review:"),
  ...flags.dump().map((option) => option.implies({ dryRun: true })),
  ...flags
    .review()
    .filter(({ long }) => long === "--report")
    .map((option) => option.implies({ dryRun: true })),
  ...flags.yes(),
  ...flags.timeout(),
];

const rebootTest = (): Option =>
  new Option(
    "--reboot-test <command>",
    "a shell command for each host, which exits 0 if it needs a reboot and 1 if not",
  );

const entries = (): Entry[] => [
  {
    usage: "reboot",
    does: "drain and reboot nodes, a few at a time",
    options: [
      new Option("--if-needed", "only the nodes whose OS reports that it needs a reboot"),
      rebootTest().implies({ ifNeeded: true }),
      ...maintenanceOptions(),
    ],
    examples: ["reboot --if-needed", "reboot --pool general --max-unavailable 2", "reboot --node w-1 --dry-run"],
    load: async () => (await import("../commands/maintenance.ts")).reboot,
  },
  {
    usage: "patch",
    does: "install OS updates, and reboot the hosts that then need it; with --to, or a manifest with a newer version, upgrade Kubernetes too",
    options: [
      new Option("--security-only", "install only security updates"),
      new Option("--with-runtime", "update the container runtime too"),
      new Option("--skip-reboot", "reboot no host, even if it needs it"),
      rebootTest().conflicts("skipReboot"),
      ...maintenanceOptions("--to"),
    ],
    examples: ["patch --dry-run", "patch --security-only --yes", "patch --to v1.34.3"],
    load: async () => (await import("../commands/maintenance.ts")).patch,
  },
  {
    usage: "run <command...>",
    does: "drain nodes, a few at a time, and run the command after -- as root on each",
    options: [new Option("--no-drain", "leave the nodes in service"), ...maintenanceOptions()],
    examples: ["run --pool general -- systemctl restart containerd", "run --no-drain -- sh -c 'df -h | grep /var'"],
    load: async () => (await import("../commands/maintenance.ts")).run,
  },
];

export function addMaintenance(program: Command, finish: (status: number) => void): void {
  register(program.commandsGroup("Maintain:"), entries(), finish);
}
