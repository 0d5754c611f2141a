// A RefitCluster's status, from what `refit status` and `refit why` would say and what holds the controller back.

import { z } from "zod";
import { shortened } from "../model/printedCommands.ts";
import { type Finding, isHalt, type Reason } from "../model/reason.ts";
import type { Status } from "../model/report.ts";
import { type CommandAccess, fixFor, withCommandsFor } from "./commands.ts";

const MOST_REASONS = 10;
const MOST_FINDINGS = 20;
const MOST_OBJECTS = 10;
const MOST_CHARACTERS = 2000;

export interface StatusInput {
  readonly generation: number;
  /** Undefined when the cluster could not be looked at. */
  readonly seen?: {
    readonly label: string;
    readonly status: Status;
    readonly reasons: readonly Reason[];
    readonly driver: string | undefined;
  };
  /** Why the controller does not do what the object asks. */
  readonly holds: readonly Reason[];
  readonly findings: readonly Finding[];
  readonly lastRun: LastRun | undefined;
  readonly commandAccess: CommandAccess | undefined;
}

type ConditionText = Pick<ObjectCondition, "type" | "status" | "reason" | "message">;

const brief = <Long extends Reason>({ commandAccess }: StatusInput, reason: Long) => ({
  ...reason,
  objects: reason.objects.slice(0, MOST_OBJECTS),
  message: reason.message.slice(0, MOST_CHARACTERS),
  fix: fixFor(commandAccess, reason.fix),
});

const conditionText = (type: string, holds: boolean, reason: string, message = ""): ConditionText => ({
  type,
  status: holds ? "True" : "False",
  reason,
  message,
});

/** What no waiting cures. */
function stallOf({ holds, seen }: StatusInput): Reason | undefined {
  const failure = seen?.status.state === "halted" && seen.reasons.find(isHalt);
  return holds.find(({ code }) => code !== "ReconcileFailed") ?? (failure || undefined);
}

/** The engine's conditions, and `Reconciling` and `Stalled` as Flux and kstatus read them. */
function conditionTextsOf(input: StatusInput, before: readonly ObjectCondition[]): ConditionText[] {
  const { seen, holds, commandAccess } = input;
  const stall = stallOf(input);
  const cause = stall ?? holds[0];
  const unknown = (old: ConditionText): ConditionText => ({
    ...old,
    status: "Unknown",
    reason: cause?.code ?? "Checking",
    message: "",
  });
  const known: readonly ConditionText[] =
    seen?.status.conditions.map((each) => ({ ...each, message: withCommandsFor(commandAccess, each.message) })) ??
    before.map(unknown);
  const told =
    cause && conditionText("Ready", false, cause.code, `${cause.message} ${fixFor(commandAccess, cause.fix)}`);
  const ready = told ?? known.find(({ type }) => type === "Ready") ?? conditionText("Ready", false, "Checking");
  const isBusy = ready.status !== "True" && !stall;
  return [
    ready,
    conditionText("Reconciling", isBusy, isBusy ? ready.reason : "NotReconciling", isBusy ? ready.message : ""),
    conditionText("Stalled", stall !== undefined, stall?.code ?? "NotStalled", stall && ready.message),
    ...known.filter(({ type }) => !["Ready", "Reconciling", "Stalled"].includes(type)),
  ];
}

function conditionsOf(input: StatusInput, before: readonly ObjectCondition[], now: number): ObjectCondition[] {
  const stamp = new Date(now).toISOString().replace(/\.\d+Z$/, "Z");
  return conditionTextsOf(input, before).map(({ type, status, reason, message }) => ({
    ...{ type, status, reason, message: shortened(message, MOST_CHARACTERS), observedGeneration: input.generation },
    lastTransitionTime: before.find((old) => old.type === type && old.status === status)?.lastTransitionTime ?? stamp,
  }));
}

function countsOf({ label, status: { controlPlane, pools } }: NonNullable<StatusInput["seen"]>): Partial<ObjectStatus> {
  const sum = (count: "updated" | "desired"): number =>
    [controlPlane, ...pools].reduce((n, pool) => n + pool[count], 0);
  return { cluster: label, progress: `${sum("updated")}/${sum("desired")}`, controlPlane, pools: [...pools] };
}

/** Counts that cannot be taken now stay as they were last seen. */
export function objectStatusOf(input: StatusInput, before: ObjectStatus, now: number): ObjectStatus {
  const { generation, seen, holds, findings, lastRun } = input;
  const { cluster, progress, controlPlane, pools } = seen ? countsOf(seen) : before;
  const state = seen?.status.state ?? (holds.length > 0 ? "unknown" : "idle");
  // Its advice, to run `refit apply`, is not for a cluster that has a controller.
  const reasons = [...holds, ...(seen?.reasons ?? []).filter(({ code }) => code !== "NotRunning")];
  return {
    observedGeneration: generation,
    state: stallOf(input) && (state === "idle" || state === "unknown") ? "stalled" : state,
    ...{ cluster, progress, controlPlane, pools, lastRun, driver: seen?.driver },
    reasons: reasons
      .slice(0, MOST_REASONS)
      .map(({ code, objects, message, fix }) => brief(input, { code, objects, message, fix })),
    findings: findings
      .filter(({ severity }) => severity !== "info")
      .slice(0, MOST_FINDINGS)
      .map((finding) => brief(input, finding)),
    conditions: conditionsOf(input, before.conditions ?? [], now),
  };
}

const counts = z.object({
  name: z.string(),
  desired: z.int(),
  replicas: z.int(),
  updated: z.int(),
  ready: z.int(),
  available: z.int(),
  deleting: z.int(),
  versions: z.record(z.string(), z.int()).describe("How many nodes run each kubelet version."),
  componentVersions: z
    .record(z.string(), z.int())
    .optional()
    .describe("How many control-plane nodes have components of each version, while any differs from its kubelet."),
});

const reason = z.object({ code: z.string(), objects: z.array(z.string()), message: z.string(), fix: z.string() });

const condition = z.object({
  type: z.string(),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int(),
  lastTransitionTime: z.string(),
});
export type ObjectCondition = z.output<typeof condition>;

const lastRun = z.object({
  id: z.string(),
  result: z.string(),
  generation: z.int().describe("Of this object, when the run was seen to have ended."),
});
export type LastRun = z.output<typeof lastRun>;

/** A RefitCluster's status. */
export const statusSchema = z.object({
  observedGeneration: z.int().default(-1).describe("The generation that this status is about."),
  cluster: z.string().optional().describe("Where the cluster is, or that it is simulated."),
  state: z.string().optional().describe("idle, running, paused, halted, aborting, stalled or unknown."),
  progress: z.string().optional().describe("Updated nodes over desired ones."),
  driver: z.string().optional().describe("Who holds the open run's Lease."),
  controlPlane: counts.optional(),
  pools: z.array(counts).optional(),
  reasons: z.array(reason).optional().describe("What `refit why` says, after what holds the controller back."),
  findings: z
    .array(reason.extend({ severity: z.string() }))
    .optional()
    .describe("The blockers and warnings of the latest plan."),
  lastRun: lastRun.optional(),
  conditions: z.array(condition).optional(),
});
export type ObjectStatus = z.output<typeof statusSchema>;

/** A status that cannot be read counts as none. */
export const statusIn = ({ status }: { status?: unknown }): ObjectStatus =>
  statusSchema.safeParse(status).data ?? statusSchema.parse({});
