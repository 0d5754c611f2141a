import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { buildRefit, ControllerProcess, clustersIn, install } from "../../lab/api/controller.ts";
import { type ApiLab, startApiLab, waitFor } from "../../lab/api/index.ts";
import { describeApiLab } from "../../lab/api/vitest.ts";
import { run } from "../../lab/binaries/commands.ts";
import { controlRun } from "../../src/app/control.ts";
import { dumpCluster } from "../../src/app/dump.ts";
import { look } from "../../src/app/look.ts";
import { changeOrder } from "../../src/app/orders.ts";
import { makePlan } from "../../src/app/plan/plan.ts";
import type { Request } from "../../src/app/request.ts";
import { carryOut, type RunReport } from "../../src/app/run.ts";
import { withTarget } from "../../src/app/target/open.ts";
import { ClusterApiProvider } from "../../src/drivers/clusterApi/index.ts";
import { providerContract } from "../contract/testing/provider.ts";
import { UPSTREAM } from "../upstream/testing/folder.ts";
import { connectTo, markedNodes, wipe } from "./testing/cluster.ts";
import { annotationsOf, DEFER, isDeleting, PRE_DRAIN } from "./testing/clusterApi/objects.ts";
import type { Played, Shape } from "./testing/clusterApi/played.ts";
import { installCrds } from "./testing/clusterApi/standIn/crds.ts";
import { underStandIn } from "./testing/clusterApi/standIn/index.ts";

const [FROM, VIA, TO] = ["v1.31.9", "v1.32.8", "v1.33.4"] as const;
const NEVER = new AbortController().signal;

async function requestFor(lab: ApiLab, name: string, spec: object = {}): Promise<Request> {
  const base = { version: TO, versionPath: [VIA], provider: { clusterApi: {} }, rollout: { steadySeconds: 0 } };
  const manifest = {
    apiVersion: "refit.dev/v1alpha1",
    kind: "RefitCluster",
    metadata: { name },
    spec: { ...base, ...spec },
  };
  const file = join(lab.folder, `${name}.json`);
  await writeFile(file, JSON.stringify(manifest));
  return { files: [file], kubeconfig: lab.kubeconfig, overrides: {} };
}

/** What `refit apply --yes` does. */
function apply(request: Request): Promise<RunReport> {
  return withTarget({ ...request, intent: "act" }, async (target) => {
    const { order, report } = await makePlan(target, changeOrder(target, {}).order);
    expect(report.findings.filter(({ severity }) => severity === "blocker")).toEqual([]);
    const listener = { event() {}, snapshot() {}, note() {} };
    return carryOut(target, { order, windDown: NEVER, stop: NEVER, listener });
  });
}

const annotationsOn = async ({ things }: Played): Promise<string[]> =>
  (await things.list("Machine")).flatMap(annotationsOf).filter((key) => !key.endsWith("/kcp-cleanup"));
const entriesOf = async ({ things }: Played): Promise<unknown> =>
  (await things.list("Cluster"))[0]?.spec.topology?.workers.machineDeployments;

describeApiLab("Cluster API", (lab) => {
  let management: ApiLab;
  beforeAll(async () => {
    management = await startApiLab();
    await Promise.all([installCrds(management, UPSTREAM), installCrds(lab(), undefined)]);
    vi.stubEnv("REFIT_STATE_DIR", join(management.folder, "state"));
  });
  afterAll(() => management?.stop());
  beforeEach(() => wipe(lab()));

  async function playClusterApi(workload: ApiLab, shape: Shape, host = management): Promise<Played> {
    const played = await underStandIn(host, workload, shape);
    onTestFinished(() => played.stop());
    return played;
  }

  it("is seen in a dump, and without a usable kubeconfig Secret", async () => {
    await playClusterApi(lab(), {
      name: "plain",
      version: TO,
      topology: false,
      controlPlane: 1,
      pools: { general: 2 },
    });
    const bare = { files: [], kubeconfig: management.kubeconfig, cluster: "plain/plain", overrides: {} };
    const secret = "Secret/plain/plain-kubeconfig";
    const [out, dump] = [new PassThrough(), join(management.folder, "dump.json")];
    const written = text(out);
    await dumpCluster({ files: [], kubeconfig: management.kubeconfig }, out, "json", { opened() {}, missed() {} });
    out.end();
    await writeFile(dump, await written);
    expect(await written).not.toContain((await readFile(lab().kubeconfig)).toString("base64").slice(0, 40));
    const { status } = await look({ files: [], dump, cluster: "plain", overrides: {} });
    expect(status).toMatchObject({ complete: true, pools: [{ name: "general", updated: 2 }] });

    const cluster = { name: "c", cluster: { server: lab().url } };
    const user = { name: "u", user: { exec: { apiVersion: "client.authentication.k8s.io/v1", command: "true" } } };
    const runsAProgram = {
      clusters: [cluster],
      users: [user],
      contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    };
    await management.api.patch(secret, { stringData: { value: JSON.stringify(runsAProgram) } });
    await expect(apply(bare)).rejects.toThrow(/runs a program/);
    expect((await look(bare)).status).toEqual(status);
  });

  it("is upgraded by the controller, whose status is that of the command line", async () => {
    const name = "ruled";
    await playClusterApi(lab(), { name, version: VIA, topology: true, controlPlane: 1, pools: { a: 1 } });
    const program = await buildRefit(management);
    const flags = ["--image=refit:test", `--watch-namespace=${name}`, `--trust=${name}`, "--allow=cluster-api"];
    const installed = await install(management, await run(process.execPath, [program, "install", ...flags]));
    const controller = new ControllerProcess(management, program, installed);
    onTestFinished(() => controller.kill());
    const request = await requestFor(management, name, {
      controller: { kubeconfigSecret: { name: `${name}-kubeconfig` } },
    });
    await management.api.request("POST", clustersIn(name), JSON.parse(await readFile(request.files[0], "utf8")));

    await controller.said(/has ended: completed/);
    const shown = await waitFor("the RefitCluster to be Ready", async () => {
      const { status } = await management.api.get(`${clustersIn(name)}/${name}`);
      return status.conditions[0].status === "True" && status;
    });

    const { status } = await look(request);
    const brief = ({ conditions }) => conditions.map(({ type, status, reason }) => `${type} ${status} ${reason}`);
    expect(brief(status)).toContain("CountsAgree True CountsAgree");
    expect(brief(shown)).toEqual(expect.arrayContaining(brief(status)));
    expect(shown).toMatchObject({ controlPlane: status.controlPlane, pools: status.pools });
  });

  it("is planned with a warning by an account that may not list MachineDrainRules", async () => {
    const name = "unruled";
    await playClusterApi(lab(), { name, version: VIA, topology: false, controlPlane: 1, pools: { a: 1 } });
    const flags = ["--image=refit:test", `--watch-namespace=${name}`, `--trust=${name}`, "--allow=cluster-api"];
    const manifests = await run(process.execPath, [await buildRefit(management), "install", ...flags]);
    const request = await requestFor(management, name, { provider: { clusterApi: { namespace: name } } });
    const warningsUnder = async (rbac: string): Promise<string[]> => {
      const { kubeconfig } = await install(management, rbac);
      const { report } = await withTarget({ ...request, kubeconfig }, (target) =>
        makePlan(target, changeOrder(target, {}).order),
      );
      return report.findings.flatMap(({ severity, message }) => (/MachineDrainRules/.test(message) ? severity : []));
    };

    expect(await warningsUnder(manifests.replace("machinedrainrules", "machinesets"))).toEqual(["warning"]);
    expect(await warningsUnder(manifests)).toEqual([]);
  });

  it("releases every hook of its own on abort, in a cluster that manages itself, and keeps the pools deferred", async () => {
    const shape = { name: "own", version: VIA, topology: true, controlPlane: 1, pools: { front: 2, back: 1 } };
    const played = await playClusterApi(lab(), shape, lab());
    const { things } = played;
    const theirs = { [`${PRE_DRAIN}/storage`]: "storage-operator" };
    const front = (await things.list("Machine")).filter(({ metadata }) => metadata.name.includes("front"));
    for (const machine of front) await things.patch(machine, { metadata: { annotations: theirs } });
    const held = {
      name: "hold",
      on: ["BeforeNodeDrain"],
      command: ["sh", "-c", 'case "$REFIT_POOL" in front) exit 75; esac'],
    };
    const running = apply(await requestFor(lab(), "own", { hooks: { commands: [held] } }));
    await played.until("a worker to wait at its gate", async () =>
      (await things.list("Machine")).some((machine) => isDeleting(machine) && machine.metadata.name.includes("front")),
    );
    expect((await annotationsOn(played)).filter((key) => key === `${PRE_DRAIN}/refit`)).toHaveLength(2);
    const bare = { files: [], kubeconfig: lab().kubeconfig, overrides: {} };
    expect((await look(bare)).status).toMatchObject({ state: "running", pools: [{ updated: 1, deleting: 1 }, {}] });

    await withTarget({ ...bare, intent: "act" }, (target) => controlRun(target, "abort"));

    expect(await running).toMatchObject({ result: "aborted" });
    expect(await annotationsOn(played)).toEqual([`${PRE_DRAIN}/storage`, `${PRE_DRAIN}/storage`]);
    expect(await markedNodes(lab())).toEqual([]);
    expect(await entriesOf(played)).toMatchObject([
      { name: "front" },
      { metadata: { annotations: { [DEFER]: "refit" } } },
    ]);
    const { reasons } = await look(bare);
    expect(reasons.map(({ code }) => code)).toEqual(expect.arrayContaining(["HookBlocking", "PoolDeferred"]));
    expect(played.log.made).not.toContain(`back ${TO}`);

    const lifted = { metadata: { annotations: { [`${PRE_DRAIN}/storage`]: null } } };
    for (const machine of front) await things.patch(machine, lifted);
    expect(await apply(await requestFor(lab(), "own"))).toMatchObject({ result: "completed" });
    expect([played.log.made.at(-1), await annotationsOn(played)]).toEqual([`back ${TO}`, []]);
  });

  let rigs = 0;
  providerContract("clusterApi", async () => {
    const name = `contract-${++rigs}`;
    const shape = { name, version: FROM, topology: false, controlPlane: 1, pools: { general: 2 } };
    const { things } = await playClusterApi(lab(), shape);
    const connection = await connectTo(management);
    return {
      provider: new ClusterApiProvider(connection, { name, namespace: undefined }),
      workers: { pool: "general", next: "v1.31.10" },
      refusesOlderEpochs: false,
      state: async () => (await things.list("Machine")).map(({ metadata, spec }) => [metadata.annotations, spec]),
      cutOff: () => connection.close(),
      close: () => connection.close(),
    };
  });
});
