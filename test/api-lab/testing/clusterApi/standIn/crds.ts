import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "yaml";
import { type ApiLab, waitFor } from "../../../../../lab/api/index.ts";
import { KINDS, type Kind, pathOf } from "../objects.ts";

function looseCrd(kind: Kind): object {
  const { group, plural } = KINDS[kind];
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1beta2", served: true, storage: true, schema, subresources: { status: {} } }];
  return {
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
  };
}

async function upstreamCrd(folder: string, kind: Kind): Promise<object> {
  const { group, plural } = KINDS[kind];
  return parse(await readFile(join(folder, "cluster-api", "crds", `${group}_${plural}.yaml`), "utf8"));
}

/** Cluster API's own definitions when there is a folder of them, and otherwise ones that take any object. */
export async function installCrds({ api }: ApiLab, upstream: string | undefined): Promise<void> {
  for (const kind of Object.keys(KINDS) as Kind[]) {
    const crd = upstream ? await upstreamCrd(upstream, kind) : looseCrd(kind);
    await api.request("POST", "CustomResourceDefinition", {
      ...crd,
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
    });
    const isListed = async (): Promise<boolean> => {
      const found = await api.find<{ resources: { kind: string }[] }>(`/apis/${KINDS[kind].group}/v1beta2`);
      return (
        found?.resources.some((each) => each.kind === kind) === true && !!(await api.find(pathOf(kind, "default")))
      );
    };
    await waitFor(`${kind} to be served`, isListed);
  }
}
