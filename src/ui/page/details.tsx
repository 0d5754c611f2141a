import type { ComponentChildren, JSX } from "preact";
import { plural, type Reason } from "../../model/reason.ts";
import type { BudgetRow, NodeDetail, PodRow, WorkloadDetail, WorkloadRow } from "../state/answers.ts";
import type { MapNode, Seen } from "../state/snapshot.ts";
import { NodeButtons } from "./buttons.tsx";
import { Log } from "./log.tsx";
import { Facts, Remark, Table } from "./parts.tsx";
import { useAnswer } from "./session.ts";
import { Reasons } from "./waiting.tsx";

export const REFRESH_MS = 2000;

export const Jump = ({ to, go }: { to: string; go(to: string): void }): JSX.Element => (
  <button type="button" class="quiet jump" onClick={() => go(to)}>
    {to}
  </button>
);

export const movesText = ({ pods, ready, moving }: Omit<WorkloadRow, "ref">): string =>
  `${plural(pods, "pod")}, ${ready} ready, ${moving || "none"} to move`;

function Pods(props: { pods: readonly PodRow[]; title: string; other(pod: PodRow): ComponentChildren }): JSX.Element {
  return (
    <Table name="Pods" titles={["Pod", props.title, "State", "Drain"]}>
      {props.pods.map((pod) => (
        <tr key={`${pod.workload} ${pod.name}`}>
          <td>{pod.name}</td>
          <td>{props.other(pod)}</td>
          <td class={pod.isReady ? "short" : "short warn"}>{pod.state}</td>
          <td class={pod.moves ? "short" : "short faint"}>
            {pod.moves ? "will move" : pod.state !== "Terminating" && pod.node && "stays"}
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Budgets({ budgets }: { budgets: readonly BudgetRow[] }): JSX.Element {
  if (budgets.length === 0) return <p class="faint">No budget covers its pods.</p>;
  return (
    <Table name="Budgets" titles={["Budget", "Its pods", "Allows now"]}>
      {budgets.map(({ name, healthy, needed, allowed }) => (
        <tr key={name}>
          <td>{name}</td>
          <td class="short">{`${healthy} healthy, ${needed} needed`}</td>
          <td class={allowed > 0 ? "short" : "short warn"}>
            {allowed > 0 ? plural(allowed, "eviction") : "no eviction"}
          </td>
        </tr>
      ))}
    </Table>
  );
}

function PodsOfNode({
  detail: { pods, budgets },
  showWorkload,
}: {
  detail: NodeDetail;
  showWorkload(ref: string): void;
}): JSX.Element {
  if (pods.length === 0) return <p class="faint">It has no pods.</p>;
  const count = (test: (pod: PodRow) => boolean): number => pods.filter(test).length;
  return (
    <>
      <p>{movesText({ pods: pods.length, ready: count((pod) => pod.isReady), moving: count((pod) => pod.moves) })}</p>
      <Pods
        pods={pods}
        title="Workload"
        other={({ workload }) =>
          workload ? <Jump to={workload} go={showWorkload} /> : <span class="faint">static pod</span>
        }
      />
      <Budgets budgets={budgets} />
    </>
  );
}

/** The commands that lead out of a halt are under "Waiting for", and here would push the node's pods out of sight. */
const besideButtons = (reason: Reason): Reason => (reason.code === "NodeFailed" ? { ...reason, fix: "" } : reason);

interface NodeProps {
  readonly node: MapNode;
  readonly word: string | undefined;
  readonly seen: Seen;
  showWorkload(ref: string): void;
  close(): void;
}

/** It must be keyed by the node's name, so that no other node's answer shows under it. */
export function ChosenNode({ node, word, seen, showWorkload, close }: NodeProps): JSX.Element {
  const { name, state, version, cordoned } = node;
  const { data: detail, problem } = useAnswer("node", { node: name }, { everyMs: REFRESH_MS, stamp: state }) ?? {};
  const doing = seen.status.inFlight.find((flying) => flying.node === name)?.doing;
  return (
    <section class="detail" aria-label="Chosen node" tabIndex={-1} onKeyDown={({ key }) => key === "Escape" && close()}>
      <div class="detail-head">
        <p>
          <strong>{name}</strong> {[version, doing ?? word, cordoned && "cordoned"].filter(Boolean).join(" · ")}
        </p>
        <button type="button" class="quiet" onClick={close}>
          Close
        </button>
      </div>
      {problem !== undefined && <Remark text={problem} />}
      {detail && (
        <>
          <Facts facts={[["pool", detail.pool], ["zone", detail.zone], ...detail.versions]} />
          <NodeButtons node={name} offers={detail.offers} />
          <Reasons reasons={detail.reasons.map(besideButtons)} />
          <PodsOfNode detail={detail} showWorkload={showWorkload} />
          {state !== "unmanaged" && <Log node={name} isEager={false} />}
        </>
      )}
    </section>
  );
}

export function ChosenWorkload({
  workload,
  choose,
}: {
  workload: WorkloadDetail;
  choose(node: string): void;
}): JSX.Element {
  const { ref, zones, listed, pods, budgets } = workload;
  const place = ({ node, zone }: PodRow): ComponentChildren =>
    node ? (
      [
        <Jump key="node" to={node} go={choose} />,
        " ",
        <span key="zone" class="faint">
          {zone}
        </span>,
      ]
    ) : (
      <span class="warn">no node</span>
    );
  return (
    <section class="detail workload" aria-label="Chosen workload" tabIndex={-1}>
      <p>
        <strong>{ref}</strong> {movesText(workload)}
      </p>
      <Facts facts={zones.map(([zone, count]) => [zone, plural(count, "pod")])} />
      <Budgets budgets={budgets} />
      <Pods pods={listed} title="Node" other={place} />
      {pods > listed.length && <p class="faint">{`And ${pods - listed.length} more. The map has all their nodes.`}</p>}
    </section>
  );
}
