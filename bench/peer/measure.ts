import { loadavg } from "node:os";
import type { ApiLab, Report } from "../../lab/api/index.ts";
import type { Node } from "../../lab/api/objects.ts";
import { TEST_POD_NAMESPACE, TEST_POD_PREFIX } from "../../src/model/names.ts";
import { TARGET } from "./cluster.ts";
import type { Entry, Terms } from "./contender.ts";

export interface Result {
  /** From the first cordon to the last uncordon, as the lab's observer saw them. */
  readonly workerSeconds: number;
  /** With the contender's own start and end. */
  readonly wallSeconds: number;
  readonly evictions: number;
  /** From the API server's audit log, which leaves out the lab's own client and so the eager loop. */
  readonly requests: number | undefined;
  readonly refusals: number | undefined;
  /** The mean of the machine's one-minute load average. */
  readonly load: number;
  readonly faults: readonly string[];
}

const LOAD_SAMPLE_MS = 10_000;
/** refit starts one on each changed node, and deletes it again. */
const TEST_PODS = `Pod/${TEST_POD_NAMESPACE}/${TEST_POD_PREFIX}`;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const tenths = (value: number): number => Math.round(value * 10) / 10;

/** A time counts only if the work was done, and within the rules. */
async function faultsIn(lab: ApiLab, report: Report, { slots }: Terms): Promise<string[]> {
  const behind = (await lab.api.list<Node>("Node")).filter(({ status }) => status?.nodeInfo?.kubeletVersion !== TARGET);
  const [first, second] = report.nodeChanges.filter(({ change }) => change === "cordoned" || change === "uncordoned");
  return [
    ...behind.map(({ metadata }) => `${metadata.name} was not upgraded`),
    ...report.breaches.map((budget) => `the budget ${budget} was breached`),
    ...Object.keys(report.deletions)
      .filter((workload) => !workload.startsWith(TEST_PODS))
      .map((workload) => `${workload} lost a pod without an eviction`),
    ...report.marksLeft,
    ...(report.mostCordoned > slots ? [`${report.mostCordoned} nodes were out at once`] : []),
    ...(first?.node === second?.node ? [] : ["the first worker did not go alone"]),
  ];
}

export async function measure(lab: ApiLab, entry: Entry, terms: Terms): Promise<Result> {
  const observer = await lab.observe();
  const loads = loadavg().slice(0, 1);
  const sampler = setInterval(() => loads.push(...loadavg().slice(0, 1)), LOAD_SAMPLE_MS);
  const startedAtMs = Date.now();
  await entry.run().finally(() => clearInterval(sampler));
  const wallSeconds = tenths((Date.now() - startedAtMs) / 1000);
  const report = await observer.report();
  const timesOf = (wanted: string): number[] =>
    report.nodeChanges.flatMap(({ change, atMs }) => (change === wanted ? [atMs] : []));
  const requests = (await lab.requests()).filter(({ atMs }) => atMs >= startedAtMs);
  const isAudited = requests.length > 0;
  return {
    workerSeconds: tenths((Math.max(...timesOf("uncordoned")) - Math.min(...timesOf("cordoned"))) / 1000),
    wallSeconds,
    evictions: sum(Object.values(report.evictions)),
    requests: isAudited ? requests.length : undefined,
    refusals: isAudited ? requests.filter(({ code }) => code === 429).length : undefined,
    load: tenths(sum(loads) / loads.length),
    faults: await faultsIn(lab, report, terms),
  };
}
