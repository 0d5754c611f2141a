import type { Hosts } from "../hosts.ts";
import { ownedBy, type Thing, type Things } from "../objects.ts";
import type { Log } from "../played.ts";

/** What one pass of the controllers sees. */
export interface Scene {
  readonly things: Things;
  readonly hosts: Hosts;
  /** The names of the workload cluster's Nodes that are Ready. */
  readonly readyNodes: ReadonlySet<string>;
  /** What the lifecycle hook answers: its message if it blocks. */
  answerOf(hook: string, ...versions: string[]): Promise<string | undefined>;
  readonly log: Log;
  readonly cluster: Thing;
  readonly controlPlane: Thing | undefined;
  readonly deployments: readonly Thing[];
  readonly machinePools: readonly Thing[];
  readonly sets: readonly Thing[];
  readonly machines: readonly Thing[];
}

export const minorOf = (version: string): number => Number(version.split(".")[1]);
export const versionOf = (deployment: Thing): string => deployment.spec.template.spec.version;

export const machinesOf = ({ sets, machines }: Scene, deployment: Thing): Thing[] =>
  ownedBy(deployment, sets).flatMap((set) => ownedBy(set, machines));

/** Deleting Machines count, and health does not. */
export function isUpgrading(scene: Scene, pool: Thing): boolean {
  const versions =
    pool.kind === "MachinePool"
      ? scene.hosts.inPool(pool.metadata.name).map(({ version }) => version)
      : machinesOf(scene, pool).map(({ spec }) => spec.version);
  return versions.some((version) => version !== versionOf(pool));
}

export const poolsOf = ({ deployments, machinePools }: Scene): Thing[] => [...deployments, ...machinePools];

export function isControlPlaneStable({ controlPlane, machines, cluster }: Scene): boolean {
  const own = controlPlane ? ownedBy(controlPlane, machines) : [];
  const wanted = cluster.spec.topology?.version ?? controlPlane?.spec.version;
  return own.some(({ status }) => status?.nodeRef) && own.every(({ spec }) => spec.version === wanted);
}
