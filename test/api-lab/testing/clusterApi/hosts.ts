// The machines behind both the real controllers and the stand-in: each is a Node in the workload cluster's lab.
import { randomUUID } from "node:crypto";
import type { ApiLab } from "../../../../lab/api/index.ts";
import { poolOf, type Thing } from "./objects.ts";

export interface Host {
  readonly node: string;
  readonly providerID: string;
  readonly version: string;
  /** The name of its MachinePool, if it has one. */
  readonly machinePool?: string;
}

export class Hosts {
  readonly workload: ApiLab;
  /** While this is set, no machine comes up. */
  isHeld = false;
  readonly #made: string[];
  readonly #running = new Map<string, Host>();

  constructor(workload: ApiLab, made: string[]) {
    this.workload = workload;
    this.#made = made;
  }

  /** The names of the Machines that run. */
  get machines(): string[] {
    return [...this.#running].flatMap(([name, { machinePool }]) => (machinePool ? [] : name));
  }

  inPool(name: string): Host[] {
    return [...this.#running.values()].filter(({ machinePool }) => machinePool === name);
  }

  async boot(machine: Thing): Promise<Host | undefined> {
    const { name } = machine.metadata;
    return this.#running.get(name) ?? this.#add(name, poolOf(machine), machine.spec.version);
  }

  async destroy(name: string): Promise<void> {
    await this.workload.nodes.remove(`host-${name}`);
    this.#running.delete(name);
  }

  /** One step of what a cloud's scaling group does: it adds a new machine, and then ends an old one with no drain. */
  async rollPool(pool: Thing): Promise<Host[]> {
    const [{ name }, { replicas, template }] = [pool.metadata, pool.spec];
    const members = [...this.#running].filter(([, { machinePool }]) => machinePool === name);
    const [old] = members.find(([, { version }]) => version !== template.spec.version) ?? [];
    if (old && members.length > replicas) await this.destroy(old);
    else if (old || members.length < replicas)
      await this.#add(`${name}-${randomUUID().slice(0, 5)}`, poolOf(pool), template.spec.version, name);
    return this.inPool(name);
  }

  async #add(name: string, pool: string, version: string, machinePool?: string): Promise<Host | undefined> {
    if (this.isHeld) return undefined;
    const host = { node: `host-${name}`, providerID: `lab://${name}`, version, machinePool };
    const components = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"] as const;
    const role = pool === "control-plane" ? pool : "worker";
    await this.workload.nodes.add({ name: host.node, role, version, components });
    await this.workload.api.patch(`Node/${host.node}`, { spec: { providerID: host.providerID } });
    this.#running.set(name, host);
    this.#made.push(`${pool} ${version}`);
    return host;
  }
}
