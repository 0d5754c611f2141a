// A run's maintenance and its selection, judged by what the hosts truly need.
import type { Action } from "../../model/action.ts";
import { dueAnnotation, MAINTENANCE_KINDS, type Maintenance } from "../../model/maintenance.ts";
import { UNFINISHED_ANNOTATION } from "../../model/names.ts";
import type { ClusterRecord } from "../../model/record.ts";
import { selects } from "../../model/selector.ts";
import type { NodeInfo } from "../../model/world/objects.ts";
import type { Host } from "../state.ts";
import { limitsOf, sharedLimitRules } from "./poolRules.ts";
import {
  type Breaches,
  cordonedBy,
  isAvailable,
  nodesOf,
  phaseOf,
  poolNamed,
  poolNameOf,
  type Scene,
} from "./scene.ts";

const DAY_MS = 86_400_000;

function isSelected(scene: Scene, node: NodeInfo): boolean {
  const { nodes, pools, selector } = scene.record?.run?.selection ?? {};
  if (nodes?.includes(node.name) === false || pools?.includes(poolNameOf(scene, node) ?? "") === false) return false;
  return selects({ matchExpressions: selector }, node.labels);
}

function needsDrain({ reboot, patch, command }: Maintenance, node: NodeInfo, { upkeep }: Host): boolean {
  if (command?.drain || reboot?.when === "always" || UNFINISHED_ANNOTATION in node.annotations) return true;
  return Boolean((patch && upkeep?.updates) || (reboot && upkeep?.reboot));
}

/** S5: no node is taken up that is not chosen, or for nothing; and work in service counts against the limit. */
export function* maintenanceStartRules(scene: Scene, before: ClusterRecord, after: ClusterRecord): Breaches {
  const { world, state, now } = scene.truth;
  const { tasks = [], maintenance } = after.run ?? {};
  for (const task of tasks.filter(({ node }) => !before.run?.tasks.some((other) => other.node === node))) {
    const [node, host] = [world.nodes.get(task.node), state.hosts.get(task.node)];
    if (!node || !host || task.stage === "putBack") continue;
    const changes = task.kind === "update" || task.kind === "inService" || task.kind === "components";
    if (changes && !isSelected(scene, node)) yield ["S5", `${node.name} was taken up, and is not chosen`];
    if (!maintenance) continue;
    if (maintenance.only && !task.maintenance?.only)
      yield ["S3", `${node.name} got more than the maintenance that was asked for`];
    if (task.kind === "update" && task.maintenance?.only && !needsDrain(maintenance, node, host))
      yield ["S5", `${node.name} was taken out with nothing due`];
    if (task.kind !== "inService") continue;
    const days = task.maintenance?.kinds.includes("certificates") ? maintenance.certificates?.withinDays : undefined;
    const isRenewedNeedlessly =
      days !== undefined && (host.upkeep?.certificatesExpireAt ?? Infinity) - now > days * DAY_MS;
    if (isRenewedNeedlessly && maintenance.only) yield ["S4", `${node.name} was restarted with no certificate due`];
    const pool = poolNamed(scene, task.pool);
    const busy = tasks.filter((other) => other.pool === task.pool).length;
    const most = pool ? limitsOf(scene, pool, nodesOf(scene, pool.name).length).out : 1;
    if (busy > most)
      yield [pool ? "S5" : "S4", `${busy} nodes of ${task.pool} were worked on at once, with ${most} allowed`];
    const inService = tasks.flatMap((other) => (other.kind === "inService" ? other.node : []));
    if (isAvailable(node)) yield* sharedLimitRules(scene, node, inService);
  }
}

export function* maintenanceRules(scene: Scene, action: Action): Breaches {
  const run = scene.record?.run;
  const cordoned = cordonedBy(scene, action);
  if (cordoned && run?.tasks.some(({ node, kind }) => node === cordoned.name && kind === "inService"))
    yield ["S5", `${cordoned.name} was cordoned for work that takes no drain`];
  if (action.kind !== "step" || phaseOf(scene, action)?.when !== "reboot" || !run?.maintenance?.only) return;
  const { node } = action.step;
  const { upkeep, steps = [] } = scene.truth.state.hosts.get(node) ?? {};
  // A reboot that failed to bring the node back is tried again, and so is one that an earlier run left half-done.
  const isAgain =
    steps.some(({ step }) => step.name === action.step.name) ||
    UNFINISHED_ANNOTATION in (scene.truth.world.nodes.get(node)?.annotations ?? {});
  if (run.maintenance.reboot?.when !== "always" && !upkeep?.reboot && !isAgain)
    yield ["S5", `${node} was rebooted with no need`];
}

/** S11. */
export function* dueMarkRules({ truth }: Scene, before: ClusterRecord, after: ClusterRecord): Breaches {
  for (const { name, annotations } of before.run && !after.run ? truth.world.nodes.values() : []) {
    const left = MAINTENANCE_KINDS.map(dueAnnotation).find((key) => key in annotations);
    if (left) yield ["S11", `the run ended with ${left} left on ${name}`];
  }
}
