import type { PlanReport } from "../../app/plan/report.ts";
import { durationText } from "../../model/reason.ts";

const MOST_SHOWN = 3;

/** In whole minutes, since the figures are no more exact than that. */
export function savingsText({ savings = [] }: PlanReport): string {
  const texts = savings.slice(0, MOST_SHOWN).map(({ setting, object, value, seconds }) => {
    const change = `${setting}: ${value}${object ? ` in ${object}` : ""}`;
    return `by an estimated ${durationText(Math.round(seconds / 60) * 60)} with ${change}`;
  });
  return texts.join("; or ");
}
