import { expect, it } from "vitest";
import { KINDS } from "./kinds.ts";
import { failureOf } from "./storm.ts";

const BATCH = 25;
const firsts = Array.from({ length: 8 }, (_, index) => 1 + index * BATCH);

it.each(firsts)(
  `under random faults, ${BATCH} seeds from %i break no rule, and complete once it is calm`,
  async (first) => {
    const failures = [];
    for (let seed = first; seed < first + BATCH; seed++) {
      const failure = await failureOf(seed);
      if (failure) failures.push(`${failure.message}\nReplay it with: npm run soak -- ${seed}`);
    }
    expect(failures).toEqual([]);
  },
);

it.each(Object.keys(KINDS).filter((kind) => kind !== "upgrade"))("so do 20 seeds of the kind %s", async (kind) => {
  const failures = [];
  for (let seed = 1; seed <= 20; seed++) {
    const failure = await failureOf(seed, { terse: true, Kind: KINDS[kind] });
    if (failure) failures.push(`${failure.message}\nReplay it with: npm run soak -- ${seed} ${kind}`);
  }
  expect(failures).toEqual([]);
});

it.each([
  [225, "has just been sent a step"],
  [260, "has just been sent a step"],
  [277, "is changed by a run that was resumed"],
  [386, "begins to leave in the same pass"],
])("in held-out storm %i no worker is cordoned while a control-plane node %s", async (seed) => {
  expect(await failureOf(seed, { terse: true, Kind: KINDS["held-out"] })).toBeUndefined();
});

it("storms of the kind held-out do hold nodes", async () => {
  let sawHold = false;
  for (let seed = 1; seed <= 5 && !sawHold; seed++) {
    const storm = new KINDS["held-out"](seed, { terse: true });
    await storm.rage().finally(() => storm.rig.run.kill());
    sawHold = storm.sawHold;
  }
  expect(sawHold).toBe(true);
});
