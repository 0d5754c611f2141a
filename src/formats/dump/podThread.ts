// The program of a thread that reads pods. It answers batches in the order in which they come.
import { parentPort } from "node:worker_threads";
import { type PodBatch, packPods } from "./podBatch.ts";

parentPort?.on("message", (batch: PodBatch) => parentPort?.postMessage(packPods(batch)));
