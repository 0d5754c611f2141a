import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import type { PackedPods, PodBatch } from "./podBatch.ts";

/** The build puts it beside the chunk that holds this code. Run from its source, refit reads on one thread. */
const PROGRAM = new URL("./podThread.js", import.meta.url);
/** More would only wait for the main thread, which finds the objects' bounds and indexes the pods. */
const MOST_THREADS = 4;

export interface PodReaders {
  /** How many batches can be read at once. */
  readonly count: number;
  read(batch: PodBatch): Promise<PackedPods>;
  close(): Promise<unknown>;
}

class PodThread {
  /** A program that uses refit as a library may have been started with flags that no thread accepts. */
  readonly #worker = new Worker(PROGRAM, { execArgv: [] });
  /** Oldest first, as the answers come. */
  readonly #asked: { resolve(pods: PackedPods): void; reject(error: unknown): void }[] = [];
  #failure: Error | undefined;

  constructor() {
    this.#worker.on("message", (pods: PackedPods) => this.#asked.shift()?.resolve(pods));
    this.#worker.on("error", (error) => {
      this.#failure = error;
      for (const { reject } of this.#asked.splice(0)) reject(error);
    });
  }

  get backlog(): number {
    return this.#asked.length;
  }

  read(batch: PodBatch): Promise<PackedPods> {
    if (this.#failure) return Promise.reject(this.#failure);
    this.#worker.postMessage(batch, [batch.bytes.buffer]);
    return new Promise((resolve, reject) => this.#asked.push({ resolve, reject }));
  }

  close(): Promise<number> {
    return this.#worker.terminate();
  }
}

/** A thread for each core. Undefined where there is only one. */
export function startPodThreads(): PodReaders | undefined {
  const count = Math.min(availableParallelism(), MOST_THREADS);
  if (count < 2 || !existsSync(PROGRAM)) return undefined;
  const threads = Array.from({ length: count }, () => new PodThread());
  return {
    count,
    read: (batch) => threads.reduce((idlest, other) => (other.backlog < idlest.backlog ? other : idlest)).read(batch),
    close: () => Promise.all(threads.map((thread) => thread.close())),
  };
}
