import fc from "fast-check";
import { expect, it } from "vitest";
import { worldOf } from "../../model/world/world.ts";
import { app, budget, workers } from "../../sim/testing/builders.ts";
import { BudgetQueues } from "./budgetQueues.ts";

const nodes = workers(5);
const names = nodes.map(({ put }) => put.name);
const objects = ["a", "b", "c"].flatMap((name) => app(name, names));
const pods = objects.filter(({ kind }) => kind === "pod").map(({ put }) => put);

const uids = ["budget-a", "budget-b", ...new Set(pods.map(({ owner }) => owner.uid))];

const podChange = fc
  .record({ pod: fc.constantFrom(...pods), node: fc.constantFrom(...names), state: fc.nat(5) })
  .map(({ pod, node, state }) =>
    state === 0
      ? { kind: "pod", drop: pod.uid }
      : { kind: "pod", put: { ...pod, node, ready: state !== 1, terminating: state === 2 } },
  );
const budgetChange = fc
  .tuple(fc.constantFrom("a", "b"), fc.integer({ min: -1, max: 2 }))
  .map(([name, disruptionsAllowed]) =>
    disruptionsAllowed < 0 ? { kind: "budget", drop: `budget-${name}` } : budget(name, { disruptionsAllowed }),
  );
const step = fc.record({
  changes: fc.array(fc.oneof(podChange, budgetChange), { maxLength: 3 }),
  line: fc.subarray(
    nodes.map(({ put }) => put),
    { minLength: 3 },
  ),
  seconds: fc.constantFrom(50, 50, 50, 90),
});

it("answers after any changes as a fresh index would, so that dropping it changes no decision", () => {
  const property = fc.property(fc.array(step, { minLength: 10, maxLength: 20 }), (steps) => {
    const world = worldOf([...nodes, ...objects]);
    const kept = new BudgetQueues(world);
    for (const { changes, line, seconds } of steps) {
      for (const change of changes) world.apply(change);
      const answersOf = (index) => [index.catchUp(line).longerThan(seconds), uids.map((uid) => index.get(uid))];
      expect(answersOf(kept)).toEqual(answersOf(new BudgetQueues(world)));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

it.each([60, 600])(
  "counts and lists the pods in line under a budget of %i pods, in the order of their nodes",
  (count) => {
    const homes = Array.from({ length: count }, (_, index) => names[index % 5]);
    const world = worldOf([
      ...nodes,
      ...app("wide", homes, { startSeconds: 10 }),
      budget("wide", { expectedPods: count, desiredHealthy: count - 4 }),
    ]);
    const queues = new BudgetQueues(world).catchUp([nodes[1].put, nodes[3].put]);
    const queue = queues.get("budget-wide");
    expect(queue).toMatchObject({ podsPerRound: 4, roundSeconds: 10, seconds: count });
    const onEach = (name) => Array.from({ length: count / 5 }, () => name);
    expect([...queues.podsOf(queue)].map(({ node }) => node)).toEqual(["w-2", "w-4"].flatMap(onEach));
  },
);

it("estimates a budget over thousands of pods from some of the nodes, and misses none that is alone in line", () => {
  const many = workers(400);
  const line = many.map(({ put }) => put).sort((a, b) => (a.name < b.name ? -1 : 1));
  const homes = Array.from({ length: 8000 }, (_, index) => line[index % 200].name);
  const world = worldOf([
    ...many,
    ...app("wide", homes, { startSeconds: 10 }),
    budget("wide", { expectedPods: 8000, desiredHealthy: 7990 }),
  ]);
  const queues = new BudgetQueues(world);
  expect(queues.catchUp(line).get("budget-wide").seconds).toBe(8000);
  // Of these nodes only the first has any of the pods.
  expect(queues.catchUp(line.slice(199)).get("budget-wide").seconds).toBe(40);
});
