import { describe, expect, test } from "vitest";
import { planLines } from "../../src/cli/render/plan.ts";
import { reportPage } from "../../src/cli/report/page.ts";
import { paint } from "../../src/cli/terminal/lines.ts";
import { appObjects as app, controlPlaneNode, nodeObject, nodesIn, Sketch } from "./testing/sketch.ts";

const HOSTS = { provider: { hosts: {} } };
const textOf = (plan) =>
  planLines(plan, Number.POSITIVE_INFINITY)
    .map((line) => paint(line, false))
    .join("\n");
const pageOf = (report) =>
  reportPage({ report, order: {} }, "case", 0)
    .replace(/<\/?(code|strong)[^>]*>/g, "")
    .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
const bothOf = (plan) => [textOf(plan), pageOf(plan)];

test("every workload that moves is listed, and those that will be down come first", async () => {
  const many = Array.from({ length: 12 }, (_, index) => app(`web${index}`, ["w0", "w1"], { startSeconds: 60 + index }));
  const kept = app("kept", ["w1"], { budget: { minAvailable: 1 }, startSeconds: 5 });
  const plan = await new Sketch([nodesIn("aaa"), many, app("lone", ["w0"]), kept]).plan();
  expect(plan.workloads.slice(0, 3)).toMatchObject([
    { workload: "ReplicaSet/shop/lone", pods: 1, harms: ["down"] },
    { workload: "ReplicaSet/shop/kept", harms: ["down"] },
    { pods: 2, harms: [] },
  ]);
  expect(plan.workloads.reduce((sum, { evictions }) => sum + evictions, 0)).toBe(plan.estimate.evictions);
  expect(plan.workloads.find(({ workload }) => workload.endsWith("web11")).longestWaitSeconds).toBeGreaterThanOrEqual(
    71,
  );
  expect(pageOf(plan).match(/<td>ReplicaSet\/shop\//g)).toHaveLength(14);
  expect(textOf(plan)).toMatch(
    /14 workloads; will be down: 2\n.*\n.*shop\/lone .* will be down\n(.*\n){4} {2}and 9 more/,
  );
});

test("no budget is said to be harmless while one blocks, and the verdict says what was not checked", async () => {
  const plan = await new Sketch([
    nodesIn("aaa"),
    app("ledger", ["w0", "w1"], { budget: { minAvailable: 2 }, startSeconds: 1 }),
  ]).plan();
  for (const shown of bothOf({ ...plan, pace: undefined })) {
    expect(shown).toContain("once PodDisruptionBudget/shop/ledger lets pods go");
    expect(shown).not.toContain("no budget holds");
    expect(shown).toMatch(/The plan has 1 blocker\.(.*\n?){1,2}Not checked: the hosts/);
  }
});

test("the report's verdict is green only when the plan has no warning", async () => {
  const plan = await new Sketch([nodesIn("aa"), app("lone", ["w0"])]).plan();
  const toneWith = (findings) => /class="verdict (\w+)"/.exec(pageOf({ ...plan, findings }))[1];
  const down = plan.findings.filter(({ code }) => code === "WorkloadWillBeDown");
  expect([toneWith([]), toneWith(down)]).toEqual(["good", "warning"]);
});

describe("what runs as root", () => {
  const inPool = (name, pool) => nodeObject(name, { labels: { "refit.dev/pool": pool } });
  const nodes = [controlPlaneNode("cp"), inPool("a0", "a"), inPool("a1", "a"), inPool("b0", "b")];
  const templateOf = (name) => ({
    files: [{ path: `/etc/${name}.conf`, content: `first\nof ${name}\u001b]0;hidden\u0007\n`, mode: "0600" }],
    commands: [["sh", "-c", `# note\nrestart ${name}`]],
    kubeletArgs: { "max-pods": "200" },
  });
  const pools = [
    { name: "a", template: templateOf("a"), strategy: { reboot: true, maxUnavailable: "100%" } },
    { name: "b", template: templateOf("b"), defer: true },
  ];

  test("is shown in full, with reboots, hooks, gates, limits and deferred pools", async () => {
    const spec = {
      ...HOSTS,
      pools,
      distribution: { kubeadm: { upgradeApply: { extraArgs: ["--etcd-upgrade=false"] } } },
      hooks: { commands: [{ name: "ticket", on: ["BeforeNodeDrain"], command: ["notify", "two words"] }] },
      gates: [{ name: "errors", command: ["check-errors"] }],
      drain: { onTimeout: "DeletePods" },
    };
    for (const shown of bothOf(await new Sketch(nodes, { spec }).plan())) {
      for (const part of [
        "on 2 nodes of a",
        "write /etc/a.conf, with mode 0600",
        "of a\\u001b]0;hidden\\u0007",
        "sh -c '# note\n",
        "--max-pods=200",
        "kubeadm upgrade apply v1.34.3 --yes --etcd-upgrade=false",
        "2 hosts of a",
        "a: 2 of 2 nodes in place, at most 2 unavailable",
        "b: deferred",
        "notify 'two words'",
        "check-errors",
        "its pods are DELETED",
      ]) {
        expect(shown).toContain(part);
      }
      expect(shown).not.toContain("/etc/b.conf");
    }
  });

  test("is the same when the rehearsal does not reach the end", async () => {
    const sketch = new Sketch(nodes, { spec: { ...HOSTS, pools } });
    const whole = await sketch.plan();
    sketch.find("Node", "cp").status.conditions[0].status = "False";
    const short = await sketch.plan();
    expect([whole.rehearsed, short.rehearsed]).toEqual([true, false]);
    expect([short.hostWork, short.pools]).toEqual([whole.hostWork, whole.pools]);
  });

  test("is told apart from the operator's commands that run where refit does", async () => {
    const command = { upgrade: { command: ["playbook"] }, prepare: { command: ["fetch"], runOn: "Host" } };
    const plan = await new Sketch(nodesIn("a"), { spec: { ...HOSTS, distribution: { command } } }).plan();
    expect(plan.hostWork.map(({ command, nodes, isLocal }) => [command, nodes, isLocal])).toEqual([
      [["fetch"], 4, undefined],
      [["playbook"], 4, true],
    ]);
  });
});

test("an extension's settings, which may hold a secret, are not in the plan", async () => {
  const extension = { name: "audit", clientConfig: { url: "https://audit.invalid" }, settings: { token: "s3cret" } };
  const plan = await new Sketch([nodesIn("aa")], { spec: { hooks: { extensions: [extension] } } }).plan();
  expect(plan.policy.hooks.extensions).toMatchObject([{ name: "audit" }]);
  expect(JSON.stringify(plan)).not.toContain("s3cret");
});
