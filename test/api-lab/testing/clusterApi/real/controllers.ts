// Cluster API's own managers and its test extension, as processes beside an API lab.
import { readFile } from "node:fs/promises";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { type ApiLab, waitFor } from "../../../../../lab/api/index.ts";
import { Daemon, freePorts } from "../../../../../lab/api/processes.ts";
import { EXTENSION } from "../played.ts";
import { INFRASTRUCTURE_CRDS } from "./infrastructure.ts";

/** By the name of each program, and of its manifest. */
const FEATURE_GATES = {
  core: "ClusterTopology=true,RuntimeSDK=true",
  bootstrap: "",
  "control-plane": "ClusterTopology=true",
  extension: "",
};

const PATHS = {
  CustomResourceDefinition: "CustomResourceDefinition",
  MutatingWebhookConfiguration: "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
  ValidatingWebhookConfiguration: "ValidatingWebhookConfiguration",
};

function refuseOpenNetwork(): void {
  const open = Object.entries(networkInterfaces()).filter(([, addresses]) =>
    addresses?.some(({ internal }) => !internal),
  );
  if (open.length === 0) return;
  throw new Error(
    `Cluster API's webhook servers listen on every address, and ${open[0][0]} has one. Use \`npm run test:cluster-api\`, which makes a network with only loopback.`,
  );
}

/** Installs a manifest's definitions and webhooks, with each webhook's Service turned into that port on loopback. */
async function install({ api, credentials }: ApiLab, manifest: string, port: number): Promise<void> {
  const onLoopback = (key: string, value) =>
    key === "clientConfig" && value.service
      ? { url: `https://127.0.0.1:${port}${value.service.path}`, caBundle: btoa(credentials.ca) }
      : value;
  const objects = parseAllDocuments(await readFile(manifest, "utf8")).map((document) => document.toJS());
  for (const object of objects.filter((each) => each.kind in PATHS))
    await api.request("POST", PATHS[object.kind], JSON.parse(JSON.stringify(object), onLoopback));
}

async function register({ api, credentials }: ApiLab, port: number): Promise<void> {
  const apiVersion = "runtime.cluster.x-k8s.io/v1beta2";
  const path = `/apis/${apiVersion}/extensionconfigs`;
  const clientConfig = { url: `https://127.0.0.1:${port}`, caBundle: btoa(credentials.ca) };
  const spec = { clientConfig, settings: { extensionConfigName: EXTENSION } };
  await api.request("POST", path, { apiVersion, kind: "ExtensionConfig", metadata: { name: EXTENSION }, spec });
  await waitFor("the extension to be discovered", async () => (await api.get(`${path}/${EXTENSION}`)).status?.handlers);
}

/** Returns how to stop them. Each one's log is in the lab's folder. */
export async function startControllers(management: ApiLab, programs: string): Promise<() => Promise<unknown>> {
  refuseOpenNetwork();
  const names = Object.keys(FEATURE_GATES);
  const ports = await freePorts(names.length * 2);
  const portOf = (name: string): number => ports[names.indexOf(name)];
  for (const crd of INFRASTRUCTURE_CRDS) await management.api.create(crd);
  for (const name of names.filter((each) => each !== "extension"))
    await install(management, join(programs, `${name}.yaml`), portOf(name));
  await management.kubectl("wait", "--for=condition=Established", "--timeout=200s", "crd", "--all");

  const daemons: Daemon[] = [];
  for (const [index, name] of names.entries()) {
    const health = `127.0.0.1:${ports[names.length + index]}`;
    const flags = {
      kubeconfig: management.credentials.internal.kubeconfig,
      "webhook-port": portOf(name),
      "webhook-cert-dir": management.folder,
      "webhook-cert-name": "server.crt",
      "webhook-key-name": "server.key",
      "health-addr": health,
      "diagnostics-address": 0,
      ...(FEATURE_GATES[name] && { "feature-gates": FEATURE_GATES[name] }),
    };
    const daemon = new Daemon(join(programs, name), flags, management.folder);
    daemons.push(daemon);
    await daemon.untilReady(async () => (await fetch(`http://${health}/readyz`)).ok || Promise.reject());
  }
  await register(management, portOf("extension"));
  return () => Promise.all(daemons.map((daemon) => daemon.kill()));
}
