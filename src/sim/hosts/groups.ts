// What keeps groups of machines at their size, and rolls those that roll by themselves.
import type { GroupOrder } from "../../model/action.ts";
import { CONTROL_PLANE } from "../../model/names.ts";
import { isSameVersion, newestOf, type Version } from "../../model/version.ts";
import type { Group, Machine, Member } from "../../model/world/machines.ts";
import { ROLE } from "../objects.ts";
import type { Truth } from "../truth.ts";
import { startPlane } from "./controlPlane.ts";
import { isHealthy } from "./health.ts";
import { register } from "./join.ts";
import { destroyMachine, newHost } from "./machines.ts";

export const machineWithId = ({ world }: Truth, id: string): Machine | undefined =>
  [...world.machines.values()].find(({ member }) => member?.id === id);

/** A machine that cannot be gated is told without a member, and belongs to its pool's group. */
const membersOf = ({ world }: Truth, group: Group): Machine[] =>
  [...world.machines.values()].filter(({ member, pool }) =>
    member ? member.group === group.name : pool === group.pool,
  );

function amend(truth: Truth, machine: Machine, changes: Partial<Member>): void {
  if (!machine.member) return;
  const member = { ...machine.member, ...changes };
  truth.apply({ kind: "machine", put: { ...machine, member } });
  const outdated = member.outdated || member.detached === true;
  if (truth.world.nodes.get(machine.node)?.member?.outdated !== outdated) {
    truth.patchNode(machine.node, { member: { pool: machine.pool, outdated } });
  }
}

function versionOf(truth: Truth, group: Group): Version | undefined {
  const { world, state } = truth;
  const running = membersOf(truth, group).flatMap(({ node }) => world.nodes.get(node)?.kubeletVersion ?? []);
  return group.version ?? state.templates.get(group.pool) ?? newestOf(running);
}

function emptiestZone(truth: Truth, group: Group, staying: readonly Machine[]): string | undefined {
  const zones = [...truth.state.hosts.values()].flatMap(({ pool, zone }) => (pool === group.pool && zone) || []);
  const crowd = (zone: string): number => staying.filter((machine) => machine.zone === zone).length;
  const leaving = membersOf(truth, group).flatMap(({ zone }) => zone ?? []);
  return [...new Set([...leaving, ...(leaving.length > 0 ? [] : zones)])].sort((a, b) => crowd(a) - crowd(b))[0];
}

function launch(truth: Truth, group: Group, staying: readonly Machine[]): Machine {
  const { pool } = group;
  const name = `${pool}-${truth.newId()}`;
  const zone = emptiestZone(truth, group, staying);
  const member = { id: name, group: group.name, providerId: undefined, createdAt: truth.now, outdated: false };
  const machine = { name, node: name, pool, zone, state: "provisioning", member } as const;
  truth.state.hosts.set(name, newHost(name, pool, zone));
  truth.apply({ kind: "machine", put: machine });
  truth.after(truth.state.timings.machineSeconds, { kind: "memberJoins", node: name });
  return machine;
}

export function finishJoin(truth: Truth, name: string): void {
  const [machine, host] = [truth.world.machines.get(name), truth.state.hosts.get(name)];
  const group = truth.world.groups.find((one) => one.name === machine?.member?.group);
  const version = group && versionOf(truth, group);
  if (!machine || !host?.on || !version || machine.state === "deleting" || truth.world.nodes.has(name)) return;
  truth.apply({ kind: "machine", put: { ...machine, state: "running" } });
  const controlPlane = machine.pool === CONTROL_PLANE;
  const late = controlPlane && truth.state.faults.lateControlPlane;
  if (late && !truth.state.planes.has(name)) {
    truth.state.planes.set(name, { version, state: "stopped", servesAt: 0, broken: [] });
    startPlane(truth, name, 0);
    truth.after(late.nodeSeconds, { kind: "memberJoins", node: name });
    return;
  }
  register(truth, host, { controlPlane, version, ...(late && { roleSeconds: late.roleSeconds }) });
}

export function labelRole(truth: Truth, name: string): void {
  truth.patchNode(name, { controlPlane: true, labels: { ...truth.world.nodes.get(name)?.labels, [ROLE]: "" } });
}

function serves({ world, state }: Truth, { node, pool }: Machine): boolean {
  return world.nodes.get(node)?.ready === true && (pool !== CONTROL_PLANE || isHealthy(state, node, "kube-apiserver"));
}

function isOld({ world }: Truth, group: Group, { member, node }: Machine): boolean {
  const running = world.nodes.get(node)?.kubeletVersion;
  return member ? member.outdated : !!running && !!group.version && !isSameVersion(running, group.version);
}

/**
 * The old machines to delete now. A group of workers counts each deletion as the loss of a machine that serves. When it
 * can spare none and can make none, it deletes one all the same, in the hope that this is the one that is down.
 */
function dueToGo(truth: Truth, group: Group, all: readonly Machine[], old: readonly Machine[]): Machine[] {
  const { surge, unavailable } = group.limits ?? { surge: 1, unavailable: 0 };
  const staying = all.filter(({ state }) => state !== "deleting");
  const down = staying.filter((machine) => !serves(truth, machine));
  let spare = staying.length - down.length - (group.desired - unavailable);
  if (group.pool === CONTROL_PLANE) {
    return staying.length < all.length ? [] : old.filter((machine) => down.includes(machine) || spare-- > 0);
  }
  const canMake = all.length < group.desired + surge && staying.length - old.length < group.desired;
  const isStuck =
    staying.length === all.length && !canMake && down.length > 0 && down.every((one) => old.includes(one));
  return old.slice(0, Math.max(spare, Number(isStuck)));
}

/** Surges, and deletes old machines as its limits allow: the nominated first, then those that are down. */
function roll(truth: Truth, group: Group): void {
  if (group.suspended) return;
  const { surge } = group.limits ?? { surge: 1 };
  const all = membersOf(truth, group);
  const staying = all.filter(({ state }) => state !== "deleting");
  const rank = (machine: Machine): number => (machine.member?.nominated ? 0 : serves(truth, machine) ? 2 : 1);
  const old = staying.filter((machine) => isOld(truth, group, machine)).sort((a, b) => rank(a) - rank(b));
  const going = group.onDelete ? [] : dueToGo(truth, group, all, old);
  for (const machine of going) {
    if (machine.member?.preDrainHooked) truth.apply({ kind: "machine", put: { ...machine, state: "deleting" } });
    else destroyMachine(truth, machine.name);
  }
  const fresh = staying.filter((machine) => !old.includes(machine));
  const most = group.desired + (group.onDelete ? 0 : surge);
  for (let count = all.length; count < most && fresh.length < group.desired; count++) {
    fresh.push(launch(truth, group, fresh));
  }
}

function refill(truth: Truth, group: Group): void {
  const staying = membersOf(truth, group).filter(({ state, member }) => state !== "deleting" && !member?.detached);
  while (staying.length < group.desired) staying.push(launch(truth, group, staying));
}

export function reconcileGroups(truth: Truth): void {
  for (const group of truth.world.groups) (truth.state.traits.machines === "refilled" ? refill : roll)(truth, group);
}

/** The pool's groups make machines at this version from now on, and those at another are outdated. */
export function setTemplate(truth: Truth, pool: string, version: Version): void {
  const changed = (group: Group): Group => (group.pool === pool ? { ...group, version } : group);
  truth.apply({ kind: "groups", groups: truth.world.groups.map(changed) });
  for (const machine of [...truth.world.machines.values()].filter((one) => one.pool === pool)) {
    const running = truth.world.nodes.get(machine.node)?.kubeletVersion;
    if (running && !isSameVersion(running, version)) amend(truth, machine, { outdated: true });
  }
}

function resize(truth: Truth, { member }: Machine, by: number): void {
  const resized = (group: Group): Group =>
    group.name === member?.group ? { ...group, desired: group.desired + by } : group;
  truth.apply({ kind: "groups", groups: truth.world.groups.map(resized) });
}

/** A machine that was attached again takes with it the place that it brought. */
export function detach(truth: Truth, machine: Machine): void {
  if (machine.member?.detached) return;
  if (machine.member?.surplus) resize(truth, machine, -1);
  amend(truth, machine, { detached: true, attachable: true });
}

export function obey(truth: Truth, order: GroupOrder): void {
  const machine = "machine" in order ? machineWithId(truth, order.machine) : undefined;
  if (order.do === "setVersion") setTemplate(truth, order.pool, order.version);
  if (machine && order.do === "detach") detach(truth, machine);
  if (machine?.member?.detached && order.do === "attach") {
    resize(truth, machine, 1);
    truth.state.withdrawn.delete(machine.name);
    amend(truth, machine, { detached: false, attachable: false, surplus: true });
  }
  if (machine && (order.do === "withdraw" || order.do === "restore")) {
    truth.state.withdrawn[order.do === "withdraw" ? "add" : "delete"](machine.name);
  }
  if (machine && order.do === "mark") {
    const { preDrainHooked = machine.member?.preDrainHooked, nominated = machine.member?.nominated } = order;
    if (machine.state === "deleting" && !preDrainHooked) destroyMachine(truth, machine.name);
    else if (machine.state !== "deleting" || machine.member?.preDrainHooked)
      amend(truth, machine, { preDrainHooked, nominated });
  }
  reconcileGroups(truth);
}
