import type { JSX } from "preact";
import { durationText, type Reason } from "../../model/reason.ts";
import type { Seen } from "../state/snapshot.ts";
import { Card, Prose, Remark, Shortened } from "./parts.tsx";

const MOST_OF_A_KIND = 3;
const MOST_IN_FLIGHT = 8;

type Flag = readonly [words: string, tone: "cause" | "blocker" | "plain"];

/** Reasons of one code stand together, so that many of a kind hide no other. */
export function Reasons({
  reasons,
  flagOf,
}: {
  reasons: readonly Reason[];
  flagOf?(code: string): Flag | undefined;
}): JSX.Element {
  const kinds = [...new Set(reasons.map(({ code }) => code))].map((code) => {
    const own = reasons.filter((reason) => reason.code === code);
    const [sharedFix, otherFix] = new Set(own.map(({ fix }) => fix));
    const show = ({ message, fix }: Reason): JSX.Element => (
      <li>
        <Prose text={message} />
        {otherFix !== undefined && <Fix text={fix} />}
      </li>
    );
    const [words, tone = "plain"] = flagOf?.(code) ?? [];
    return (
      <li key={code} class={`reason is-${tone}`}>
        <span class="code">
          {code} {words && <span class="flag">{words}</span>}
        </span>
        <Shortened items={own} most={MOST_OF_A_KIND} show={show} />
        {otherFix === undefined && <Fix text={sharedFix ?? ""} />}
      </li>
    );
  });
  return <ul class="rows">{kinds}</ul>;
}

const Fix = ({ text }: { text: string }): JSX.Element | null => (text ? <Remark text={text} tone="fix" /> : null);

/** Nodes in progress have a card of their own, and so has a reversible upgrade. */
export function Waiting({ seen: { reasons, moreReasons, status } }: { seen: Seen }): JSX.Element {
  const shown = reasons.filter(({ code }) => code !== "NodeInProgress" && code !== "Reversible");
  const rest =
    status.inFlight.length > 0
      ? "Only the nodes in flight."
      : reasons.length > 0
        ? "A decision on the reversible upgrade."
        : "Nothing.";
  const causes = status.conditions
    .filter(({ type, status }) => (type === "Blocked" || type === "Paused") && status === "True")
    .map(({ reason }) => reason);
  return (
    <Card title="Waiting for">
      {shown.length === 0 && <p class="faint">{rest}</p>}
      <Reasons reasons={shown} flagOf={(code) => (causes.includes(code) ? ["holds the run", "cause"] : undefined)} />
      {moreReasons > 0 && <Remark text={`\`refit why\` lists ${moreReasons} more.`} />}
    </Card>
  );
}

/** Failed nodes have a card of their own. */
export function InFlight({ seen: { status, now } }: { seen: Seen }): JSX.Element | null {
  const working = status.inFlight.filter(({ failed }) => !failed);
  if (working.length === 0) return null;
  return (
    <Card title="In flight" aside={<span class="faint">{working.length}</span>}>
      <Shortened
        items={working}
        most={MOST_IN_FLIGHT}
        show={({ node, doing, startedAt }) => (
          <li key={node} class="flight">
            <span class="cell working" aria-hidden="true" />
            <strong>{node}</strong>
            <span class="faint">{durationText((now - startedAt) / 1000)}</span>
            <span class="doing">{doing}</span>
          </li>
        )}
      />
    </Card>
  );
}
