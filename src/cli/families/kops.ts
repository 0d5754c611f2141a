import { type Command, Option } from "commander";
import { commaList } from "../flags.ts";
import { count, duration, KopsCommand, roles } from "../kops/command.ts";

type Finish = (status: number) => void;
/** kOps exits with this whatever went wrong. */
const FAILED = 1;

const OWN_LOGS = "refit writes its progress to stderr; redirect that";
const LOG_FLAGS = [
  ...["log_backtrace_at", "log_dir", "log_file", "log_file_max_size", "stderrthreshold", "vmodule"].map(
    (name) => `--${name} <value>`,
  ),
  ...["add_dir_header", "one_output", "skip_headers", "skip_log_headers"].map((name) => `--${name}`),
];

const REFUSED_BY_BOTH: Record<string, string> = {
  "--api-server <url>": "refit takes the address from the kubeconfig; set it there",
  ...Object.fromEntries(LOG_FLAGS.map((flag) => [flag, OWN_LOGS])),
};

const REFUSED_IN_A_ROLL: Record<string, string> = {
  "--cloudonly": "refit drains, checks health and keeps its record through the API; with the API down, use kops",
  "-i, --interactive": "a run does not stop to ask; hold it from any terminal with `refit pause` and `refit resume`",
  "--admin <duration>": "refit issues no credentials; run `kops export kubeconfig --admin` first",
};

const ALWAYS_VALIDATES =
  "refit takes no further node out of a cluster that is not healthy; waive one finding with --accept";

const timed = (flag: string, does: string, usual?: string): Option => {
  const option = new Option(`${flag} <duration>`, does).argParser(duration);
  return usual ? option.default(duration(usual), usual) : option;
};

function cluster(does: string, refused: Record<string, string>, finish: Finish): KopsCommand {
  const command = new KopsCommand("cluster")
    .description(does)
    .argument("[name]", "the cluster; default: --name, else the current context's")
    .addOption(new Option("--name <name>", "the cluster").env("KOPS_CLUSTER_NAME"))
    .option("--state <url>", "the state store, s3:// or file://, which is only read; default: $KOPS_STATE_STORE")
    .option("--config <file>", "where else to find kops_state_store; default: ~/.kops.yaml")
    .option("--kubeconfig <file>", "as in kubectl")
    .option("--context <name>", "default: the one named after the cluster, else the current one")
    .addOption(new Option("-v, --v <level>", "above 0, errors come with their stack").argParser(count))
    .exitOverride((error) => {
      if (error.exitCode !== 0) finish(FAILED);
      throw error;
    });
  // These ask for what refit does anyway.
  for (const flag of ["--use-kubeconfig", "--logtostderr", "--alsologtostderr"])
    command.switchOption(new Option(flag).hideHelp());
  for (const [flags, reason] of Object.entries({ ...REFUSED_BY_BOTH, ...refused })) {
    const option = new Option(flags).hideHelp();
    if (option.isBoolean()) command.switchOption(option);
    else command.addOption(option);
    command.hook("preAction", () => {
      if (command.getOptionValue(option.attributeName()))
        command.error(`error: refit refuses ${option.long}: ${reason}.`);
    });
  }
  return command.hook("preAction", () => {
    const [given, flagged] = [command.args[0], command.getOptionValue("name")];
    if (given && flagged && given !== flagged) command.error(`error: two clusters are named: ${given} and ${flagged}`);
    if (given) command.setOptionValue("name", given);
    if (command.getOptionValue("v")) process.env.REFIT_DEBUG = "1";
  });
}

function rollingUpdate(finish: Finish): Command {
  const command = cluster("replace the instances whose launch template is out of date", REFUSED_IN_A_ROLL, finish)
    .switchOption(new Option("-y, --yes", "do it; without this, only the table is printed"))
    .switchOption(new Option("--force", "also replace instances that are up to date"))
    .option("--instance-group <names>", "only these groups (also --ig)", commaList)
    .option("--instance-group-roles <roles>", "only control-plane, apiserver, node or bastion (also --role)", roles)
    .addOption(timed("--control-plane-interval", "how long a new control-plane node must stay healthy", "15s"))
    .addOption(timed("--node-interval", "an extra wait after each new worker is Ready"))
    .addOption(timed("--bastion-interval", "the wait after each bastion", "15s"))
    .addOption(timed("--post-drain-delay", "the wait after each drain", "5s"))
    .addOption(timed("--drain-timeout", "the limit on one node's drain; 0 is none", "15m"))
    .addOption(timed("--validation-timeout", "the limit on each wait for health", "15m"))
    .option("--validate-count <n>", "checks, 10s apart, that the control plane must pass in a row", count, 2)
    .switchOption(
      new Option("--fail-on-drain-error", "with =false, delete the pods that are left when a drain times out").default(
        true,
      ),
    )
    .switchOption(new Option("--fail-on-validate-error").default(true).hideHelp())
    .option("--accept <code[:object]>", "waive a finding of the plan, and record that; repeatable", commaList);
  return command.action(async () => {
    const { validateCount, failOnValidateError } = command.opts();
    if (validateCount === 0) command.error(`error: refit refuses --validate-count=0: ${ALWAYS_VALIDATES}.`);
    if (!failOnValidateError)
      command.error(`error: refit refuses --fail-on-validate-error=false: ${ALWAYS_VALIDATES}.`);
    finish(await (await import("../kops/rollingUpdate.ts")).rollingUpdate(command.opts()));
  });
}

function validate(finish: Finish): Command {
  const command = cluster("check a kOps cluster, as `kops validate cluster` does", {}, finish)
    .addOption(timed("--wait", "keep trying for this long", "0s"))
    .option("--count <n>", "how many checks in a row must pass", count, 0)
    .addOption(timed("--interval", "the wait between attempts", "10s"))
    .option("--max-unready-nodes <n>", "overlook unready workers, if there are at most this many", count, 0)
    .addOption(
      new Option("-o, --output <format>", "how to print it").choices(["table", "json", "yaml"]).default("table"),
    );
  return command.action(async () => finish(await (await import("../kops/validate.ts")).validate(command.opts())));
}

export function addKops(program: Command, finish: Finish): void {
  program
    .command("rolling-update")
    .description("roll a kOps cluster on AWS, with kOps' own flags")
    .helpGroup("Change:")
    .addCommand(rollingUpdate(finish));
  // Both have --wait and --output, with other values, so what follows `cluster` is left to it.
  const plain = program.enablePositionalOptions().commands.find((command) => command.name() === "validate");
  plain?.enablePositionalOptions().addCommand(validate(finish));
}
