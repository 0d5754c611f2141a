import { describe, expect, test } from "vitest";
import { look } from "../../app/look.ts";
import { changeOrder } from "../../app/orders.ts";
import { makePlan } from "../../app/plan/plan.ts";
import { withTarget } from "../../app/target/open.ts";
import { allowedPartOf } from "../../formats/dump/allowed.ts";
import { refusalOf } from "../../formats/testing/files.ts";
import {
  cluster,
  controlPlane,
  DELETING,
  deployment,
  dumpOf,
  machine,
  masters,
  NEW,
  OLD,
  object,
  ref,
  saved,
  sidero,
} from "./testing/management.ts";

const KCP = "KubeadmControlPlane";
const HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io";
const DEFER = "topology.cluster.x-k8s.io/defer-upgrade";

/** What `refit dump` keeps of the objects must tell the same story. */
async function see(items, subject, request) {
  const seen = await look(await dumpOf(items, request), subject);
  const redacted = await look(await dumpOf(items.map(allowedPartOf), request), subject);
  expect([redacted.status, redacted.reasons]).toEqual([seen.status, seen.reasons]);
  for (const { fix } of seen.reasons) expect(fix).not.toBe("");
  return { ...seen, codes: seen.reasons.map(({ code }) => code) };
}

const settled = (version = NEW) => [cluster(), controlPlane(KCP, { version }), ...masters(version)];
const workers = (pool, version, count = 2) =>
  Array.from({ length: count }, (_, index) => machine(`${pool}-${index}`, version, { pool }));

function topology(version, entries, { served = version, status, metadata } = {}) {
  const spec = { topology: { class: "metal", version, workers: { machineDeployments: entries } } };
  return [cluster(KCP, spec, status, metadata), controlPlane(KCP, { version: served }), ...masters(served)];
}
const generated = (entry, version) => [
  deployment(
    `prod-${entry}-x1`,
    2,
    { version },
    {},
    { labels: { "topology.cluster.x-k8s.io/deployment-name": entry } },
  ),
  ...workers(`prod-${entry}-x1`, version),
];

describe("counts", () => {
  const rke2 = (oldVersion) => [
    cluster("RKE2ControlPlane"),
    controlPlane("RKE2ControlPlane", { version: `${NEW}+rke2r1` }, { replicas: 3, updatedReplicas: 3 }),
    machine("new-1", `${NEW}+rke2r1`),
    machine("new-2", `${NEW}+rke2r1`),
    machine("old", oldVersion, DELETING),
  ];

  test.each([
    ["an older version", rke2(`${OLD}+rke2r1`)],
    ["the same version", rke2(`${NEW}+rke2r1`)],
    ["no Cluster in the dump", rke2(`${OLD}+rke2r1`).slice(1)],
  ])("an RKE2ControlPlane that counts a deleting Machine as updated is not believed: %s", async (_, items) => {
    const { status, reasons } = await see(items);
    const counts = { desired: 3, replicas: 3, updated: 2, ready: 2, available: 2, deleting: 1 };
    expect(status).toMatchObject({ cluster: "prod", complete: false, controlPlane: counts });
    const discrepancy = reasons.find(({ code }) => code === "CountsDisagree");
    expect(discrepancy.objects).toEqual(["RKE2ControlPlane/fleet/prod-cp", "Machine/fleet/old"]);
    expect(discrepancy.message).toMatch(/updatedReplicas: 3 .* 2 updated/);
    expect(status.conditions).toContainEqual(
      expect.objectContaining({ type: "CountsAgree", status: "False", message: discrepancy.message }),
    );
  });

  test("a cluster whose Machines are as its objects say is complete, and waits for nothing", async () => {
    const { status, reasons } = await see([
      ...settled(),
      deployment("general", 2, { version: NEW }),
      ...workers("general", NEW),
    ]);
    expect(status).toMatchObject({ complete: true, target: NEW, pools: [{ name: "general", updated: 2 }] });
    expect(reasons).toEqual([]);
  });

  test("a Machine from an older template, or with an older kubelet, is not updated", async () => {
    const made = (name) => ({ version: NEW, infrastructureRef: ref("infrastructure", "LabMachineTemplate", name) });
    const set = (name) =>
      object(
        "",
        "MachineSet",
        name,
        { clusterName: "prod", template: { spec: made(name) } },
        {},
        { ownerReferences: [ref("", "MachineDeployment", "general")] },
      );
    const of = (name, status) => ({ pool: "hashed", ownerReferences: [ref("", "MachineSet", name)], status });
    const { status, codes } = await see([
      ...settled(),
      ...[deployment("general", 3, made("big")), set("small"), set("big")],
      ...[machine("a", NEW, of("small")), machine("b", NEW, of("big"))],
      machine("c", NEW, of("big", { nodeInfo: { kubeletVersion: OLD } })),
    ]);
    expect(status.pools).toMatchObject([{ name: "general", replicas: 3, updated: 1 }]);
    expect(codes).toEqual(["RolloutStalled", "MachineNotJoined"]);
  });

  test("a control plane that admits to outdated Machines which do not show it is not complete", async () => {
    const conditions = [{ type: "MachinesSpecUpToDate", status: "False" }];
    const rolling = controlPlane(KCP, { version: NEW }, { replicas: 3, updatedReplicas: 1, conditions });
    expect((await see([cluster(), rolling, ...masters(NEW)])).status).toMatchObject({
      complete: false,
      controlPlane: { updated: 1 },
    });
  });

  test("a dump that lacks the Machines is told so", async () => {
    const { reasons } = await see([cluster(), controlPlane("TalosControlPlane", { version: NEW })]);
    expect(reasons).toMatchObject([{ fix: expect.stringContaining("with the Machines in it") }]);
  });

  test("a MachinePool without Machines is counted by its own word, and that is said", async () => {
    const pool = object(
      "",
      "MachinePool",
      "spot",
      { clusterName: "prod", replicas: 2, template: { spec: { version: NEW } } },
      { replicas: 2, readyReplicas: 1 },
    );
    const { status, codes } = await see([...settled(), pool]);
    expect([status.pools, codes]).toMatchObject([[{ replicas: 2, ready: 1 }], ["NotChecked"]]);
  });
});

describe("why", () => {
  const TCP = "TalosControlPlane";
  const template = ref("infrastructure", "MetalMachineTemplate", "big");
  const metal = (spec) => [
    cluster(TCP),
    controlPlane(TCP, { version: NEW, infrastructureTemplate: template, ...spec }),
    object("infrastructure", "MetalMachineTemplate", "big", {
      template: { spec: { serverClassRef: { name: "big" } } },
    }),
  ];

  test("names a Machine that has no server to bind to, until one is free", async () => {
    const unbound = {
      spec: { providerID: undefined, infrastructureRef: ref("infrastructure", "MetalMachine", "m") },
      status: { phase: "Provisioning", nodeRef: undefined },
    };
    const having = (serversAvailable) => [
      ...[...metal(), ...masters(OLD), machine("cp-4", NEW, unbound)],
      object("infrastructure", "MetalMachine", "m", { serverClassRef: { name: "big" } }),
      sidero("ServerClass", "big", {}, { serversAvailable, serversInUse: ["a", "b", "c"] }),
      sidero("Server", "d", { accepted: false, bmc: { pass: "hunter2" } }, { isClean: true }),
    ];
    const { reasons } = await see(having([]));
    expect(reasons).toMatchObject([
      { code: "NoServerToBind", objects: ["Machine/fleet/cp-4", "MetalMachine/fleet/m", "ServerClass/big"] },
    ]);
    expect(reasons[0].message).toMatch(/3 servers in use. Not accepted: d/);
    expect(reasons[0].fix).toMatch(/maxSurge to 0/);
    expect((await see(having(["d"]))).codes).toEqual(["WaitingForGroup"]);
    expect(JSON.stringify(having([]).map(allowedPartOf))).not.toContain("hunter2");
  });

  test.each([
    ["an old provider", {}, undefined, /before April 2022/],
    ["OnDelete", { rolloutStrategy: { type: "OnDelete" } }, undefined, /OnDelete/],
    ["an ailing member", {}, { conditions: [{ type: "EtcdMemberHealthy", status: "False" }] }, /must be healthy first/],
  ])("names a control plane whose Machines never roll: %s", async (_, spec, status, cause) => {
    const [reason] = (await see([...metal(spec), ...masters(OLD, { status })])).reasons;
    expect(reason).toMatchObject({ code: "RolloutStalled", message: expect.stringMatching(cause) });
    expect(reason.message).toContain(`has version ${NEW}, with 3 of its 3 Machines still at ${OLD}`);
  });

  test("names a talosVersion that will not change the OS, and no other", async () => {
    const image = (tag) => [
      { op: "add", path: "/machine/install", value: { image: `example.org/installer:${tag}`, token: "hunter2" } },
    ];
    const having = (config, version = NEW) => [
      ...metal({ controlPlaneConfig: { controlplane: config } }),
      ...masters(version, { status: { nodeInfo: { osImage: "Talos (v1.10.3)" } } }),
      sidero("Environment", "default", { kernel: { url: "https://me:hunter2@example.org/v1.10.3/vmlinuz" } }),
    ];
    const { reasons } = await see(having({ talosVersion: "v1.11" }));
    expect(reasons).toMatchObject([
      { code: "TalosContractOnly", message: expect.stringMatching(/run Talos v1.10.3.*Environment default/) },
    ]);
    expect((await see(having({ talosVersion: "v1.9" }))).codes).toEqual([]);
    const patched = having({ talosVersion: "v1.11", configPatches: image("v1.11.2") }, OLD);
    expect((await see(patched)).codes).not.toContain("TalosContractOnly");
    expect(JSON.stringify(patched.map(allowedPartOf))).not.toContain("hunter2");
  });

  const refusal =
    "Drain not completed yet (started at 2026-03-01T10:00:00Z):\n* Pod shop/db-0: cannot evict pod as it would violate the pod's disruption budget. The disruption budget db needs 3 healthy pods and has 3 currently";
  const cleanup = { "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup": "" };

  test("does not blame a stall on an external etcd, of which the control plane knows nothing", async () => {
    const conditions = [{ type: "EtcdClusterHealthy", status: "Unknown", reason: "InspectionFailed" }];
    const { reasons } = await see([cluster(), controlPlane(KCP, { version: NEW }, { conditions }), ...masters(OLD)]);
    expect(reasons).toMatchObject([{ code: "RolloutStalled", message: expect.not.stringContaining("Etcd") }]);
  });

  test.each([
    [10, "MachineDeleting"],
    [600, "HookBlocking"],
  ])("takes the control plane's own cleanup, after %i s, for %s", async (seconds, code) => {
    const conditions = [{ type: "Deleting", status: "True", reason: "WaitingForPreTerminateHook" }];
    const deletion = { waitForNodeVolumeDetachStartTime: new Date(Date.now() - seconds * 1000).toISOString() };
    const old = machine("old", OLD, { ...DELETING, status: { conditions, deletion }, annotations: cleanup });
    expect((await see([...settled(), old], "node-old")).codes).toEqual([code]);
  });

  test.each([
    [{ v1beta2: { conditions: [{ type: "Deleting", status: "True", reason: "DrainingNode", message: refusal }] } }],
    [{ conditions: [{ type: "DrainingSucceeded", status: "False", reason: "Draining", message: refusal }] }],
  ])("names the budget that a drain is stuck on, in either style of condition", async (status) => {
    const { reasons } = await see(
      [...settled(), machine("old", OLD, { ...DELETING, status, annotations: cleanup })],
      "node-old",
    );
    const objects = ["Machine/fleet/old", "Node/node-old", "PodDisruptionBudget/shop/db", "Pod/shop/db-0"];
    expect(reasons).toMatchObject([{ code: "DrainBlocked", objects }]);
  });

  test("names a hook on a Machine, and a gate that refit left", async () => {
    const held = (annotations) => see([...settled(), machine("old", OLD, { ...DELETING, annotations })]);
    const { reasons } = await held({ [`${HOOK}/ceph`]: "rook", ...cleanup });
    expect(reasons).toMatchObject([{ code: "HookBlocking", fix: expect.stringContaining(`${HOOK}/ceph-`) }]);
    expect((await held({ [`${HOOK}/refit`]: "refit" })).codes).toEqual(["GateLeftBehind"]);
    expect((await held(cleanup)).codes).toEqual(["MachineDeleting"]);
  });

  test("names a pause, in place of the stall that it causes", async () => {
    const { codes, status } = await see([
      cluster(KCP, { paused: true }),
      controlPlane(KCP, { version: NEW }),
      ...masters(OLD),
    ]);
    expect([codes, status.conditions.find(({ type }) => type === "Paused").status]).toEqual([["Paused"], "True"]);
  });

  test.each([
    [
      { metadata: { annotations: { "before-upgrade.hook.cluster.cluster.x-k8s.io/backup": "velero" } } },
      /backup \(velero\)/,
    ],
    [
      {
        status: {
          conditions: [
            {
              type: "TopologyReconciled",
              status: "False",
              reason: "LifecycleHookBlocking",
              message: 'hook "BeforeClusterUpgrade" is blocking',
            },
          ],
        },
      },
      /BeforeClusterUpgrade/,
    ],
  ])("leads from a pool that is not created to the hook that holds the control plane", async (hook, named) => {
    const items = [
      ...topology(NEW, [{ name: "front" }, { name: "gpu", replicas: 4 }], { served: OLD, ...hook }),
      ...generated("front", OLD),
    ];
    const { status, reasons } = await see(items, "gpu");
    expect(status.pools).toMatchObject([
      { name: "front", updated: 0 },
      { name: "gpu", desired: 4, replicas: 0 },
    ]);
    expect(reasons).toMatchObject([
      { code: "PoolNotCreated" },
      { code: "HookBlocking", message: expect.stringMatching(named) },
    ]);
  });

  test("names the annotation that defers a pool, be it on an earlier entry", async () => {
    const holding = {
      name: "front",
      metadata: { annotations: { "topology.cluster.x-k8s.io/hold-upgrade-sequence": "" } },
    };
    const { reasons } = await see(
      [...topology(NEW, [holding, { name: "back" }]), ...generated("front", OLD), ...generated("back", OLD)],
      "back",
    );
    expect(reasons).toMatchObject([
      { code: "PoolDeferred", message: expect.stringMatching(/hold-upgrade-sequence on front/) },
    ]);
  });

  test("refuses a subject that the cluster lacks", async () => {
    expect((await refusalOf(async () => look(await dumpOf(settled()), "nope"))).fix).toContain("control-plane");
  });
});

describe("which cluster", () => {
  const other = object("", "Cluster", "test", {}, {}, { namespace: "lab" });
  const node = (providerID) => ({
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: "node-cp-1" },
    spec: { providerID },
    status: { nodeInfo: { kubeletVersion: OLD } },
  });
  const nameIn = async (items, request) => withTarget(await dumpOf(items, request), async ({ spec }) => spec.name);

  test("several need a name, unless one of them is the management cluster itself", async () => {
    expect((await refusalOf(() => nameIn([...settled(), other]))).message).toContain("fleet/prod and lab/test");
    expect(await nameIn([...settled(), other], { cluster: "fleet/prod" })).toBe("prod");
    expect(await nameIn([...settled(), other, node("lab://cp-1")])).toBe("prod");
    expect((await refusalOf(() => nameIn(settled(), { cluster: "lab/prod" }))).message).toContain("only fleet/prod");
  });

  test("a management cluster with nodes is not taken for its one Cluster when something is to change", async () => {
    const items = [...settled(), node("elsewhere://cp-1")];
    expect(await nameIn(items)).toBe("prod");
    expect((await refusalOf(() => nameIn(items, { intent: "act" }))).fix).toContain("--cluster self");
    expect(await nameIn(items, { intent: "act", cluster: "self" })).toBe("management");
  });

  test("a manifest names its Cluster, and is what the Machines are measured against", async () => {
    const manifest = [
      cluster(),
      controlPlane(KCP, { version: NEW }),
      deployment("gpu", 2, { version: NEW }),
      object("infrastructure", "LabMachineTemplate", "x"),
    ];
    const files = [await saved("prod.yaml", manifest.map((each) => JSON.stringify(each)).join("\n---\n"))];
    const { status, codes } = await see([...settled(OLD), other], undefined, { files });
    expect([status, codes]).toMatchObject([
      { target: NEW, controlPlane: { updated: 0 } },
      ["PoolNotCreated", "NotRunning"],
    ]);
    await refusalOf(() => nameIn([...settled(), other], { files, cluster: "test" }));
  });
});

describe("a plan from the management cluster alone", () => {
  const plan = async (items, to) =>
    withTarget(
      await dumpOf(items, { overrides: { to } }),
      async (target) => (await makePlan(target, changeOrder(target, {}).order)).report,
    );
  const blockers = ({ findings }) =>
    findings
      .filter(({ severity }) => severity === "blocker")
      .map(({ message }) => message)
      .join("\n");

  test("follows the ClusterClass's versions, with workers at every minor, and says what it could not check", async () => {
    const versions = object("", "ClusterClass", "metal", { kubernetesVersions: [OLD, NEW, "v1.34.3"] });
    const items = [...topology(OLD, [{ name: "front" }]), ...generated("front", OLD), versions];
    const report = await plan(items, "v1.34.3");
    expect(report).toMatchObject({ ok: true, path: [NEW, "v1.34.3"], workerPath: [NEW, "v1.34.3"] });
    expect(report.steps).toHaveLength(10);
    expect(report.pointOfNoReturn.node).toBe(report.steps[0].node);
    expect(report.findings).toContainEqual(
      expect.objectContaining({
        code: "NotChecked",
        message: expect.stringMatching(/^Only the management cluster was seen.*budgets/),
      }),
    );
    expect(blockers(await plan(items, "v1.34.1"))).toMatch(/ClusterClass allows only/);
  });

  test("leaves a MachinePool's nodes to its provider", async () => {
    const pool = object(
      "",
      "MachinePool",
      "spot",
      { clusterName: "prod", replicas: 1, template: { spec: { version: OLD } } },
      { nodeRefs: [{ name: "spot-a" }] },
    );
    const report = await plan([...settled(OLD), pool], NEW);
    expect(blockers(report)).toBe("");
    expect(report.findings).toContainEqual(
      expect.objectContaining({ code: "LeftToProvider", objects: ["Pool/spot", "MachinePool/fleet/spot"] }),
    );
  });

  test("is blocked by what Cluster API would refuse or never do", async () => {
    const deferred = { name: "front", metadata: { annotations: { [DEFER]: "refit" } } };
    const lagging = [...topology(NEW, [deferred]), ...generated("front", "v1.33.1")];
    expect(blockers(await plan(lagging, "v1.34.3"))).toMatch(/until front has followed/);
    expect(await plan(lagging, NEW)).toMatchObject({ ok: true, steps: [{ pool: "front" }, { pool: "front" }] });
    expect(blockers(await plan([cluster(KCP, { paused: true }), ...settled(OLD).slice(1)], NEW))).toMatch(/paused/);
    expect(blockers(await plan([object("", "Cluster", "prod"), ...masters(OLD)], NEW))).toMatch(/no object keeps/);
  });
});
