// How long the workers would take under other settings. It is a model of one rehearsal, since more would slow the plan.

/** What the rehearsal did to one pool in one version step. */
export interface PoolWork {
  readonly name: string;
  readonly nodes: number;
  /** What one node takes when no budget holds it up. */
  readonly nodeSeconds: number;
  /** A machine that is added first takes no node out of service. */
  readonly surges: boolean;
}

/** The evictions that passed through one budget in one version step. */
export interface BudgetWork {
  readonly ref: string;
  /** From an eviction to its replacement being Ready. */
  readonly roundSeconds: number;
  readonly evictionsByPool: ReadonlyMap<string, number>;
}

export interface StepWork {
  /** As rehearsed, from the first worker's start to the last one's end. */
  readonly seconds: number;
  /** In the order in which they began. */
  readonly pools: readonly PoolWork[];
  readonly budgets: readonly BudgetWork[];
}

export interface Settings {
  readonly canaryNodes: number;
  readonly soakSeconds: number;
  readonly poolsAtOnce: number;
  /** Infinite when the pools share no limit. */
  readonly sharedLimit: number;
  /** How many nodes the other nodes' free room lets be out. */
  readonly roomFor: number;
  /** By pool. */
  readonly maxUnavailable: ReadonlyMap<string, number>;
  readonly maxSurge: ReadonlyMap<string, number>;
  /** By budget, how many of its pods may be unavailable. */
  readonly allowed: ReadonlyMap<string, number>;
}

/** Nodes and budgets that need about the same time get in each other's way. With this power, by about an eighth. */
const BLEND = 6;

const slowerOf = (a: number, b: number): number => (a ** BLEND + b ** BLEND) ** (1 / BLEND);
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const most = (values: readonly number[]): number => values.reduce((max, value) => Math.max(max, value), 0);

function nodesSeconds({ name, nodes, nodeSeconds }: PoolWork, settings: Settings): number {
  const out = Math.min(settings.maxUnavailable.get(name) ?? 0, settings.sharedLimit, settings.roomFor);
  return Math.ceil(nodes / Math.max(1, out + (settings.maxSurge.get(name) ?? 0))) * nodeSeconds;
}

/** The last round's pods must still stop, and their node be changed. */
export function budgetSeconds(budget: BudgetWork, pools: readonly PoolWork[], { allowed }: Settings): number {
  const evictions = sum(pools.map(({ name }) => budget.evictionsByPool.get(name) ?? 0));
  const rounds = Math.ceil(evictions / (allowed.get(budget.ref) ?? 1));
  return rounds === 0 ? 0 : (rounds - 1) * budget.roundSeconds + (pools.at(-1)?.nodeSeconds ?? 0);
}

/** Each pool begins when one of those before it has ended. */
function inTurn(durations: readonly number[], atOnce: number): number {
  const ends: number[] = [];
  for (const seconds of durations) {
    const start = ends.length < atOnce ? 0 : (ends.sort((a, b) => b - a).pop() ?? 0);
    ends.push(start + seconds);
  }
  return most(ends);
}

/** After the canary. */
function restSeconds(step: StepWork, settings: Settings): number {
  const pools = step.pools.map((pool, index) =>
    index === 0 ? { ...pool, nodes: Math.max(0, pool.nodes - settings.canaryNodes) } : pool,
  );
  const slowestBudget = (among: readonly PoolWork[]): number =>
    most(step.budgets.map((budget) => budgetSeconds(budget, among, settings)));
  if (settings.poolsAtOnce === 1 || pools.length === 1)
    return sum(pools.map((pool) => slowerOf(nodesSeconds(pool, settings), slowestBudget([pool]))));
  const takenOut = pools.filter(({ surges }) => !surges);
  const nodes = sum(takenOut.map((pool) => pool.nodes));
  const meanSeconds = sum(takenOut.map((pool) => pool.nodes * pool.nodeSeconds)) / Math.max(1, nodes);
  const shared = Math.ceil(nodes / Math.min(settings.sharedLimit, settings.roomFor)) * meanSeconds;
  const own = inTurn(
    pools.map((pool) => nodesSeconds(pool, settings)),
    settings.poolsAtOnce,
  );
  return slowerOf(Math.max(shared, own), slowestBudget(pools));
}

function canarySeconds({ pools }: StepWork, { canaryNodes, soakSeconds }: Settings): number {
  const nodes = sum(pools.map((pool) => pool.nodes));
  return Math.min(canaryNodes, nodes) * (pools[0]?.nodeSeconds ?? 0) + (nodes > canaryNodes ? soakSeconds : 0);
}

/** The model gives only the proportion, so that what it leaves out of the rehearsed time is scaled with the rest. */
export function secondsSaved(step: StepWork, now: Settings, then: Settings): number {
  const rehearsedRest = Math.max(0, step.seconds - canarySeconds(step, now));
  const rest = restSeconds(step, now);
  const scale = rest > 0 && rehearsedRest > 0 ? rehearsedRest / rest : 1;
  return canarySeconds(step, now) - canarySeconds(step, then) + scale * (rest - restSeconds(step, then));
}
