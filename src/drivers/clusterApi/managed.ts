import { statusOf, type View } from "../../core/index.ts";
import { idText, refTo } from "../../model/clusterApi/resources.ts";
import { RefitError } from "../../model/errors.ts";
import { CONTROL_PLANE, ZONE_LABEL } from "../../model/names.ts";
import type { Reason } from "../../model/reason.ts";
import type { Status } from "../../model/report.ts";
import type { Labels } from "../../model/selector.ts";
import { type Given, placed } from "../../model/settings/settings.ts";
import type { World } from "../../model/world/world.ts";
import type { Managed, WorkloadAccess } from "../management.ts";
import { hasOnlyNodes, type ManagedCluster, type NodeGroup, nodeGroupsOf } from "./cluster.ts";
import { isReady } from "./diagnosis/counts.ts";
import { explainManaged, type ManagedView, narrowed, standingReasons } from "./diagnosis/explain.ts";
import { machinesAndGroupsIn } from "./diagnosis/groups.ts";
import { explainInRun } from "./diagnosis/inRun.ts";
import { managedFindings } from "./diagnosis/review.ts";
import { specFor } from "./diagnosis/spec.ts";
import { managedStatus } from "./diagnosis/status.ts";

const unreachedReason = (error: string): Reason => ({
  code: "NotChecked",
  objects: [],
  message: `The cluster's own API was not reached, so its budgets and any run of refit's are not seen. ${error}`,
  fix: "For those, run this where the API in its kubeconfig Secret can be reached.",
});

/** Status and reasons from the Machines. While a run is open, the engine adds what it waits for. */
function statusAndReasons(
  cluster: ManagedCluster,
  view: View,
  known: WorkloadAccess,
  subject?: string,
): { status: Status; reasons: Reason[] } {
  const { hasManifest, record, nodesAssumed, unreached } = known;
  const spec = hasManifest || record ? view.record.spec : undefined;
  const seen: ManagedView = { cluster, spec, world: nodesAssumed ? undefined : view.world };
  if (record?.run) {
    const status = managedStatus(seen, standingReasons(seen), statusOf(view));
    return { status, reasons: explainInRun(seen, view, subject) };
  }
  const all = explainManaged(seen);
  const status = managedStatus(seen, all, undefined);
  const reasons = subject === undefined ? all : narrowed(seen, all, subject);
  return { status, reasons: unreached && !status.complete ? [...reasons, unreachedReason(unreached)] : reasons };
}

function nodesOf(nodeGroup: NodeGroup, fallback: string): ReturnType<Managed["assumedNodes"]> {
  const { owner, machines, pool, version = fallback } = nodeGroup;
  if (hasOnlyNodes(nodeGroup)) return (owner?.nodes ?? []).map((name) => [name, version]);
  return machines
    .filter(({ node, phase }) => node !== undefined || phase === "Running")
    .map((machine) => {
      const { name, node = name, kubeletVersion, providerId, createdAt, failureDomain } = machine;
      const labels: Labels = failureDomain === undefined ? {} : { [ZONE_LABEL]: failureDomain };
      return [
        node,
        kubeletVersion ?? machine.version ?? version,
        {
          controlPlane: pool === CONTROL_PLANE,
          ready: isReady({ ...machine, deleting: false }) || machine.deleting,
          labels,
          providerId,
          createdAt,
        },
      ];
    });
}

/** Otherwise one cluster's Machines would be replaced while another's nodes are watched. */
function refuseOtherNodes(managed: ManagedCluster, { nodes }: World, place: string): void {
  const hasNodes = nodeGroupsOf(managed).some(({ machines }) => machines.some(({ node }) => node !== undefined));
  if (!hasNodes || [...nodes.values()].some(({ member }) => member)) return;
  throw new RefitError("input", `No node of the cluster at ${place} is a Machine of Cluster ${idText(managed)}.`, {
    fix: "Check that the kubeconfig Secret leads to that Cluster.",
  });
}

function givenTo(cluster: ManagedCluster, { pool, owner, entry }: NodeGroup): Given[] {
  const source = pool === CONTROL_PLANE ? owner : cluster.partAt(owner?.bootstrap);
  if (!source) return [];
  const where = { place: `${source.kind}/${source.name}`, objects: [refTo(source)], pool };
  if (!cluster.object?.topology || (pool !== CONTROL_PLANE && !entry)) return placed(source.sections, where);
  const steps = [`Remove it from the templates or the patches of ClusterClass ${cluster.object.topology.class.name}.`];
  return placed(source.sections, { ...where, steps });
}

export const asManaged = (cluster: ManagedCluster): Managed => ({
  id: idText(cluster),
  specFor: (manifest, onRecord) => specFor(cluster, manifest, onRecord),
  assumedNodes: (version) => nodeGroupsOf(cluster).flatMap((nodeGroup) => nodesOf(nodeGroup, version)),
  contents() {
    const { machines, groups } = machinesAndGroupsIn(cluster);
    return [{ kind: "groups", groups }, ...machines.map((put) => ({ kind: "machine" as const, put }))];
  },
  given: () => nodeGroupsOf(cluster).flatMap((nodeGroup) => givenTo(cluster, nodeGroup)),
  findings: (spec, path) => managedFindings({ cluster, spec, path }),
  statusAndReasons: (view, known, subject) => statusAndReasons(cluster, view, known, subject),
  refuseOtherNodes: (world, place) => refuseOtherNodes(cluster, world, place),
});
