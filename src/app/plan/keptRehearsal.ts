// A rehearsal is a function of its inputs, so `apply` can take over the one that `plan` made. Only the rehearsal is
// kept: every check of the cluster and its hosts is made again for each plan, and can still block it.
import { createHash } from "node:crypto";
import { mkdir, readdir, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import manifest from "../../../package.json" with { type: "json" };
import { fleetOf } from "../../core/index.ts";
import { cacheFolder } from "../../io/stateFolder.ts";
import { readIfThere, writeAtomically } from "../../io/store/files.ts";
import type { AddonStep } from "../../model/addonUpgrades.ts";
import type { Outcome, PlanEviction, Preempted } from "../../model/report.ts";
import { canonicalText, digestOf } from "../../model/revision.ts";
import { isHealthyProbe } from "../../model/world/machines.ts";
import { isFinished } from "../../model/world/podIndex.ts";
import type { World } from "../../model/world/world.ts";
import type { Reach } from "../target/target.ts";
import type { RehearsedView, WholeRehearsal } from "./rehearse.ts";
import type { Finished } from "./timeline.ts";
import type { Assumed } from "./timings.ts";

/** How long a rehearsal is kept, and how long it takes for the age of a pod that is not Ready to stop mattering. */
const HOUR_MS = 3_600_000;

const anyObject = <Shape>() => z.custom<Shape>((value) => typeof value === "object" && value !== null);
const keptSchema = z.object({
  /** The digest covers refit's own version, so a file that matches has this build's format. */
  inputs: z.string(),
  madeAt: z.number(),
  rehearsal: z.object({
    outcome: anyObject<Outcome>(),
    seconds: z.number(),
    prepareSeconds: z.number(),
    wasTight: z.boolean(),
    finished: z.array(anyObject<Finished>()),
    addonSteps: z.array(anyObject<AddonStep>()),
    evictions: z.array(anyObject<PlanEviction>()),
    preempted: z.array(z.tuple([z.string(), anyObject<Preempted>()])),
    placed: z.array(z.string()),
  }),
});
export type Kept = z.output<typeof keptSchema>;

/** One for each cluster, which is known by its state folder. A plan leaves that folder itself alone. */
export const keptFileFor = ({ folder }: Reach): string => join(cacheFolder(), `rehearsal-${digestOf(folder)}`);

/** Whether the same cluster could rehearse differently a little later: a window, a limit or a wait is running. */
function dependsOnTime(view: RehearsedView): boolean {
  const { world, record, now } = view;
  const { pools, notReady } = fleetOf(view);
  if (record.upgrade || record.reversible || notReady.length > 0) return true;
  if ([...pools.values()].some(({ windows, nodeless }) => windows.length + nodeless.length > 0)) return true;
  for (const pod of world.pods.all.values()) {
    if (!pod.ready && !isFinished(pod) && now - pod.createdAt < HOUR_MS) return true;
  }
  return false;
}

/** What the control plane's hosts said, without when they said it. */
const answersIn = ({ probes }: World): unknown =>
  Object.fromEntries(
    [...probes].map(([node, { probe }]) => {
      const { members = [], ...etcd } = probe?.etcdView ?? {};
      const voters = members.map(({ id, node, learner }) => [id, node, learner]);
      return [node, probe ? [isHealthyProbe(probe), etcd, voters] : null];
    }),
  );

/** A digest of all that a rehearsal reads. Undefined when that includes the time, so that no other rehearsal will do. */
export function inputsOf(view: RehearsedView, timings: Assumed): string | undefined {
  if (dependsOnTime(view)) return undefined;
  const { world, record, traits, addons = [] } = view;
  // These say only who asked for the run, when and why.
  const configuration = record.run?.configuration && { ...record.run.configuration, id: "" };
  const run = { ...record.run, id: "", by: "", reason: "", startedAt: 0, settledAt: 0, configuration };
  // A built chunk is named by its contents, which tells apart two builds of one version.
  const program = [manifest.version, import.meta.url];
  const hash = createHash("sha256");
  hash.update(canonicalText([program, { ...record, run }, traits, timings, [...addons], answersIn(world)]));
  for (const change of world.contents()) hash.update(JSON.stringify(change));
  return hash.digest("hex");
}

const checksumOf = (text: string): string => createHash("sha256").update(text).digest("hex");

/** It only saves time, so one that cannot be read counts as none. */
export async function readKept(file: string): Promise<Kept | undefined> {
  try {
    const [checksum, body = ""] = ((await readIfThere(file)) ?? "").split("\n");
    if (checksum !== checksumOf(body)) return undefined;
    const kept = keptSchema.parse(JSON.parse(body));
    return Math.abs(Date.now() - kept.madeAt) < HOUR_MS ? kept : undefined;
  } catch {
    return undefined;
  }
}

export function restored({ rehearsal }: Kept): WholeRehearsal {
  const last = { ...rehearsal, stalls: [], preempted: new Map(rehearsal.preempted), placed: new Set(rehearsal.placed) };
  return { outcome: last.outcome, stalls: [], last, supposes: [] };
}

/** Those of other clusters too, and the drafts that a killed process has left. */
async function removeExpired(folder: string): Promise<void> {
  for (const name of (await readdir(folder)).filter((each) => /^\.?rehearsal-/.test(each))) {
    const file = join(folder, name);
    if (Date.now() - (await stat(file)).mtimeMs >= HOUR_MS) await rm(file, { force: true });
  }
}

/** Keeps a rehearsal that had work to do and met no obstacle. A plan is none the worse if it cannot be written. */
export async function keep(file: string, inputs: string, { outcome, stalls, last }: WholeRehearsal): Promise<void> {
  const isClear = (outcome.result === "completed" || outcome.result === "stopped") && stalls.length === 0;
  if (!isClear || last.finished.length === 0) return;
  const rehearsal = { ...last, preempted: [...last.preempted], placed: [...last.placed] };
  const body = JSON.stringify({ inputs, madeAt: Date.now(), rehearsal });
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
    .then(() => writeAtomically(file, `${checksumOf(body)}\n${body}`))
    .then(() => removeExpired(dirname(file)))
    .catch(() => undefined);
}
