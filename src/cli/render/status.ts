import type { HostLog, StepLog } from "../../app/logs.ts";
import type { Look, Staleness } from "../../app/look.ts";
import { durationText } from "../../model/reason.ts";
import type { PoolStatus, Status } from "../../model/report.ts";
import { heading, type Line, paragraph, type Span, sections, table, toned } from "../terminal/lines.ts";
import { timeText } from "./reasons.ts";

export const poolsOf = ({ controlPlane, pools }: Status): PoolStatus[] => [controlPlane, ...pools];

const tallyText = (counts: Readonly<Record<string, number>>): string =>
  Object.entries(counts)
    .map(([what, count]) => `${count} × ${what}`)
    .join(", ");

/** The plan's time runs out before the run does when its last work is late. */
export const timeLeftText = (seconds: number): string =>
  seconds > 0 ? `about ${durationText(seconds)} left` : "past its planned end";

const versionsText = ({ versions, componentVersions }: PoolStatus): string =>
  componentVersions
    ? `kubelets ${tallyText(versions)}; components ${tallyText(componentVersions)}`
    : tallyText(versions);

function timeLines({ time, status, driver }: Look): Line[] {
  if (!time) return [];
  const { elapsedSeconds, leftSeconds } = time;
  const isMoving = status.state === "running" && driver !== undefined;
  const left = leftSeconds !== undefined && isMoving ? `, ${timeLeftText(leftSeconds)}` : "";
  return [`Open for ${durationText(elapsedSeconds)}${left}.`];
}

function poolRow(pool: PoolStatus): Span[] {
  const { name, desired, replicas, updated, ready, available, deleting, osImages } = pool;
  const counts = [desired, replicas, updated, ready, available, deleting].map(String);
  return [name, ...counts, versionsText(pool), ...(osImages ? [tallyText(osImages)] : [])];
}

function headline({
  status: { cluster, state, complete, target, step, reversible, errandsOnly },
  driver,
  stale,
  reasons,
}: Look): string {
  if (reasons.some(({ code }) => code === "ClusterDeleting")) return `${cluster} is being deleted.`;
  if (state === "idle" && reversible?.state === "reversible")
    return `${cluster} waits to be finalized at ${reversible.version}, or rolled back to ${reversible.from}.`;
  if (state === "idle")
    return complete
      ? `${cluster} is up to date at ${target}.`
      : `${cluster} differs from its spec (${target}); no run is open.`;
  if (errandsOnly)
    return `${cluster} has a run open that only drains or returns nodes; ${driver ? `${driver} drives it` : "no process is driving it"}.`;
  const via = step && step !== target ? ` by way of ${step}` : "";
  const run = `${cluster} is on its way to ${target}${via}`;
  if (state === "running" && stale) return `${run}.`;
  if (state === "running")
    return driver ? `${run}, driven by ${driver}.` : `${run}, but no process is driving the run.`;
  return `${run}; the run is ${state}.`;
}

export function inFlightRows({ inFlight }: Status, now: number): Span[][] {
  return inFlight.map(({ node, pool, doing, startedAt, failed }) => [
    node,
    pool,
    toned("faint", durationText((now - startedAt) / 1000)),
    failed ? toned("bad", doing) : doing,
  ]);
}

function heldOutLines({ heldOut }: Status): Line[] {
  const rows = heldOut?.map(({ node, by, since, reason = "", cordoned }) => [
    cordoned ? node : toned("bad", `${node} (uncordoned)`),
    by,
    since && timeText(Date.parse(since)),
    reason,
  ]);
  return rows ? table([heading("HELD OUT", "BY", "SINCE", "REASON"), ...rows]) : [];
}

export function statusLines(look: Look, width: number): Line[] {
  const { status, now } = look;
  const os = status.controlPlane.osImages ? ["OS"] : [];
  const titles = heading("POOL", "DESIRED", "NODES", "UPDATED", "READY", "AVAILABLE", "DELETING", "VERSIONS", ...os);
  const flying = inFlightRows(status, now);
  const notable = status.conditions.filter(({ type, status: holds }) =>
    type === "Blocked" || type === "Paused" || type === "Reversible"
      ? holds === "True"
      : (type === "Available" || type === "CountsAgree") && holds === "False",
  );
  return sections(
    [...paragraph("", headline(look), width), ...timeLines(look)],
    table([titles, ...poolsOf(status).map(poolRow)]),
    flying.length > 0 ? table([heading("NODE", "POOL", "FOR", "DOING"), ...flying]) : [],
    heldOutLines(status),
    notable.flatMap(({ reason, message }) =>
      paragraph(toned("warn", "◎ "), message ? `${reason}: ${message}` : reason, width),
    ),
  );
}

function hostRow({ node, latest, error }: HostLog): Span[] {
  return [node, latest ? `${latest.name} ${latest.state}` : (error ?? "no steps yet")];
}

export function staleLines(stale: Staleness | undefined, width: number): Line[] {
  if (!stale) return [];
  const text = `STALE: this is from the local journal of ${timeText(Date.parse(stale.since))}. ${stale.error}`;
  const hosts =
    stale.hosts.length > 0 ? table([heading("HOST", "LATEST STEP, ASKED NOW"), ...stale.hosts.map(hostRow)]) : [];
  return sections(paragraph(toned("warn", "! "), text, width), hosts);
}

export function logLines(logs: readonly StepLog[]): Line[] {
  if (logs.length === 0) return ["refit has run no step on this host."];
  const tones = { running: "accent", succeeded: "good", failed: "bad" } as const;
  const stepLines = ({ name, state, startedAt, output }: StepLog): Line[] => [
    [toned("strong", name), " ", toned(tones[state], state), toned("faint", `, started ${timeText(startedAt)}`)],
    ...(output.trim() ? paragraph("  ", output, Number.POSITIVE_INFINITY) : []),
  ];
  return sections(...logs.toReversed().map(stepLines));
}
