import { expect, it } from "vitest";
import { waitsForBatch } from "./batches.ts";

const NOW = 1_000_000;
const tasks = (count, fields) =>
  Array.from({ length: count }, () => ({ pool: "a", stage: "phase", stageAt: 0, ...fields }));
const queued = (count, fields) => tasks(count, { stage: "drain", ...fields });

it.each([
  ["many drains queue, and few places are free", [...queued(100), ...tasks(90)], 10, true],
  ["enough places are free", [...queued(100), ...tasks(75)], 25, false],
  ["few drains queue", [...queued(31), ...tasks(160)], 1, false],
  ["the drains have only just begun", [...queued(100, { stageAt: NOW - 30_000 }), ...tasks(90)], 1, false],
  ["the drains are another pool's", [...queued(100, { pool: "b" }), ...tasks(90)], 1, false],
  ["no other node is about to free a place", queued(199), 1, false],
])("free places wait for a batch only while it costs no time: %s", (_, inFlight, freePlaces, waits) => {
  const view = { now: NOW, tasks: new Map(inFlight.entries()) };
  expect(waitsForBatch(view, { name: "a" }, freePlaces)).toBe(waits);
});
