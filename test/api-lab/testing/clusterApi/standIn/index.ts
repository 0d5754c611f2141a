// A stand-in for Cluster API's controllers, for one cluster. It shares no code with refit.
import { readFile } from "node:fs/promises";
import { type ApiLab, isReady } from "../../../../../lab/api/index.ts";
import { annotationsOf, CORE, ownedBy, type Thing } from "../objects.ts";
import { answerKey, type BringUp, hookAnswersOf, Played } from "../played.ts";
import { reconcileMachine } from "./machines.ts";
import { reconcileControlPlane, reconcileDeployment, reconcileMachinePool, reconcileSet } from "./rollouts.ts";
import type { Scene } from "./scene.ts";
import { reconcileTopology, refusalOf } from "./topology.ts";

const IDLE_MS = 400;

async function sceneOf({ api }: ApiLab, { things, hosts, log }: Played): Promise<Scene> {
  const kinds = [
    "Cluster",
    "KubeadmControlPlane",
    "MachineDeployment",
    "MachinePool",
    "MachineSet",
    "Machine",
  ] as const;
  const lists = await Promise.all(kinds.map((kind) => things.list(kind)));
  const [[cluster] = [], [controlPlane] = [], deployments = [], machinePools = [], sets = [], machines = []] = lists;
  if (!cluster) throw new Error(`There is no Cluster ${things.cluster}.`);
  const nodes = await hosts.workload.api.list("Node");
  const readyNodes = new Set(nodes.filter(isReady).map(({ metadata }) => metadata.name));
  const answerOf: Scene["answerOf"] = async (...call) => {
    const answer = (await api.get(hookAnswersOf(things.cluster))).data?.[answerKey(...call)];
    return answer && JSON.parse(answer).message;
  };
  return { things, hosts, log, readyNodes, answerOf, cluster, controlPlane, deployments, machinePools, sets, machines };
}

const isPaused = (thing: Thing): boolean => thing.spec.paused || annotationsOf(thing).includes(`${CORE}/paused`);

async function reconcile(scene: Scene): Promise<void> {
  const { cluster, controlPlane, deployments, machinePools, sets, machines } = scene;
  if (isPaused(cluster)) return;
  if (cluster.spec.topology) await reconcileTopology(scene, cluster.spec.topology);
  if (controlPlane) await reconcileControlPlane(scene, controlPlane);
  for (const deployment of deployments) {
    if (!isPaused(deployment)) await reconcileDeployment(scene, deployment);
    for (const set of ownedBy(deployment, sets)) await reconcileSet(scene, set);
  }
  for (const pool of machinePools) await reconcileMachinePool(scene, pool);
  await Promise.all(machines.map((machine) => reconcileMachine(scene, machine)));
}

/** `workload` may be the management cluster itself. */
export const underStandIn: BringUp = async (management, workload, shape) => {
  const { name } = shape;
  await management.api.create({ kind: "Namespace", metadata: { name } });
  if (workload !== management) {
    const data = { value: (await readFile(workload.kubeconfig)).toString("base64") };
    await management.api.create({ kind: "Secret", metadata: { name: `${name}-kubeconfig`, namespace: name }, data });
  }
  const played = new Played(management, workload, name);
  let { version } = shape;
  const pass = async (): Promise<void> => {
    const scene = await sceneOf(management, played);
    const asked = scene.cluster.spec.topology?.version ?? version;
    if (asked !== version) played.log.refused.push(...[refusalOf(scene, version, asked) ?? []].flat());
    version = asked;
    await reconcile(scene);
  };
  await played.start(shape, pass, IDLE_MS);
  return played;
};
