// What a step stops on its node is expected to be away for a while. The guard waits for it as for any other outage.

import { nodeRef } from "../../model/names.ts";
import type { Reason } from "../../model/reason.ts";
import type { Task } from "../../model/record.ts";
import type { RunView, View } from "../view.ts";
import { fleetOf } from "./pools.ts";

const VERBS: Partial<Record<Task["kind"], string>> = {
  components: "restarting",
  inService: "restarting",
  update: "restarting",
  add: "joining",
  remove: "leaving",
};

/** The task has begun to change its node, and has neither failed nor been given up. */
export const isChanging = ({ kind, touched, failure, stage }: Task): boolean =>
  kind in VERBS && touched && !failure && stage !== "putBack";

/** The node has been seen healthy again by then. */
const AFTER_PROOF: readonly Task["stage"][] = ["afterReady", "release"];

/** Past its time limit, or its proof, a step explains nothing. */
export const isPlanned = ({ record, now }: View, task: Task): boolean =>
  isChanging(task) &&
  !AFTER_PROOF.includes(task.stage) &&
  now < task.stageAt + record.spec.rollout.nodeTimeoutSeconds * 1000;

const plannedReason = ({ node, kind }: Task, objects: Reason["objects"], detail = ""): Reason => ({
  code: "ControlPlaneRestarting",
  objects,
  message: `Control-plane node ${node} is ${VERBS[kind]} as planned${detail}.`,
  fix: "Nothing to do. If it takes longer than rollout.nodeTimeoutSeconds, the run halts.",
});

/** One reason for each control-plane node that refit has begun to change, and has not yet seen healthy again. */
export const controlPlaneChanges = (view: RunView): Reason[] =>
  fleetOf(view).controlPlane.nodes.flatMap(({ name }) => {
    const task = view.tasks.get(name);
    return task && isChanging(task) && !AFTER_PROOF.includes(task.stage) ? plannedReason(task, [nodeRef(name)]) : [];
  });

/** `problem`, or else the node's `state` as a part of refit's own work on it. */
export function unlessPlanned(view: View, node: string, state: string, problem: Reason): Reason {
  const task = view.record.run?.tasks.find((other) => other.node === node);
  return task && isPlanned(view, task) ? plannedReason(task, problem.objects, `, and ${state}`) : problem;
}
