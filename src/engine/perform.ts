import { type Action, type Answer, DONE } from "../model/action.ts";
import { messageOf, RETRYABLE, RefitError } from "../model/errors.ts";
import type { Spec } from "../model/spec/spec.ts";
import type { World } from "../model/world/world.ts";
import type { Addons } from "../ports/addons.ts";
import type { FencingToken } from "../ports/drivers.ts";
import type { Ports } from "../ports/ports.ts";
import { askNeeds } from "./needs.ts";

/** A host that cannot be asked is an observation too. */
export async function probe(
  ports: Pick<Ports, "clock" | "distribution">,
  world: World,
  node: string,
  signal: AbortSignal,
): Promise<void> {
  const askedAt = ports.clock.now();
  const answer = await ports.distribution.probe(node, signal).catch(messageOf);
  world.noteProbe(node, answer, askedAt, ports.clock.now());
}

interface Context {
  readonly world: World;
  readonly spec: Spec;
  readonly epoch: number;
  /** Aborted when the action is withdrawn, or when this process stops driving. */
  readonly signal: () => AbortSignal;
}

const CATCH_UP_MS = 500;
const MOST_CATCH_UPS = 10;

/** S7: the watch on pods may be behind the one on nodes, and hide a pod that came just before the cordon. */
async function seeAllPodsOn({ cluster, clock }: Ports, world: World, node: string): Promise<void> {
  for (let tries = 0; tries < MOST_CATCH_UPS; tries++) {
    if ((await cluster.podsOn(node)).every((uid) => world.pods.all.has(uid))) return;
    await new Promise<void>((resolve) => clock.after(CATCH_UP_MS, resolve));
  }
  throw new RefitError(RETRYABLE, `The watch on pods has yet to show all that are on ${node}.`);
}

function addonsOf({ addons }: Ports): Addons {
  if (addons) return addons;
  throw new RefitError("failed", "Add-ons cannot be reached in this run.", {
    fix: "Take spec.addons out of the manifest.",
  });
}

const done = (): Answer => DONE;

/** Hands an action to the port that carries it out. */
export function perform(ports: Ports, action: Action, context: Context): Promise<Answer> {
  const { cluster, distribution, provider, hooks } = ports;
  const { world, spec, epoch, signal } = context;
  const fencing = (): FencingToken => ({ epoch, signal: signal(), limitSeconds: spec.rollout.nodeTimeoutSeconds });
  const withdrawal = (): AbortSignal | undefined => (cluster.sendsAtOnce ? undefined : signal());
  switch (action.kind) {
    case "editNode":
      return cluster.editNode(action.node, action.edit, withdrawal()).then(async () => {
        if (action.edit.add?.includes("cordon")) await seeAllPodsOn(ports, world, action.node);
        return DONE;
      });
    case "deleteNode":
      return cluster.deleteNode(action.node, action.uid, withdrawal()).then(done);
    case "evict":
      return cluster.evict(action.pod, action.graceSeconds, withdrawal());
    case "deletePod":
      return cluster.deletePod(action.pod, action.graceSeconds, withdrawal()).then(done);
    case "createTestPod":
      return cluster.createTestPod(action.node, action.name, withdrawal());
    case "deleteTestPod":
      return cluster.deleteTestPod(action.name).then(done);
    case "readPodWarning":
      return cluster.podWarning(action.pod).then((note) => ({ state: "done", note }));
    case "scale":
      return cluster.scale(action.target, action.from, action.to, withdrawal()).then(done);
    case "step":
      return distribution.run(action.step, fencing()).then(async () => {
        if (action.step.name !== "prepare" || !distribution.checkSettings) return DONE;
        return { state: "done", note: await distribution.checkSettings(action.step, signal()) };
      });
    case "upgradeAddons":
      return Promise.resolve(distribution.upgradeAddons?.(action.node, action.id, action.version, fencing())).then(
        done,
      );
    case "trial":
      return (
        distribution.trial?.(action.request, signal()).then((trial) => ({ state: "done", trial })) ??
        Promise.resolve(DONE)
      );
    case "askNeeds":
      return Promise.resolve(action.step && distribution.run(action.step, fencing()))
        .then(() => askNeeds(ports, { ...action, isFetched: true }, signal()))
        .then((needs) => ({ state: "done", needs }));
    case "probe":
      return probe(ports, world, action.node, signal()).then(done);
    case "snapshot":
      return distribution.snapshot(action.node, action.id, fencing()).then((note) => ({ state: "done", note }));
    case "carrySnapshot":
      return (
        distribution.carrySnapshot?.(action.place, action.to, fencing()).then((note) => ({ state: "done", note })) ??
        Promise.resolve(DONE)
      );
    case "moveLeader":
      return distribution.moveLeader(action.node, action.toMemberId, fencing()).then(done);
    case "removeMember":
      return distribution.removeMember(action.via, action.memberId, fencing()).then(done);
    case "createMachine":
      return provider.create(action.machine, fencing()).then(done);
    case "deleteMachine":
      return provider.destroy(action.id ?? action.name, fencing()).then(done);
    case "group":
      return provider.order?.(action.order, fencing()) ?? Promise.reject(new Error("The provider has no groups."));
    case "readAddon": {
      const at = ports.clock.now();
      return addonsOf(ports)
        .read(action.addon)
        .then((state) => ({ state: "done", addon: { ...state, at } }));
    }
    case "upgradeAddon":
      return addonsOf(ports).upgrade(action.addon, action.to, fencing()).then(done);
    case "unlockRelease":
      return addonsOf(ports).unlock(action.addon, action.revision).then(done);
    case "hook":
      return hooks.call(action.call, spec, signal());
    case "gate":
      return hooks.check(action.gate, spec, signal());
  }
}
