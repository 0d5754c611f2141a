import { nodeRef, poolRef } from "../../model/names.ts";
import { listOf, plural, type Reason } from "../../model/reason.ts";
import type { Goal } from "../../model/record.ts";
import { type PoolSpec, pool as poolSchema } from "../../model/spec/pool.ts";
import { isOlder, minorOf, type Version } from "../../model/version.ts";
import type { Group } from "../../model/world/machines.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import { desiredOf, isAvailable, waitingReason } from "../cluster/census.ts";
import { nodesToRepair } from "../cluster/down.ts";
import { outdatedNodes } from "../cluster/drift/index.ts";
import { isBehind } from "../cluster/groupVersions.ts";
import { fleetOf, type Pool } from "../cluster/pools.ts";
import { obstaclesOn } from "../drain/obstacles.ts";
import { limitSpentReason, limitsOf } from "../guard/limits.ts";
import type { Pass } from "../pass.ts";
import type { View } from "../view.ts";
import { delegate } from "./delegate.ts";
import { groupsText, isAtRest, isDeleting, memberOf, welcomeArrivals } from "./groupState.ts";
import { awaitsTurn, type PoolProgress, reportStuck, swapsIn, tasksIn, turnReason } from "./pipeline.ts";
import { carryOutDetaches, refill } from "./refill.ts";

const NEW_POOL = poolSchema.parse({ name: "new", strategy: { type: "Replace" } });

export const servesApi = (pool: Pool): boolean => !pool.controlPlane && pool.groups.some((group) => group.servesApi);

/** What no group can do. */
export function unsupportedByGroups({ record: { run, spec }, traits }: View): Reason | undefined {
  const refusal = (message: string, fix: string): Reason => ({
    code: "StrategyUnsupported",
    objects: [`Cluster/${spec.name}`],
    message,
    fix,
  });
  if (run?.purpose === "create" || run?.purpose === "delete") {
    return refusal("This provider's clusters are created and deleted by their own tool.", "Use that tool.");
  }
  if (!run?.force || traits.machines !== "self-rolling") return undefined;
  return refusal("--force cannot make these groups roll.", "Set their rolloutAfter, or change their templates.");
}

/** A group that must have the control plane's version may be added while a run is open. True when one was taken up. */
export function takeUpNewGroups(pass: Pass): boolean {
  const { pools } = fleetOf(pass);
  const added = pass.world.groups.filter(({ pool, follows }) => follows === "version" && !pools.has(pool));
  if (added.length === 0) return false;
  const entries = added.map(({ pool }): PoolSpec => ({ ...NEW_POOL, name: pool }));
  pass.updateRecord({ spec: { ...pass.spec, pools: [...pass.spec.pools, ...entries] } });
  pass.tell("milestone", `New in the cluster, and upgraded last: ${listOf(added.map(({ pool }) => pool))}`);
  return true;
}

/** S1: no kubelet gets ahead of an API server, be it on a node outside the control plane. */
function apiServersBehind(pass: Pass, pool: Pool, goal: Goal): Reason[] {
  if (pool.controlPlane || servesApi(pool)) return [];
  const isOld = ({ kubeletVersion }: NodeInfo): boolean => !!kubeletVersion && isOlder(kubeletVersion, goal.version);
  const leading = fleetOf(pass).workers.filter(servesApi);
  const names = leading.flatMap(({ nodes }) => nodes.filter(isOld).map(({ name }) => name));
  if (names.length === 0) return [];
  const message = `${pool.name} cannot go to ${goal.version} before the API servers on ${listOf(names)}.`;
  return [{ code: "VersionSkew", objects: names.map(nodeRef), message, fix: "Roll their group first." }];
}

function strangersReason(pool: Pool, names: readonly string[]): Reason {
  return {
    code: "StrategyUnsupported",
    objects: [poolRef(pool.name), ...names.map(nodeRef)],
    message: `No group has ${listOf(names)}, so nothing would replace it.`,
    fix: "Remove the node or upgrade it by hand; or leave it out with `refit node skip`.",
  };
}

/** L1: says what the pool waits for, where nothing else has. */
function explainStandstill(pass: Pass, pool: Pool, waiting: readonly NodeInfo[], rollsItself: boolean): void {
  const left = plural(waiting.length, "machine");
  const { unavailable } = limitsOf(pool, desiredOf(pool));
  const isChosen = ({ name }: NodeInfo): boolean =>
    isDeleting(pass, name) && memberOf(pass, name)?.preDrainHooked === true;
  const waitsForLimit = !pool.controlPlane && waiting.some(isChosen) && !pool.nodes.every(isAvailable);
  if (rollsItself && !waitsForLimit) {
    // Machines that can have no pre-drain hook give no sign of progress by which a time limit could start again.
    const waitPolicy = waiting.some(({ name }) => !memberOf(pass, name)) ? "patient" : "timed";
    const fix = "If this lasts, read the log of the group's controller.";
    pass.hold(waitPolicy, () => waitingReason(pool, `${left} still to be replaced in ${groupsText(pool)}.`, fix));
    return;
  }
  const strangers = waiting.map(({ name }) => name).filter((name) => !memberOf(pass, name));
  // A Node may outlive its machine for a moment.
  if (strangers.length > 0) pass.hold("timed", () => strangersReason(pool, strangers));
  else if (!pool.nodes.every(isAvailable)) pass.hold("timed", () => limitSpentReason(pool, unavailable));
  else pass.hold("timed", () => waitingReason(pool, `${left} still to be replaced in ${groupsText(pool)}.`));
}

/** Gives a pool of groups its turn. */
export function rollGroups(pass: Pass, pool: Pool, goal: Goal): PoolProgress {
  const rollsItself = pass.traits.machines === "self-rolling";
  const toReplace = [
    ...new Set([...(rollsItself ? [] : nodesToRepair(pass, pool)), ...outdatedNodes(pass, pool, goal)]),
  ];
  const [stuck, waiting] = [reportStuck(pass, toReplace), toReplace.filter(awaitsTurn(pass))];
  const templates = rollsItself || waiting.length === 0 ? [] : templateFaults(pass, pool, goal.version);
  const faults = [...templates, ...(waiting.length > 0 ? apiServersBehind(pass, pool, goal) : [])];
  for (const fault of faults) pass.hold("final", () => fault);
  carryOutDetaches(pass, pool, new Set(faults.length > 0 ? [] : waiting.map(({ name }) => name)));
  if (faults.length > 0) return tasksIn(pass, pool) > 0 ? "busy" : "blocked";
  welcomeArrivals(pass, pool, goal);
  const atRest = isAtRest(pass, pool, new Set(toReplace.map(({ name }) => name)));
  const isExplained = (rollsItself ? delegate : refill)(pass, pool, { goal, toReplace, waiting, atRest }) || !atRest;
  const isSet = !rollsItself || !pool.groups.some((group) => isBehind(pool, group, goal));
  const left = waiting.filter(({ name }) => !pass.tasks.has(name));
  const isMoving = tasksIn(pass, pool) > 0 || swapsIn(pass, pool).length > 0;
  const isGoing = [...pool.nodes, ...pool.nodeless].some(
    ({ name }) => isDeleting(pass, name) && memberOf(pass, name)?.preDrainHooked && !pass.run.skipped.includes(name),
  );
  if (atRest && isSet && !isMoving && !isGoing && left.length === 0) return stuck ? "blocked" : "done";
  for (const hold of pool.groups.flatMap(({ holds = [] }) => holds)) {
    // The hook's owner may hold for hours. Were the run to end meanwhile, machines would wait at refit's hook unseen.
    if (hold.code === "HookBlocking") pass.holdOnRecord("patient", hold);
    else pass.hold("note", () => hold);
  }
  if (tasksIn(pass, pool) > 0 && left.length > 0) {
    const { surge, unavailable } = limitsOf(pool, desiredOf(pool));
    const limit = pool.controlPlane ? "one at a time" : `with up to ${surge} extra and ${unavailable} unavailable`;
    pass.hold("note", () => turnReason(pool, left.length, limit));
  }
  if (!isExplained && tasksIn(pass, pool) === 0) explainStandstill(pass, pool, left, rollsItself);
  // F07: a pool in which only undrainable nodes are left does not hold up the next.
  const chosen = left.filter(({ name }) => isDeleting(pass, name));
  const isHopeless = (chosen.length > 0 ? chosen : left).every(({ name }) => obstaclesOn(pass, name, true).length > 0);
  return atRest && !isMoving && (left.length > 0 || stuck) && isHopeless ? "blocked" : "busy";
}

// A refilled group makes machines from a template that refit cannot write, so its version is checked instead.

/** What the provider says, else what a machine that the group would still make that way runs. */
export function templateVersionOf(view: View, pool: Pool, group: Group): Version | undefined {
  if (group.assumed) return undefined;
  const isCurrent = ({ name }: { name: string }): boolean => {
    const member = memberOf(view, name);
    return member?.group === group.name && !member.outdated && !member.detached;
  };
  return group.version ?? pool.nodes.find(isCurrent)?.kubeletVersion;
}

export const aheadReason = (pool: Pool, group: Group, made: Version, served: Version): Reason => ({
  code: "TemplateAhead",
  objects: [group.name, poolRef(pool.name)],
  message: `${group.name} would make machines at ${made}, while ${pool.controlPlane || group.servesApi ? "the next step is" : "the control plane is at"} ${served}.`,
  fix:
    minorOf(made) === minorOf(served)
      ? `Aim for that patch, with --to ${made} or in spec.versionPath.`
      : `Take its template back to ${served}: a machine that it made now could not work with the API servers.`,
});

/** Why replacing the pool's machines would not bring them to the version. */
export function templateFaults(view: View, pool: Pool, version: Version): Reason[] {
  return pool.groups.flatMap((group): Reason[] => {
    const made = templateVersionOf(view, pool, group);
    if (made && isOlder(version, made)) return [aheadReason(pool, group, made, version)];
    if (!made || !isOlder(made, version)) return [];
    return [
      {
        code: "TemplateNotUpdated",
        objects: [group.name, poolRef(pool.name)],
        message: `${group.name} would still make machines at ${made}, not ${version}.`,
        fix: `${group.versionFix ?? `Update its template to ${version}.`} Then run refit again.`,
      },
    ];
  });
}
