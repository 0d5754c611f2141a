// Why a Machine that is being deleted has not gone.

import { podsToLeave } from "../../../core/index.ts";
import { PRE_DRAIN_HOOKS, PRE_TERMINATE_HOOKS, REFIT_HOOK } from "../../../model/clusterApi/names.ts";
import { refTo } from "../../../model/clusterApi/resources.ts";
import { nodeRef, refOf } from "../../../model/names.ts";
import { listOf, type Reason } from "../../../model/reason.ts";
import type { World } from "../../../model/world/world.ts";
import type { ClusterMachine } from "../cluster.ts";
import { hooksOn, kubectl, ownerText, quoted } from "./words.ts";

/** The control plane's own, which take the etcd member or the balancer's entry away. */
const isProvidersHook = (hook: string): boolean => /\/(kcp-cleanup|rke2-cleanup|rke2-lb-exclusion)$/.test(hook);

/** Such a hook is on a Machine all its life, and takes seconds at its end. */
const CLEANUP_MS = 5 * 60_000;

/** The older conditions that are False during each stage, by the name that the `Deleting` condition gives it. */
const STAGES = {
  WaitingForPreDrainHook: "PreDrainDeleteHookSucceeded",
  DrainingNode: "DrainingSucceeded",
  WaitingForVolumeDetach: "VolumeDetachSucceeded",
  WaitingForPreTerminateHook: "PreTerminateDeleteHookSucceeded",
};

function stageOf({ conditions }: ClusterMachine): { stage: string; message: string } {
  const told = conditions.get("Deleting");
  if (told?.status === "True") return { stage: told.reason, message: told.message };
  const [stage = "", type = ""] =
    Object.entries(STAGES).find(([, old]) => conditions.get(old)?.status === "False") ?? [];
  return { stage, message: conditions.get(type)?.message ?? "" };
}

export const machineObjects = (machine: ClusterMachine): string[] => [
  refTo(machine),
  ...(machine.node === undefined ? [] : [nodeRef(machine.node)]),
];

function hookReason(machine: ClusterMachine, hooks: readonly string[], before: string): Reason {
  const foreign = hooks.filter((hook) => !isProvidersHook(hook));
  const holding = foreign.length > 0 ? foreign : hooks;
  const named = listOf(holding.map((hook) => ownerText(machine, hook)));
  return {
    code: "HookBlocking",
    objects: machineObjects(machine),
    message: `The deletion of Machine ${machine.name} waits ${before}, with no time limit, for the hook annotation ${named}.`,
    fix:
      foreign.length > 0
        ? `Ask the hook's owner. If that is gone, remove it: ${kubectl("annotate", machine, `${foreign[0]}-`)}`
        : "The control plane's provider removes it once etcd can spare the member: see its logs. Never remove it by hand.",
  };
}

/** The budgets that a drain's message names, and the pods that they keep. It gives no namespace for a budget. */
function budgetsTold(message: string): string[] {
  return message.split("\n").flatMap((line) => {
    const [, budget] = /disruption budget ([\w.-]+) (?:needs|is still)/.exec(line) ?? [];
    const pods = [...line.matchAll(/(?<![\w./-])([a-z0-9-]+)\/([a-z0-9][a-z0-9.-]*)(?=[,:]|$)/g)];
    const namespace = pods[0]?.[1];
    if (budget === undefined) return [];
    return [["PodDisruptionBudget", namespace, budget].filter(Boolean).join("/"), ...pods.map(([pod]) => `Pod/${pod}`)];
  });
}

function budgetsSeen({ node }: ClusterMachine, world: World | undefined): string[] {
  if (!world || node === undefined || !world.nodes.get(node)?.unschedulable) return [];
  return podsToLeave(world, node).flatMap((pod) =>
    world.pods
      .budgetsOf(pod.uid)
      .filter(({ disruptionsAllowed }) => disruptionsAllowed === 0 && !pod.terminating)
      .flatMap((budget) => [refOf("PodDisruptionBudget", budget), refOf("Pod", pod)]),
  );
}

function drainReason(machine: ClusterMachine, message: string, world: World | undefined): Reason | undefined {
  const seen = budgetsSeen(machine, world);
  const objects = [...new Set(seen.length > 0 ? seen : budgetsTold(message))];
  if (objects.length === 0 && !/disruption ?budget/i.test(message)) return undefined;
  const budgets = objects
    .filter((each) => each.startsWith("PodDisruptionBudget/"))
    .map((each) => each.replace("/", " "));
  const by = budgets.length > 0 ? listOf(budgets) : "a PodDisruptionBudget";
  return {
    code: "DrainBlocked",
    objects: [...machineObjects(machine), ...objects],
    message: `The drain of Machine ${machine.name} is stuck on ${by}.${message && ` Cluster API says: ${quoted(message)}`}`,
    fix: "In the workload cluster, add a replica, fix the pods that are not Ready, or loosen the budget. A drain timeout on the Machine would end the wait, by killing the pods.",
  };
}

/** Nothing for one that waits at refit's own pre-drain hook: the run has its own account of that. */
export function deletionReasons(machine: ClusterMachine, world: World | undefined, now: number): Reason[] {
  const preDrain = hooksOn(machine, PRE_DRAIN_HOOKS).filter((hook) => hook !== REFIT_HOOK);
  if (preDrain.length > 0) return [hookReason(machine, preDrain, "before the drain")];
  if (REFIT_HOOK in machine.annotations) return [];
  const { stage, message } = stageOf(machine);
  const blocked = stage === "DrainingNode" || stage === "" ? drainReason(machine, message, world) : undefined;
  if (blocked) return [blocked];
  const preTerminate = hooksOn(machine, PRE_TERMINATE_HOOKS);
  const isOverdue = now - (machine.deletionStageAt ?? now) >= CLEANUP_MS;
  const isAtHooks = preTerminate.every(isProvidersHook)
    ? stage === "WaitingForPreTerminateHook" && isOverdue
    : stage === "WaitingForPreTerminateHook" || stage === "";
  if (isAtHooks && preTerminate.length > 0) return [hookReason(machine, preTerminate, "after the drain")];
  const where = `${stage && ` (${stage})`}.${message && ` ${quoted(message)}`}`;
  return [
    {
      code: stage === "WaitingForVolumeDetach" ? "VolumeAttached" : "MachineDeleting",
      objects: machineObjects(machine),
      message: `Machine ${machine.name}${machine.version ? `, at ${machine.version},` : ""} is still being deleted${where}`,
      fix: `Wait for it. If it stays, see ${kubectl("describe", machine)}.`,
    },
  ];
}
