import { expect, test } from "vitest";
import { beginRun, closeRun } from "../core/run/runs.ts";
import { specSchema } from "../model/spec/spec.ts";
import { runEndedEvent } from "./events.ts";

test.each([
  ["completed", [], "RunCompleted", "completed"],
  ["completed", ["w-1", "w-2"], "RunCompleted", "completed, 2 skipped"],
  ["aborted", ["w-1"], "RunAborted", "aborted, 1 skipped"],
])("the Event of a run that is %s and skipped %j", (result, skipped, reason, text) => {
  const spec = specSchema.parse({ name: "prod", version: "v1.34.3" });
  const record = beginRun(undefined, spec, { now: 0, by: "test" });
  const ended = closeRun({ ...record, run: { ...record.run, skipped } }, result, 1);
  expect(runEndedEvent(ended, result)).toMatchObject({ reason, message: `Run ${record.run.id} has ended: ${text}.` });
});
