// Every field of the spec, by what it could reach when the controller acts on it. A field that is in neither table is
// refused, and fails a test. Lists and maps add nothing to a path.
import type { Power } from "../model/controller.ts";
import type { Spec } from "../model/spec/spec.ts";

const under = (prefix: string, paths: readonly string[]): string[] => paths.map((path) => `${prefix}.${path}`);
const fields = (prefix: string, names: string): string[] => under(prefix, names.split(" "));
const inEach = (prefixes: readonly string[], paths: readonly string[]): string[] =>
  prefixes.flatMap((prefix) => under(prefix, paths));
const needing = (power: Power, ...paths: string[]): [string, Power][] => paths.map((path) => [path, power]);

const RANCHER = ["distribution.rke2", "distribution.k3s"];
const BMC_SOURCES = fields("provider.metal.servers.bmc", "userFrom passwordFrom");

/** These use something of the controller's own. Fields below one are classified by themselves, but for `commands`. */
export const GUARDED: ReadonlyMap<string, Power> = new Map([
  ...needing("cluster-api", "provider.clusterApi"),
  ...needing("servers", "provider.metal"),
  ...needing("aws", "provider.aws"),
  ...needing("commands", "hooks.commands", "gates.command", "distribution.command"),
  // Helm installs whatever the chart holds, from any address or file, with the controller's own rights.
  ...needing("commands", "addons.command", "addons.helm"),
  ...needing("commands", "maintenance.reboot.test"),
  // It can name a ProxyCommand.
  ...needing("commands", "provider.hosts.ssh.configFile"),
  ...needing(
    "files",
    "provider.hosts.ssh.identityFile",
    "provider.metal.inventory",
    "snapshots.copyTo",
    ...inEach(BMC_SOURCES, ["file"]),
    ...inEach(["distribution.kubeadm", ...RANCHER], ["artifacts"]),
    // With no path given, talosctl reads its own configuration.
    "distribution.talos",
    ...fields("distribution.talos", "talosconfig secrets"),
    ...fields("hooks.extensions.clientCertificate", "certFile keyFile"),
  ),
  ...needing(
    "environment",
    ...inEach(BMC_SOURCES, ["env"]),
    ...fields("gates", "http.bearerTokenEnv prometheus.bearerTokenEnv"),
    "notifications.urlEnv",
  ),
]);

const SELECTOR = ["selector.matchLabels", ...fields("selector.matchExpressions", "key operator values")];
const WINDOWS = fields("windows", "days start end timeZone");
const PATCHES = ["strategicPatches", ...fields("configPatches", "op path from value")];

const NODES = [
  ...["replicas", "labels", "zones", "defer", ...WINDOWS],
  ...fields("strategy", "type maxUnavailable maxSurge reboot"),
  // These run, and are written, on the cluster's hosts and under the object's own login.
  ...fields("template", "kubeletArgs commands machine files.path files.content files.mode"),
  ...under("template.talos", ["talosVersion", ...PATCHES]),
];

const METAL = [
  ...fields("boot", "address port"),
  ...fields("servers", "uuid hostname accepted cordoned inUse labels hardware pxeMode"),
  ...fields("servers.bmc", "protocol address port user interface cipherSuite caBundle fingerprint"),
  ...under("classes", ["name", "anyLabels", "hardware", ...SELECTOR]),
  ...inEach(["servers", "classes"], ["environment", "bootFromDisk", ...PATCHES]),
  ...fields("environments", "name kernel.url kernel.sha512 kernel.args initrd.url initrd.sha512"),
];

const KUBEADM = [
  ...["install", "packageMirror", "binaryMirror", "patches", "ignorePreflightErrors", "controlPlaneEndpoint"],
  ...["etcdSteppingStone", "checkSettings", "trial"],
  ...["cluster", "kubelet", "kubeProxy", "init", "join"].map((kind) => `${kind}Configuration`),
  ...inEach(["upgradeApply", "upgradeNode", "init", "join"], ["skipPhases", "extraArgs"]),
];

/** These reach only the object's own cluster, hosts and Secrets, or an address on the network. */
export const SAFE: ReadonlySet<string> = new Set([
  ...["clusterId", "version", "versionPath", ...WINDOWS],
  ...fields("provider.hosts.ssh", "user port"),
  ...fields("provider.hosts.hosts", "name address user port zone pools"),
  ...under("provider.metal", METAL),
  // The guard compares the namespace with the object's.
  ...inEach(BMC_SOURCES, fields("secret", "namespace name key")),
  ...fields("provider.aws", "region pollSeconds"),
  ...fields("provider.aws.groups", "name role minSize maxSize machineType subnets"),
  ...fields("provider.clusterApi", "namespace topology"),
  ...fields("provider.simulated", "from sizes zones spares speed"),
  ...fields(
    "provider.simulated.workloads",
    "name kind replicas pool minAvailable maxUnavailable startSeconds unhealthy",
  ),
  ...fields(
    "provider.simulated.faults",
    "failStepOn cordoned dead needReboot haveUpdates slowApiServerSeconds blockHooks",
  ),
  ...under("distribution.kubeadm", KUBEADM),
  ...inEach(RANCHER, ["datastore", "releaseMirror", "endpoint", "serverConfig", "agentConfig"]),
  ...fields("distribution.talos", "osVersion installer context controlPlaneEndpoint network"),
  ...fields("distribution.talos.network", "podSubnets serviceSubnets dnsDomain"),
  ...inEach(["controlPlane", "pools"], NODES),
  ...under("pools", ["name", "version", "holdUntilSkew", ...SELECTOR]),
  ...fields(
    "rollout",
    "poolConcurrency canary.nodes canary.soakSeconds reversible.soakSeconds steer moveAhead whenNoSpare scaleWhileHeld",
  ),
  ...fields(
    "rollout",
    "maxUnavailable steadySeconds nodeTimeoutSeconds podStartSeconds validationTimeoutSeconds storageTimeoutSeconds",
  ),
  ...fields("drain", "enabled timeoutSeconds onTimeout emptyDir ownerless localVolumes gracePeriodSeconds"),
  ...fields("drain", "volumeDetachSeconds loadBalancerSeconds surgeSingleReplicas emptyDirOf doNotDisruptSeconds"),
  ...fields("maintenance", "checkSeconds certificates.renewBeforeDays"),
  ...fields("repair", "enabled afterSeconds maxUnhealthy"),
  ...fields("addons", "name waitFor workloads image timeoutSeconds"),
  ...fields("addons.versions", "version chartVersion before after"),
  ...fields("addonTable", "name images charts skipLines retired source"),
  ...fields("addonTable", "lines.line lines.oldest lines.newest breaks.below breaks.from breaks.why"),
  "hooks.clusterApiVersion",
  ...fields("hooks.extensions", "name settings clientConfig.url clientConfig.caBundle"),
  ...fields("hooks.extensions.clientConfig.service", "namespace name port path"),
  ...fields("gates", "name pools timeoutSeconds http.url http.caBundle"),
  ...fields("gates.prometheus", "url query caBundle"),
  ...fields("gates.objects", "apiVersion kind namespace labelSelector expression"),
  ...fields("notifications", "name urlSecret.name urlSecret.key format on caBundle"),
  ...fields("rehearsal", "nodeSeconds controlPlaneSeconds machineSeconds prepareSeconds"),
  ...fields("controller", "kubeconfigSecret.name kubeconfigSecret.key sshSecret.name accept deletionPolicy"),
]);

/** Values that need a power besides that of their field. */
export const GUARDED_VALUES: readonly { power: Power; what: string; isIn(spec: Spec): boolean }[] = [
  {
    power: "aws",
    what: "S3 in spec.snapshots.copyTo",
    isIn: ({ snapshots }) => snapshots?.copyTo?.startsWith("s3:") === true,
  },
];
