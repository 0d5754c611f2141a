import type { ConfigurationDrift, Difference } from "../../model/configuration.ts";
import { groupBy } from "../../model/groupBy.ts";
import { listOf } from "../../model/reason.ts";
import type { HostReport } from "../../model/world/machines.ts";
import { isDue } from "../cluster/drift/configuration.ts";
import { driftsOf } from "../cluster/drift/peers.ts";
import { onlyMaintains } from "../maintenance/asked.ts";
import type { View } from "../view.ts";
import { type Issue, onNode } from "./observation.ts";
import type { Scope } from "./scope.ts";

const MOST_CHANGES = 20;
const PARTS = { kubelet: "the kubelet", "control-plane": "the control plane" };

const told = (differences: readonly Difference[]): string =>
  [...groupBy(differences, ({ file }) => file)]
    .map(
      ([file, all]) =>
        `in ${file} it ${listOf(
          all.map(({ change }) => change),
          MOST_CHANGES,
        )}`,
    )
    .join("; ");

function issuesOf(node: string, drift: ConfigurationDrift, isRolled: boolean, isUpgraded: boolean): Issue[] {
  const { source, differences, refusal, awaits } = drift;
  const [edits, own] = [differences.filter(({ isEdit }) => isEdit), differences.filter(({ isEdit }) => !isEdit)];
  const subject = `${PARTS[drift.part]} of ${node}`;
  const issue = (code: Issue["code"], severity: Issue["severity"], message: string, fix: string): Issue =>
    onNode(node, { code, severity, message, fix });
  if (refusal !== undefined) {
    const message = `${source} has changed, and cannot be given to ${subject}: ${refusal}`;
    return [issue("ConfigurationRefused", "blocker", message, `Correct ${source}.`)];
  }
  const lost = `${source} does not explain all that differs in ${subject}, which the run writes anew: ${told(own)}.`;
  const keep = "Move what should stay into the cluster's configuration or a patch. To lose it: --accept HandEdits.";
  if (edits.length === 0) {
    // An upgrade has HandEdits to say of the same, unless the host alone took it for an edit.
    if (isUpgraded && !isRolled)
      return own.some(({ mayBeOwn }) => mayBeOwn) ? [issue("HandEdits", "blocker", lost, keep)] : [];
    const message = `No edit of ${source} is known to explain how ${subject} differs from it. Were it written anew: ${told(own)}.`;
    const fix = `Put what should stay into ${source} or a patch. To write it anew: --accept ConfigurationDiffers.`;
    return [issue("ConfigurationDiffers", "warning", message, fix)];
  }
  const changed = `${source} has changed, and ${subject} does not have it yet: ${told(edits)}.`;
  const isWritten = isRolled || isUpgraded;
  const later =
    awaits === undefined ? "This run leaves the node as it is; `refit apply` rolls it out." : `It waits for ${awaits}.`;
  return [
    issue("ConfigurationChanged", "warning", changed, isWritten ? "Nothing to do; the run rolls it out." : later),
    ...(isWritten && own.length > 0 ? [issue("HandEdits", "blocker", lost, keep)] : []),
  ];
}

/** `accepted` is the run's own, which says what it rolls out. */
export function configurationChecks(
  view: View,
  scope: Scope,
  hosts: readonly HostReport[],
  accepted: string[],
): Issue[] {
  const { run } = view.record;
  if (onlyMaintains(run) || run?.errandsOnly) return [];
  return driftsOf(hosts).flatMap(({ node, drifts }) => {
    const change = scope.touched.get(node);
    const version = view.world.nodes.get(node)?.kubeletVersion;
    const isUpgraded = change !== undefined && version !== change.version;
    return drifts.flatMap((drift) => {
      const isTaken = drift.part === "kubelet" ? change !== undefined : run?.configuration?.controlPlane.includes(node);
      const isRolled = run?.configuration !== undefined && isTaken === true && isDue(drift, node, accepted);
      const awaits = drift.awaits ?? (view.record.reversible && "`refit finalize`, or a rollback");
      return issuesOf(node, { ...drift, awaits }, isRolled, isUpgraded);
    });
  });
}
