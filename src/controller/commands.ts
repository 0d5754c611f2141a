// The commands that the controller quotes in its status, its Events, webhooks' messages and the dashboard.
import type { ObjectName } from "../io/kube/refitClusters.ts";
import { withAccessIn } from "../model/printedCommands.ts";
import type { Spec } from "../model/spec/spec.ts";
import type { ClusterSnapshot } from "../ui/state/snapshot.ts";

export type CommandAccess = Required<Pick<ClusterSnapshot, "access" | "accessNote">>;

const HOME = "controller.kubeconfig";

/**
 * The controller cannot know what its reader's kubeconfig calls a cluster. So its commands name a file, and fail
 * without it, where a bare command would act on whichever context is current.
 */
export function commandAccessOf({ namespace, name }: ObjectName, spec: Spec, managedId?: string): CommandAccess {
  const secret = spec.controller?.kubeconfigSecret?.name;
  const own = `${namespace}.${name}.kubeconfig`;
  const remote = { kubeconfig: own, controllerKubeconfig: HOME };
  if (spec.provider.simulated) {
    const accessNote = "No command reaches this cluster, since it exists only in the controller's memory.";
    return { access: remote, accessNote };
  }
  const ofHome = `In commands, ${HOME} stands for the kubeconfig of the cluster that the controller runs in`;
  if (!secret) return { access: { kubeconfig: HOME, cluster: managedId }, accessNote: `${ofHome}.` };
  const access = managedId ? { kubeconfig: HOME, cluster: managedId, ownKubeconfig: own } : remote;
  return { access, accessNote: `${ofHome}, and ${own} for the one in Secret ${namespace}/${secret}.` };
}

/** Without `known`, the cluster has not been opened yet, and no command acts on it. */
export function withCommandsFor(known: CommandAccess | undefined, text: string): string {
  const led = known ? withAccessIn(text, known.access) : text;
  return led === text ? text : `${led} ${known?.accessNote}`;
}

/** Nobody can pass a flag to the controller's run, so a waiver is given as its field. */
export const fixFor = (known: CommandAccess | undefined, fix: string): string =>
  withCommandsFor(known, fix.replace(/--accept (\w[\w:/.-]*\w)/g, "spec.controller.accept: [$1]"));
