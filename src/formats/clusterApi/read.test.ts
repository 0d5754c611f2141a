import { describe, expect, test } from "vitest";
import { revisionOf } from "../../model/revision.ts";
import { SAVED_AS } from "../testing/files.ts";
import { changed, imported, refused, streamOf } from "../testing/imports.ts";
import { object, plainCluster, SECRET, sideroCluster, topologyCluster } from "./testing/clusters.ts";

const [CLUSTER, CP, MD] = ["Cluster/shop", "KubeadmControlPlane/shop-cp", "MachineDeployment/web"];
const ENTRIES = `${CLUSTER} spec.topology.workers.machineDeployments`;
const plain = (changes = {}, ...more) => imported([[...changed(plainCluster(), changes), ...more]]);
const topology = (changes = {}) => imported([changed(topologyCluster(), changes)]);
const noting = (key, value = "") => ({ annotations: { [key]: value } });
const AUTOSCALED = {
  "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "1",
  "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "9",
};

/** The pools whose revision differs between two readings. */
function rolled({ spec: before }, { spec: after }) {
  const groups = (spec) => [{ name: "control-plane", ...spec.controlPlane }, ...spec.pools];
  const old = groups(before).map(({ template }) => revisionOf(template));
  return groups(after).flatMap(({ name, template }, index) => (revisionOf(template) === old[index] ? [] : name));
}

describe("a cluster without a topology", () => {
  test.each(["v1alpha3", "v1alpha4", "v1beta1", "v1beta2"])("reads the same in %s", (version) => {
    const { spec, said } = imported([plainCluster(version)]);
    expect(spec).toMatchObject({
      name: "shop",
      version: "v1.33.2",
      provider: { clusterApi: { namespace: "team", topology: false } },
      distribution: { kubeadm: {} },
      controlPlane: { replicas: 3, strategy: { type: "Replace", maxSurge: 0 } },
      pools: [{ name: "web", replicas: 4, strategy: { type: "Replace", maxSurge: "25%", maxUnavailable: 1 } }],
      drain: { timeoutSeconds: 90, onTimeout: "DeletePods", emptyDir: "Block" },
    });
    expect([spec, said]).toEqual([plain().spec, []]);
    expect(JSON.stringify(spec)).not.toContain(SECRET);
  });

  test.each(Object.entries(SAVED_AS))("reads the same as %s", (_, save) => {
    expect(imported([save(streamOf(plainCluster()))]).spec).toEqual(plain().spec);
  });

  test("reads the same as a List, in any order, and among other kinds", () => {
    const others = "apiVersion: v1\nkind: ConfigMap\ndata: {a: 1, a: 2}\n---\napiVersion: apps/v1\nkind: DaemonSet\n";
    const list = JSON.stringify({ apiVersion: "v1", kind: "List", items: plainCluster().toReversed() });
    expect(imported([others, list, plainCluster().slice(1)]).spec).toEqual(plain().spec);
  });

  test("has Cluster API's defaults", () => {
    const gone = [`${CP} spec.replicas`, `${CP} spec.rolloutStrategy`, `${MD} spec.replicas`, `${MD} spec.strategy`];
    expect(plain(Object.fromEntries(gone.map((place) => [place, undefined]))).spec).toMatchObject({
      controlPlane: { replicas: 1, strategy: { maxSurge: 1 } },
      pools: [{ replicas: 1, strategy: { maxSurge: 1, maxUnavailable: 0 } }],
    });
  });

  test.each([
    [`${MD} metadata.annotations`, AUTOSCALED, "replicas", undefined],
    [`${MD} metadata.annotations`, { "cluster.x-k8s.io/paused": null }, "defer", true],
    [`${MD} spec.paused`, true, "defer", true],
    [`${MD} spec.template.spec.version`, "1.32.9", "version", "v1.32.9"],
    [`${MD} spec.template.spec.version`, "1.33.2", "version", undefined],
    [`${MD} spec.template.spec.failureDomain`, "east", "zones", ["east"]],
    [`${MD} spec.strategy.type`, "OnDelete", "strategy", expect.objectContaining({ maxSurge: 0, maxUnavailable: 1 })],
  ])("%s: %j gives the pool's %s", (place, value, field, wanted) => {
    expect(plain({ [place]: value }).spec.pools[0][field]).toEqual(wanted);
  });

  test.each([
    ["CloudMachineTemplate/large spec.template.spec.size", "xl", ["web"]],
    ["KubeadmConfigTemplate/joining spec.template.spec.files", [], ["web"]],
    [`${MD} spec.template.spec.infrastructureRef.name`, "small", ["web"]],
    [`${MD} spec.rolloutAfter`, "2024-05-01T00:00:00Z", ["web"]],
    [`${CP} spec.kubeadmConfigSpec.files`, [], ["control-plane"]],
    [`${CP} spec.version`, "v1.34.0", []],
    [`${CP} spec.replicas`, 5, []],
    [`${CP} spec.machineTemplate.nodeDrainTimeout`, "1h", []],
    [`${MD} spec.template.metadata.labels`, { a: "b" }, []],
  ])("a change of %s to %j rolls %j", (place, value, pools) => {
    expect(rolled(plain(), plain({ [place]: value }))).toEqual(pools);
  });

  const withControlPlane = (kind, spec, changes) =>
    plain(
      { [CP]: undefined, [`${CLUSTER} spec.controlPlaneRef.kind`]: kind, ...changes },
      object("v1", kind, "shop-cp", spec),
    );
  const infrastructureRef = { kind: "CloudMachineTemplate", name: "small" };

  test.each([
    ["RKE2ControlPlane", { agentConfig: { version: "v1.33.2+rke2r1" }, infrastructureRef }, "rke2"],
    ["KThreesControlPlane", { version: "v1.33.2+k3s1", machineTemplate: { infrastructureRef } }, "k3s"],
    ["TalosControlPlane", { version: "v1.33.2", infrastructureTemplate: infrastructureRef }, "talos"],
    ["OtherControlPlane", { version: "1.33.2", machineTemplate: { spec: { infrastructureRef } } }, "kubeadm"],
  ])("with a %s holds no pool back for a suffix", (kind, settings, distribution) => {
    const { spec } = withControlPlane(kind, settings);
    expect([Object.keys(spec.provider), Object.keys(spec.distribution)]).toEqual([["clusterApi"], [distribution]]);
    expect([spec.version.slice(0, 7), spec.controlPlane.replicas, spec.pools[0].version]).toEqual([
      "v1.33.2",
      1,
      undefined,
    ]);
  });

  test("with a hosted control plane takes the patch from its workers, and says so", () => {
    const { spec, said } = withControlPlane("HostedControlPlane", { version: "v1.33" });
    expect([spec.version, spec.controlPlane.replicas]).toEqual(["v1.33.2", undefined]);
    expect(said).toEqual([expect.stringMatching("names no patch"), expect.stringMatching("has no Machines")]);
  });

  test("counts the Machines of a control plane that has no object", () => {
    const machines = ["v1.33.2", "v1.33.1"].map((version, index) => ({
      ...object("v1beta1", "Machine", `cp-${index}`, { clusterName: "shop", version }),
      metadata: { name: `cp-${index}`, labels: { "cluster.x-k8s.io/control-plane": "" } },
    }));
    const { spec } = plain({ [`${CLUSTER} spec.controlPlaneRef`]: undefined }, ...machines);
    expect([spec.version, spec.controlPlane.replicas]).toEqual(["v1.33.2", 2]);
  });

  test("takes a MachinePool's pace from its infrastructure", () => {
    const changes = {
      [`${MD} spec.template.spec.infrastructureRef.kind`]: "CloudMachinePool",
      [`${MD} kind`]: "MachinePool",
    };
    const pool = object("v1beta1", "CloudMachinePool", "large", { strategy: { rollingUpdate: { maxSurge: "200%" } } });
    expect(plain(changes, pool).spec.pools[0].strategy).toMatchObject({ maxSurge: "100%", maxUnavailable: 0 });
  });

  test("bypasses no budget unless every group has a drain timeout", () => {
    const { spec, said } = plain({ [`${MD} spec.template.spec.nodeDrainTimeout`]: "0s" });
    expect(spec.drain).toMatchObject({ timeoutSeconds: 1800, onTimeout: "GiveUp" });
    expect(said).toEqual([expect.stringMatching(/shop-cp .*nodeDrainTimeout: .* none is set for web/)]);
  });

  test.each([
    [`${MD} spec.minReadySeconds`, 30, "spec.minReadySeconds"],
    [`${MD} spec.strategy.rollingUpdate.deletePolicy`, "Oldest", "deletePolicy"],
    [`${MD} spec.strategy.type`, "OnDelete", "has no OnDelete"],
    [`${MD} spec.rolloutAfter`, "2999-01-01T00:00:00Z", "does not wait for the time"],
    [`${MD} spec.template.spec.nodeDrainTimeout`, "1m", "takes the longest, 1m30s"],
    [`${MD} spec.template.metadata`, noting("pre-drain.delete.hook.machine.cluster.x-k8s.io/db"), "/db"],
    [`${MD} metadata.annotations`, { "topology.cluster.x-k8s.io/defer-upgrade": "" }, "the pool is not held"],
    [`${MD} spec.clusterName`, "shoop", "does not belong to Cluster shop"],
    [`${CP} spec.rolloutBefore`, { certificatesExpiryDays: 21 }, "spec.rolloutBefore"],
    [`${CLUSTER} spec.paused`, true, "spec.paused"],
    [`${CLUSTER} metadata.annotations`, { "before-upgrade.hook.cluster.cluster.x-k8s.io/x": "" }, "holds the start"],
    ["CloudMachineTemplate/large", undefined, "CloudMachineTemplate/large is not in the input"],
  ])("%s: %j gets one warning", (place, value, words) => {
    expect(plain({ [place]: value }).said).toEqual([expect.stringContaining(words)]);
  });

  test("drain rules get a warning only where refit takes Sidero's place, and so will not follow them", () => {
    const rule = object("v1beta1", "MachineDrainRule", "skip-agents", { drain: { behavior: "Skip" } });
    const skipsDrain = noting("machine.cluster.x-k8s.io/exclude-node-draining");
    expect(plain({ [`${MD} spec.template.metadata`]: skipsDrain }, rule).said).toEqual([]);
    const onMetal = changed(sideroCluster(), { "MachineDeployment/rack-workers spec.template.metadata": skipsDrain });
    const { said } = imported([[...onMetal, rule]]);
    expect(said).toContainEqual(expect.stringContaining("do not follow this rule"));
    expect(said).toContainEqual(expect.stringContaining("drains these nodes all the same"));
  });

  test.each([
    [CP, undefined, "Cluster/shop spec.controlPlaneRef: KubeadmControlPlane/shop-cp is not in the input"],
    [`${CP} spec.version`, undefined, "KubeadmControlPlane/shop-cp spec.version: is required"],
    [`${CP} spec.version`, 1.33, 'spec.version: "1.33" must be a full Kubernetes version'],
    [`${CP} spec.rolloutStrategy.rollingUpdate.maxSurge`, 2, "maxSurge: must be 0 or 1"],
    [`${CP} spec.machineTemplate.nodeDrainTimeout`, "soon", '"soon" must be a duration'],
    [`${MD} spec.replicas`, "four", 'spec.replicas: "four" must be a number'],
    [`${MD} spec.strategy`, "fast", "spec.strategy: must be a mapping"],
    [`${MD} spec.strategy.rollingUpdate`, { maxSurge: 0 }, "cannot both be 0"],
    [`${MD} spec.strategy.rollingUpdate`, { maxSruge: 2 }, "maxSruge: unknown field"],
    [`${MD} spec.Paused`, true, 'did you mean "paused"?'],
    [`${MD} metadata.name`, "control-plane", "is taken"],
    [`${MD} kind`, "MachineDeploymnet", 'did you mean "MachineDeployment"?'],
    [`${CLUSTER} kind`, "cluster", 'did you mean "Cluster"?'],
    [`${MD} apiVersion`, "cluster.x-k8s.oi/v1beta1", "must be a version of cluster.x-k8s.io"],
    [`${CLUSTER} apiVersion`, "cluster.x-k8s.io/v1alpha2", "is too old"],
  ])("%s: %j is refused once, with its place", async (place, value, words) => {
    const { message } = await refused([changed(plainCluster(), { [place]: value })]);
    expect(message).toMatch(/^a.yaml:\d+:\d+: .*$/);
    expect(message).toContain(words);
  });

  test("two objects of one name must agree", async () => {
    const other = changed(plainCluster(), { [`${MD} spec.replicas`]: 9 }).slice(1);
    expect((await refused([plainCluster(), other])).message).toMatch(/^b.yaml:.*web: differs from the one .* a.yaml/);
  });
});

describe("a MachineHealthCheck", () => {
  const down = (timeout) => ({ type: "Ready", status: "False", timeout });
  const check = (name, settings) =>
    object("v1beta1", "MachineHealthCheck", name, {
      clusterName: "shop",
      selector: { matchLabels: { "cluster.x-k8s.io/cluster-name": "shop" } },
      unhealthyConditions: [down("10m")],
      ...settings,
    });

  test("becomes repair, in either spelling", () => {
    const newer = {
      checks: { unhealthyNodeConditions: [{ type: "Ready", status: "False", timeoutSeconds: 600 }] },
      remediation: { triggerIf: { unhealthyLessThanOrEqualTo: "30%" } },
      unhealthyConditions: undefined,
    };
    for (const settings of [{ maxUnhealthy: "30%" }, newer]) {
      const { spec, said } = plain({}, check("all", settings));
      expect([spec.repair, said]).toEqual([{ enabled: true, afterSeconds: 600, maxUnhealthy: "30%" }, []]);
    }
  });

  test("among several gives the most cautious settings", () => {
    const checks = [check("a", { unhealthyRange: "[1-2]" }), check("b", { unhealthyConditions: [down("1h")] })];
    const { spec, said } = plain({}, ...checks);
    expect([spec.repair, said.length]).toEqual([{ enabled: true, afterSeconds: 3600, maxUnhealthy: 2 }, 2]);
  });

  test.each([
    [{ selector: { matchLabels: { "cluster.x-k8s.io/control-plane": "" } } }, "no such check covers web"],
    [{ selector: { matchLabels: { nothing: "here" } } }, "matches no pool"],
    [{ remediationTemplate: { kind: "RebootTemplate", name: "r" } }, "repairs only by replacing"],
    [{ unhealthyConditions: [{ type: "DiskPressure", status: "True", timeout: "1m" }] }, '"DiskPressure"'],
  ])("with %j turns on no repair that it did not ask for", (settings, words) => {
    const { spec, said } = plain({}, check("c", settings));
    expect([spec.repair.enabled, said]).toEqual([false, [expect.stringContaining(words)]]);
  });

  test("of a class applies unless an entry turns it off", () => {
    const inClass = { unhealthyConditions: [down("2m")] };
    const changes = {
      [`${CLUSTER} spec.topology.workers`]: { machineDeployments: [{ name: "web", class: "general" }] },
      "ClusterClass/usual spec.workers.machineDeployments.0.machineHealthCheck": inClass,
    };
    expect(topology(changes)).toMatchObject({
      spec: { repair: { enabled: true, afterSeconds: 120 } },
      said: [expect.stringContaining("covers the control plane too")],
    });
    expect(topology({ ...changes, [`${ENTRIES}.0.machineHealthCheck.enable`]: false }).spec.repair.enabled).toBe(false);
  });
});

describe("a cluster with a topology", () => {
  test.each(["v1beta1", "v1beta2"])("takes its class's defaults in %s", (version) => {
    const { spec, said } = imported([topologyCluster(version)]);
    expect(spec).toMatchObject({
      provider: { clusterApi: { topology: true } },
      distribution: { rke2: {} },
      controlPlane: { replicas: 3, strategy: { maxSurge: 0 } },
      pools: [
        { name: "web", replicas: 4, strategy: { maxSurge: 3, maxUnavailable: 0 } },
        { name: "batch", replicas: 2, strategy: { maxSurge: 1, maxUnavailable: 2 } },
        { name: "gpu" },
        { name: "spot", replicas: 5, zones: ["a", "b"] },
      ],
    });
    expect([spec, said, spec.pools[2].replicas]).toEqual([topology().spec, [], undefined]);
    expect(JSON.stringify(spec)).not.toContain(SECRET);
  });

  test.each([
    [`${CLUSTER} spec.topology.variables.0.value`, "other", ["control-plane"]],
    [`${CLUSTER} spec.topology.variables.1`, { name: "image", value: "edge" }, ["web", "batch"]],
    [`${CLUSTER} spec.topology.variables.1`, { name: "image", value: "stable" }, []],
    [`${ENTRIES}.1.variables.overrides`, [{ name: "image", value: "edge" }], ["batch"]],
    ["ClusterClass/usual spec.patches.0.enabledIf", "{{ .on }}", ["web", "batch"]],
    ["ClusterClass/usual spec.patches.0.description", "Sets the image.", []],
    ["ClusterClass/usual spec.patches.2", { external: { x: "y" } }, ["control-plane", "web", "batch", "gpu", "spot"]],
    ["CloudMachineTemplate/small spec.template.spec.size", "m", ["control-plane"]],
    [`${CLUSTER} spec.topology.version`, "v1.34.0", []],
  ])("a change of %s to %j rolls %j", (place, value, pools) => {
    expect(rolled(topology(), topology({ [place]: value }))).toEqual(pools);
  });

  test.each([
    ["defer-upgrade", "", ["batch"]],
    ["defer-upgrade", "refit", []],
    ["hold-upgrade-sequence", "", ["batch", "gpu"]],
  ])("%s: %j on the second entry defers %j", (name, value, pools) => {
    const { spec } = topology({ [`${ENTRIES}.1.metadata`]: noting(`topology.cluster.x-k8s.io/${name}`, value) });
    expect(spec.pools.filter(({ defer }) => defer).map((pool) => pool.name)).toEqual(pools);
  });

  test("carries its concurrency and its class's versions", () => {
    const { spec } = topology({
      [`${CLUSTER} metadata.annotations`]: { "topology.cluster.x-k8s.io/upgrade-concurrency": "3" },
      "ClusterClass/usual spec.kubernetesVersions": ["v1.31.4", "v1.32.0", "v1.32.7", "v1.33.2", "v1.33.5"],
    });
    expect([spec.rollout.poolConcurrency, spec.versionPath]).toEqual([3, ["v1.31.4", "v1.32.7"]]);
  });

  test("has no second pool for a MachineDeployment that it made itself", () => {
    const labels = { "topology.cluster.x-k8s.io/owned": "" };
    const made = { ...plainCluster()[2], metadata: { name: "shop-web-x7k2p", namespace: "team", labels } };
    expect(imported([[...topologyCluster(), made]])).toEqual(topology());
  });

  test("is read without its class, which is named", () => {
    const { spec, said } = imported([topologyCluster().slice(0, 1)]);
    expect([spec.pools.length, said]).toEqual([
      4,
      [expect.stringContaining('ClusterClass "usual" is not in the input')],
    ]);
  });

  test.each([
    [{ [`${ENTRIES}.0.class`]: "genral" }, 'which has only "general" and "special"'],
    [{ [`${ENTRIES}.0.name`]: "spot" }, 'the name "spot" is taken'],
    [{ "ClusterClass/usual spec.kubernetesVersions": ["v1.32.0"] }, "v1.33.2 is not among"],
    [{ [CLUSTER]: undefined }, 'There is no Cluster in a.yaml, only "ClusterClass"'],
  ])("%j is refused", async (changes, words) => {
    expect((await refused([changed(topologyCluster(), changes)])).message).toContain(words);
  });

  test("takes the ExtensionConfigs beside it, and warns of an authority that it cannot read", () => {
    const extension = {
      apiVersion: "runtime.cluster.x-k8s.io/v1alpha1",
      kind: "ExtensionConfig",
      metadata: { name: "guard", ...noting("runtime.cluster.x-k8s.io/inject-ca-from-secret", "team/ca") },
      spec: { clientConfig: { service: { namespace: "team", name: "guard" } } },
    };
    const { spec, warnings } = imported([topologyCluster(), [extension]]);
    expect([spec.hooks.extensions, warnings]).toMatchObject([
      [{ name: "guard" }],
      [{ objects: ["ExtensionConfig/guard"] }],
    ]);
  });
});

describe("a Sidero cluster", () => {
  const server = {
    apiVersion: "metal.sidero.dev/v1alpha2",
    kind: "Server",
    metadata: { name: "00000000-0000-4000-8000-000000000001" },
    spec: { accepted: true },
  };

  test("goes to the metal provider with its servers, patches and node labels", () => {
    const { spec, said } = imported([sideroCluster(), [server]]);
    expect([spec.provider.metal.servers, said]).toMatchObject([[{ uuid: server.metadata.name }], []]);
    expect(spec.distribution.talos.controlPlaneEndpoint).toBe("https://[2001:db8::1]:443");
    expect(spec.controlPlane.template).toEqual({
      machine: { server: server.metadata.name },
      talos: {
        talosVersion: "v1.10",
        configPatches: [{ op: "replace", path: "/machine/install/disk", value: "/dev/nvme0n1" }],
      },
    });
    expect(spec.pools[0].template).toEqual({
      machine: { serverClass: "any" },
      talos: { strategicPatches: [expect.stringContaining("vm.swappiness")] },
    });
    expect(spec.pools[0].labels).toEqual({ "node-role.kubernetes.io/worker": "" });
  });

  test("on other infrastructure stays with Cluster API, and its patches stay out of the spec", () => {
    const { spec } = imported([
      changed(sideroCluster(), { "Cluster/rack spec.infrastructureRef.kind": "CloudCluster" }),
    ]);
    expect(Object.keys(spec.provider)).toEqual(["clusterApi"]);
    expect(spec.controlPlane.template.talos).toEqual({ talosVersion: "v1.10" });
  });

  test("keeps its network, which rolls no machine", async () => {
    const withNetwork = (network) => [changed(sideroCluster(), { "Cluster/rack spec.clusterNetwork": network })];
    const read = imported(withNetwork({ pods: { cidrBlocks: ["fd00::/56"] }, services: {}, serviceDomain: "a.test" }));
    expect(read.spec.distribution.talos.network).toEqual({ podSubnets: ["fd00::/56"], dnsDomain: "a.test" });
    expect(rolled(imported([sideroCluster()]), read)).toEqual([]);
    expect((await refused(withNetwork({ services: { cidrBlocks: ["10.96"] } }))).message).toContain("must be a subnet");
  });

  test("lends its Servers to a RefitCluster, once each", async () => {
    const native = (metal) => ({
      apiVersion: "refit.dev/v1alpha1",
      kind: "RefitCluster",
      metadata: { name: "rack" },
      spec: { version: "v1.33.2", provider: { metal }, distribution: { talos: {} } },
    });
    const { servers } = imported([[native({}), server]]).spec.provider.metal;
    expect(servers).toMatchObject([{ uuid: server.metadata.name }]);
    expect((await refused([[native({ servers }), server]])).message).toContain("is used twice");
  });

  test.each([
    ["MetalMachineTemplate/big", undefined, "MetalMachineTemplate/big is not in the input"],
    ["TalosConfigTemplate/joining", undefined, "TalosConfigTemplate/joining is not in the input"],
    ["MetalCluster/rack", undefined, "MetalCluster/rack is not in the input"],
    ["MetalMachineTemplate/big spec.template.spec", {}, "needs serverClassRef or serverRef"],
    ["TalosConfigTemplate/joining spec.template.spec", { generateType: "none", data: SECRET }, "holds secrets"],
    ...[
      { configPatches: [{ op: "add", path: "/machine/token", value: SECRET }] },
      { configPatches: [{ op: "add", path: "/cluster", value: { ca: { key: SECRET } } }] },
      { strategicPatches: [`machine: {registries: {config: {hub: {auth: {password: ${SECRET}}}}}}`] },
    ].map((patches) => ["TalosConfigTemplate/joining spec.template.spec", patches, "Patches[0]: holds a token"]),
  ])("%s: %j is refused", async (place, value, words) => {
    const { message } = await refused([changed(sideroCluster(), { [place]: value })]);
    expect([message.includes(words), message.includes(SECRET)]).toEqual([true, false]);
  });
});
