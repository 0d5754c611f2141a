import { expect, onTestFinished, test, vi } from "vitest";
import { MANY_PODS, PlanDisplay } from "./planDisplay.ts";
import { Screen } from "./terminal/screen.ts";

const FINDING = { code: "BudgetNeverAllows", severity: "blocker", objects: [], message: "It is shut.", fix: "" };

function inPipe(pods) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const written = [];
  const display = new PlanDisplay(new Screen({ write: (text) => written.push(text) }));
  display.begun({ nodes: 40, pods });
  display.checked(() => [FINDING]);
  return { display, text: () => written.join("") };
}

test("a quick plan of a small cluster prints nothing", () => {
  const { display, text } = inPipe(10);
  display.rehearsed();
  display.close();
  vi.advanceTimersByTime(60_000);
  expect(text()).toBe("");
});

test("a large cluster's findings are printed as soon as the checks have ended", () => {
  expect(inPipe(MANY_PODS).text()).toMatch(/^► Found so far.*\n✗ BudgetNeverAllows: It is shut\.\n$/);
});

test("a slow plan prints its findings once, and a line of progress every ten seconds", () => {
  const { display, text } = inPipe(10);
  display.rehearsing({ rehearsal: 1, seconds: 90, nodesDone: 4 });
  vi.advanceTimersByTime(10_000);
  display.rehearsing({ rehearsal: 2, seconds: 30, nodesDone: 1 });
  vi.advanceTimersByTime(10_000);
  expect(text().split("\n").slice(1)).toEqual([
    "✗ BudgetNeverAllows: It is shut.",
    "◎ Rehearsing: 4 of 40 nodes done, 1m30s into the run (10s)",
    "◎ Rehearsing again (round 2): 1 of 40 nodes done, 30s into the run (20s)",
    "",
  ]);
});
