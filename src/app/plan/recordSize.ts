// A record that outgrew its ConfigMap would strand the run half-way, so its largest size is worked out beforehand.

import { MOST_IN_BASELINE, type View } from "../../core/index.ts";
import { CONFIG_MAP_BYTES, packedBytes } from "../../io/kube/store.ts";
import { MOST_LINES, MOST_TROUBLED_LINES } from "../../model/details.ts";
import { CONTROL_PLANE, poolRef } from "../../model/names.ts";
import { type Finding, listOf } from "../../model/reason.ts";
import { storedForm } from "../../model/recordFormat.ts";
import type { Finished } from "./timeline.ts";

/**
 * What a run may add to the record that it opens with, in bytes after compression. Templates add nothing: all that
 * the run will adopt are in the spec already, and each is stored once.
 */
const GROWTH = {
  /** Messages of holds, failures and stuck drains, and the run's entry in the history. */
  run: 48 * 1024,
  /** What it has adopted, and its lanes in the timeline. */
  pool: 300,
  /** Its name among those that are stuck, skipped or swapped. */
  node: 24,
  /** Of a controller that has pods: its place among those that the run has moved. */
  controller: 25,
  /** Its UID in the baseline. */
  inBaseline: 24,
  taskInFlight: 200,
  /** A line of the run's details. */
  task: 24,
};

/** Smaller templates are not worth naming. */
const NOTABLE_BYTES = 16 * 1024;

const kibibytes = (bytes: number): string => `${Math.ceil(bytes / 1024)} KiB`;

function mostInFlight(finished: readonly Finished[]): number {
  const starts = finished.map(({ startSeconds }) => startSeconds).sort((a, b) => a - b);
  const ends = finished.map(({ endSeconds }) => endSeconds).sort((a, b) => a - b);
  let [most, ended] = [0, 0];
  for (const [index, start] of starts.entries()) {
    while ((ends[ended] ?? start) < start) ended++;
    most = Math.max(most, index + 1 - ended);
  }
  return most;
}

/** `view` has the record with the run opened, and `finished` the tasks of its rehearsal. */
export function recordSizeFindings({ record, world }: View, finished: readonly Finished[]): Finding[] {
  const { spec } = record;
  const pools = [{ ...spec.controlPlane, name: CONTROL_PLANE }, ...spec.pools];
  const opening = packedBytes(JSON.stringify(storedForm(record)));
  // A Deployment is on record only as its ReplicaSets, and of those only the ones that have pods.
  const { controllers } = world.pods;
  const growth =
    GROWTH.run +
    GROWTH.pool * pools.length +
    GROWTH.node * world.nodes.size +
    GROWTH.controller * controllers +
    GROWTH.inBaseline * 2 * Math.min(controllers, MOST_IN_BASELINE) +
    GROWTH.task * Math.min(finished.length, MOST_LINES + MOST_TROUBLED_LINES) +
    GROWTH.taskInFlight * mostInFlight(finished);
  const excess = opening + growth - CONFIG_MAP_BYTES;
  if (excess <= 0) return [];
  const large = pools.filter(({ template }) => JSON.stringify(template).length >= NOTABLE_BYTES);
  const names = large.map(({ name }) => name);
  const needs = `${kibibytes(opening)} for the spec and the templates that a rollback needs, and ${kibibytes(growth)} for the run's progress`;
  return [
    {
      code: "RecordTooLarge",
      severity: "blocker",
      objects: names.map(poolRef),
      message: `The run's record would not fit the 1024 KiB of ConfigMap kube-system/refit: compressed, it needs ${needs}.`,
      fix:
        names.length > 0
          ? `Take ${kibibytes(excess)} or more, as compressed, out of the templates of ${listOf(names)}: have template.commands download large files, or put them in the machine's image.`
          : `Save ${kibibytes(excess)}: shorten the spec, or let fewer nodes go at once with --max-unavailable and --max-surge.`,
    },
  ];
}
