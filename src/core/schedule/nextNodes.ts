import type { PodInfo, Resources } from "../../model/world/objects.ts";
import type { Pass } from "../pass.ts";
import { nextToDrain } from "./choose.ts";
import { isLarge } from "./lane.ts";
import { isEvictable } from "./line.ts";
import { isWorthATry, type Outlook, WAVES_AHEAD } from "./outlook.ts";
import type { Room } from "./room.ts";

/** Until this many waves are back, room comes just before it is needed, so the nodes that empty quickest get it. */
const EARLY_WAVES = 1.5;
const LOOKS_PER_WAVE = 12;
/** The room kept for each confined pod, in pods. The scheduler need not leave it where that pod can use it. */
const ROOM_PER_CONFINED_POD = 2;

/** Nodes are emptied waves before their turn, so in a large lane it is enough to look at them for a second now and then. */
export function isTimeToLook(pass: Pass, { lane, waveSeconds }: Outlook): boolean {
  if (!isLarge(lane)) return true;
  const everyMs = Math.ceil(waveSeconds / LOOKS_PER_WAVE) * 1000;
  const sinceMs = (pass.now - pass.run.startedAt) % everyMs;
  pass.wakeBy(pass.now - sinceMs + everyMs);
  return sinceMs < 1000;
}

function meanRequestsOf(pods: readonly PodInfo[]): Resources {
  const mean = (key: "milliCpu" | "memoryBytes"): number =>
    pods.reduce((sum, { requests }) => sum + requests[key], 0) / pods.length;
  return { milliCpu: mean("milliCpu"), memoryBytes: mean("memoryBytes") };
}

interface Landing {
  /** What is left of the upgraded nodes. */
  readonly room: Room;
  readonly upgraded: number;
  /** How many confined pods of the next wave have yet to move. */
  readonly confined: number;
}

/**
 * The pods that could move now, on as many of the next nodes as there is room to empty. Emptying part of a node saves
 * its drain little, and takes room that a pod with fewer places to go may need.
 */
export function podsOfNextNodes(pass: Pass, outlook: Outlook, { room, upgraded, confined }: Landing): PodInfo[] {
  const { lane } = outlook;
  const isEarly = lane.waveSize > 1 && !isLarge(lane) && upgraded <= EARLY_WAVES * lane.waveSize;
  const due: PodInfo[] = [];
  let needed = outlook.pacing.reduce((sum, queue) => sum + queue.podsPerRound, ROOM_PER_CONFINED_POD * confined);
  let hasRoomFor: ((pods: number) => boolean) | undefined;
  let nodes = WAVES_AHEAD * lane.waveSize;
  for (const node of isEarly ? nextToDrain(pass, outlook) : outlook.head(WAVES_AHEAD)) {
    const [pods, before] = [[] as PodInfo[], due.length];
    for (const { pod, cover } of pass.world.pods.onNode(node).slots) {
      if (!isEvictable(pod)) continue;
      pods.push(pod);
      if (cover.groups[0]?.budget.disruptionsAllowed !== 0 && isWorthATry(pass, pod)) due.push(pod);
    }
    if (pods.length > 0) {
      hasRoomFor ??= room.counter(meanRequestsOf(pods));
      needed += pods.length;
      if (!hasRoomFor(needed)) return due.slice(0, before);
    }
    if (--nodes === 0) break;
  }
  return due;
}
