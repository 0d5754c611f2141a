import { changeOrder } from "../src/app/orders.ts";
import { makePlan } from "../src/app/plan/plan.ts";
import type { PlanReport } from "../src/app/plan/report.ts";
import { withTarget } from "../src/app/target/open.ts";
import type { Limit } from "../src/model/spec/scalars.ts";
import type { Spec } from "../src/model/spec/spec.ts";

export const NODE_SECONDS = 120;

interface Variant {
  readonly maxUnavailable?: Limit;
  readonly accepted?: string[];
  readonly rollout?: Partial<Spec["rollout"]>;
}

/** What `refit plan --dump FILE --to v1.34.3 --strategy in-place --max-unavailable 10% --node-seconds 120` does. */
export function planOf(dump: string, { maxUnavailable = "10%", accepted, rollout }: Variant = {}): Promise<PlanReport> {
  const overrides = { to: "v1.34.3", strategy: "in-place", maxUnavailable } as const;
  return withTarget({ files: [], dump, overrides }, async (target) => {
    const { order } = changeOrder(target, { nodeSeconds: NODE_SECONDS });
    const spec = { ...order.spec, rollout: { ...order.spec.rollout, ...rollout } };
    return (await makePlan(target, { ...order, spec, accepted })).report;
  });
}
