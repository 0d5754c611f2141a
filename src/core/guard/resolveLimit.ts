import type { Limit } from "../../model/spec/scalars.ts";

/** A number of nodes, or a percentage of `size`, as a number of nodes. */
export function resolveLimit(limit: Limit, size: number, round: (value: number) => number): number {
  return typeof limit === "number" ? limit : round((Number.parseInt(limit, 10) * size) / 100);
}
