import { plural } from "../../model/reason.ts";
import { withControlsShown } from "../../model/text.ts";

/** Text that is markup already. Only `html` and `trusted` make one, so anything else is escaped. */
export interface Markup {
  readonly markup: string;
}
export type Content = Markup | string | number | false | undefined | readonly Content[];

const escaped = (text: string): string =>
  withControlsShown(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function markupOf(content: Content): string {
  if (content === false || content === undefined) return "";
  if (typeof content !== "object") return escaped(String(content));
  return "markup" in content ? content.markup : content.map(markupOf).join("");
}

const trusted = (markup: string): Markup => ({ markup });

export const html = (parts: TemplateStringsArray, ...values: Content[]): Markup =>
  trusted(parts.map((part, index) => part + markupOf(values[index])).join(""));

/** More rows than this scroll within the page. */
const FEW_ROWS = 12;
/** With more, a phone shows each row as a few lines of titled values. */
const MOST_PHONE_COLUMNS = 4;

/**
 * For a long list. Nothing is folded away, so a search and a printer both find all of it. `size` says that there is
 * more than shows, since many browsers hide their scroll bars.
 */
export const scrolling = (size: string, content: Content): Markup =>
  html`<div class="scrolls" role="region" aria-label="${size}" tabindex="0">${content}</div>
<p class="size">${size} in all. The list scrolls.</p>`;

export function table(titles: readonly string[], rows: readonly (readonly Content[])[], noun = "row"): Markup {
  const head = titles.map((title) => html`<th scope="col">${title}</th>`);
  const isBroad = titles.length > MOST_PHONE_COLUMNS;
  const cellOf = (cell: Content, column: number): Markup =>
    isBroad && column > 0 ? html`<td data-title="${titles[column]}">${cell}</td>` : html`<td>${cell}</td>`;
  const body = rows.map((cells) => html`<tr>${cells.map(cellOf)}</tr>\n`);
  const whole = html`<table class="${isBroad && "broad"}"><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table>`;
  return rows.length > FEW_ROWS ? scrolling(plural(rows.length, noun), whole) : html`<div class="wide">${whole}</div>`;
}

/** refit's messages put commands between backticks. */
export const prose = (text: string): Content =>
  text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 === 1 ? html`<code>${piece}</code>` : piece));

/** Rows with no value are left out. */
export function facts(rows: readonly (readonly [string, Content])[]): Markup {
  return html`<dl>${rows.map(([name, value]) => !!value && html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

export const STYLE = trusted(`
:root { color-scheme: light dark; --ink: #1c2330; --faint: #5b6575; --line: #d9dee6; --ground: #fff; --panel: #f4f6f9;
  --blocker: #b3261e; --warning: #8a5a00; --info: #5b6575; --good: #1a6b3c; --work: #2f6fce; --other: #8a63c9; }
@media screen and (prefers-color-scheme: dark) { :root { --ink: #e4e8ee; --faint: #a0a9b8; --line: #363e4b; --ground: #14181f;
  --panel: #1d232d; --blocker: #ff8a80; --warning: #f0be5c; --info: #a0a9b8; --good: #6fd39a; --work: #6aa2f5; } }
* { box-sizing: border-box; print-color-adjust: exact; }
body { margin: 0 auto; padding: 2rem 1.25rem 4rem; max-width: 64rem; color: var(--ink); background: var(--ground);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.7rem; }
h2 { margin: 2.2rem 0 .6rem; padding-bottom: .3rem; font-size: 1.15rem; border-bottom: 1px solid var(--line); }
h3 { margin: 1.1rem 0 .3rem; font-size: 1rem; }
p { margin: .25rem 0; }
small, .faint, dt { color: var(--faint); font-weight: normal; }
h2, h3 { break-after: avoid; }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.1rem; }
a { color: var(--work); }
ul { margin: 0; padding-left: 1.2rem; }
code, pre { font: .85rem/1.4 ui-monospace, monospace; }
code { color: var(--ink); }
pre { margin: .15rem 0 .5rem; padding: .4rem .6rem; white-space: pre-wrap; background: var(--panel); border: 1px solid var(--line); }
.place::first-letter { text-transform: uppercase; }
.harm { color: var(--blocker); white-space: nowrap; }
dl { display: grid; grid-template-columns: 9rem 1fr; gap: .3rem 1rem; margin: .6rem 0; }
dd { margin: 0; min-width: 0; }
dd > p { margin: 0; }
.verdict, .finding { margin: .6rem 0; padding: .55rem .9rem; background: var(--panel); border-left: 4px solid var(--tone); }
.finding p { white-space: pre-line; }
.objects, .size { font-size: .8rem; color: var(--faint); }
.verdict small { white-space: nowrap; }
.verdict p { font-size: .95rem; }
.verdict { margin: 1.2rem 0; font-size: 1.15rem; }
.verdict strong, .finding strong { color: var(--tone); }
.blocker { --tone: var(--blocker); } .warning { --tone: var(--warning); } .info { --tone: var(--info); }
.good { --tone: var(--good); }
.chart { position: relative; background: var(--panel) linear-gradient(to right, var(--line) 1px, transparent 1px) 0 0 / 25%; }
.chart span { position: absolute; min-width: 2px; overflow: hidden; white-space: nowrap; text-overflow: ellipsis;
  padding: 0 3px; font-size: 11px; line-height: 19px; color: var(--ground); background: var(--work);
  box-shadow: inset -1px 0 var(--ground); }
.chart span:empty { padding: 0; }
/* Nodes' names differ at their ends, so a long one is cut at its start. */
.chart span { direction: rtl; text-align: left; }
.chart b { font-weight: normal; direction: ltr; unicode-bidi: embed; }
.chart .components, .chart .remove, .chart .forget { background: var(--other); }
.axis { display: flex; justify-content: space-between; font-size: .8rem; color: var(--faint); }
.axis span { width: 0; display: flex; justify-content: center; white-space: nowrap; }
.axis :first-child { justify-content: start; } .axis :last-child { justify-content: end; }
@media screen {
  .wide { overflow-x: auto; }
  .scrolls { max-height: 65vh; overflow: auto; padding: 0 .5rem; border: 1px solid var(--line); }
  .finding .scrolls { max-height: 5rem; }
  .axis + .scrolls { max-height: 14rem; }
  th { position: sticky; top: 0; background: var(--ground); }
}
table { width: 100%; border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .8rem .2rem 0; text-align: left; border-bottom: 1px solid var(--line); overflow-wrap: normal; }
td:first-child { overflow-wrap: anywhere; min-width: 5rem; }
@media (max-width: 34rem) { dl { grid-template-columns: 1fr; gap: 0; } dd { margin-bottom: .5rem; }
  table { font-size: .8rem; } th, td { padding-right: .4rem; } }
@media screen and (max-width: 34rem) {
  .broad thead, .broad td:empty, .chart b { display: none; }
  .broad tr { display: flex; flex-wrap: wrap; gap: 0 .8rem; padding: .3rem 0; border-bottom: 1px solid var(--line); }
  .broad td { padding: 0; border: 0; overflow-wrap: anywhere; }
  .broad td:first-child { width: 100%; font-weight: bold; }
  td[data-title]::before { content: attr(data-title) " "; color: var(--faint); }
}
@media print {
  :root { font-size: 13px; }
  body { padding: 0; max-width: none; font-size: 12px; }
  nav, .size { display: none; }
  tr, .chart, .verdict { break-inside: avoid; }
  td { overflow-wrap: anywhere; }
}
`);
