import { PROFILES, type Profile } from "./fleet.ts";

export function refuse(problem: string): never {
  console.error(problem);
  process.exit(2);
}

/** `1-3,7` is 1, 2, 3 and 7. */
export function numbersIn(option: string, text: string): number[] {
  return text.split(",").flatMap((part) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part) ?? [];
    const length = Number(last) - Number(first) + 1;
    if (!(length > 0)) refuse(`--${option} takes numbers and ranges, such as 1-3,7, not "${part}".`);
    return Array.from({ length }, (_, index) => Number(first) + index);
  });
}

export const profilesIn = (text: string): Profile[] =>
  text
    .split(",")
    .map((name) => PROFILES.find((known) => known === name) ?? refuse(`--profiles takes ${PROFILES}, not "${name}".`));

export function medianOf(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}
