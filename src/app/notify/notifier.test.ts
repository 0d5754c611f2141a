import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { beginRun, closeRun } from "../../core/run/runs.ts";
import { listen } from "../../io/hooks/testing/server.ts";
import { RefitError } from "../../model/errors.ts";
import { withAccessIn } from "../../model/printedCommands.ts";
import { specSchema } from "../../model/spec/spec.ts";
import { Notifier } from "./notifier.ts";
import { Told } from "./told.ts";

const SECRET = "T0-secret-path";
const hook = (message = "Hook X blocks") => ({ code: "HookBlocking", objects: ["Hook/X"], message, fix: "Wait." });

function at(seconds, reasons, state = "running") {
  const blocked = { type: "Blocked", status: reasons.length > 0 ? "True" : "False", reason: reasons[0]?.code };
  return { now: seconds * 1000, status: { state, conditions: [blocked] }, reasons };
}

async function rig({ respond = (response) => response.end(), ...webhook } = {}) {
  const [bodies, warnings] = [[], []];
  const server = await listen(({ text }, response) => respond(response, bodies.push(JSON.parse(text))));
  const folder = mkdtempSync(join(tmpdir(), "refit-notify-"));
  onTestFinished(() => server.close().then(() => rmSync(folder, { recursive: true, force: true })));
  const notifications = [{ name: "ops", urlEnv: "REFIT_TEST_UNSET_URL", ...webhook }];
  const spec = specSchema.parse({ name: "prod", version: "v1.34.3", provider: { hosts: {} }, notifications });
  const record = beginRun(undefined, spec, { now: 0, by: "ops@laptop" });
  const start = async (options = {}) => {
    const addressOf = async () => `${server.url}/${SECRET}`;
    const warn = (text) => warnings.push(text);
    const notifier = new Notifier({
      spec,
      before: undefined,
      told: await Told.load(folder),
      addressOf,
      fixForReader: (fix) => withAccessIn(fix, { context: "prod" }),
      warn,
      ...options,
    });
    notifier.follow(record);
    return notifier;
  };
  const interrupted = { result: "interrupted", reasons: [], record };
  return { bodies, warnings, record, start, interrupted, events: () => bodies.map(({ event }) => event) };
}

test("a block is told once it has lasted, and once only, through a pause and a new process", async () => {
  const { start, events, interrupted, bodies } = await rig();
  const first = await start();
  for (const seen of [at(0, [hook()]), at(59, [hook()]), at(60, [])]) first.look(seen);
  await first.close(interrupted);
  expect(events()).toEqual(["Started"]);

  for (const _ of [1, 2]) {
    const each = await start();
    for (const seconds of [100, 160, 900]) each.look(at(seconds, [hook(`Hook X blocks, ${seconds}s left`)]));
    for (const seconds of [901, 2000]) each.look(at(seconds, [], "paused"));
    for (const seconds of [2001, 3000]) each.look(at(seconds, [hook()]));
    await each.close(interrupted);
  }
  expect(events()).toEqual(["Started", "Blocked"]);
  expect(bodies[1]).toMatchObject({ cluster: "prod", simulated: false, reasons: [hook("Hook X blocks, 160s left")] });
});

test("a block that comes back after the run has moved on is news again; one that only flickers is not", async () => {
  const { start, events, interrupted } = await rig({ on: ["Blocked"] });
  const notifier = await start();
  const spell = (from, seconds, reasons) => [from, from + seconds].map((time) => notifier.look(at(time, reasons)));
  spell(0, 60, [hook()]);
  spell(100, 10, []);
  spell(200, 60, [hook()]);
  spell(300, 60, []);
  spell(400, 60, [hook()]);
  await notifier.close(interrupted);
  expect(events()).toEqual(["Blocked", "Blocked"]);
});

test("a run that stops blocked, or on an error, says so once however often it is tried again", async () => {
  const { start, events, record } = await rig({ on: ["Blocked", "Failed"] });
  for (const _ of [1, 2]) {
    await (await start()).close({ result: "blocked", reasons: [hook()], record });
    await (await start()).close({ error: new Error("the disk is full") });
    await (await start()).close({ error: new RefitError("blocked", "Another process has taken over.") });
  }
  expect(events()).toEqual(["Blocked", "Failed"]);
});

test("a run that halts before any node went out has failed", async () => {
  const { start, bodies, record } = await rig({ on: ["Failed"] });
  const reason = { code: "PreparationFailed", objects: ["Node/w-1"], message: "No disk space.", fix: "Free some." };
  const notifier = await start();
  notifier.look(at(0, [reason], "halted"));
  await notifier.close({ result: "halted", reasons: [reason], record });
  expect(bodies).toMatchObject([{ event: "Failed", reasons: [reason] }]);
});

test("a run that another machine began is not announced again", async () => {
  const { start, events, record } = await rig();
  const notifier = await start({ before: { ...record, run: { ...record.run, from: "v1.33.4" } } });
  await notifier.close({ result: "aborted", reasons: [], record: closeRun(record, "aborted", 5000) });
  expect(events()).toEqual(["Finished"]);
});

test("the end of a run says how many nodes were skipped", async () => {
  const { start, bodies, record } = await rig({ on: ["Finished"] });
  const run = { ...record.run, nodesChanged: 7, skipped: ["w-1", "w-2"] };
  const ended = closeRun({ ...record, run }, "completed", 780_000);
  await (await start()).close({ result: "completed", reasons: [], record: ended });
  expect(bodies).toMatchObject([
    { message: "prod: the run to v1.34.3 is complete; 7 nodes changed in 13m, 2 skipped." },
  ]);
});

test.each(["JSON", "Slack"])("a command in a %s message names the cluster, however long its fix", async (format) => {
  const { start, bodies, record } = await rig({ format, on: ["Blocked"] });
  const reasons = [0, 480, 1980].map((length) => ({ ...hook(), fix: `${"x".repeat(length)} \`refit abort\`.` }));
  await (await start()).close({ result: "blocked", reasons, record });
  const commands = JSON.stringify(bodies).match(/`refit[^`]*`?/g);
  expect(commands).toEqual(Array(format === "Slack" ? 2 : 3).fill("`refit abort --context prod`"));
});

test("cluster text makes no mention or link in Slack", async () => {
  const { start, bodies, record } = await rig({ format: "Slack", on: ["Blocked"] });
  const reasons = [hook(`<!channel> & <https://example.invalid|click> ${"<".repeat(600)}`)];
  await (await start()).close({ result: "blocked", reasons, record });
  expect(bodies[0].text).toContain("&lt;!channel&gt; &amp; &lt;https://example.invalid|click&gt;");
  expect(bodies[0].text).not.toMatch(/[<>]|&(?!lt;|gt;|amp;)/);
});

test("a passing fault is tried again, and a refusal is a warning that does not hold the address", async () => {
  const respond = (response, count) => response.writeHead(count === 1 ? 503 : 404).end(`no /${SECRET} here`);
  const { start, events, warnings, interrupted } = await rig({ respond });
  await (await start()).close(interrupted);
  expect(events()).toEqual(["Started", "Started"]);
  expect(warnings).toEqual(["Notification ops missed Started: it answered HTTP 404."]);
});

test.each([
  [undefined, "REFIT_TEST_UNSET_URL is not set"],
  [async () => `file:///${SECRET}`, "its address is not an http:// or https:// URL"],
])("an address that is missing or wrong is only a warning", async (addressOf, why) => {
  const { start, warnings, interrupted } = await rig();
  await (await start({ addressOf })).close(interrupted);
  expect(warnings).toEqual([`Notification ops missed Started: ${why}.`]);
});

test("the spec cannot hold the address itself", () => {
  const parse = (webhook) => specSchema.safeParse({ name: "a", version: "v1.34.3", notifications: [webhook] }).success;
  const url = "https://example.invalid/T0";
  const given = [{ urlEnv: "URL" }, { urlEnv: url }, { url }, { urlSecret: { name: "s", key: url } }, {}];
  expect(given.map((fields) => parse({ name: "ops", ...fields }))).toEqual([true, false, false, false, false]);
});
