import type { Attempt, Intent } from "../model/action.ts";
import { changed } from "../model/objects/changed.ts";
import type { Reason } from "../model/reason.ts";
import type { ClusterRecord, Run, Step, Task } from "../model/record.ts";
import type { RunEvent } from "../model/report.ts";
import type { Spec } from "../model/spec/spec.ts";
import type { Traits } from "../model/traits.ts";
import type { World } from "../model/world/world.ts";
import { ALLOW, earliest, type Hold, type Verdict, type WaitPolicy } from "./verdict.ts";
import type { RunView, View } from "./view.ts";

/** One decision in the making. It is changed only inside `decide`, which hands out what it has gathered. */
export class Pass implements RunView {
  readonly world: World;
  readonly traits: Traits;
  readonly now: number;
  readonly spec: Spec;
  readonly attempts: ReadonlyMap<string, Attempt>;
  readonly answers = new Map<string, Verdict>();
  readonly intents = new Map<string, Intent>();
  readonly events: RunEvent[] = [];
  /** All but the notes. */
  readonly holds: Hold[] = [];
  /** Reasons that only explain. */
  readonly notes: (() => Reason | readonly Reason[])[] = [];
  /** Reasons drawn from attempts and probes, which another process could not work out. */
  readonly recordedReasons: Reason[] = [];
  wakeAt: number | undefined;
  /** The pools that have had their turn in this pass. */
  readonly rolledPools = new Set<string>();
  #record: ClusterRecord;
  #run: Run;
  readonly #tasks = new Map<string, Task>();
  #tasksChanged = false;
  readonly #applied = new Set<Verdict>();

  constructor(view: View, run: Run, attempts: ReadonlyMap<string, Attempt>) {
    this.world = view.world;
    this.traits = view.traits;
    this.now = view.now;
    this.spec = view.record.spec;
    this.attempts = attempts;
    this.#record = view.record;
    this.#run = run;
    for (const task of run.tasks) this.#tasks.set(task.node, task);
  }

  /** The same object as came in, unless something was changed. */
  get record(): ClusterRecord {
    if (this.#tasksChanged) this.#run = changed(this.#run, { tasks: [...this.#tasks.values()] });
    this.#tasksChanged = false;
    if (this.#record.run !== this.#run) this.#record = changed(this.#record, { run: this.#run });
    return this.#record;
  }
  get run(): Omit<Run, "tasks"> {
    return this.#run;
  }
  /** By node, oldest first. */
  get tasks(): ReadonlyMap<string, Task> {
    return this.#tasks;
  }

  tasksWhere(test: (task: Task) => boolean): Task[] {
    const found: Task[] = [];
    for (const task of this.#tasks.values()) if (test(task)) found.push(task);
    return found;
  }
  updateRecord(changes: Partial<Omit<ClusterRecord, "run">>): void {
    this.#record = changed(this.#record, changes);
  }
  updateRun(changes: Partial<Omit<Run, "tasks">>): void {
    this.#run = changed(this.#run, changes);
  }
  updateStep(changes: Partial<Step>): void {
    const { upgrade } = this.#record;
    if (!upgrade?.step) return;
    const step = { ...upgrade.step, ...changes };
    this.updateRecord({ upgrade: { ...upgrade, moved: upgrade.moved || step.moved, step } });
  }
  putTask(next: Task): Task {
    // Every pass reads every task.
    const task = changed(next, {});
    this.#tasks.set(task.node, task);
    this.#tasksChanged = true;
    return task;
  }
  dropTask(task: Task): void {
    this.#tasks.delete(task.node);
    this.#tasksChanged = true;
  }

  hold(waitPolicy: WaitPolicy, reason: () => Reason): void {
    if (waitPolicy === "note") this.notes.push(reason);
    else this.holds.push({ waitPolicy, reason });
  }
  /** For many notes at the cost of one. */
  note(reasons: () => readonly Reason[]): void {
    this.notes.push(reasons);
  }
  holdOnRecord(waitPolicy: WaitPolicy, reason: Reason): void {
    this.recordedReasons.push(reason);
    this.hold(waitPolicy, () => reason);
  }
  /** Takes up the verdict's reasons, probes and timer, and returns whether it allows. */
  apply(verdict: Verdict): boolean {
    if (verdict === ALLOW || this.#applied.has(verdict)) return verdict.allowed;
    this.#applied.add(verdict);
    for (const { waitPolicy, reason } of verdict.holds) this.hold(waitPolicy, reason);
    for (const { isRecorded, reason } of verdict.holds) if (isRecorded) this.recordedReasons.push(reason());
    for (const intent of verdict.intents) this.intents.set(intent.key, intent);
    this.wakeAt = earliest(this.wakeAt, verdict.wakeAt);
    return verdict.allowed;
  }
  tell(kind: RunEvent["kind"], message: string, task?: Task): void {
    this.events.push({ at: this.now, kind, message, task });
  }

  /** Has the engine decide again at that time, unless something wakes it sooner. */
  wakeBy(moment: number): void {
    this.wakeAt = earliest(this.wakeAt, moment);
  }
  /** For code that acts at a set time: true once that has come, and until then the engine is woken for it. */
  reached(moment: number): boolean {
    if (this.now < moment) this.wakeBy(moment);
    return this.now >= moment;
  }
}
