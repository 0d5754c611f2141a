import { isDeepStrictEqual } from "node:util";
import type { Api } from "../../io/kube/api.ts";
import type { Connection } from "../../io/kube/connect.ts";
import { withRetries } from "../../io/kube/faults.ts";
import { type Answer, DONE, type GroupOrder } from "../../model/action.ts";
import type { ClusterId } from "../../model/clusterApi/resources.ts";
import { slimResource } from "../../model/clusterApi/slim.ts";
import { RefitError } from "../../model/errors.ts";
import type { Fields } from "../../model/objects/fields.ts";
import type { Finding, Reason } from "../../model/reason.ts";
import type { Group, Machine } from "../../model/world/machines.ts";
import type { Sink } from "../../ports/cluster.ts";
import type { FencingToken, Provider } from "../../ports/drivers.ts";
import type { Stop } from "../../ports/ports.ts";
import { clustersIn, findCluster, type Wanted } from "./choose.ts";
import { assemble, type ManagedCluster } from "./cluster.ts";
import { machinesAndGroupsIn } from "./diagnosis/groups.ts";
import { STALL_MS } from "./diagnosis/progress.ts";
import { selectsNamespaces } from "./drainRules.ts";
import { watchNamespaces } from "./namespaces.ts";
import { marking } from "./patches.ts";
import { CLUSTER, DRAIN_RULE, MACHINE, type Mirrored, mirror, Reader } from "./read.ts";
import { CLUSTER_API_TRAITS } from "./traits.ts";
import { setVersion, Writer } from "./write.ts";

/** Cluster API makes and removes the machines. refit hands it versions, and holds each deletion at a pre-drain hook. */
export class ClusterApiProvider implements Provider {
  readonly traits = CLUSTER_API_TRAITS;
  /** As the last watch saw it. */
  latest: ManagedCluster | undefined;
  readonly #reader: Reader;
  readonly #server: string;
  readonly #wanted: Wanted;
  readonly #workload: Api | undefined;
  #id: ClusterId | undefined;
  /** What the last watch could not read. */
  warnings: readonly Finding[] = [];

  constructor({ api, server }: Connection, wanted: Wanted, workload?: Api) {
    this.#workload = workload;
    this.#reader = new Reader(api);
    this.#server = server;
    this.#wanted = wanted;
  }

  async watch(sink: Sink): Promise<Stop> {
    const { api } = this.#reader;
    const id = await withRetries(() => this.#identify(), api.closed);
    const listings = await withRetries(() => this.#reader.listAll(id), api.closed);
    const [reporter, stopper] = [new ChangeReporter(sink), new AbortController()];
    const readsRules = listings.some(({ served }) => served.kind === DRAIN_RULE.kind);
    this.warnings = !readsRules && (await this.#reader.kinds.find(DRAIN_RULE)) ? [rulesUnread(id)] : [];
    let seen: Mirrored | undefined;
    const tell = (now = seen): void => {
      seen = now;
      if (!seen || stopper.signal.aborted) return;
      this.latest = assemble(id, seen.resources, Date.now(), namespaces);
      reporter.report(machinesAndGroupsIn(this.latest), seen.error, Date.now());
    };
    const tellIfSelected = (): void => {
      if (seen?.resources.some((each) => each.role === "drainRule" && selectsNamespaces(each))) tell();
    };
    const namespaces =
      readsRules && this.#workload ? await watchNamespaces(this.#workload, tellIfSelected, stopper.signal) : undefined;
    mirror(api, listings, tell, stopper.signal);
    return () => stopper.abort();
  }

  async create(): Promise<void> {
    throw new RefitError("failed", "Cluster API makes the machines, and refit cannot add one.", {
      fix: "Change the replicas in the management cluster.",
    });
  }

  async destroy(name: string, { signal }: FencingToken): Promise<void> {
    const writer = new Writer(this.#reader, signal);
    const address = { ...MACHINE, namespace: (await this.#identify()).namespace, name };
    const machine = slimResource(await writer.get(address));
    if (machine?.cluster !== this.#wanted.name) return;
    if (!machine.deleting) await writer.delete(address, machine.uid);
    await writer.amend(address, (now) =>
      slimResource(now)?.uid === machine.uid ? marking(now, { preDrainHooked: false }) : undefined,
    );
  }

  async order(order: GroupOrder, { signal }: FencingToken): Promise<Answer> {
    const [writer, id] = [new Writer(this.#reader, signal), await this.#identify()];
    if (order.do === "setVersion") {
      // Whether a topology owns the pool decides what may be written, so it is not taken from a watch that may lag.
      const resources = (await this.#reader.listAll(id)).flatMap((listing) => listing.resources);
      return setVersion(writer, assemble(id, resources, Date.now()), order.pool, order.version);
    }
    if (order.do !== "mark") throw new RefitError("failed", `Cluster API cannot ${order.do} a Machine.`);
    const isOwn = (machine: Fields): boolean => slimResource(machine)?.cluster === id.name;
    const address = { ...MACHINE, namespace: id.namespace, name: order.machine };
    await writer.amend(address, (now) => (isOwn(now) ? marking(now, order) : undefined));
    return DONE;
  }

  async #identify(): Promise<ClusterId> {
    if (this.#id) return this.#id;
    const { resources = [] } = (await this.#reader.list(CLUSTER, this.#wanted.namespace)) ?? {};
    this.#id = findCluster(clustersIn(resources), this.#wanted, `the cluster at ${this.#server}`);
    return this.#id;
  }
}

const rulesUnread = ({ namespace }: ClusterId): Finding => ({
  code: "NotChecked",
  severity: "warning",
  objects: [],
  message: `refit may not list the MachineDrainRules in ${namespace}, so its drains would not follow them.`,
  fix: "Allow get, list and watch on machinedrainrules.cluster.x-k8s.io. For the controller, apply `refit install` again.",
});

export interface MachinesAndGroups {
  readonly machines: readonly Machine[];
  readonly groups: readonly Group[];
}

const awayReason = (error: string): Reason => ({
  code: "ApiUnreachable",
  objects: [],
  message: `The management cluster does not answer. ${error}`,
  fix: "Bring it back; the run goes on by itself.",
});

/** Tells the sink only what has changed. */
export class ChangeReporter {
  readonly #sink: Sink;
  #machines = new Map<string, Machine>();
  #groups: readonly Group[] | undefined;
  #stalledSince = new Map<string, number>();

  constructor(sink: Sink) {
    this.#sink = sink;
  }

  report(fleet: MachinesAndGroups, error: string | undefined, now: number): void {
    const groups = this.#lasting(fleet.groups, now).map((group) =>
      error === undefined ? group : { ...group, unsettled: true, holds: [awayReason(error)] },
    );
    if (!isDeepStrictEqual(groups, this.#groups)) this.#sink({ kind: "groups", groups });
    const machines = new Map(fleet.machines.map((machine) => [machine.name, machine]));
    for (const name of this.#machines.keys()) if (!machines.has(name)) this.#sink({ kind: "machine", drop: name });
    for (const [name, put] of machines) {
      if (!isDeepStrictEqual(put, this.#machines.get(name))) this.#sink({ kind: "machine", put });
    }
    [this.#groups, this.#machines] = [groups, machines];
  }

  /** Every rollout looks stalled between two of its steps, so a stall is told only once it has lasted. */
  #lasting(groups: readonly Group[], now: number): Group[] {
    const isStall = ({ code }: Reason): boolean => code === "RolloutStalled";
    const stalled = groups.filter(({ holds }) => holds?.some(isStall));
    this.#stalledSince = new Map(stalled.map(({ name }) => [name, this.#stalledSince.get(name) ?? now]));
    return groups.map((group) => {
      const hasLasted = now - (this.#stalledSince.get(group.name) ?? now) >= STALL_MS;
      return hasLasted ? group : { ...group, holds: group.holds?.filter((hold) => !isStall(hold)) };
    });
  }
}
