import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../src/io/hooks/testing/server.ts";
import { examplesIn } from "../docs/testing/files.ts";
import { newcomer } from "./testing/refit.ts";

const SECRET = "T0-secret-path";

/** A user whose commands have a webhook's address in their environment. */
async function withWebhook(respond = (response) => response.end()) {
  const [user, bodies] = [newcomer(), []];
  const server = await listen(({ text }, response) => respond(response, bodies.push(JSON.parse(text))));
  onTestFinished(server.close);
  const refit = (words) => user.type(`HOOK_URL=${server.url}/${SECRET} exec node dist/refit.js ${words}`);
  const example = (name, change) =>
    user.example(name, (spec) => {
      spec.notifications = [{ name: "ops", urlEnv: "HOOK_URL" }];
      change?.(spec);
    });
  return { user, bodies, refit, example };
}

test("a webhook hears of a run's start, block, failure and end, and nothing of a rehearsal", async () => {
  const { user, bodies, refit, example } = await withWebhook();
  const file = example("failure", (spec) => {
    // It lets go once the block has been told.
    const command = ["sh", "-c", 'grep -qs Blocked "$REFIT_STATE_DIR"/simulated/*/notified.json || exit 75'];
    spec.hooks = { commands: [{ name: "review", on: ["BeforeClusterUpgrade"], command }] };
  });
  const ran = [await refit(`plan -f ${file}`)];
  expect(bodies).toEqual([]);
  for (const words of ["apply --yes", "resume", "node retry general-2", "resume"])
    ran.push(await refit(`${words} -f ${file}`));
  expect(ran.map(({ status }) => status)).toEqual([0, 1, 1, 0, 0]);
  expect(bodies).toMatchObject([
    { event: "Started", cluster: "demo-failure", simulated: true, target: "v1.34.3" },
    { event: "Blocked", run: bodies[0].run, reasons: [{ code: "HookBlocking" }] },
    { event: "Failed", reasons: [{ code: "NodeFailed", objects: ["Node/general-2"] }] },
    { event: "Finished", result: "completed", message: expect.stringContaining("7 nodes changed") },
  ]);
  expect(bodies[2].reasons[0].fix).toContain(`\`refit node retry general-2 -f ${file}\``);
  const [, shown] = examplesIn("json").find(([path]) => path === "docs/integrations.md");
  const fieldsOf = (notice) => [Object.keys(notice), Object.keys(notice.reasons[0]).sort()];
  expect(fieldsOf(JSON.parse(shown))).toEqual(fieldsOf(bodies[1]));
  const kept = readdirSync(user.state, { recursive: true }).filter((name) => name.endsWith(".json"));
  const texts = kept.map((name) => readFileSync(join(user.state, name), "utf8"));
  expect(kept).toContain("simulated/demo-failure/record.json");
  expect(JSON.stringify([ran, texts])).not.toContain(SECRET);
});

test("a webhook that never answers does not keep a run from completing", async () => {
  const { refit, example } = await withWebhook(() => {});
  const { status, stderr } = await refit(`apply --yes -f ${example("hooks")}`);
  expect(status).toBe(0);
  expect(stderr).toContain("Notification ops missed Finished: it did not answer in time.");
  expect(stderr).not.toContain(SECRET);
});
