import type { Planned } from "../../app/plan/plan.ts";
import type { PlanReport } from "../../app/plan/report.ts";
import { durationText, type Finding, plural } from "../../model/reason.ts";
import { howText, moveText, whenText } from "../render/addonSteps.ts";
import { orderTexts } from "../render/addons.ts";
import { hasWork, movesText, poolText, rebootsText } from "../render/consequences.ts";
import {
  chosenText,
  dueText,
  keptText,
  noReturnText,
  paceText,
  pathText,
  supposesText,
  timeTakenText,
  timingsText,
  verdictText,
  workText,
} from "../render/plan.ts";
import { timeText } from "../render/reasons.ts";
import { savingsText } from "../render/savings.ts";
import { isUnchecked, uncheckedText } from "../render/unchecked.ts";
import { hostWorkSection, policySection, workloadsSection } from "./consequences.ts";
import { type Content, facts, html, type Markup, prose, STYLE, scrolling, table } from "./html.ts";
import { timelineSection } from "./timeline.ts";

const MOST_OPEN_PER_CODE = 10;
const FEW_OBJECTS = 12;

function findingCard({ code, severity, message, fix, objects: all, waived }: Finding): Markup {
  const objects = all.filter((object) => !object.startsWith("Check/"));
  const names = objects.length > 0 && html`<p class="objects">${objects.join(", ")}</p>`;
  return html`<div class="finding ${waived ? "warning" : severity}">
<p><strong>${waived ? "waived" : severity} · ${code}</strong></p><p>${prose(message)}</p><p class="faint">→ ${prose(fix)}</p>
${objects.length > FEW_OBJECTS ? scrolling(plural(objects.length, "object"), names) : names}</div>`;
}

/** A widespread fault scrolls by itself, so that it does not bury the others. */
function findingCards(findings: readonly Finding[]): Content {
  return [...new Set(findings.map(({ code }) => code))].map((code) => {
    const cards = findings.filter((finding) => finding.code === code).map(findingCard);
    return cards.length > MOST_OPEN_PER_CODE ? scrolling(`${cards.length} findings of ${code}`, cards) : cards;
  });
}

/** Those of less weight come with the assumptions. */
const isAside = (finding: Finding): boolean => isUnchecked(finding) && finding.severity === "info";

function findingsSection({ findings }: PlanReport): Content {
  const shown = findings.filter((finding) => !isAside(finding));
  const groups = ["blocker", "waived", "warning", "info"].map((rank) =>
    shown.filter(({ waived, severity }) => (waived ? "waived" : severity) === rank),
  );
  return shown.length > 0 ? groups.map(findingCards) : html`<p>None.</p>`;
}

function addonStepsSection({ addonSteps = [] }: PlanReport): Content {
  const rows = addonSteps.map((step) => [
    ...[step.addon, moveText(step), whenText(step), html`<code>${howText(step)}</code>`],
    ...[step.startSeconds, step.endSeconds].map(durationText),
  ]);
  return rows.length > 0 && table(["Add-on", "Version", "When", "How", "Start", "End"], rows);
}

function assumptionsSection(plan: PlanReport): Markup {
  const assumed = facts([
    ["Times", timingsText(plan)],
    ["Hooks and gates", "They let go at once in a rehearsal, so any time that they hold the run comes on top."],
    ["Workloads", "They stay as they are now, and their pods start as fast as they last did."],
    ["Checks", !plan.findings.some(isUnchecked) && "Every check that applies was made."],
  ]);
  return html`${assumed}${plan.findings.filter(isAside).map(findingCard)}`;
}

function verdictBox(plan: PlanReport): Markup {
  const warnings = plan.findings.filter(({ severity }) => severity === "warning").length;
  const waived = plan.findings.filter((finding) => finding.waived).length;
  const unchecked = uncheckedText(plan.findings);
  const isClean = plan.rehearsed && plan.supposes.length === 0 && !unchecked && warnings + waived === 0;
  return html`<div class="verdict ${!plan.ok ? "blocker" : isClean ? "good" : "warning"}"><strong>${verdictText(plan)}</strong>
<small>${plural(warnings, "warning")}${waived > 0 && `, ${waived} waived`}</small>${unchecked && html`<p>${unchecked}</p>`}</div>`;
}

function sectionsOf(plan: PlanReport): Markup {
  const all: [id: string, title: string, body: Content][] = [
    ["findings", "Findings", findingsSection(plan)],
    ["workloads", "Workloads that move", workloadsSection(plan)],
    ["hosts", "What runs as root", hostWorkSection(plan)],
    ["addons", "Add-on upgrades", addonStepsSection(plan)],
    ["policy", "Limits, hooks and gates", policySection(plan)],
    ["timeline", "Timeline", timelineSection(plan)],
    ["assumed", "Assumed, and not checked", assumptionsSection(plan)],
  ];
  const shown = all.filter(([, , body]) => body);
  return html`<nav>${shown.map(([id, title]) => html`<a href="#${id}">${title}</a>`)}</nav>
${shown.map(([id, title, body]) => html`<h2 id="${id}">${title}</h2>${body}\n`)}`;
}

/** One page that needs no script and fetches nothing. `label` names the cluster, and `at` is when it was looked at. */
export function reportPage(
  { report: plan, order }: Pick<Planned, "report" | "order">,
  label: string,
  at: number,
): string {
  const hasSteps = plan.timeline.length > 0;
  const summary = facts([
    ["Path", pathText(plan)],
    ["Only", chosenText(plan)],
    ["Work", workText(plan)],
    ["Due", dueText(plan)],
    ["Add-ons", plan.addonsNeeded && orderTexts(plan.addonsNeeded, plan.path).map((text) => html`<p>${text}</p>`)],
    ["Pools", plan.pools.map((pool) => html`<p><strong>${pool.name}</strong>: ${poolText(pool)}</p>`)],
    ["Reboots", hasWork(plan) && rebootsText(plan)],
    ["Moves", movesText(plan)],
    ["Time", hasSteps && timeTakenText(plan)],
    ["No undo", noReturnText(plan)],
    ["Supposes", hasSteps && supposesText(plan)],
    ["Pace", hasSteps && paceText(plan)],
    ["Faster", savingsText(plan)],
    ["Windows", plan.windows.length > 0 && plan.windows.map((window) => html`<p>${window}</p>`)],
    ["Kept", keptText(plan)],
    ["Reason", order.reason],
    ["Stops after", order.stopAfter],
    ["Waivers", order.accepted?.join(", ")],
  ]);
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Plan for ${plan.cluster}</title><style>${STYLE}</style></head><body>
<h1>Plan for ${plan.cluster}</h1><p class="faint">${label}, rehearsed at ${timeText(at)}</p>
${verdictBox(plan)}
${summary}
${sectionsOf(plan)}
</body></html>
`.markup;
}
