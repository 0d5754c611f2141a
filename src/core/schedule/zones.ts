import type { NodeInfo } from "../../model/world/objects.ts";
import { zoneOf } from "../cluster/pools.ts";

interface Zone {
  nodes: number;
  waiting: number;
}

/**
 * How far each zone has come. In a full cluster a zone gets room on upgraded nodes only as its own nodes come back. So
 * the pods of a zone that is left to the end have nowhere to go but its other old nodes, and move again and again.
 */
export class ZoneProgress {
  readonly #zones: Zone[];
  /** By the name of each node that waits. */
  readonly #waiting = new Map<string, Zone>();

  constructor(all: readonly NodeInfo[], waiting: readonly NodeInfo[]) {
    const zones = new Map<string | undefined, Zone>();
    const names = new Set(waiting.map(({ name }) => name));
    for (const node of all) {
      const zone = zones.get(zoneOf(node)) ?? { nodes: 0, waiting: 0 };
      zones.set(zoneOf(node), zone);
      zone.nodes++;
      if (!names.has(node.name)) continue;
      zone.waiting++;
      this.#waiting.set(node.name, zone);
    }
    this.#zones = [...zones.values()];
  }

  take(node: string): void {
    const zone = this.#waiting.get(node);
    if (zone) zone.waiting--;
    this.#waiting.delete(node);
  }

  /** By how many nodes the node's zone is ahead of the zone that has the largest share of its nodes left. */
  leadOf(node: string): number {
    const zone = this.#waiting.get(node);
    const mostLeft = this.#zones.reduce((most, { waiting, nodes }) => Math.max(most, waiting / nodes), 0);
    return zone ? mostLeft * zone.nodes - zone.waiting : 0;
  }
}
