import fc from "fast-check";
import { expect, test } from "vitest";
import { selects } from "../selector.ts";
import { slimOf } from "../testing/objects.ts";
import { PodIndex } from "./podIndex.ts";

const [NODES, OWNERS, NAMESPACES] = [
  ["n1", "n2"],
  ["o1", "o2"],
  ["a", "b"],
];
const PODS = ["a1", "a2", "a3", "b1", "b2"];
const BUDGETS = ["aX", "aY", "bX"];
const oneOf = fc.constantFrom;
/** An object's namespace never changes, so it is the first letter of its UID. */
const placed = (kind) => (fields) => ({ ...slimOf(kind), ...fields, namespace: fields.uid[0] });
const plainRecord = (model) => fc.record(model, { noNullPrototype: true });

const LABELS = [{}, { app: "web" }, { app: "db" }, { app: "web", tier: "front" }];
const SELECTORS = [
  {},
  { matchLabels: { app: "web" } },
  { matchLabels: { tier: "front", app: "web" } },
  { matchExpressions: [{ key: "app", operator: "In", values: ["db"] }] },
  { matchExpressions: [{ key: "app", operator: "In", values: ["db", "web"] }] },
  { matchExpressions: [{ key: "app", operator: "NotIn", values: ["db"] }] },
];
/** A pod of each namespace with each set of labels. */
const PROBES = NAMESPACES.flatMap((namespace) => LABELS.map((labels) => ({ namespace, labels })));

const avoiding = (reaches, index) => ({
  antiAffinity: reaches.map((namespaces, term) => ({ namespaces, selector: SELECTORS[index + term] })),
});

const anyPod = plainRecord({
  uid: oneOf(...PODS),
  node: oneOf(undefined, ...NODES),
  owner: oneOf(undefined, ...OWNERS.map((uid) => ({ uid }))),
  labels: oneOf(...LABELS),
  phase: oneOf("Pending", "Running", "Running", "Succeeded", "Failed"),
  ready: fc.boolean(),
  terminating: fc.boolean(),
  critical: fc.boolean(),
  placement: oneOf({}, ...[[], [["a"]], [["a"], ["a", "b"]], [["b"], "all"]].map(avoiding)),
  requests: plainRecord({ milliCpu: fc.nat(9), memoryBytes: fc.nat(9), other: oneOf(undefined, { gpu: 1 }) }),
}).map(placed("Pod"));
const anyBudget = plainRecord({
  uid: oneOf(...BUDGETS),
  selector: oneOf(undefined, ...SELECTORS),
  disruptionsAllowed: fc.nat(2),
}).map(placed("PodDisruptionBudget"));
const anyStep = fc.oneof(
  { arbitrary: fc.tuple(fc.constant("putPod"), anyPod), weight: 5 },
  { arbitrary: fc.tuple(fc.constant("putBudget"), anyBudget), weight: 2 },
  { arbitrary: fc.tuple(fc.constant("dropPod"), oneOf(...PODS)), weight: 1 },
  { arbitrary: fc.tuple(fc.constant("dropBudget"), oneOf(...BUDGETS)), weight: 1 },
);

const byUid = (objects) => Object.fromEntries([...objects].map((each) => [each.uid, each]));
const covers = ({ namespace, selector }, pod) =>
  selector !== undefined && namespace === pod.namespace && selects(selector, pod.labels);

const replicasOf = (uid) => (uid === OWNERS[0] ? 2 : undefined);

function recomputed(pods, budgets) {
  const live = pods.filter(({ phase }) => phase === "Pending" || phase === "Running");
  const unreplacedOf = (uid) => {
    const own = pods.filter((pod) => pod.owner?.uid === uid);
    const stopping = own.filter((pod) => pod.terminating && live.includes(pod)).length;
    return Math.max(0, Math.min(stopping, (replicasOf(uid) ?? Number.POSITIVE_INFINITY) - (own.length - stopping)));
  };
  const under = BUDGETS.map((uid) =>
    pods.filter((pod) => budgets.some((each) => each.uid === uid && covers(each, pod))),
  );
  const sum = (node, amount) =>
    live.filter((pod) => pod.node === node).reduce((total, pod) => total + amount(pod.requests), 0);
  return {
    all: byUid(pods),
    budgets: byUid(budgets),
    pending: byUid(live.filter((pod) => !pod.node && !pod.terminating)),
    repelling: byUid(live.filter((pod) => pod.placement.antiAffinity)),
    averse: PROBES.map(({ namespace, labels }) =>
      byUid(
        live.filter((pod) =>
          pod.placement.antiAffinity?.some(
            ({ namespaces, selector }) =>
              (namespaces === "all" || namespaces.includes(namespace)) && selects(selector, labels),
          ),
        ),
      ),
    ),
    selected: NAMESPACES.map((namespace) =>
      SELECTORS.map((selector) => byUid(pods.filter((pod) => covers({ namespace, selector }, pod)))),
    ),
    unreplaced: OWNERS.map(unreplacedOf),
    ailing: byUid(live.filter((pod) => pod.critical && !pod.ready && !pod.terminating)),
    onNode: NODES.map((node) => byUid(pods.filter((pod) => pod.node === node))),
    inNamespace: NAMESPACES.map((name) => byUid(pods.filter((pod) => pod.namespace === name))),
    ownedBy: OWNERS.map((uid) => byUid(pods.filter((pod) => pod.owner?.uid === uid))),
    counts: OWNERS.map((uid) => live.filter((pod) => pod.owner?.uid === uid && !pod.terminating)).map((own) => [
      own.length,
      own.filter(({ ready }) => ready).length,
    ]),
    under: under.map(byUid),
    healthy: under.map((some) => some.filter((pod) => pod.ready && !pod.terminating).length),
    unready: under.map((some) => byUid(some.filter((pod) => !pod.ready && !pod.terminating))),
    controllers: under.map((some) => [...new Set(some.flatMap((pod) => pod.owner?.uid ?? []))].sort()),
    over: PODS.map((uid) =>
      budgets
        .filter((each) => pods.some((pod) => pod.uid === uid && covers(each, pod)))
        .map((each) => each.uid)
        .sort(),
    ),
    loads: NODES.map((node) =>
      [() => 1, (r) => r.milliCpu, (r) => r.memoryBytes, (r) => r.other?.gpu ?? 0].map((amount) => sum(node, amount)),
    ),
  };
}

const indexed = (index) => ({
  all: byUid(index.all.values()),
  budgets: byUid(index.budgets.values()),
  pending: byUid(index.pending.values()),
  repelling: byUid(index.repelling.values()),
  averse: PROBES.map((probe) => byUid(index.aversionsTo(probe).flatMap(({ pods }) => [...pods]))),
  selected: NAMESPACES.map((name) => SELECTORS.map((selector) => byUid(index.selectedIn(name, selector)))),
  unreplaced: OWNERS.map((uid) => index.unreplaced.filter((pod) => pod.owner.uid === uid).length),
  ailing: byUid(index.unreadyCritical.values()),
  onNode: NODES.map((node) => byUid(index.onNode(node).values())),
  inNamespace: NAMESPACES.map((name) => byUid(index.inNamespace(name).values())),
  ownedBy: OWNERS.map((uid) => byUid(index.ownedBy(uid).values())),
  counts: OWNERS.map((uid) => index.ownedBy(uid)).map(({ active, ready }) => [active, ready]),
  under: BUDGETS.map((uid) => byUid(index.underBudget(uid).values())),
  healthy: BUDGETS.map((uid) => index.underBudget(uid).healthy),
  unready: BUDGETS.map((uid) => byUid(index.underBudget(uid).unready)),
  controllers: BUDGETS.map((uid) =>
    index
      .underBudget(uid)
      .samples.map((pod) => pod.owner.uid)
      .sort(),
  ),
  over: PODS.map((uid) => index.budgetIdsOf(uid).toSorted()),
  loads: NODES.map((node) => index.loadOf(node)).map(({ pods, requests }) => [
    pods,
    requests.milliCpu,
    requests.memoryBytes,
    requests.other?.gpu ?? 0,
  ]),
});

const histories = fc.array(anyStep, { minLength: 20, maxLength: 40 });

test("after any changes, every index is what a fresh count would give", () => {
  const property = fc.property(histories, (steps) => {
    const [index, pods, budgets] = [new PodIndex(replicasOf), new Map(), new Map()];
    for (const [method, argument] of steps) {
      index[method](argument);
      const truth = method.endsWith("Pod") ? pods : budgets;
      if (method.startsWith("put")) truth.set(argument.uid, argument);
      else truth.delete(argument);
      expect(indexed(index)).toEqual(recomputed([...pods.values()], [...budgets.values()]));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a stamp never stands for two different states", () => {
  const property = fc.property(histories, (steps) => {
    const [index, seen] = [new PodIndex(replicasOf), new Map()];
    const note = (stamp, state) => {
      if (seen.has(stamp)) expect(state).toEqual(seen.get(stamp));
      seen.set(stamp, state);
    };
    for (const [method, argument] of steps) {
      index[method](argument);
      for (const node of NODES) {
        const pods = [...index.onNode(node).values()].map((pod) => ({
          ...pod,
          over: index.budgetIdsOf(pod.uid).toSorted(),
        }));
        note(`${node} ${index.nodeStamp(node)}`, byUid(pods));
      }
      for (const uid of BUDGETS)
        note(`${uid} ${index.budgetStamp(uid)}`, [index.budgets.get(uid), byUid(index.underBudget(uid).values())]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
