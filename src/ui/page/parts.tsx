import type { ComponentChildren, JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { withAccessIn } from "../../model/printedCommands.ts";
import type { Standing } from "../state/snapshot.ts";
import { Access } from "./session.ts";

const STANDINGS: Readonly<Record<Standing, readonly [word: string, sign: string, tone: string]>> = {
  complete: ["Up to date", "✓", "good"],
  running: ["Running", "▸", "work"],
  blocked: ["Blocked", "!", "warn"],
  paused: ["Paused", "‖", "warn"],
  halted: ["Halted", "✕", "bad"],
  aborting: ["Aborting", "✕", "warn"],
  reversible: ["Reversible", "↶", "warn"],
  undriven: ["Not driven", "!", "warn"],
  idle: ["No run open", "○", "plain"],
  away: ["Out of reach", "?", "bad"],
  unknown: ["Not seen yet", "?", "plain"],
};

export const wordFor = (standing: Standing): string => STANDINGS[standing][0];
export const percent = (part: number, whole: number): string => `${whole > 0 ? (100 * part) / whole : 0}%`;
export const timeOfDay = (at: number): string => new Date(at).toLocaleTimeString();
export const dateAndTime = (at: number): string =>
  new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function Badge({ standing }: { standing: Standing }): JSX.Element {
  const [word, sign, tone] = STANDINGS[standing];
  return (
    <span class={`badge ${tone}`}>
      <span aria-hidden="true">{sign}</span> {word}
    </span>
  );
}

/** Beside the same figures in words. */
export function Meter({ part, whole }: { part: number; whole: number }): JSX.Element {
  return (
    <span class="meter" aria-hidden="true">
      <span style={{ width: percent(Math.min(part, whole), whole) }} />
    </span>
  );
}

export function Card(props: {
  title: string;
  tone?: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class={`card ${props.tone ?? ""}`} aria-label={props.title} tabIndex={-1}>
      <div class="card-head">
        <h2>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  );
}

/** A longer command would wrap in mid-sentence, and run into the next one. */
const LONGEST_INLINE_COMMAND = 36;

/** refit's messages put commands between backticks. Each is led to the cluster that is shown, and all stays text. */
export function Prose({ text }: { text: string }): JSX.Element {
  const pieces = withAccessIn(text, useContext(Access)).split(/`([^`\n]+)`/);
  const standsAlone = (index: number): boolean => (pieces[index]?.length ?? 0) > LONGEST_INLINE_COMMAND;
  const show = (piece: string, index: number): ComponentChildren => {
    if (index % 2 === 1) return <code class={standsAlone(index) ? "alone" : undefined}>{piece}</code>;
    return standsAlone(index - 1) ? piece.replace(/^[.,;]\s*/, "") : piece;
  };
  return <>{pieces.map(show)}</>;
}

export const Remark = ({ text, tone = "faint" }: { text: string; tone?: string }): JSX.Element => (
  <p class={tone}>
    <Prose text={text} />
  </p>
);

/** Those with no value are left out. */
export function Facts({
  facts,
}: {
  facts: readonly (readonly [name: string, value: string | undefined])[];
}): JSX.Element {
  const given = facts.filter(([, value]) => value);
  return (
    <dl class="facts">
      {given.map(([name, value = ""]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <Prose text={value} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** In a narrow window each row becomes a few lines. */
export function Table(props: { name: string; titles: readonly string[]; children: ComponentChildren }): JSX.Element {
  return (
    <table class="wraps" aria-label={props.name}>
      <thead>
        <tr>
          {props.titles.map((title) => (
            <th key={title} scope="col">
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{props.children}</tbody>
    </table>
  );
}

export function Shortened<Item>(props: {
  items: readonly Item[];
  most: number;
  show(item: Item): ComponentChildren;
}): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const { items, most, show } = props;
  return (
    <>
      <ul class="rows">{(isWhole ? items : items.slice(0, most)).map(show)}</ul>
      {items.length > most && (
        <button type="button" class="quiet" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? "Show fewer" : `Show all ${items.length}`}
        </button>
      )}
    </>
  );
}
