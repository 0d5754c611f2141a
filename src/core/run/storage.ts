// Keeps on record what the guard on replicated storage cannot observe.
import { REPLICATED_STORAGE, type ReplicatedStorage } from "../../knowledge/operators.ts";
import type { StorageState } from "../../model/record.ts";
import { stateOfStorage, storageOn, storageRef } from "../cluster/storage.ts";
import { readingOf, takesNodeOut, whyUnreadable } from "../guard/storage.ts";
import type { Pass } from "../pass.ts";

/** Keeps the record small. An object past this is only waited for. */
const MOST_EXCUSED = 500;

const textOf = (states: readonly StorageState[]): string =>
  JSON.stringify(states.map(({ name, out, backAt, excused }) => [name, out, backAt, excused]));

function stateNow(pass: Pass, storage: ReplicatedStorage, started: readonly string[]): StorageState {
  const before = stateOfStorage(pass.run, storage);
  const stillOut = before.out.filter((node) => pass.tasks.has(node));
  const out = [...new Set([...stillOut, ...started.filter((node) => storageOn(pass.world, node).includes(storage))])];
  const backAt = stillOut.length < before.out.length ? pass.now : before.backAt;
  const outcome = readingOf(pass, storage)?.outcome;
  if (!outcome || outcome.state === "failed") return { name: storage.name, out, backAt, excused: before.excused };
  const failing = new Set(outcome.state === "held" ? outcome.failing : []);
  const excused = before.excused?.filter((name) => failing.has(name)) ?? [...failing].slice(0, MOST_EXCUSED);
  return { name: storage.name, out, backAt, excused };
}

/** After the pass's starts, while the pods of the nodes that it started are still there. */
export function noteStorage(pass: Pass): void {
  const started = pass.tasksWhere((task) => task.startedAt === pass.now && takesNodeOut(task)).map(({ node }) => node);
  const states = REPLICATED_STORAGE.map((storage) => stateNow(pass, storage, started)).filter(
    ({ out, backAt, excused }) => out.length > 0 || backAt !== undefined || excused,
  );
  if (textOf(states) !== textOf(pass.run.storage ?? [])) pass.updateRun({ storage: states });
  for (const storage of REPLICATED_STORAGE) {
    const why = whyUnreadable(pass, storage);
    if (why === undefined) continue;
    pass.holdOnRecord("note", {
      code: "NotChecked",
      objects: [storageRef(storage)],
      message: `The health of ${storage.title} is not checked between its nodes: ${why}`,
      fix: `Let refit list ${storage.health.kind} objects of ${storage.health.apiVersion}.`,
    });
  }
}
