// What a cluster needs, besides its own objects, for the real controllers to bring it up in an API lab.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ApiLab } from "../../../../../lab/api/index.ts";
import type { Fields } from "../../../../../lab/api/objects.ts";
import { CORE, KUBEADM_CONFIG } from "../objects.ts";
import { type BringUp, Played, type Shape } from "../played.ts";
import { collectionOf, reconcileInfrastructure } from "./infrastructure.ts";

const IDLE_MS = 1000;

/** With the workload lab's own CA, the control plane issues a kubeconfig which that lab accepts. */
async function shareCertificates({ api }: ApiLab, workload: ApiLab, name: string): Promise<void> {
  const read = async (file: string): Promise<string> =>
    (await readFile(join(workload.folder, file))).toString("base64");
  const data = { "tls.crt": await read("ca.crt"), "tls.key": await read("ca.key") };
  for (const purpose of ["ca", "etcd", "apiserver-etcd-client"]) {
    const metadata = { name: `${name}-${purpose}`, namespace: name, labels: { [`${CORE}/cluster-name`]: name } };
    await api.create({ kind: "Secret", metadata, data });
  }
}

async function createTemplates({ api }: ApiLab, { name, topology }: Shape): Promise<void> {
  const create = async (group: string, kind: string, spec: Fields) => {
    const apiVersion = `${[group, CORE].filter(Boolean).join(".")}/v1beta2`;
    await api.request("POST", collectionOf(group, kind, name), { apiVersion, kind, metadata: { name }, spec });
    return { templateRef: { apiVersion, kind, name } };
  };
  const template = (group: string, kind: string, spec: Fields = { lab: name }) =>
    create(group, `${kind}Template`, { template: { spec } });
  const infrastructure = await template("infrastructure", "LabMachine");
  const kubeletExtraArgs = [{ name: "v", value: "2" }];
  const bootstrap = await template("bootstrap", "KubeadmConfig", {
    joinConfiguration: { nodeRegistration: { kubeletExtraArgs } },
  });
  if (!topology) return void (await create("infrastructure", "LabCluster", {}));
  await create("", "ClusterClass", {
    infrastructure: await template("infrastructure", "LabCluster"),
    controlPlane: {
      ...(await template("controlplane", "KubeadmControlPlane", { kubeadmConfigSpec: KUBEADM_CONFIG })),
      machineInfrastructure: infrastructure,
    },
    workers: {
      machineDeployments: [{ class: "worker", bootstrap, infrastructure }],
      machinePools: [
        { class: "worker", bootstrap, infrastructure: await template("infrastructure", "LabMachinePool") },
      ],
    },
  });
}

/** For a management lab whose controllers run. */
export const underRealControllers: BringUp = async (management, workload, shape) => {
  const { name, version } = shape;
  await management.api.create({ kind: "Namespace", metadata: { name } });
  await shareCertificates(management, workload, name);
  await createTemplates(management, shape);
  const stored = { apiVersion: "kubeadm.k8s.io/v1beta4", kind: "ClusterConfiguration", kubernetesVersion: version };
  const data = { ClusterConfiguration: JSON.stringify({ ...stored, ...KUBEADM_CONFIG.clusterConfiguration }) };
  await workload.api.create({
    kind: "ConfigMap",
    metadata: { name: "kubeadm-config", namespace: "kube-system" },
    data,
  });
  const played = new Played(management, workload, name);
  await played.start(shape, () => reconcileInfrastructure(management.api, played), IDLE_MS);
  return played;
};
