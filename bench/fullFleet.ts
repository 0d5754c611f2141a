// Makes a generated fleet hard to drain: its nodes nearly full, and its StatefulSets bound to their zones.

import type { Item } from "./scheduleCheck.ts";

const ZONE = "topology.kubernetes.io/zone";

const milliCpuOf = (cpu = "0"): number => Number.parseFloat(cpu) * (cpu.endsWith("m") ? 1 : 1000);

function withZonalVolume(pod: Item, zone: string | undefined): object[] {
  const { name, namespace } = pod.metadata;
  const [claimName, volumeName] = [`data-${name}`, `disk-${namespace}-${name}`];
  const inZone = { matchExpressions: [{ key: ZONE, operator: "In", values: [zone] }] };
  const volume = {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: volumeName, uid: volumeName },
    spec: {
      csi: { driver: "csi.example.com", volumeHandle: volumeName },
      claimRef: { name: claimName, namespace },
      nodeAffinity: { required: { nodeSelectorTerms: [inZone] } },
    },
    status: { phase: "Bound" },
  };
  return [{ ...pod, spec: { ...pod.spec, volumes: [{ name: "data", persistentVolumeClaim: { claimName } }] } }, volume];
}

/** Each node that has pods shrinks until they request `percent` of its CPU. Each StatefulSet's pod gets a zonal volume. */
export function madeFull(items: readonly Item[], percent: number): object[] {
  const requested = new Map<string | undefined, number>();
  for (const { spec } of items.filter(({ kind }) => kind === "Pod")) {
    for (const { resources } of spec.containers ?? [])
      requested.set(spec.nodeName, (requested.get(spec.nodeName) ?? 0) + milliCpuOf(resources.requests.cpu));
  }
  const nodes = items.filter(({ kind }) => kind === "Node");
  const zones = new Map(nodes.map(({ metadata }) => [metadata.name, metadata.labels?.[ZONE]]));
  return items.flatMap((item) => {
    const { kind, metadata, spec, status } = item;
    if (kind === "Pod" && metadata.ownerReferences?.[0]?.kind === "StatefulSet")
      return withZonalVolume(item, zones.get(spec.nodeName ?? ""));
    const milliCpu = kind === "Node" && requested.get(metadata.name);
    if (!milliCpu) return item;
    const allocatable = { ...status.allocatable, cpu: `${Math.ceil((100 * milliCpu) / percent)}m` };
    return { ...item, status: { ...status, allocatable } };
  });
}

/** From a dump to a dump. */
export const fullDump = (dump: string, percent: number): string =>
  JSON.stringify({ apiVersion: "v1", kind: "List", items: madeFull(JSON.parse(dump).items, percent) });
