import { dirname } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { hasSystemTools } from "../../lab/binaries/tools.ts";
import { controlPlane, workers } from "../../src/sim/testing/builders.ts";
import { serveDashboard } from "../../src/ui/server.ts";
import { SnapshotBoard } from "../../src/ui/state/source.ts";
import { newcomer } from "../cli/testing/refit.ts";
import { Scenario } from "../scenarios/testing/scenario.ts";
import { CHROMIUM } from "./testing/browser.ts";
import { opened, shownBusy, viewOfBusy } from "./testing/clusters.ts";
import { handle } from "./testing/handling.ts";
import {
  answers,
  button,
  eventually,
  filterOf,
  hasFocus,
  isIn,
  linkOf,
  region,
  ridesOutOutage,
  shows,
  tabTo,
  visitor,
} from "./testing/page.ts";

const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>';

describe.skipIf(!hasSystemTools([CHROMIUM]))("the dashboard in Chromium", () => {
  const visit = visitor();

  async function posted(snapshots, options) {
    const board = new SnapshotBoard(() => Promise.reject(new Error(MARKUP)));
    for (const [id, snapshot] of Object.entries(snapshots)) board.post(id, snapshot);
    const dashboard = await serveDashboard(board, options);
    onTestFinished(dashboard.close);
    return { board, ...dashboard };
  }

  test("follows another process's run through a blocked hook, a pause by keyboard, and the release", async () => {
    const user = newcomer();
    const review = `test -e "$0/$REFIT_HOOK" || { echo '${MARKUP}'; exit 75; }`;
    const file = user.example("hooks", (spec) => {
      const command = ["sh", "-c", review, dirname(user.state)];
      spec.hooks = { commands: [{ name: "review", on: ["BeforeClusterUpgrade", "BeforeWorkersUpgrade"], command }] };
      spec.provider.simulated = { from: "v1.33.4", speed: 150 };
      spec.rollout.steadySeconds = 0;
    });
    const link = await linkOf(user.start("ui", "-f", file));
    const { page, faults, requested } = await visit(link);
    await isIn(page, "No run open");
    expect(page.url()).not.toContain("token");

    const run = user.start("apply", "-f", file, "--yes");
    await isIn(page, "Blocked");
    const { reasons } = await user.json("why", "-f", file);
    const { message, fix } = reasons.find(({ code }) => code === "HookBlocking");
    expect(message).toContain(MARKUP);
    // How long it has blocked changes meanwhile.
    for (const text of [message.split(" It has blocked")[0], fix]) await shows(region(page, "Waiting for"), text);
    await page
      .getByRole("img", { name: /Planned from .* Not started/ })
      .nth(1)
      .waitFor();

    await tabTo(page, page.getByRole("button", { name: "Pause" }));
    await page.keyboard.press("Enter");
    await isIn(page, "Paused");
    expect((await user.json("status", "-f", file)).state).toBe("paused");
    user.write("BeforeClusterUpgrade", "");
    await page.keyboard.press("Space");
    await answers(page, "is resumed");

    await shows(region(page, "Waiting for"), "Hook BeforeWorkersUpgrade blocks");
    await page.getByRole("option", { name: "control-plane-3, updated, v1.34.3" }).waitFor();
    const zone = page.getByRole("listbox", { name: "Nodes of general" }).getByRole("group", { name: "zone-b" });
    await zone.getByRole("option", { name: "general-2, to do, v1.33.4" }).waitFor();
    await page.getByRole("img", { name: /Planned from .* Started at .*, ended at/ }).waitFor();
    user.write("BeforeWorkersUpgrade", "");

    await isIn(page, "Up to date");
    await page.getByRole("row", { name: /v1\.33\.4 → v1\.34\.3 completed 7 nodes in/ }).waitFor();
    expect(await page.getByRole("option", { name: /updated, v1\.34\.3/ }).count()).toBe(7);
    expect((await run.ended).status).toBe(0);
    expect(faults).toEqual([]);
    expect(requested.filter((url) => new URL(url).origin !== new URL(link).origin)).toEqual([]);
  });

  test("the demo waits for its viewer, and then runs in view", async () => {
    const { page } = await visit(await linkOf(newcomer().start("demo", "--ui")));
    await page.getByRole("option", { name: /control-plane-\d, in flight/ }).waitFor();
    await isIn(page, "Running");
  });

  test("shows nothing without the token, takes a pasted link, and takes a token again that was refused", async () => {
    const [token, next] = ["a-token-of-some-length", "the-token-of-the-next-start"];
    const first = await posted({ prod: opened("prod", []) }, { token });
    const { page } = await visit(first.url);
    const field = page.getByLabel("Token");
    await hasFocus(field);
    await field.fill(next);
    await field.press("Enter");
    await shows(page, "That token was refused.");
    await hasFocus(field);
    expect(await page.locator("body").innerText()).not.toContain("prod");
    await field.fill(first.link);
    await field.press("Enter");
    await hasFocus(page.getByRole("heading", { name: "prod" }));

    const port = Number(new URL(first.url).port);
    await first.close();
    const second = await posted({ prod: opened("prod", []) }, { token: next, port });
    await shows(page, "needs its new link");
    await field.fill(token);
    await field.press("Enter");
    await shows(page, "That token was refused.");
    await second.close();
    await posted({ prod: opened("prod", []) }, { token, port });
    await field.press("Enter");
    await page.getByRole("heading", { name: "prod" }).waitFor();
  });

  test("leads from a zone to a node, from its pod to the workload, and back, on a phone", async () => {
    const long = "general-purpose-on-demand-eu-central";
    const pools = [
      { name: long, replicas: 3 },
      { name: "batch", replicas: 1, defer: true },
    ];
    const workloads = [{ name: "storefront", replicas: 4, maxUnavailable: 1 }];
    const { link } = await posted({ prod: shownBusy(viewOfBusy({ pools, workloads })) });
    const { page, faults } = await visit(link, { viewport: { width: 360, height: 740 } });
    const names = () => page.locator("[role=option] b").allInnerTexts();
    await filterOf(page).fill("batch");
    await eventually(names).toEqual(["batch-1"]);
    await page.getByRole("option", { name: "batch-1, deferred, v1.33.4" }).waitFor();
    await filterOf(page).fill("zone-b demand");
    await eventually(names).toEqual([`${long}-2`]);
    expect(await page.locator("[role=option] b").evaluate((name) => name.scrollWidth <= name.clientWidth)).toBe(true);

    await page.keyboard.press("Enter");
    const node = region(page, "Chosen node");
    await node.getByRole("row", { name: "storefront-1 Deployment/default/storefront Ready will move" }).waitFor();
    await node.getByRole("row", { name: "default/storefront 4 healthy, 3 needed 1 eviction" }).waitFor();
    await shows(node, "zone-b");
    await button(node, "Deployment/default/storefront").click();
    const workload = region(page, "Chosen workload");
    await shows(workload, "4 pods, 4 ready, 3 to move");
    await workload.getByRole("row", { name: "storefront-3 batch-1 zone-a Ready stays" }).waitFor();
    expect(await names()).toHaveLength(4);
    await button(workload, "batch-1").click();
    await shows(node, "storefront-3");
    await button(node, "Close").click();
    await hasFocus(page.getByRole("listbox", { name: "Nodes of batch" }));
    await page.keyboard.press("Enter");
    await shows(node, "batch-1");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    expect(faults).toEqual([]);
  });

  test("can be handled as the benchmark does", async () => {
    const { link } = await posted({ prod: shownBusy(viewOfBusy({ pools: [{ name: "workers" }] })) });
    const { keyMs, detailMs } = await handle((await visit(link)).page, { pool: "workers", text: "w", rounds: 1 });
    expect([keyMs.length > 0, detailMs.length]).toEqual([true, 1]);
  });

  test("says that a reversible upgrade can go back, and how", async () => {
    const rig = new Scenario([controlPlane(3), workers(1)], { rollout: { reversible: {} } });
    await rig.apply();
    const { link } = await posted({ prod: { ...shownBusy(await rig.view()), access: { context: "prod" } } });
    const card = region((await visit(link)).page, "Reversible upgrade");
    await shows(card, "Can go back to v1.33.4");
    await shows(card, "refit rollback control-plane --context prod");
  });

  test("has one set of figures, and on a phone shows a past run whole", async () => {
    const pools = [{ name: "workers", strategy: { maxUnavailable: 2 } }];
    const rig = new Scenario([controlPlane(1), workers(2)], { pools });
    rig.faults.failStep({ node: "w-1", step: "kubelet" });
    await rig.apply();
    const halted = shownBusy(await rig.view());
    const progress = {
      open: true,
      elapsedSeconds: 780,
      plannedSeconds: 600,
      leftSeconds: 0,
      lateSeconds: 180,
      lanes: [],
    };
    const { board, link } = await posted({ prod: { ...halted, seen: { ...halted.seen, progress } } });
    const { page } = await visit(link, { viewport: { width: 360, height: 740 } });
    const figure = (name) => page.locator(".figures > div", { hasText: name }).locator("dd").innerText();
    expect(await figure("Planned work left")).toBe("Past its planned end");
    expect(await region(page, "In flight").count()).toBe(0);

    await rig.order("skip", "w-1");
    await rig.apply();
    rig.faults.killNode("w-2");
    await rig.wait(60);
    board.post("prod", shownBusy(await rig.view()));
    await shows(page.getByRole("list", { name: "Legend" }), "2 updated (1 of them not ready)");
    expect(await figure("Nodes updated")).toMatch(/^2 of 3/);
    const cells = region(page, "History").getByRole("cell");
    expect((await cells.allInnerTexts()).slice(2, 4)).toEqual([
      "completed, 1 skipped",
      expect.stringMatching(/^2 nodes in/),
    ]);
    expect(await cells.evaluateAll((all) => all.every((cell) => cell.getBoundingClientRect().right <= 360))).toBe(true);
  });

  test("tells a maintenance run from an upgrade", async () => {
    const run = {
      kind: "reboot",
      maintenance: { only: true, reboot: { when: "always" } },
      selection: { pools: ["a"] },
    };
    const { link } = await posted({ prod: shownBusy(viewOfBusy({ pools: [{ name: "a" }] }, run)) });
    const { page } = await visit(link);
    await shows(region(page, "Open run"), "in pool a");
    await shows(page, "Nodes with nothing due");
    expect(await page.locator("main").innerText()).not.toContain("updated");
  });

  test("shows the findings and the add-ons of a dump, and nothing to press", async () => {
    const user = newcomer();
    const spec = { version: "v1.34.3", provider: { hosts: {} } };
    const manifest = { apiVersion: "refit.dev/v1alpha1", kind: "RefitCluster", metadata: { name: "old" }, spec };
    const cluster = ["-f", user.write("old.json", JSON.stringify(manifest)), "--dump", "test/cases/old-addons.yaml"];
    const [{ findings }, link] = await Promise.all([
      user.json("plan", ...cluster),
      linkOf(user.start("ui", ...cluster)),
    ]);
    const { page } = await visit(link);
    const codes = () => region(page, "Findings").locator(".code").allTextContents();
    expect(findings.length).toBeGreaterThan(1);
    await eventually(codes).toEqual([...new Set(findings.map(({ code, severity }) => `${code} ${severity}`))]);
    await region(page, "Add-ons")
      .getByRole("row", { name: /cluster-autoscaler .* 1\.26\.4 unsupported/ })
      .waitFor();
    expect(await page.locator(".heading button").count()).toBe(0);
  });

  test("markup in names stays text", async () => {
    const labels = { "topology.kubernetes.io/zone": MARKUP };
    const rename = (node) => ({
      ...node,
      name: node.name + MARKUP,
      labels: { ...node.labels, ...labels },
      ready: false,
    });
    const { link } = await posted({ first: opened("first", []), [MARKUP]: opened(MARKUP, [{ name: "a" }], rename) });
    const { page, faults } = await visit(link);
    await page.getByRole("link", { name: MARKUP }).click();
    await page.getByRole("option", { name: `a-1${MARKUP}` }).click();
    await page.getByRole("button", { name: "Pause" }).click();
    await shows(region(page, "Chosen node"), `a-1${MARKUP}`);
    await shows(page.locator(".answer"), MARKUP);
    expect(await page.getByRole("heading", { level: 1 }).innerText()).toBe(MARKUP);
    expect(await page.locator("main img, nav img, body script").count()).toBe(0);
    expect(faults).toEqual([]);
  });

  test("1,000 nodes are within the keyboard's reach, and fit a narrow window", async () => {
    const pools = ["general", "batch"].map((name) => ({ name, replicas: 500 }));
    const { link } = await posted({
      big: opened("big", pools, (node) => ({ ...node, ready: node.name !== "batch-77" })),
    });
    const { page } = await visit(link, { viewport: { width: 360, height: 740 } });
    await isIn(page, /\w/);
    await tabTo(page, page.getByRole("listbox", { name: "Nodes of batch" }));
    for (const key of ["Home", "PageDown", "ArrowRight"]) await page.keyboard.press(key);
    await shows(region(page, "Chosen node"), "batch-5 v1.33.4");
    expect(await page.locator("[role=option]").count()).toBe(1003);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    await page.getByRole("searchbox").fill("not ready");
    await expect
      .poll(() => page.locator("[role=option]").allInnerTexts(), { timeout: 60_000 })
      .toEqual([expect.stringContaining("batch-77")]);
  });

  test("says when the cluster is out of reach, and when the connection is lost", async () => {
    const { board, link, close } = await posted({ prod: opened("prod", []) });
    const { page } = await visit(link, { viewport: { width: 360, height: 400 } });
    await isIn(page, "Running");
    await ridesOutOutage(page, {
      press: "Pause",
      cut: () => board.postAway("prod", "Connection refused."),
      mend: () => board.post("prod", opened("prod", [])),
    });
    await region(page, "History").scrollIntoViewIfNeeded();
    await close();
    await shows(page.getByRole("alert"), "open the new link");
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    expect((await page.getByRole("alert").boundingBox()).y).toBeGreaterThanOrEqual(0);
    expect(await button(page, "Pause").isDisabled()).toBe(true);
  });
});
