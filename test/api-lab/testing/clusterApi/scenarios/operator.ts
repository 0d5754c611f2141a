// A person with a management cluster, the built CLI, and one workload cluster to upgrade.
import { spawn } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { TestContext } from "vitest";
import { type ApiLab, startApiLab } from "../../../../../lab/api/index.ts";
import { type Look, look } from "../../../../../src/app/look.ts";
import type { Reason } from "../../../../../src/model/reason.ts";
import { annotationsOf, CONTROL_PLANE, isDeleting, PRE_TERMINATE, poolOf, type Thing } from "../objects.ts";
import type { BringUp, Played, Shape } from "../played.ts";

export const [FROM, VIA, TO] = ["v1.31.9", "v1.32.8", "v1.33.4"] as const;

export interface Setting {
  readonly management: ApiLab;
  readonly program: string;
  readonly bringUp: BringUp;
}

export interface Refit {
  readonly ended: Promise<{ status: number | null; output: string }>;
  isRunning(): boolean;
  /** Waits until `probe` gives something truthy. It fails, with all that refit has printed, if refit ends first. */
  until<T>(what: string, probe: () => T | Promise<T>): Promise<NonNullable<T>>;
  kill(): Promise<unknown>;
}

export class Operator {
  readonly played: Played;
  readonly workload: ApiLab;
  readonly management: ApiLab;
  readonly #program: string;
  readonly #context: TestContext;

  constructor({ management, program }: Setting, played: Played, context: TestContext) {
    this.played = played;
    this.workload = played.hosts.workload;
    this.management = management;
    this.#program = program;
    this.#context = context;
  }

  get #name(): string {
    return this.played.things.cluster;
  }

  /** Returns the flags that apply it. */
  async manifest(spec: object): Promise<string[]> {
    const base = { version: TO, versionPath: [VIA], provider: { clusterApi: {} }, rollout: { steadySeconds: 0 } };
    const head = { apiVersion: "refit.dev/v1alpha1", kind: "RefitCluster", metadata: { name: this.#name } };
    const file = join(this.workload.folder, "refit.json");
    await writeFile(file, JSON.stringify({ ...head, spec: { ...base, ...spec } }));
    return ["-f", file, "--yes"];
  }

  start(...args: string[]): Refit {
    const where = ["--kubeconfig", this.management.kubeconfig, "--cluster", `${this.#name}/${this.#name}`];
    const env = { PATH: process.env.PATH, HOME: this.workload.folder };
    const child = spawn(process.execPath, [this.#program, ...args, ...where], {
      env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    let raw = "";
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (text) => (raw += text));
    // Lines are wrapped, and a test looks for sentences.
    const ended = new Promise<number | null>((resolve) => child.on("close", resolve)).then((status) => ({
      status,
      output: raw.replace(/\s+/g, " "),
    }));
    const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
    const kill = (): Promise<unknown> => {
      child.kill("SIGKILL");
      return ended;
    };
    this.#context.onTestFinished(async ({ task }) => {
      await kill();
      if (task.result?.state === "fail" || process.env.REFIT_LAB_VERBOSE)
        console.log(`$ refit ${args.join(" ")} (${this.#name})\n${raw}`);
    });
    const until: Refit["until"] = (what, probe) =>
      this.played.until(what, async () => {
        const [wasRunning, found] = [isRunning(), await probe()];
        if (!found && !wasRunning) throw new Error(`refit ended before ${what}.`);
        return found;
      });
    return { ended, isRunning, until, kill };
  }

  run(...args: string[]): Refit["ended"] {
    return this.start(...args).ended;
  }

  /** What `status` and `why` say in another process than the one that drives the run. */
  look(subject?: string): Promise<Look> {
    const cluster = `${this.#name}/${this.#name}`;
    return look({ files: [], kubeconfig: this.management.kubeconfig, cluster, overrides: {} }, subject);
  }

  /** Waits until `why` gives a reason of that code. */
  async why(code: Reason["code"], subject?: string): Promise<Reason> {
    let reasons: readonly Reason[] = [];
    return this.played.until(
      () => `why to say ${code}. It says: ${JSON.stringify(reasons)}`,
      async () => {
        ({ reasons } = await this.look(subject));
        return reasons.find((reason) => reason.code === code);
      },
    );
  }

  async machines(pool?: string): Promise<Thing[]> {
    return (await this.played.things.list("Machine")).filter(
      (machine) => (pool ?? poolOf(machine)) === poolOf(machine),
    );
  }

  async deleting(pool: string): Promise<Thing | undefined> {
    return (await this.machines(pool)).find(isDeleting);
  }

  async the(kind: Thing["kind"], pool?: string): Promise<Thing> {
    return (await this.played.things.list(kind)).find((each) => pool === undefined || poolOf(each) === pool);
  }

  /** The pools in the order in which they got machines. */
  get turns(): string[] {
    const { made } = this.played.log;
    return made.filter((each, index) => each !== made[index - 1]);
  }

  /** The annotations on Machines that Cluster API has not put there itself. */
  async marks(): Promise<string[]> {
    const isOwn = (machine: Thing, key: string): boolean =>
      CONTROL_PLANE in machine.metadata.labels && key === `${PRE_TERMINATE}/kcp-cleanup`;
    return (await this.machines()).flatMap((machine) => annotationsOf(machine).filter((key) => !isOwn(machine, key)));
  }

  /** The pods that were evicted, in order, and by whom. */
  async evictions(): Promise<{ pod: string; by: string; atMs: number }[]> {
    const sent = (await this.workload.requests()).filter(
      ({ resource, code }) => resource === "pods/eviction" && code === 201,
    );
    return [
      ...sent.map(({ uri, userAgent, atMs }) => ({ pod: uri.split("/").at(-2), by: userAgent.split("/")[0], atMs })),
      ...this.played.log.evicted.map((pod) => ({ pod, by: "the stand-in", atMs: 0 })),
    ];
  }
}

export async function operatorOf(setting: Setting, context: TestContext, shape: Shape): Promise<Operator> {
  // The summary comes only when the slowest scenario has ended.
  context.onTestFailed(({ task }) => console.log(`${shape.name} failed: ${task.result.errors[0].stack}`));
  const workload = await startApiLab();
  context.onTestFinished(() => workload.stop());
  const played = await setting.bringUp(setting.management, workload, shape);
  context.onTestFinished(() => played.stop());
  return new Operator(setting, played, context);
}

export const nodeOf = (machine: Thing): string => machine.status.nodeRef.name;
