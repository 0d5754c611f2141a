# Written by `npm run docs` from src/controller/install.
leader:
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - refit-controller
    verbs:
      - get
      - patch
objects:
  - apiGroups:
      - refit.dev
    resources:
      - refitclusters
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - refit.dev
    resources:
      - refitclusters/status
    verbs:
      - patch
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
record:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - configmaps
    resourceNames:
      - refit
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - ""
    resources:
      - configmaps
    resourceNames:
      - kubeadm-config
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - configmaps
    resourceNames:
      - kubelet-config
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - configmaps
    resourceNames:
      - kube-proxy
    verbs:
      - list
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - refit
    verbs:
      - get
      - patch
test-pods:
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - create
passwords:
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
own-cluster:
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
      - list
      - watch
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
      - delete
  - apiGroups:
      - ""
    resources:
      - pods/eviction
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - persistentvolumes
      - replicationcontrollers
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - services
    verbs:
      - list
  - apiGroups:
      - policy
    resources:
      - poddisruptionbudgets
    verbs:
      - list
      - watch
  - apiGroups:
      - apps
    resources:
      - deployments
      - replicasets
      - statefulsets
      - daemonsets
    verbs:
      - list
      - watch
  - apiGroups:
      - apps
    resources:
      - deployments/scale
    verbs:
      - get
      - patch
  - apiGroups:
      - autoscaling
    resources:
      - horizontalpodautoscalers
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - admissionregistration.k8s.io
    resources:
      - mutatingwebhookconfigurations
      - validatingwebhookconfigurations
    verbs:
      - list
  - apiGroups:
      - admissionregistration.k8s.io
    resources:
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs:
      - list
  - apiGroups:
      - flowcontrol.apiserver.k8s.io
    resources:
      - flowschemas
      - prioritylevelconfigurations
    verbs:
      - list
  - apiGroups:
      - networking.k8s.io
    resources:
      - ipaddresses
      - servicecidrs
    verbs:
      - list
  - apiGroups:
      - storage.k8s.io
    resources:
      - volumeattributesclasses
    verbs:
      - list
  - apiGroups:
      - resource.k8s.io
    resources:
      - deviceclasses
      - resourceclaims
      - resourceclaimtemplates
      - resourceslices
    verbs:
      - list
  - apiGroups:
      - longhorn.io
    resources:
      - volumes
      - replicas
      - settings
    verbs:
      - list
  - apiGroups:
      - ceph.rook.io
    resources:
      - cephclusters
    verbs:
      - list
  - apiGroups:
      - kubevirt.io
    resources:
      - virtualmachineinstances
    verbs:
      - list
  - nonResourceURLs:
      - /metrics
      - /readyz
      - /readyz/etcd
    verbs:
      - get
cluster-api:
  - apiGroups:
      - cluster.x-k8s.io
    resources:
      - clusters
      - machinedeployments
      - machinepools
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - cluster.x-k8s.io
    resources:
      - machines
    verbs:
      - get
      - list
      - watch
      - patch
      - delete
  - apiGroups:
      - cluster.x-k8s.io
    resources:
      - machinesets
      - clusterclasses
      - machinedrainrules
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - controlplane.cluster.x-k8s.io
    resources:
      - "*"
    verbs:
      - get
      - list
      - watch
      - patch
servers:
  - apiGroups:
      - refit.dev
    resources:
      - refitservers
    verbs:
      - get
      - list
      - create
      - update
