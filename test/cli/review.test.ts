import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { held, newcomer } from "./testing/refit.ts";

const beside = (user, name) => join(user.state, "..", name);
const ledger = (spec) => {
  spec.provider.simulated.workloads = [{ name: "ledger", replicas: 2, minAvailable: 2 }];
};

async function approved(user, manifest, ...flags) {
  const out = beside(user, "plan.json");
  expect(await user.run("plan", "-f", manifest, "--out", out, ...flags)).toMatchObject({ status: 0 });
  return out;
}

test("a plan file is carried out by itself, with its waivers on the record, and again does nothing", async () => {
  const user = newcomer();
  const manifest = user.example("replace");
  const plan = await approved(user, manifest, "--accept", "KubeletOrderNotKept");
  const { stdout, stderr } = await user.run("apply", "--yes", "--plan", plan, "-o", "json");
  expect(JSON.parse(stdout)).toMatchObject({ result: "completed" });
  expect(stderr).toMatch(/The rehearsal from \w+ ago still holds/);
  expect(JSON.stringify(await user.json("history", "-f", manifest))).toContain('"accepted":["KubeletOrderNotKept"]');
  expect(await user.run("apply", "--plan", plan)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Nothing to do"),
  });
});

test("anything but what was approved is refused, and nothing changes", async () => {
  const user = newcomer();
  const plan = await approved(user, user.example("upgrade"));
  const flags = ["--to", "v1.34.4", "--max-unavailable", "5", "--accept", "HandEdits"];
  const { status, stderr } = await user.run("apply", "--yes", "--plan", plan, ...flags);
  expect(stderr).toMatch(/target is v1.34.4, and v1.34.3 was approved; --accept is HandEdits.*strategy.maxUnavailable/);
  expect(status).toBe(3);
  expect(existsSync(user.state)).toBe(false);
});

test("an interrupted run resumes with the same plan file", async () => {
  const user = newcomer();
  const plan = await approved(user, user.example("upgrade", held));
  for (const opening of [/Checking and rehearsing/, /A run is open/]) {
    const refit = user.start("apply", "--yes", "--plan", plan);
    await refit.says(/HookBlocking/);
    refit.child.kill("SIGTERM");
    expect(await refit.ended).toMatchObject({ status: 3, stderr: expect.stringMatching(opening) });
  }
});

test("a blocked plan gets its report and no plan file, and a waiver lets it through", async () => {
  const user = newcomer();
  const [manifest, page, out] = [user.example("upgrade", ledger), beside(user, "r.html"), beside(user, "p.json")];
  expect(await user.run("plan", "-f", manifest, "--report", page, "--out", out)).toMatchObject({ status: 3 });
  expect(readFileSync(page, "utf8")).toMatch(/The plan has 1 blocker.*PodDisruptionBudget\/default\/ledger/s);
  expect(existsSync(out)).toBe(false);
  expect(await user.json("plan", "-f", manifest, "--accept", "BudgetNeverAllows:default/ledger")).toMatchObject({
    ok: true,
    rehearsed: true,
    findings: [{ code: "BudgetNeverAllows", waived: true }],
  });
  expect(await user.run("plan", "-f", manifest, "--accept", "VersionSkew")).toMatchObject({ status: 2 });
});

test("a gate with bad syntax blocks", async () => {
  const user = newcomer();
  const manifest = user.example("upgrade", (spec) => {
    spec.gates = [{ name: "ceph", objects: { apiVersion: "v1", kind: "Pod", expression: "items.all(" } }];
  });
  expect(await user.json("plan", "-f", manifest)).toMatchObject({ ok: false, findings: [{ code: "GateInvalid" }] });
});

test("a budget that an operator manages leaves a dump's plan unblocked and rehearsed to its end", async () => {
  const user = newcomer();
  const ready = [{ type: "Ready", status: "True" }];
  const node = (name, labels) => ({
    kind: "Node",
    metadata: { name, labels },
    status: { conditions: ready, nodeInfo: { kubeletVersion: "v1.33.4" }, allocatable: { pods: "9" } },
  });
  const name = "instance-manager-1";
  const items = [
    node("cp", { "node-role.kubernetes.io/control-plane": "" }),
    node("w"),
    {
      kind: "Pod",
      metadata: { name, labels: { name }, ownerReferences: [{ kind: "InstanceManager", name, controller: true }] },
      spec: { nodeName: "w" },
      status: { phase: "Running", conditions: ready },
    },
    {
      kind: "PodDisruptionBudget",
      metadata: { name },
      spec: { minAvailable: 1, selector: { matchLabels: { name } } },
      status: { observedGeneration: 1, expectedPods: 1, currentHealthy: 1, desiredHealthy: 1 },
    },
  ];
  const dump = user.write("dump.json", JSON.stringify({ kind: "List", items }));
  const plan = await user.json("plan", "--dump", dump, "--to", "v1.34.3");
  expect(plan).toMatchObject({ ok: true, rehearsed: true });
  expect(plan.findings.flatMap(({ objects }) => objects)).toEqual(
    expect.arrayContaining([`PodDisruptionBudget/default/${name}`, "Check/hosts", "Check/releases", "Check/webhooks"]),
  );
});
