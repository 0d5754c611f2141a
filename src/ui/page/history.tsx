import type { JSX } from "preact";
import { isErrandRun, kindOf, resultText, versionsText } from "../../model/history.ts";
import { durationText, plural } from "../../model/reason.ts";
import type { PastRun } from "../../model/record.ts";
import { Card, dateAndTime, Prose, Table } from "./parts.tsx";

const TITLES = ["Started", "Run", "Result", "Changed", "By"];

/** Maintenance alone takes the cluster to no version. */
function changeOf(run: PastRun): string {
  const { from, to, work } = run;
  const isMove = !isErrandRun(run) && (!work || (from !== undefined && from !== to));
  return [isMove && versionsText(from, to), work].filter(Boolean).join("; ");
}

export function History({ runs }: { runs: readonly PastRun[] }): JSX.Element {
  if (runs.length === 0) {
    return (
      <Card title="History">
        <p class="faint">No run has ended yet.</p>
      </Card>
    );
  }
  return (
    <Card title="History">
      <Table name="Past runs" titles={TITLES}>
        {runs.map((run) => (
          <tr key={run.id}>
            <td class="short">{dateAndTime(run.startedAt)}</td>
            <td>
              {kindOf(run)} <Prose text={changeOf(run)} />
            </td>
            <td class={resultText(run) === "completed" ? "good" : "warn"}>{resultText(run)}</td>
            <td class="short">{`${plural(run.nodesChanged, "node")} in ${durationText((run.endedAt - run.startedAt) / 1000)}`}</td>
            <td>
              {run.by} <span class="faint">{run.reason}</span>
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
