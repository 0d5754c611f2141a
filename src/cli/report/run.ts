import { type RunStory, resultText } from "../../model/history.ts";
import { nodeRows, runFacts, workRows } from "../render/history.ts";
import { type Content, facts, html, STYLE, table } from "./html.ts";

const section = (title: string, [titles = [], ...rows]: readonly string[][]): Content =>
  rows.length > 0 && html`<h2>${title}</h2>${table(titles, rows)}`;

/** One page that needs no script and fetches nothing. `label` names the cluster. */
export function runPage(run: RunStory, label: string): string {
  const result = resultText(run);
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Run ${run.id}</title><style>${STYLE}</style></head><body>
<h1>Run ${run.id}</h1><p class="faint">${label}</p>
<p class="verdict ${result === "completed" ? "good" : "warning"}"><strong>${run.kind}: ${result}</strong></p>
${facts(runFacts(run))}
${section("Steps by pool", workRows(run.works))}
${section("Steps by node", nodeRows(run.nodes))}
${run.missing && html`<p class="faint">${run.missing}</p>`}
</body></html>
`.markup;
}
