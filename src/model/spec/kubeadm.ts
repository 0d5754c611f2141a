import { z } from "zod";

const word = z.string().regex(/^[^\s,]+$/, "must be one name, with no spaces or commas");
const absolutePath = z.string().startsWith("/", "must be an absolute path");

export const mirror = z
  .url({ protocol: /^https?$/, error: "must be an http:// or https:// address" })
  .regex(/^https?:\/\/[\w.:/~%+[\]-]+$/, "must be a plain address; a login belongs in the host's own configuration")
  .overwrite((url) => url.replace(/\/+$/, ""));

export const artifacts = z
  .string()
  .min(1)
  .optional()
  .describe("A folder where refit runs. What is in its VERSION/ARCH folder is pushed to hosts over SSH.");

const SECRET_FLAG = /^--(token|certificate-key|discovery-token|tls-bootstrap-token)(=|$)/;
const SECRET_FIELD = /"(certificateKey|bootstrapTokens|token|tlsBootstrapToken)":/;
const NO_SECRETS = "must hold no token or certificate key; refit makes its own, and stores this spec in the cluster";

const command = z
  .strictObject({
    skipPhases: z.array(word).default([]).describe("Phases to leave out, as the command's --help names them."),
    extraArgs: z
      .array(z.string().refine((flag) => !SECRET_FLAG.test(flag), NO_SECRETS))
      .default([])
      .describe("Further arguments, such as --certificate-renewal=false."),
  })
  .prefault({});
export type KubeadmCommand = z.output<typeof command>;

const document = z
  .record(z.string(), z.json())
  .refine((fields) => !SECRET_FIELD.test(JSON.stringify(fields)), NO_SECRETS)
  .optional();

export const kubeadm = z.strictObject({
  install: z.enum(["auto", "apt", "dnf", "binaries"]).default("auto").describe("`auto` detects it on each host."),
  packageMirror: mirror.optional().describe("Takes the place of https://pkgs.k8s.io. Default: the host's own source."),
  binaryMirror: mirror.optional().describe("Takes the place of https://dl.k8s.io."),
  artifacts,
  patches: absolutePath.optional().describe("The folder on the hosts to give kubeadm as --patches."),
  etcdSteppingStone: z
    .string()
    .regex(/^v?3\.\d+\.\d+(-[\w.-]+)?$/, "must be a tag of etcd's image, such as 3.5.26-0")
    .optional()
    .describe(
      "A tag of etcd's image. Members on an earlier patch of that minor get it before the control plane moves.",
    ),
  ignorePreflightErrors: z.array(word).default([]).describe("kubeadm's checks whose errors are only warnings."),
  checkSettings: z
    .boolean()
    .optional()
    .describe("Have each version's programs check their settings before any node changes. Default: true."),
  trial: z
    .boolean()
    .optional()
    .describe("Start each new version on a copy of the etcd snapshot before any node changes. Default: true."),
  upgradeApply: command.describe("For `kubeadm upgrade apply`, on the first control-plane node."),
  upgradeNode: command.describe("For `kubeadm upgrade node`, on every other node."),
  init: command.describe("For `kubeadm init`."),
  join: command.describe("For `kubeadm join`."),
  controlPlaneEndpoint: word
    .optional()
    .describe("For a new cluster: the API's shared host:port. Without it, no second control-plane node can join."),
  clusterConfiguration: document.describe("For a new cluster: fields of kubeadm's ClusterConfiguration."),
  kubeletConfiguration: document.describe("For a new cluster: fields of its KubeletConfiguration."),
  kubeProxyConfiguration: document.describe("For a new cluster: fields of its KubeProxyConfiguration."),
  initConfiguration: document.describe("For a new cluster's first node: fields of kubeadm's InitConfiguration."),
  joinConfiguration: document.describe("For every other new node: fields of kubeadm's JoinConfiguration."),
});
export type KubeadmSpec = z.output<typeof kubeadm>;
