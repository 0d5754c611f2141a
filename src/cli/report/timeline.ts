import type { PlanReport } from "../../app/plan/report.ts";
import type { Span } from "../../app/plan/timeline.ts";
import { durationText, listOf, plural } from "../../model/reason.ts";
import { WORK } from "../render/plan.ts";
import { html, type Markup, table } from "./html.ts";

const LANE_PX = 20;
const TALLEST_CHART_PX = 320;
/** A narrower bar, as a share of the chart, has no room for its node's name. */
const NAMED_SHARE = 0.06;

/** Each span takes the first lane that is free, so a chart is as tall as the most nodes in flight at once. */
export function lanesOf(spans: readonly Span[]): number[] {
  const freeAt: number[] = [];
  return spans.map(({ startSeconds, endSeconds }) => {
    const free = freeAt.findIndex((seconds) => seconds <= startSeconds);
    const lane = free === -1 ? freeAt.length : free;
    freeAt[lane] = endSeconds;
    return lane;
  });
}

function chart(spans: readonly Span[], lanes: readonly number[], laneCount: number, totalSeconds: number): Markup {
  const lanePx = Math.min(LANE_PX, TALLEST_CHART_PX / laneCount);
  const percent = (seconds: number): string => `${((100 * seconds) / totalSeconds).toFixed(3)}%`;
  const bars = spans.map(({ node, kind, to, startSeconds, endSeconds }, index) => {
    const seconds = endSeconds - startSeconds;
    const top = ((lanes[index] ?? 0) * lanePx).toFixed(1);
    const box = `left:${percent(startSeconds)};width:${percent(seconds)};top:${top}px;height:${(lanePx * 0.92).toFixed(1)}px`;
    const title = `${node}: ${WORK[kind]}, ${to}, ${durationText(startSeconds)} to ${durationText(endSeconds)}`;
    const isNamed = lanePx === LANE_PX && seconds / totalSeconds >= NAMED_SHARE;
    return html`<span class="${kind}" style="${box}" title="${title}">${isNamed && html`<b>${node}</b>`}</span>`;
  });
  const ticks = [0, 1, 2, 3, 4].map((quarter) => html`<span>${durationText((totalSeconds * quarter) / 4)}</span>`);
  return html`<div class="chart" aria-hidden="true" style="height:${Math.ceil(lanePx * laneCount)}px">${bars}</div>
<div class="axis" aria-hidden="true">${ticks}</div>`;
}

function poolSection(pool: string, spans: readonly Span[], totalSeconds: number): Markup {
  const lanes = lanesOf(spans);
  const laneCount = lanes.reduce((most, lane) => Math.max(most, lane + 1), 1);
  const nodes = plural(new Set(spans.map(({ node }) => node)).size, "node");
  const work = listOf([...new Set(spans.map(({ kind }) => WORK[kind]))]);
  const end = spans.reduce((latest, { endSeconds }) => Math.max(latest, endSeconds), 0);
  const when = `${durationText(spans[0]?.startSeconds ?? 0)} to ${durationText(end)}`;
  const rows = spans.map(({ node, kind, from, to, startSeconds, endSeconds }) => [
    ...[node, WORK[kind], from, to],
    ...[startSeconds, endSeconds].map(durationText),
  ]);
  return html`<h3>${pool} <small>${nodes}; ${work}; at most ${laneCount} at once; ${when}</small></h3>
${chart(spans, lanes, laneCount, totalSeconds)}
${table(["Node", "Work", "From", "To", "Start", "End"], rows, "step")}`;
}

export function timelineSection({ timeline, estimate }: PlanReport): Markup {
  if (timeline.length === 0) return html`<p>The rehearsal took no node out of service.</p>`;
  const totalSeconds = timeline.reduce((latest, { endSeconds }) => Math.max(latest, endSeconds), estimate.seconds) || 1;
  const sections = [...new Set(timeline.map(({ pool }) => pool))].map((name) => {
    const spans = timeline.filter(({ pool }) => pool === name);
    return poolSection(name, spans, totalSeconds);
  });
  return html`<p class="faint">A bar is one node's step. Purple marks control-plane components, which need no drain, and removals.</p>
${sections}`;
}
