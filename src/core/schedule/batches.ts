import type { Pool } from "../cluster/pools.ts";
import type { RunView } from "../view.ts";

/** A drain that has lasted this long is waiting for a budget, and not just for its pods to stop. */
const QUEUED_AFTER_MS = 60_000;
/** With fewer queued drains than this, a start is cheap enough to make as soon as a place is free. */
const MANY_QUEUED = 32;
/** A batch is this share of the queued drains, or of the pool's other places if those are fewer. */
const BATCH_SHARE = 1 / 4;

/**
 * Whether the pool's free places should wait for a few more, and then be filled together. Each round of starts counts
 * the room that the pods of all open drains will need. While many drains queue for budgets that is costly, and a node
 * that started sooner would only queue longer.
 */
export function waitsForBatch({ tasks, now }: RunView, pool: Pool, freePlaces: number): boolean {
  let [queued, others] = [0, freePlaces];
  for (const task of tasks.values()) {
    if (task.pool !== pool.name) continue;
    if (task.stage === "drain" && now - task.stageAt >= QUEUED_AFTER_MS) queued++;
    else others++;
  }
  return queued >= MANY_QUEUED && freePlaces < BATCH_SHARE * Math.min(queued, others);
}
