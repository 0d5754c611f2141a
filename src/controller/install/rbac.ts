import { yamlText } from "../../formats/yaml/print.ts";
import { LEADER_LEASE, type Policy, watchedBy } from "../../model/controller.ts";
import { SETTINGS_CONFIG_MAPS } from "../../model/settings/kubeadm.ts";
import { GROUP } from "./crds.ts";

export const NAME = "refit-controller";
export const LABELS = { "app.kubernetes.io/name": "refit" };
const RBAC = "rbac.authorization.k8s.io";

const rule = (verbs: string, group: string, resources: string, name?: string): object => ({
  apiGroups: [group],
  resources: resources.split(" "),
  ...(name && { resourceNames: [name] }),
  verbs: verbs.split(" "),
});

/** `create` cannot be narrowed to a name. */
const lease = (name: string): object[] => [
  rule("create", "coordination.k8s.io", "leases"),
  rule("get patch", "coordination.k8s.io", "leases", name),
];

/** By purpose. One that is named after a power is granted once that power is allowed. */
const RULES: Readonly<Record<string, object[]>> = {
  leader: lease(LEADER_LEASE),
  objects: [
    rule("get list watch patch", GROUP, "refitclusters"),
    rule("patch", GROUP, "refitclusters/status"),
    rule("create", "", "events"),
    rule("get", "", "secrets"),
  ],
  record: [
    rule("create", "", "configmaps"),
    rule("get list watch patch", "", "configmaps", "refit"),
    ...SETTINGS_CONFIG_MAPS.map((name) => rule("list", "", "configmaps", name)),
    ...lease("refit"),
  ],
  "test-pods": [rule("create", "", "pods")],
  // `refit servers add` keeps passwords in kube-system, under names that no rule can foresee.
  passwords: [rule("get", "", "secrets")],
  "own-cluster": [
    rule("get list watch patch delete", "", "nodes"),
    rule("list watch delete", "", "pods"),
    rule("create", "", "pods/eviction"),
    rule("list", "", "events"),
    rule("list watch", "", "persistentvolumes replicationcontrollers"),
    rule("get list watch", "", "namespaces"),
    rule("list", "", "services"),
    rule("list watch", "policy", "poddisruptionbudgets"),
    rule("list watch", "apps", "deployments replicasets statefulsets daemonsets"),
    rule("get patch", "apps", "deployments/scale"),
    rule("get list watch patch", "autoscaling", "horizontalpodautoscalers"),
    rule("list", "admissionregistration.k8s.io", "mutatingwebhookconfigurations validatingwebhookconfigurations"),
    // The kinds that 1.32 and later remove a version of.
    rule("list", "admissionregistration.k8s.io", "validatingadmissionpolicies validatingadmissionpolicybindings"),
    rule("list", "flowcontrol.apiserver.k8s.io", "flowschemas prioritylevelconfigurations"),
    rule("list", "networking.k8s.io", "ipaddresses servicecidrs"),
    rule("list", "storage.k8s.io", "volumeattributesclasses"),
    rule("list", "resource.k8s.io", "deviceclasses resourceclaims resourceclaimtemplates resourceslices"),
    // For the wait on replicated storage, and to tell whether operators' budgets will open.
    rule("list", "longhorn.io", "volumes replicas settings"),
    rule("list", "ceph.rook.io", "cephclusters"),
    rule("list", "kubevirt.io", "virtualmachineinstances"),
    { nonResourceURLs: ["/metrics", "/readyz", "/readyz/etcd"], verbs: ["get"] },
  ],
  "cluster-api": [
    rule("get list watch patch", "cluster.x-k8s.io", "clusters machinedeployments machinepools"),
    rule("get list watch patch delete", "cluster.x-k8s.io", "machines"),
    rule("get list watch", "cluster.x-k8s.io", "machinesets clusterclasses machinedrainrules"),
    rule("get list watch patch", "controlplane.cluster.x-k8s.io", "*"),
  ],
  servers: [rule("get list create update", GROUP, "refitservers")],
};

/** A role and its binding: in a namespace, or with none for the whole cluster. */
function grant({ namespace: own }: Policy, purpose: string, namespace?: string): object[] {
  const rules = RULES[purpose];
  if (!rules) return [];
  // With the controller's namespace in each name, two controllers can share a cluster.
  const metadata = { name: `${NAME}-${own}-${purpose}`, ...(namespace && { namespace }), labels: LABELS };
  const [apiVersion, kind] = [`${RBAC}/v1`, namespace ? "Role" : "ClusterRole"];
  const roleRef = { apiGroup: RBAC, kind, name: metadata.name };
  const subjects = [{ kind: "ServiceAccount", name: NAME, namespace: own }];
  return [
    { apiVersion, kind, metadata, rules },
    { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects },
  ];
}

/** Each right follows from a setting, so a controller that only reaches other clusters has none over its own. */
export function rbacOf(policy: Policy): object[] {
  const { namespace, allNamespaces, trust, allow } = policy;
  return [
    ...grant(policy, "leader", namespace),
    ...(allNamespaces ? [undefined] : watchedBy(policy)).flatMap((watched) => grant(policy, "objects", watched)),
    ...(allow.includes("own-cluster")
      ? ["record", "test-pods"].flatMap((purpose) => grant(policy, purpose, "kube-system"))
      : []),
    ...(allow.includes("servers") ? grant(policy, "passwords", "kube-system") : []),
    ...allow.flatMap((power) =>
      power === "cluster-api" ? trust.flatMap((trusted) => grant(policy, power, trusted)) : grant(policy, power),
    ),
  ];
}

/** The chart's copy. */
export const rulesFile = (): string => `# Written by \`npm run docs\` from src/controller/install.\n${yamlText(RULES)}`;
