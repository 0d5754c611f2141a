// Downloads: hosts fetch a version's packages and images before any node goes out for it.

import { isHeldOut } from "../../model/heldOut.ts";
import { CONTROL_PLANE } from "../../model/names.ts";
import { listOf } from "../../model/reason.ts";
import type { Goal, Step, Task } from "../../model/record.ts";
import { isOlder } from "../../model/version.ts";
import { needsVersion } from "../cluster/drift/version.ts";
import { adoptedBy, fleetOf, goalAt } from "../cluster/pools.ts";
import { isChosen } from "../cluster/selection.ts";
import { Memo } from "../memo.ts";
import type { Pass } from "../pass.ts";
import { notePreparation } from "../run/durations.ts";
import { minorsPassed } from "./path.ts";
import {
  type Failure,
  halt,
  type Preparation,
  preparingReason,
  progressOf,
  pursue,
  restartStage,
} from "./preparation.ts";
import { isHeld } from "./reversible.ts";

/** Thousands of hosts at once would swamp a mirror or a registry. */
const MOST_AT_ONCE = 64;
/** More workers than this that cannot download point to a cause that they share, such as a missing package. */
const TOLERATED = { share: 0.1, most: 100 };
const SLOW_MS = 60_000;
const MOST_NAMED = 10;

interface Download extends Preparation {
  readonly node: string;
  readonly version: string;
  readonly controlPlane: boolean;
}

/** In `run.passed`, for a worker that downloads again when its turn comes. */
const owedMark = (node: string): string => `unprepared/${node}`;

function downloadOf(
  pass: Pass,
  id: string,
  node: string,
  controlPlane: boolean,
  goal: Omit<Goal, "revision">,
): Download {
  const { version, template } = goal;
  const via = minorsPassed(pass, node, version);
  const runs = pass.world.nodes.get(node)?.kubeletVersion ?? version;
  const inStep = pass.record.upgrade?.step;
  const wayBack = {
    ...(isOlder(version, runs) && { goesBack: true }),
    ...(controlPlane && inStep && isHeld(pass, inStep) && { reversibleFrom: inStep.from }),
  };
  const step = { id, node, name: "prepare", controlPlane, version, via, first: false, template, ...wayBack };
  const title = `the step "prepare" on ${node}, which fetches what ${version} needs`;
  return { key: `${id}/${node}`, action: { kind: "step", step }, title, node, version, controlPlane };
}

/** Each node then needs the step's images before the control plane moves, or it loses pods such as kube-proxy. */
const needsImagesEverywhere = ({ traits }: Pass, step: Step): boolean =>
  traits.pushesImages === true && step.from !== step.version;

/** For the workers that fetch nothing else of the step's version. */
function imagesFor(pass: Pass, { version }: Step, others: readonly Download[]): Download[] {
  const served = new Set([
    ...pass.run.skipped,
    ...fleetOf(pass).heldOut.map(({ name }) => name),
    ...others.flatMap((each) => (each.version === version ? each.node : [])),
  ]);
  const id = `images-${version.replaceAll(/\W/g, "-")}-${pass.record.epoch}`;
  const nodes = fleetOf(pass).workers.flatMap((pool) =>
    pool.nodes.filter(({ name, ready }) => ready && !served.has(name)),
  );
  return nodes.map(({ name: node }) => {
    const step = {
      id,
      node,
      name: "prepare",
      controlPlane: false,
      version,
      imagesOnly: true,
      first: false,
      template: {},
    };
    const title = `the step "prepare" on ${node}, which brings the images of ${version}`;
    return { key: `${id}/${node}`, action: { kind: "step", step }, title, node, version, controlPlane: false };
  });
}

/** The control plane's come first. */
function listDownloads(pass: Pass, step: Step): Download[] {
  const { controlPlane, workers } = fleetOf(pass);
  const pools = [controlPlane, ...(step.workers ? workers : [])].filter((pool) => !pool.replaces && !pool.deferred);
  const downloads = pools.flatMap((pool) => {
    const goal = goalAt(pool, step.version);
    const id = `prepare-${goal.version.replaceAll(/\W/g, "-")}-${pass.record.epoch}`;
    return pool.nodes
      .filter(
        (node) =>
          node.ready && !isHeldOut(node) && needsVersion(node, pool, goal) && !pass.run.skipped.includes(node.name),
      )
      .filter((node) => isChosen(pass.run, node, pool.name))
      .map(({ name }) => downloadOf(pass, id, name, pool.controlPlane, goal));
  });
  return needsImagesEverywhere(pass, step) ? [...downloads, ...imagesFor(pass, step, downloads)] : downloads;
}

const downloadLists = new Memo<readonly Download[]>();

/** Hosts fetch in waves, so a large cluster would list them all anew in hundreds of passes. */
function downloadsFor(pass: Pass, step: Step): readonly Download[] {
  const { record, run, traits } = pass;
  const inputs = [
    fleetOf(pass),
    step,
    isHeld(pass, step),
    record.epoch,
    run.skipped,
    run.selection,
    traits.pushesImages,
  ];
  return downloadLists.get(pass.world, "", inputs, () => listDownloads(pass, step));
}

/** `begun` are those of `pending` that have been asked for. */
function awaitDownloads(pass: Pass, version: string, pending: readonly Download[], begun: readonly Download[]): false {
  const firsts = pending.slice(0, MOST_AT_ONCE).filter((download) => !begun.includes(download));
  const next = firsts.slice(0, Math.max(0, MOST_AT_ONCE - begun.length));
  for (const download of [...begun, ...next]) pursue(pass, download);
  const reason = (downloads: readonly Download[], verb: string) => {
    const nodes = downloads.map(({ node }) => node);
    return preparingReason(pass, nodes, `${verb} what ${version} needs on ${listOf(nodes)}.`);
  };
  // Only this process knows which hosts are left, so the slow ones go on record for `why` in another.
  const slow = begun.filter(({ key }) => pass.reached((pass.attempts.get(key)?.startedAt ?? pass.now) + SLOW_MS));
  if (slow.length > 0) pass.holdOnRecord("patient", reason(slow.slice(0, MOST_NAMED), "Still fetching"));
  if (slow.length < pending.length) pass.hold("patient", () => reason(pending, "Fetching"));
  return false;
}

/** Fetches packages and images on every host that will be changed in place, before the first goes out. */
export function prepareHosts(pass: Pass, step: Step): boolean {
  const mark = `prepared/${step.version}`;
  if (pass.run.passed.includes(mark)) return true;
  const downloads = downloadsFor(pass, step);
  const [pending, begun]: [Download[], Download[]] = [[], []];
  const failed: (Download & Failure)[] = [];
  const unchecked = new Map<string, string[]>();
  for (const download of downloads) {
    const progress = pass.attempts.has(download.key) ? progressOf(pass, download) : undefined;
    if (progress?.state === "pending") begun.push(download);
    if (!progress || progress.state === "pending") pending.push(download);
    else if (progress.state === "failed") failed.push({ ...download, ...progress });
    else if (progress.note && !unchecked.get(progress.note)?.push(download.node))
      unchecked.set(progress.note, [download.node]);
  }
  const workers = failed.length > 0 ? downloads.filter(({ controlPlane }) => !controlPlane).length : 0;
  const tolerated = Math.min(Math.ceil(workers * TOLERATED.share), TOLERATED.most, Math.max(0, workers - 1));
  if (
    failed.length > tolerated ||
    failed.some(({ controlPlane, refused }) => controlPlane || refused || needsImagesEverywhere(pass, step))
  ) {
    for (const failure of failed.slice(0, MOST_NAMED)) halt(pass, [failure.node], failure);
    return false;
  }
  if (pending.length > 0) return awaitDownloads(pass, step.version, pending, begun);
  const keys = downloads.map(({ key }) => key);
  if (failed.length === 0) notePreparation(pass, keys, Math.ceil(keys.length / MOST_AT_ONCE));
  for (const [note, nodes] of unchecked) pass.tell("milestone", `On ${listOf(nodes)}: ${note}`);
  for (const { node, message } of failed) {
    pass.tell(
      "milestone",
      `${node} could not fetch what ${step.version} needs, and tries again at its turn: ${message}`,
    );
  }
  pass.updateRun({ passed: [...new Set([...pass.run.passed, mark, ...failed.map(({ node }) => owedMark(node))])] });
  return true;
}

/**
 * A worker whose download failed tries again before its drain, so that it stays in service if it fails again. One that
 * goes back is in no version step, and downloads here for the first time.
 */
export function hasDownloadFor(pass: Pass, task: Task): boolean {
  if (task.stage !== "beforeDrain" || task.kind !== "update") return true;
  const { id, node, pool, version, from = version } = task;
  const isOwed = pass.run.passed.includes(owedMark(node));
  if (!isOwed && (pool === CONTROL_PLANE || !isOlder(version, from))) return true;
  const template = adoptedBy(pass.record, pool)?.template ?? {};
  const progress = pursue(
    pass,
    downloadOf(pass, `${id}-prepare-${pass.record.epoch}`, node, false, { version, template }),
  );
  if (progress.state === "failed") {
    const fix = `${progress.fix} To go on without it, run \`refit node skip ${node}\`.`;
    return halt(pass, [node], { ...progress, fix });
  }
  if (progress.state === "pending") {
    pass.hold("patient", () =>
      preparingReason(pass, [node], `Fetching what ${version} needs on ${node}${isOwed ? " again" : ""}.`),
    );
    return false;
  }
  if (isOwed) pass.updateRun({ passed: pass.run.passed.filter((mark) => mark !== owedMark(node)) });
  restartStage(pass, task, progress.at);
  return true;
}
