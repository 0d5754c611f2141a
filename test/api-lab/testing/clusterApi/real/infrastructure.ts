// A played infrastructure provider for the real controllers, whose machines are Nodes in an API lab.
import { type ApiClient, ignoring } from "../../../../../lab/api/client.ts";
import type { Fields } from "../../../../../lab/api/objects.ts";
import { CONTROL_PLANE, CORE, isDeleting } from "../objects.ts";
import type { Played } from "../played.ts";

const GROUP = `infrastructure.${CORE}`;
const KINDS = ["LabCluster", "LabMachine", "LabMachinePool"].flatMap((kind) => [kind, `${kind}Template`]);
const PROVISIONED = { initialization: { provisioned: true } };

export const INFRASTRUCTURE_CRDS = KINDS.map((kind) => {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1beta2", served: true, storage: true, schema, subresources: { status: {} } }];
  return {
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${GROUP}`, labels: { [`${CORE}/v1beta2`]: "v1beta2" } },
    spec: { group: GROUP, scope: "Namespaced", names: { kind, plural }, versions },
  };
});

/** `group` is what comes before Cluster API's own, such as `bootstrap`. */
export const collectionOf = (group: string, kind: string, namespace: string): string =>
  `/apis/${[group, CORE].filter(Boolean).join(".")}/v1beta2/namespaces/${namespace}/${kind.toLowerCase().replace(/s$/, "se")}s`;

/** Does once whatever is due. */
export async function reconcileInfrastructure(api: ApiClient, { things, hosts }: Played): Promise<void> {
  const pathOf = (kind: string): string => collectionOf("infrastructure", kind, things.cluster);
  const provide = async (kind: string, name: string, spec: Fields, status: Fields = PROVISIONED): Promise<void> => {
    await api.patch(`${pathOf(kind)}/${name}`, { spec }).catch(ignoring(404));
    await api.patch(`${pathOf(kind)}/${name}/status`, { status }).catch(ignoring(404));
  };
  const { hostname: host, port } = new URL(hosts.workload.url);
  for (const { metadata, status } of await api.list(pathOf("LabCluster")))
    if (!status) await provide("LabCluster", metadata.name, { controlPlaneEndpoint: { host, port: Number(port) } });

  const machines = await things.list("Machine");
  for (const machine of machines) {
    const { bootstrap, infrastructureRef, providerID } = machine.spec;
    const booted = !providerID && bootstrap.dataSecretName && !isDeleting(machine) && (await hosts.boot(machine));
    if (!booted) continue;
    if (CONTROL_PLANE in machine.metadata.labels) {
      // Without this, the control plane would ask the machine's API server for its certificate, through a kubelet.
      const annotations = { [`machine.${CORE}/certificates-expiry`]: "2099-01-01T00:00:00Z" };
      const config = `${collectionOf("bootstrap", "KubeadmConfig", things.cluster)}/${bootstrap.configRef.name}`;
      await api.patch(config, { metadata: { annotations } });
    }
    await provide("LabMachine", infrastructureRef.name, { providerID: booted.providerID });
  }
  for (const name of hosts.machines)
    if (!machines.some(({ metadata }) => metadata.name === name)) await hosts.destroy(name);

  for (const pool of await things.list("MachinePool")) {
    const { bootstrap, infrastructureRef } = pool.spec.template.spec;
    if (!bootstrap.dataSecretName) continue;
    const providerIDList = (await hosts.rollPool(pool)).map(({ providerID }) => providerID);
    if (String(providerIDList) === String(pool.spec.providerIDList)) continue;
    const status = { ...PROVISIONED, ready: true, replicas: providerIDList.length };
    await provide("LabMachinePool", infrastructureRef.name, { providerIDList }, status);
  }
}
