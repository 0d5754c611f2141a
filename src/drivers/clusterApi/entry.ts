import { RefitError } from "../../model/errors.ts";
import { CLUSTER_API_NAME } from "../../model/objects/node.ts";
import type { DistributionTraits } from "../../model/traits.ts";
import { nodesBlocker, type ProviderEntry, settingsOf } from "../entry.ts";
import { MANAGED_TRAITS } from "../managed/traits.ts";
import { managedEtcd, managedSettings } from "./settings.ts";
import { CLUSTER_API_TRAITS } from "./traits.ts";

/** Workers follow every minor: Cluster API neither scales nor repairs a pool left behind, nor moves a topology past one. */
const TRAITS: DistributionTraits = { ...MANAGED_TRAITS, kubeletSkew: [{ fromMinor: 0, minors: 1 }] };

export const clusterApi: ProviderEntry & Required<Pick<ProviderEntry, "management">> = {
  traits: () => CLUSTER_API_TRAITS,
  distributionTraits: () => TRAITS,
  review: ({ managed, view, path }) => managed?.findings(view.record.spec, path) ?? [],
  given: managedSettings,
  etcd: managedEtcd,
  approvedSettings: ({ provider }) => ({ clusterApi: settingsOf(provider.clusterApi) }),
  management: async () => (await import("./management.ts")).management,
  managedElsewhere(nodes) {
    const made = nodes.filter(({ annotations }) => CLUSTER_API_NAME in annotations);
    const cluster = made[0]?.annotations[CLUSTER_API_NAME];
    return nodesBlocker(
      "ManagedElsewhere",
      made,
      (names) => `Cluster API or Rancher made ${names}, and would bring the old version back with the next machine.`,
      `Run refit on the management cluster with \`--cluster ${cluster}\`, or upgrade in Rancher. If neither manages it any more: --accept ManagedElsewhere.`,
    );
  },
  // Left to itself, the provider would look for a Cluster of that name in every namespace.
  confined(spec, namespace) {
    const settings = settingsOf(spec.provider.clusterApi);
    if ((settings.namespace ?? namespace) === namespace)
      return { ...spec, provider: { clusterApi: { ...settings, namespace } } };
    return {
      message: "spec.provider.clusterApi.namespace is not this RefitCluster's own.",
      fix: `Put the RefitCluster beside its Cluster, in namespace ${settings.namespace}.`,
    };
  },
  async open({ name, provider: settings }, { connection, management = connection }) {
    if (!management) {
      throw new RefitError("input", `${name} is managed by Cluster API, and its management cluster is not given.`, {
        fix: "Name the management cluster with --context or --kubeconfig.",
      });
    }
    const { ClusterApiProvider } = await import("./index.ts");
    const { asManaged } = await import("./managed.ts");
    const { managedDistribution } = await import("../managed/index.ts");
    const wanted = { name, namespace: settings.clusterApi?.namespace };
    const provider = new ClusterApiProvider(management, wanted, connection?.api);
    const distribution = managedDistribution(connection?.api, TRAITS);
    return {
      provider,
      distribution,
      managed: () => provider.latest && asManaged(provider.latest),
      warnings: () => [...provider.warnings],
      close: async () => {},
    };
  },
};
