// Replays a plan against its input. It shares no code with src/, whose mistakes it would otherwise share.

export interface CheckedPlan {
  readonly estimate: { readonly workerSeconds: number; readonly evictions: number };
  readonly steps: readonly Step[];
  readonly evictions: readonly Eviction[];
}
interface Step {
  readonly node: string;
  readonly pool: string;
  readonly startSeconds: number;
  readonly endSeconds: number;
}
interface Eviction {
  readonly pod: string;
  readonly node: string;
  readonly workload: string;
  readonly wasReady: boolean;
  readonly atSeconds: number;
  readonly replacementNode: string | null;
  readonly replacementReadySeconds: number | null;
}

/** The fields of a generated fleet's objects that matter here. */
export interface Item {
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly ownerReferences?: readonly { readonly kind: string }[];
  };
  readonly spec: {
    readonly nodeName?: string;
    readonly maxUnavailable?: number;
    readonly selector?: { readonly matchLabels: Readonly<Record<string, string>> };
    readonly terminationGracePeriodSeconds?: number;
    readonly containers?: readonly { readonly resources: { readonly requests: Quantities } }[];
  };
  readonly status: {
    readonly allocatable?: Quantities;
    readonly conditions?: readonly { readonly type: string; readonly lastTransitionTime: string }[];
  };
}
type Quantities = Readonly<Record<string, string>>;

export interface Terms {
  readonly maxUnavailable: number;
  readonly nodeSeconds: number;
  /** In a full cluster a pod may be Pending first. A plan does not say when one that never was Ready got its node. */
  readonly podsMayWait?: boolean;
}

/** One pod's time on a node. It takes up room from `from` until `until`. */
interface Stay {
  readonly app: App;
  readonly node: string;
  readonly from: number;
  readonly readyAt: number;
  evictedAt: number;
  until: number;
}

interface App {
  readonly name: string;
  readonly kind: string;
  readonly startSeconds: number;
  readonly stopSeconds: number;
  readonly size: Readonly<Record<string, number>>;
  readonly stays: Stay[];
}

type Span = readonly [from: number, until: number, weight: number];

const EVER = Number.POSITIVE_INFINITY;
const SLACK_SECONDS = 0.0005;
const UNITS: Readonly<Record<string, number>> = { m: 1, "": 1000, Mi: 2 ** 20 * 1000, Gi: 2 ** 30 * 1000 };

/** In thousandths, so that all amounts are whole. */
function amountOf(quantity = ""): number {
  const [, digits, unit = ""] = /^(\d+)(m|Mi|Gi)?$/.exec(quantity) ?? [];
  if (digits === undefined) throw new Error(`The checker cannot read the quantity "${quantity}".`);
  return Number(digits) * (UNITS[unit] ?? 1);
}

/** The most weight at one time. A span that ends as another begins does not overlap it. */
function peakOf(spans: readonly Span[]): number {
  const edges = spans.flatMap(([from, until, weight]) => [
    { at: from, weight },
    { at: until - SLACK_SECONDS, weight: -weight },
  ]);
  let [load, peak] = [0, 0];
  for (const { weight } of edges.filter(({ at }) => at < EVER).sort((a, b) => (a.at < b.at ? -1 : +(a.at > b.at)))) {
    load += weight;
    peak = Math.max(peak, load);
  }
  return peak;
}

function appOf({ metadata, spec, status }: Item, name: string): App {
  const timeOf = (type: string): number =>
    Date.parse(status.conditions?.find((condition) => condition.type === type)?.lastTransitionTime ?? "");
  const { cpu, memory } = spec.containers?.[0]?.resources.requests ?? {};
  return {
    name,
    kind: metadata.ownerReferences?.[0]?.kind ?? "",
    startSeconds: (timeOf("Ready") - timeOf("PodScheduled")) / 1000,
    stopSeconds: spec.terminationGracePeriodSeconds ?? 30,
    size: { cpu: amountOf(cpu), memory: amountOf(memory), pods: amountOf("1") },
    stays: [],
  };
}

/** By `namespace/name`; a fleet's workloads carry their own name as the label `app`. */
function appsIn(items: readonly Item[]): Map<string, App> {
  const apps = new Map<string, App>();
  for (const pod of items.filter(({ kind }) => kind === "Pod")) {
    const name = `${pod.metadata.namespace}/${pod.metadata.labels?.app}`;
    const app = apps.get(name) ?? appOf(pod, name);
    app.stays.push({ app, node: pod.spec.nodeName ?? "", from: -EVER, readyAt: -EVER, evictedAt: EVER, until: EVER });
    apps.set(name, app);
  }
  return apps;
}

function* replayEviction(eviction: Eviction, app: App | undefined): Generator<string> {
  const { pod, node, wasReady, atSeconds, replacementNode, replacementReadySeconds } = eviction;
  const stay = app?.stays.find(
    (one) =>
      one.node === node && one.evictedAt === EVER && one.from <= atSeconds && one.readyAt <= atSeconds === wasReady,
  );
  if (!app || !stay || app.kind === "DaemonSet") return yield `${pod} was not on ${node} as said at ${atSeconds} s`;
  stay.evictedAt = atSeconds;
  stay.until = atSeconds + app.stopSeconds;
  // Null when the replacement was evicted in its turn before it was Ready.
  const readyAt = replacementReadySeconds ?? EVER;
  const earliest = app.kind === "StatefulSet" ? stay.until : atSeconds;
  if (readyAt + SLACK_SECONDS < earliest + app.startSeconds) yield `the replacement of ${pod} was Ready too soon`;
  if (replacementNode === null) return yield `${pod} was not replaced`;
  const from = readyAt === EVER ? earliest : Math.round((readyAt - app.startSeconds) * 1000) / 1000;
  app.stays.push({ app, node: replacementNode, from, readyAt, evictedAt: EVER, until: EVER });
}

/** A budget binds evictions of Ready pods: each must leave no more than `allowed` missing. */
function* budgetFaults(app: App, replicas: number, allowed: number): Generator<string> {
  for (const { evictedAt: at, readyAt } of app.stays) {
    if (at === EVER || readyAt > at) continue;
    const healthy = app.stays.filter((stay) => stay.readyAt <= at && stay.evictedAt > at).length;
    if (healthy < replicas - allowed) yield `the budget of ${app.name} was broken at ${at} s`;
  }
}

function* nodeFaults(node: Item, stays: readonly Stay[], steps: readonly Step[], terms: Terms): Generator<string> {
  const { name } = node.metadata;
  const knownFrom = ({ from, readyAt, evictedAt }: Stay): number =>
    terms.podsMayWait && readyAt === EVER ? evictedAt : from;
  for (const resource of ["cpu", "memory", "pods"]) {
    const peak = peakOf(stays.map((stay) => [knownFrom(stay), stay.until, stay.app.size[resource] ?? 0]));
    if (peak > amountOf(node.status.allocatable?.[resource])) yield `${name} was given more ${resource} than it has`;
  }
  const [step, again] = steps.filter((one) => one.node === name);
  if (!step || again) return yield `${name} was not upgraded exactly once`;
  const drainedBy = step.endSeconds - terms.nodeSeconds + SLACK_SECONDS;
  if (step.startSeconds > drainedBy) yield `${name} was upgraded too quickly`;
  for (const { app, from, until } of stays.filter((stay) => stay.app.kind !== "DaemonSet")) {
    if (from >= step.endSeconds) continue;
    if (from > step.startSeconds) yield `a pod of ${app.name} landed on ${name} while it was cordoned`;
    else if (until > drainedBy) yield `${name} was changed with a pod of ${app.name} on it`;
  }
}

function* runFaults({ estimate, evictions }: CheckedPlan, steps: readonly Step[], terms: Terms): Generator<string> {
  const out = peakOf(steps.map(({ startSeconds, endSeconds }) => [startSeconds, endSeconds, 1]));
  if (out > terms.maxUnavailable) yield `${out} workers were out at once`;
  const [canary, second] = steps.toSorted((a, b) => a.startSeconds - b.startSeconds);
  if (!canary) return;
  const isEarly = ({ node, atSeconds }: Eviction): boolean => node !== canary.node && atSeconds < canary.endSeconds;
  if ((second?.startSeconds ?? EVER) < canary.endSeconds || evictions.some(isEarly))
    yield "the first worker did not go alone";
  const began = evictions.reduce((first, { atSeconds }) => Math.min(first, atSeconds), canary.startSeconds);
  const seconds = Math.max(...steps.map(({ endSeconds }) => endSeconds)) - began;
  if (Math.abs(seconds - estimate.workerSeconds) > 0.01) yield `the workers took ${seconds} s, not as estimated`;
  if (evictions.length !== estimate.evictions) yield "the estimate miscounts the evictions";
}

/** All that is wrong with an in-place plan for a generated fleet. */
export function faultsIn(plan: CheckedPlan, items: readonly Item[], terms: Terms): string[] {
  const apps = appsIn(items);
  const replicas = new Map([...apps].map(([name, { stays }]) => [name, stays.length]));
  const steps = plan.steps.filter(({ pool }) => pool !== "control-plane");
  const faults = [...runFaults(plan, steps, terms)];
  for (const eviction of plan.evictions.toSorted((a, b) => a.atSeconds - b.atSeconds))
    faults.push(...replayEviction(eviction, apps.get(eviction.workload.replace(/^\w+\//, ""))));
  const staysOn = new Map<string, Stay[]>();
  for (const stay of [...apps.values()].flatMap((app) => app.stays))
    staysOn.set(stay.node, [...(staysOn.get(stay.node) ?? []), stay]);
  for (const item of items) {
    const { name, namespace, labels = {} } = item.metadata;
    if (item.kind === "Node" && !("node-role.kubernetes.io/control-plane" in labels)) {
      faults.push(...nodeFaults(item, staysOn.get(name) ?? [], steps, terms));
    }
    const app = item.kind === "PodDisruptionBudget" && apps.get(`${namespace}/${item.spec.selector?.matchLabels.app}`);
    if (app) faults.push(...budgetFaults(app, replicas.get(app.name) ?? 0, item.spec.maxUnavailable ?? 0));
  }
  return faults;
}
