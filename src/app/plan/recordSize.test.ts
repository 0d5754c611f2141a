import { expect, test } from "vitest";
import { beginRun } from "../../core/run/runs.ts";
import { START, specOf } from "../../sim/testing/builders.ts";
import { recordSizeFindings } from "./recordSize.ts";

/** 5,000 nodes, 500 at a time, with a Deployment and an old ReplicaSet beside each controller that has pods. */
function codesFor(controllers) {
  const world = { nodes: { size: 5000 }, workloads: { size: 3 * controllers }, pods: { controllers } };
  const waveOf = (index) => Math.floor(index / 500);
  const finished = Array.from({ length: 5000 }, (_, index) => ({
    startSeconds: 100 * waveOf(index),
    endSeconds: 100 * waveOf(index) + 99,
  }));
  const record = beginRun(undefined, specOf(), { now: START, by: "tester" });
  return recordSizeFindings({ world, record }, finished).map(({ code }) => code);
}

test("the record of a 5,000-node cluster fits, unless it has very many controllers with pods", () => {
  expect(codesFor(20_000)).toEqual([]);
  expect(codesFor(30_000)).toEqual(["RecordTooLarge"]);
});
