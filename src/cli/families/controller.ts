import { type Command, Option } from "commander";
import {
  type Address,
  CONTROLLER_PORT,
  DEFAULT_NAMESPACE,
  isPower,
  POWERS,
  type Power,
  UI_ACTIONS,
  type UiAction,
} from "../../model/controller.ts";
import { cluster, type Flags, refuse } from "../flags.ts";
import { type Entry, register } from "../register.ts";

export interface ControllerFlags extends Flags {
  readonly namespace?: string;
  readonly watchNamespace?: string[];
  readonly allNamespaces?: boolean;
  readonly trust?: string[];
  readonly allow?: Power[];
  readonly uiAllow?: UiAction[];
  readonly listen?: Address;
  readonly uiListen?: Address;
  readonly allowHost?: string[];
  readonly image?: string;
}

export interface DetachFlags extends Flags {
  readonly detach?: boolean;
  readonly namespace?: string;
  readonly controllerContext?: string;
}

const namespace = (text: string): string =>
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text) ? text : refuse("the name of a namespace");
const power = (text: string): Power => (isPower(text) ? text : refuse(`one of ${Object.keys(POWERS).join(", ")}`));
const uiAction = (text: string): UiAction =>
  UI_ACTIONS.find((action) => action === text) ?? refuse(`one of ${UI_ACTIONS.join(", ")}`);
const listed =
  <Item>(parse: (text: string) => Item) =>
  (text: string, earlier: Item[] = []): Item[] => [...new Set([...earlier, ...text.split(",").map(parse)])];

function address(text: string): Address {
  const [, host, port] = /^\[?([\w.:-]*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  return Number(port) <= 65_535 ? { host: host || undefined, port: Number(port) } : refuse("HOST:PORT or :PORT");
}

const policy = (): Option[] => [
  new Option("-n, --namespace <name>", `the controller's own namespace; by default ${DEFAULT_NAMESPACE}`).argParser(
    namespace,
  ),
  new Option("--watch-namespace <name>", "another namespace whose RefitClusters it serves; repeatable").argParser(
    listed(namespace),
  ),
  new Option("-A, --all-namespaces", "serve every namespace, and so read Secrets in all"),
  new Option("--trust <namespace>", "a namespace whose RefitClusters may use what --allow names; repeatable").argParser(
    listed(namespace),
  ),
  new Option("--allow <what>", `for trusted namespaces: ${Object.keys(POWERS).join(", ")}`).argParser(listed(power)),
  new Option("--ui-allow <what>", `for the dashboard: ${UI_ACTIONS.join(", ")}`).argParser(listed(uiAction)),
];

/** For `apply`. */
export const detaching = (): Option[] =>
  [
    new Option("--detach", "hand the run to the controller, and return").conflicts([
      "force",
      "stopAfter",
      "plan",
      "timeout",
    ]),
    new Option("-n, --namespace <name>", "with --detach: the RefitCluster's namespace").argParser(namespace),
    new Option("--controller-context <name>", "with --detach: the controller's cluster, if it is another"),
  ].map((option) => option.helpGroup("Controller:"));

const entries = (): Entry[] => [
  {
    usage: "install",
    does: "print the manifests that install the controller",
    options: [
      new Option("--image <image>", "the image that you built from refit's Dockerfile").makeOptionMandatory(),
      ...policy(),
    ],
    examples: [
      "install --image IMAGE | kubectl apply -f -",
      "install --image IMAGE --trust refit-system --allow own-cluster",
    ],
    load: async () => (await import("../commands/install.ts")).install,
  },
  {
    usage: "controller",
    does: "keep clusters as their RefitCluster objects say",
    options: [
      ...policy(),
      new Option("--listen <host:port>", `for health and metrics; by default 127.0.0.1:${CONTROLLER_PORT}`).argParser(
        address,
      ),
      new Option(
        "--ui-listen <host:port>",
        "for the dashboard, once REFIT_UI_TOKEN is set; by default 127.0.0.1:8090",
      ).argParser(address),
      new Option("--allow-host <name>", "a name that the dashboard is served under; repeatable").argParser(
        listed(String),
      ),
      ...cluster().filter(({ long }) => long === "--kubeconfig" || long === "--context"),
    ],
    load: async () => (await import("../commands/controller.ts")).controller,
  },
];

export function addController(program: Command, finish: (status: number) => void): void {
  register(program.commandsGroup("Run in a cluster:"), entries(), finish);
}
