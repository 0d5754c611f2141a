# Written by `npm run docs` from src/model/spec.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: refitclusters.refit.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: refit.dev
  scope: Namespaced
  names:
    kind: RefitCluster
    plural: refitclusters
    categories:
      - refit
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Version
          type: string
          jsonPath: .spec.version
        - name: State
          type: string
          jsonPath: .status.state
        - name: Updated
          type: string
          jsonPath: .status.progress
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Cluster
          type: string
          jsonPath: .status.cluster
          priority: 1
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - version
              properties:
                clusterId:
                  description: The UID of the kube-system namespace. refit acts on no other cluster.
                  type: string
                version:
                  description: The Kubernetes version that the cluster should run.
                  type: string
                  pattern: ^v?\d+\.\d+\.\d+
                versionPath:
                  description: "The release to use for each minor on the way. Default: refit looks it up."
                  type: array
                  items:
                    type: string
                provider:
                  description: Where machines come from.
                  type: object
                  properties:
                    hosts:
                      type: object
                      properties:
                        ssh:
                          description: How to log in, where your ssh configuration does not say.
                          type: object
                          properties:
                            user:
                              description: "Root, or a user with sudo and no password. Default: as ssh would choose."
                              type: string
                              pattern: ^\w[\w.@\\-]*$
                            port:
                              description: "The SSH port. Default: as ssh would choose."
                              type: integer
                              minimum: 1
                              maximum: 65535
                            configFile:
                              description: Takes the place of ~/.ssh/config.
                              type: string
                              minLength: 1
                            identityFile:
                              description: The path of a private key to offer.
                              type: string
                              minLength: 1
                        hosts:
                          description: A listed host that is not a node of the cluster is a spare.
                          type: array
                          items:
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                description: The name of its Node.
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                              address:
                                description: What to give ssh; by default the Node's address, else the name.
                                type: string
                                pattern: ^[\w:][\w.:%-]*$
                              user:
                                description: "Root, or a user with sudo and no password. Default: as ssh would choose."
                                type: string
                                pattern: ^\w[\w.@\\-]*$
                              port:
                                description: "The SSH port. Default: as ssh would choose."
                                type: integer
                                minimum: 1
                                maximum: 65535
                              zone:
                                description: Where it stands, for spreading new nodes over zones.
                                type: string
                              pools:
                                description: The pools that it may join as a spare; by default any.
                                type: array
                                items:
                                  type: string
                                  maxLength: 63
                                  pattern: (?i)^[a-z0-9]([\w.-]*[a-z0-9])?$
                    metal:
                      type: object
                      properties:
                        inventory:
                          description: "The inventory's folder. Default: the management cluster if there is one, else refit's state folder."
                          type: string
                          minLength: 1
                        boot:
                          description: The boot service. It listens while a server is being installed or wiped, and for two minutes after.
                          type: object
                          properties:
                            address:
                              description: The local address to listen on.
                              type: string
                              pattern: ^[\w:][\w.:%-]*$
                            port:
                              description: The port that DHCP sends iPXE to.
                              type: integer
                              minimum: 1
                              maximum: 65535
                        servers:
                          description: Servers besides the inventory's own.
                          type: array
                          items:
                            type: object
                            required:
                              - uuid
                            properties:
                              uuid:
                                description: Its SMBIOS UUID, by which it is known when it boots.
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                              hostname:
                                description: "The name of its Node. Default: the UUID."
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                              accepted:
                                description: refit may power it and wipe it.
                                type: boolean
                              cordoned:
                                description: No new machine may take it.
                                type: boolean
                              inUse:
                                description: It runs something already, and is no spare until it has been released.
                                type: boolean
                              labels:
                                description: For classes to select by. The topology.kubernetes.io/zone label is its zone.
                                type: object
                                additionalProperties:
                                  type: string
                              hardware:
                                description: Hardware details for classes to select by, laid out as in a Sidero Server.
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                              bmc:
                                description: Left out, the server is rebooted through Talos or by hand.
                                type: object
                                required:
                                  - address
                                properties:
                                  protocol:
                                    description: IPMI needs ipmitool. Redfish uses HTTPS.
                                    type: string
                                    enum:
                                      - IPMI
                                      - Redfish
                                  address:
                                    description: Its host name or IP address.
                                    type: string
                                    pattern: ^[\w:][\w.:%-]*$
                                  port:
                                    description: "Default: 623 for IPMI, 443 for Redfish."
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                  user:
                                    description: Who to log in as.
                                    type: string
                                    minLength: 1
                                  userFrom:
                                    description: Where the user's name is, in place of `user`.
                                    type: object
                                    properties:
                                      env:
                                        description: An environment variable of refit.
                                        type: string
                                        minLength: 1
                                      file:
                                        description: A file where refit runs.
                                        type: string
                                        minLength: 1
                                      secret:
                                        description: A key of a Secret in the management cluster, else in the cluster itself.
                                        type: object
                                        required:
                                          - namespace
                                          - name
                                          - key
                                        properties:
                                          namespace:
                                            type: string
                                            maxLength: 253
                                            pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                          name:
                                            type: string
                                            maxLength: 253
                                            pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                          key:
                                            type: string
                                            minLength: 1
                                  passwordFrom:
                                    description: Left out, the password that `refit servers add` stored is used.
                                    type: object
                                    properties:
                                      env:
                                        description: An environment variable of refit.
                                        type: string
                                        minLength: 1
                                      file:
                                        description: A file where refit runs.
                                        type: string
                                        minLength: 1
                                      secret:
                                        description: A key of a Secret in the management cluster, else in the cluster itself.
                                        type: object
                                        required:
                                          - namespace
                                          - name
                                          - key
                                        properties:
                                          namespace:
                                            type: string
                                            maxLength: 253
                                            pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                          name:
                                            type: string
                                            maxLength: 253
                                            pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                          key:
                                            type: string
                                            minLength: 1
                                  interface:
                                    description: "For IPMI. Default: lanplus."
                                    type: string
                                    enum:
                                      - lanplus
                                      - lan
                                  cipherSuite:
                                    description: "For IPMI. Default: as ipmitool would choose."
                                    type: integer
                                    minimum: 1
                                    maximum: 17
                                  caBundle:
                                    description: "For Redfish: base64 of the PEM certificates to trust."
                                    type: string
                                    pattern: ^$|^(?:[0-9a-zA-Z+/]{4})*(?:(?:[0-9a-zA-Z+/]{2}==)|(?:[0-9a-zA-Z+/]{3}=))?$
                                  fingerprint:
                                    description: "For Redfish: the SHA-256 fingerprint of the one certificate to trust, such as a self-signed one."
                                    type: string
                                    pattern: (?i)^([0-9a-f]{2}:?){32}$
                              pxeMode:
                                description: "For IPMI: how it is told to boot from the network."
                                type: string
                                enum:
                                  - uefi
                                  - bios
                              environment:
                                description: "What it boots to be installed or wiped. Default: `default`."
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                              bootFromDisk:
                                description: "How an installed server that boots from the network is sent on to its disk. Default: ipxe-exit."
                                type: string
                                enum:
                                  - ipxe-exit
                                  - ipxe-sanboot
                                  - http-404
                              configPatches:
                                description: RFC 6902 operations on the machine configuration.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - op
                                    - path
                                  properties:
                                    op:
                                      type: string
                                      enum:
                                        - add
                                        - remove
                                        - replace
                                        - move
                                        - copy
                                        - test
                                    path:
                                      type: string
                                      pattern: ^\/.*
                                    from:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              strategicPatches:
                                description: Parts of a machine configuration, each as YAML text.
                                type: array
                                items:
                                  type: string
                        classes:
                          description: Named selections of servers.
                          type: array
                          items:
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                description: What `template.machine.serverClass` calls it. The class `any` always exists.
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                              selector:
                                description: On the servers' labels.
                                type: object
                                properties:
                                  matchLabels:
                                    type: object
                                    additionalProperties:
                                      type: string
                                  matchExpressions:
                                    type: array
                                    items:
                                      type: object
                                      required:
                                        - key
                                        - operator
                                      properties:
                                        key:
                                          type: string
                                        operator:
                                          type: string
                                          enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                        values:
                                          type: array
                                          items:
                                            type: string
                              anyLabels:
                                description: A server must have at least one of these labels, from any entry.
                                type: array
                                items:
                                  type: object
                                  additionalProperties:
                                    type: string
                              hardware:
                                description: A server's `hardware` must match every value in one of these entries.
                                type: array
                                items:
                                  type: object
                                  additionalProperties:
                                    x-kubernetes-preserve-unknown-fields: true
                              environment:
                                description: "What it boots to be installed or wiped. Default: `default`."
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                              bootFromDisk:
                                description: "How an installed server that boots from the network is sent on to its disk. Default: ipxe-exit."
                                type: string
                                enum:
                                  - ipxe-exit
                                  - ipxe-sanboot
                                  - http-404
                              configPatches:
                                description: RFC 6902 operations on the machine configuration.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - op
                                    - path
                                  properties:
                                    op:
                                      type: string
                                      enum:
                                        - add
                                        - remove
                                        - replace
                                        - move
                                        - copy
                                        - test
                                    path:
                                      type: string
                                      pattern: ^\/.*
                                    from:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              strategicPatches:
                                description: Parts of a machine configuration, each as YAML text.
                                type: array
                                items:
                                  type: string
                        environments:
                          description: Talos kernels to boot.
                          type: array
                          items:
                            type: object
                            required:
                              - name
                              - kernel
                              - initrd
                            properties:
                              name:
                                description: What servers and classes call it.
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                              kernel:
                                type: object
                                required:
                                  - url
                                properties:
                                  url:
                                    description: refit downloads it, and serves it to the servers.
                                    type: string
                                  sha512:
                                    description: A download that differs is refused.
                                    type: string
                                    pattern: (?i)^[0-9a-f]{128}$
                                  args:
                                    description: refit adds `talos.config`.
                                    type: array
                                    items:
                                      type: string
                                      pattern: ^[\w-][!-[\]-~]*$
                              initrd:
                                type: object
                                required:
                                  - url
                                properties:
                                  url:
                                    description: refit downloads it, and serves it to the servers.
                                    type: string
                                  sha512:
                                    description: A download that differs is refused.
                                    type: string
                                    pattern: (?i)^[0-9a-f]{128}$
                    aws:
                      type: object
                      properties:
                        region:
                          description: "Default: as the AWS SDK would choose."
                          type: string
                        groups:
                          description: Left out, they are found by their tags.
                          type: array
                          items:
                            type: object
                            required:
                              - name
                              - role
                            properties:
                              name:
                                description: The instance group. A Node group is the pool of the same name.
                                type: string
                                maxLength: 63
                                pattern: (?i)^[a-z0-9]([\w.-]*[a-z0-9])?$
                              role:
                                description: What its instances are for.
                                type: string
                                enum:
                                  - ControlPlane
                                  - APIServer
                                  - Node
                                  - Bastion
                              minSize:
                                description: As kOps declares it. A run uses the Auto Scaling group's actual sizes.
                                type: integer
                                minimum: 0
                                maximum: 20000
                              maxSize:
                                description: As kOps declares it.
                                type: integer
                                minimum: 0
                                maximum: 20000
                              machineType:
                                description: Shown by `validate cluster`.
                                type: string
                              subnets:
                                description: Shown by `validate cluster`.
                                type: array
                                items:
                                  type: string
                        pollSeconds:
                          description: How often AWS is asked about the instances.
                          type: number
                          minimum: 0.1
                          maximum: 60
                    clusterApi:
                      type: object
                      properties:
                        namespace:
                          description: "The Cluster's namespace in the management cluster. Default: wherever a Cluster has this name."
                          type: string
                          maxLength: 253
                          pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        topology:
                          description: Whether it is built from a ClusterClass.
                          type: boolean
                    simulated:
                      type: object
                      properties:
                        from:
                          description: The version at which the cluster exists at first. Left out, refit creates it.
                          type: string
                        sizes:
                          description: "Initial node count by pool, control-plane included. Default: `replicas`, else 3. Nodes are named POOL-1 and so on."
                          type: object
                          additionalProperties:
                            type: integer
                            minimum: 0
                            maximum: 20000
                        zones:
                          description: For pools that name none.
                          type: array
                          minItems: 1
                          items:
                            type: string
                        spares:
                          description: How many spare hosts there are. Left out, machines are made on demand.
                          type: integer
                          minimum: 0
                          maximum: 20000
                        workloads:
                          description: What runs on it. Left out, a mix that suits its size.
                          type: array
                          items:
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                description: Also its pods' `app` label.
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                              kind:
                                description: What makes its pods.
                                type: string
                                enum:
                                  - Deployment
                                  - StatefulSet
                              replicas:
                                description: How many pods it has.
                                type: integer
                                minimum: 0
                                maximum: 20000
                              pool:
                                description: The pool that its pods must run in; by default any.
                                type: string
                                maxLength: 63
                                pattern: (?i)^[a-z0-9]([\w.-]*[a-z0-9])?$
                              minAvailable:
                                description: Gives it a PodDisruptionBudget.
                                x-kubernetes-int-or-string: true
                              maxUnavailable:
                                description: Gives it a PodDisruptionBudget, unless `minAvailable` does.
                                x-kubernetes-int-or-string: true
                              startSeconds:
                                description: How long a pod takes to become Ready.
                                type: number
                                minimum: 0
                                maximum: 31622400
                              unhealthy:
                                description: How many of its pods are crash-looping.
                                type: integer
                                minimum: 0
                                maximum: 20000
                        speed:
                          description: Simulated seconds for each real one.
                          type: number
                          minimum: 0.1
                          maximum: 100000
                        faults:
                          description: What goes wrong.
                          type: object
                          properties:
                            failStepOn:
                              description: Nodes on which a step fails once.
                              type: array
                              items:
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            cordoned:
                              description: Nodes that an operator has cordoned.
                              type: array
                              items:
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            dead:
                              description: Nodes whose machine has no power.
                              type: array
                              items:
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            needReboot:
                              description: Nodes whose host says that it needs a reboot.
                              type: array
                              items:
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            haveUpdates:
                              description: Nodes whose host has a kernel update to install.
                              type: array
                              items:
                                type: string
                                maxLength: 253
                                pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            slowApiServerSeconds:
                              description: How much longer each API server takes to start.
                              type: number
                              minimum: 0
                              maximum: 31622400
                            blockHooks:
                              description: Hooks that block, each for so many seconds from the making of the cluster.
                              type: object
                              additionalProperties:
                                type: number
                                minimum: 0
                                maximum: 31622400
                  minProperties: 1
                  maxProperties: 1
                distribution:
                  description: How Kubernetes gets onto a machine. With `aws` and `clusterApi`, machines see to that themselves.
                  type: object
                  properties:
                    kubeadm:
                      type: object
                      properties:
                        install:
                          description: "`auto` detects it on each host."
                          type: string
                          enum:
                            - auto
                            - apt
                            - dnf
                            - binaries
                        packageMirror:
                          description: "Takes the place of https://pkgs.k8s.io. Default: the host's own source."
                          type: string
                          pattern: ^https?:\/\/[\w.:/~%+[\]-]+$
                        binaryMirror:
                          description: Takes the place of https://dl.k8s.io.
                          type: string
                          pattern: ^https?:\/\/[\w.:/~%+[\]-]+$
                        artifacts:
                          description: A folder where refit runs. What is in its VERSION/ARCH folder is pushed to hosts over SSH.
                          type: string
                          minLength: 1
                        patches:
                          description: The folder on the hosts to give kubeadm as --patches.
                          type: string
                          pattern: ^\/.*
                        etcdSteppingStone:
                          description: A tag of etcd's image. Members on an earlier patch of that minor get it before the control plane moves.
                          type: string
                          pattern: ^v?3\.\d+\.\d+(-[\w.-]+)?$
                        ignorePreflightErrors:
                          description: kubeadm's checks whose errors are only warnings.
                          type: array
                          items:
                            type: string
                            pattern: ^[^\s,]+$
                        checkSettings:
                          description: "Have each version's programs check their settings before any node changes. Default: true."
                          type: boolean
                        trial:
                          description: "Start each new version on a copy of the etcd snapshot before any node changes. Default: true."
                          type: boolean
                        upgradeApply:
                          description: For `kubeadm upgrade apply`, on the first control-plane node.
                          type: object
                          properties:
                            skipPhases:
                              description: Phases to leave out, as the command's --help names them.
                              type: array
                              items:
                                type: string
                                pattern: ^[^\s,]+$
                            extraArgs:
                              description: Further arguments, such as --certificate-renewal=false.
                              type: array
                              items:
                                type: string
                        upgradeNode:
                          description: For `kubeadm upgrade node`, on every other node.
                          type: object
                          properties:
                            skipPhases:
                              description: Phases to leave out, as the command's --help names them.
                              type: array
                              items:
                                type: string
                                pattern: ^[^\s,]+$
                            extraArgs:
                              description: Further arguments, such as --certificate-renewal=false.
                              type: array
                              items:
                                type: string
                        init:
                          description: For `kubeadm init`.
                          type: object
                          properties:
                            skipPhases:
                              description: Phases to leave out, as the command's --help names them.
                              type: array
                              items:
                                type: string
                                pattern: ^[^\s,]+$
                            extraArgs:
                              description: Further arguments, such as --certificate-renewal=false.
                              type: array
                              items:
                                type: string
                        join:
                          description: For `kubeadm join`.
                          type: object
                          properties:
                            skipPhases:
                              description: Phases to leave out, as the command's --help names them.
                              type: array
                              items:
                                type: string
                                pattern: ^[^\s,]+$
                            extraArgs:
                              description: Further arguments, such as --certificate-renewal=false.
                              type: array
                              items:
                                type: string
                        controlPlaneEndpoint:
                          description: "For a new cluster: the API's shared host:port. Without it, no second control-plane node can join."
                          type: string
                          pattern: ^[^\s,]+$
                        clusterConfiguration:
                          description: "For a new cluster: fields of kubeadm's ClusterConfiguration."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        kubeletConfiguration:
                          description: "For a new cluster: fields of its KubeletConfiguration."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        kubeProxyConfiguration:
                          description: "For a new cluster: fields of its KubeProxyConfiguration."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        initConfiguration:
                          description: "For a new cluster's first node: fields of kubeadm's InitConfiguration."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        joinConfiguration:
                          description: "For every other new node: fields of kubeadm's JoinConfiguration."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                    rke2:
                      type: object
                      properties:
                        datastore:
                          description: What the servers keep the cluster in. refit takes no backup of an external one.
                          type: string
                          enum:
                            - etcd
                            - sqlite
                            - external
                        releaseMirror:
                          description: Takes the place of https://github.com/rancher/rke2/releases/download.
                          type: string
                          pattern: ^https?:\/\/[\w.:/~%+[\]-]+$
                        artifacts:
                          description: A folder where refit runs. What is in its VERSION/ARCH folder is pushed to hosts over SSH.
                          type: string
                          minLength: 1
                        endpoint:
                          description: "The servers' shared name or address, at which new nodes register. Default: one server's own."
                          type: string
                          pattern: ^(\w[\w.-]*|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]+)$
                        serverConfig:
                          description: "For new servers: options of config.yaml, over those copied from a running server."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        agentConfig:
                          description: "For new agents: options of config.yaml."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                    k3s:
                      type: object
                      properties:
                        datastore:
                          description: What the servers keep the cluster in. refit takes no backup of an external one.
                          type: string
                          enum:
                            - etcd
                            - sqlite
                            - external
                        releaseMirror:
                          description: Takes the place of https://github.com/k3s-io/k3s/releases/download.
                          type: string
                          pattern: ^https?:\/\/[\w.:/~%+[\]-]+$
                        artifacts:
                          description: A folder where refit runs. What is in its VERSION/ARCH folder is pushed to hosts over SSH.
                          type: string
                          minLength: 1
                        endpoint:
                          description: "The servers' shared name or address, at which new nodes register. Default: one server's own."
                          type: string
                          pattern: ^(\w[\w.-]*|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]+)$
                        serverConfig:
                          description: "For new servers: options of config.yaml, over those copied from a running server."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        agentConfig:
                          description: "For new agents: options of config.yaml."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                    talos:
                      type: object
                      properties:
                        osVersion:
                          description: The Talos version that nodes should run, such as v1.11.5. Left out, the OS is not changed.
                          type: string
                          pattern: ^v?\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?$
                        installer:
                          description: "The installer image with no tag, such as factory.talos.dev/metal-installer/ID. Default: each node's own."
                          type: string
                          pattern: ^\w[\w.-]*(:\d+)?(\/[\w.-]+)+$
                        talosconfig:
                          description: "The path of a talosconfig. Default: made from `secrets`, else talosctl's."
                          type: string
                          minLength: 1
                        context:
                          description: The talosconfig's context; by default its current one.
                          type: string
                          minLength: 1
                        secrets:
                          description: The path of a bundle from `talosctl gen secrets`. Only a new cluster needs it.
                          type: string
                          minLength: 1
                        controlPlaneEndpoint:
                          description: The API's shared address, as https://HOST:PORT. Only a new cluster needs it.
                          type: string
                          pattern: ^https:\/\/[\w.:[\]-]+:\d+$
                        network:
                          description: The network of a new cluster. For a running cluster, refit reads it from the control plane.
                          type: object
                          properties:
                            podSubnets:
                              description: "Default: 10.244.0.0/16."
                              type: array
                              minItems: 1
                              items:
                                x-kubernetes-preserve-unknown-fields: true
                            serviceSubnets:
                              description: "Default: 10.96.0.0/12."
                              type: array
                              minItems: 1
                              items:
                                x-kubernetes-preserve-unknown-fields: true
                            dnsDomain:
                              description: "Default: cluster.local."
                              type: string
                              maxLength: 253
                              pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    command:
                      type: object
                      required:
                        - upgrade
                      properties:
                        upgrade:
                          description: Takes one drained node, with any control plane on it, to $REFIT_VERSION.
                          type: object
                          required:
                            - command
                          properties:
                            command:
                              description: A program and its arguments, with no shell. It must be safe to repeat.
                              type: array
                              minItems: 1
                              items:
                                type: string
                            runOn:
                              description: Local runs it where refit runs. Host runs it on the node as root, over SSH.
                              type: string
                              enum:
                                - Local
                                - Host
                            timeoutSeconds:
                              description: After this long it is killed, and has failed.
                              type: integer
                              minimum: 1
                              maximum: 86400
                        prepare:
                          description: Downloads what a node will need, before any node is drained.
                          type: object
                          required:
                            - command
                          properties:
                            command:
                              description: A program and its arguments, with no shell. It must be safe to repeat.
                              type: array
                              minItems: 1
                              items:
                                type: string
                            runOn:
                              description: Local runs it where refit runs. Host runs it on the node as root, over SSH.
                              type: string
                              enum:
                                - Local
                                - Host
                            timeoutSeconds:
                              description: After this long it is killed, and has failed.
                              type: integer
                              minimum: 1
                              maximum: 86400
                        snapshot:
                          description: Backs up the datastore, and prints the backup's location as its last line.
                          type: object
                          required:
                            - command
                          properties:
                            command:
                              description: A program and its arguments, with no shell. It must be safe to repeat.
                              type: array
                              minItems: 1
                              items:
                                type: string
                            runOn:
                              description: Local runs it where refit runs. Host runs it on the node as root, over SSH.
                              type: string
                              enum:
                                - Local
                                - Host
                            timeoutSeconds:
                              description: After this long it is killed, and has failed.
                              type: integer
                              minimum: 1
                              maximum: 86400
                        configure:
                          description: Applies a pool's changed template to a drained node.
                          type: object
                          required:
                            - command
                          properties:
                            command:
                              description: A program and its arguments, with no shell. It must be safe to repeat.
                              type: array
                              minItems: 1
                              items:
                                type: string
                            runOn:
                              description: Local runs it where refit runs. Host runs it on the node as root, over SSH.
                              type: string
                              enum:
                                - Local
                                - Host
                            timeoutSeconds:
                              description: After this long it is killed, and has failed.
                              type: integer
                              minimum: 1
                              maximum: 86400
                        join:
                          description: Makes a spare host a node.
                          type: object
                          required:
                            - command
                          properties:
                            command:
                              description: A program and its arguments, with no shell. It must be safe to repeat.
                              type: array
                              minItems: 1
                              items:
                                type: string
                            runOn:
                              description: Local runs it where refit runs. Host runs it on the node as root, over SSH.
                              type: string
                              enum:
                                - Local
                                - Host
                            timeoutSeconds:
                              description: After this long it is killed, and has failed.
                              type: integer
                              minimum: 1
                              maximum: 86400
                        reset:
                          description: Takes a drained node out of the cluster, with its etcd member, and wipes it.
                          type: object
                          required:
                            - command
                          properties:
                            command:
                              description: A program and its arguments, with no shell. It must be safe to repeat.
                              type: array
                              minItems: 1
                              items:
                                type: string
                            runOn:
                              description: Local runs it where refit runs. Host runs it on the node as root, over SSH.
                              type: string
                              enum:
                                - Local
                                - Host
                            timeoutSeconds:
                              description: After this long it is killed, and has failed.
                              type: integer
                              minimum: 1
                              maximum: 86400
                  minProperties: 1
                  maxProperties: 1
                controlPlane:
                  type: object
                  properties:
                    replicas:
                      description: Left out, refit never changes the count.
                      type: integer
                      minimum: 1
                      maximum: 20000
                    strategy:
                      type: object
                      properties:
                        type:
                          description: Change each host where it is, or swap it for a new machine.
                          type: string
                          enum:
                            - InPlace
                            - Replace
                        maxSurge:
                          description: "With Replace: 1 adds before it removes, 0 removes first."
                          type: number
                          enum:
                            - 0
                            - 1
                        reboot:
                          description: Reboot each host after an in-place change.
                          type: boolean
                    defer:
                      description: Leave the control plane unchanged, unless it needs a newer version.
                      type: boolean
                    template:
                      description: How the pool's machines are set up. Any change here rolls the pool.
                      type: object
                      properties:
                        kubeletArgs:
                          description: Extra kubelet flags, without their dashes.
                          type: object
                          additionalProperties:
                            type: string
                        files:
                          description: Files to write on the host. They are kept in the record, so they must hold no secrets.
                          type: array
                          items:
                            type: object
                            required:
                              - path
                              - content
                            properties:
                              path:
                                type: string
                                pattern: ^\/.*
                              content:
                                type: string
                              mode:
                                type: string
                                pattern: ^0?[0-7]{3}$
                        commands:
                          description: Programs to run on the drained host. They must be safe to repeat.
                          type: array
                          items:
                            type: array
                            minItems: 1
                            items:
                              type: string
                        machine:
                          description: What the provider needs, such as an image or a size.
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        talos:
                          description: For the `talos` distribution.
                          type: object
                          properties:
                            talosVersion:
                              description: The version of the machine configuration's format, such as v1.11. It never changes the OS.
                              type: string
                              pattern: ^v?\d+\.\d+(\.\d+(-[\w.]+)?)?$
                            configPatches:
                              description: RFC 6902 operations on the machine configuration.
                              type: array
                              items:
                                type: object
                                required:
                                  - op
                                  - path
                                properties:
                                  op:
                                    type: string
                                    enum:
                                      - add
                                      - remove
                                      - replace
                                      - move
                                      - copy
                                      - test
                                  path:
                                    type: string
                                    pattern: ^\/.*
                                  from:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                            strategicPatches:
                              description: Parts of a machine configuration, each as YAML text.
                              type: array
                              items:
                                type: string
                    labels:
                      description: Labels kept on the nodes. Changing them rolls nothing.
                      type: object
                      additionalProperties:
                        type: string
                    zones:
                      description: Zones to spread new machines over; by default those in use.
                      type: array
                      items:
                        type: string
                    windows:
                      description: Takes the place of spec.windows for these nodes.
                      type: array
                      items:
                        type: object
                        required:
                          - start
                          - end
                        properties:
                          days:
                            description: The days on which it opens; by default every day.
                            type: array
                            minItems: 1
                            items:
                              type: string
                              enum:
                                - Sun
                                - Mon
                                - Tue
                                - Wed
                                - Thu
                                - Fri
                                - Sat
                          start:
                            description: A time of day, such as "22:00".
                            type: string
                            pattern: ^([01]?\d|2[0-3]):[0-5]\d$
                          end:
                            description: A time of day. If it is not after `start`, it is on the next day.
                            type: string
                            pattern: ^([01]?\d|2[0-3]):[0-5]\d$
                          timeZone:
                            description: An IANA name, such as Europe/Berlin.
                            type: string
                pools:
                  description: The workers, in the order in which they roll.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: (?i)^[a-z0-9]([\w.-]*[a-z0-9])?$
                      replicas:
                        description: The number of nodes. Left out, refit never changes it.
                        type: integer
                        minimum: 0
                        maximum: 20000
                      selector:
                        description: Which nodes belong here; by default those whose pool label has this name.
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  type: array
                                  items:
                                    type: string
                      strategy:
                        type: object
                        properties:
                          type:
                            description: Change each host where it is, or swap it for a new machine.
                            type: string
                            enum:
                              - InPlace
                              - Replace
                          maxUnavailable:
                            description: "How many nodes may be out of service; rounds down. Default: 10% and at least 1 in place, 0 with Replace."
                            x-kubernetes-int-or-string: true
                          maxSurge:
                            description: "With Replace: how many extra machines the pool may have; rounds up. Default: 1."
                            x-kubernetes-int-or-string: true
                          reboot:
                            description: Reboot each host after an in-place change.
                            type: boolean
                      version:
                        description: Holds the pool at this version instead of the cluster's.
                        type: string
                      holdUntilSkew:
                        description: Upgrade the pool despite its `version`, if it would otherwise break the version skew policy.
                        type: boolean
                      defer:
                        description: Keep the pool's version and template for now.
                        type: boolean
                      template:
                        description: How the pool's machines are set up. Any change here rolls the pool.
                        type: object
                        properties:
                          kubeletArgs:
                            description: Extra kubelet flags, without their dashes.
                            type: object
                            additionalProperties:
                              type: string
                          files:
                            description: Files to write on the host. They are kept in the record, so they must hold no secrets.
                            type: array
                            items:
                              type: object
                              required:
                                - path
                                - content
                              properties:
                                path:
                                  type: string
                                  pattern: ^\/.*
                                content:
                                  type: string
                                mode:
                                  type: string
                                  pattern: ^0?[0-7]{3}$
                          commands:
                            description: Programs to run on the drained host. They must be safe to repeat.
                            type: array
                            items:
                              type: array
                              minItems: 1
                              items:
                                type: string
                          machine:
                            description: What the provider needs, such as an image or a size.
                            type: object
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                          talos:
                            description: For the `talos` distribution.
                            type: object
                            properties:
                              talosVersion:
                                description: The version of the machine configuration's format, such as v1.11. It never changes the OS.
                                type: string
                                pattern: ^v?\d+\.\d+(\.\d+(-[\w.]+)?)?$
                              configPatches:
                                description: RFC 6902 operations on the machine configuration.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - op
                                    - path
                                  properties:
                                    op:
                                      type: string
                                      enum:
                                        - add
                                        - remove
                                        - replace
                                        - move
                                        - copy
                                        - test
                                    path:
                                      type: string
                                      pattern: ^\/.*
                                    from:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              strategicPatches:
                                description: Parts of a machine configuration, each as YAML text.
                                type: array
                                items:
                                  type: string
                      labels:
                        description: Labels kept on the nodes. Changing them rolls nothing.
                        type: object
                        additionalProperties:
                          type: string
                      zones:
                        description: Zones to spread new machines over; by default those in use.
                        type: array
                        items:
                          type: string
                      windows:
                        description: Takes the place of spec.windows for these nodes.
                        type: array
                        items:
                          type: object
                          required:
                            - start
                            - end
                          properties:
                            days:
                              description: The days on which it opens; by default every day.
                              type: array
                              minItems: 1
                              items:
                                type: string
                                enum:
                                  - Sun
                                  - Mon
                                  - Tue
                                  - Wed
                                  - Thu
                                  - Fri
                                  - Sat
                            start:
                              description: A time of day, such as "22:00".
                              type: string
                              pattern: ^([01]?\d|2[0-3]):[0-5]\d$
                            end:
                              description: A time of day. If it is not after `start`, it is on the next day.
                              type: string
                              pattern: ^([01]?\d|2[0-3]):[0-5]\d$
                            timeZone:
                              description: An IANA name, such as Europe/Berlin.
                              type: string
                rollout:
                  type: object
                  properties:
                    poolConcurrency:
                      description: How many pools roll at once, in the order of the list. With `maxUnavailable`, 1 sets no limit.
                      type: integer
                      minimum: 1
                    maxUnavailable:
                      description: How many workers may be out of service across all pools; rounds down, and is at least 1. With it the pools roll together, each also within its own limit.
                      x-kubernetes-int-or-string: true
                    canary:
                      type: object
                      properties:
                        nodes:
                          description: How many workers go one by one before the rest.
                          type: integer
                          minimum: 1
                        soakSeconds:
                          description: How long they must then stay healthy.
                          type: number
                          minimum: 0
                          maximum: 31622400
                    reversible:
                      description: Stop each version step once the control plane has its new binaries, while it can still be taken back.
                      type: object
                      properties:
                        soakSeconds:
                          description: Finalize once the cluster and its gates have been healthy for this long. Left out, wait for `refit finalize`.
                          type: number
                          minimum: 0
                          maximum: 31622400
                    steer:
                      description: Make the scheduler prefer nodes that are already upgraded.
                      type: boolean
                    moveAhead:
                      description: Move pods onto upgraded nodes ahead of their own node's turn.
                      type: boolean
                    whenNoSpare:
                      description: "For a Replace pool with no spare host: block the plan, reuse each node's own host, or upgrade in place."
                      type: string
                      enum:
                        - Stop
                        - RemoveFirst
                        - InPlace
                    scaleWhileHeld:
                      description: Let a pool that waits for a version change its replica count.
                      type: boolean
                    steadySeconds:
                      description: How long a control-plane node must be healthy before the next goes.
                      type: number
                      minimum: 0
                      maximum: 31622400
                    nodeTimeoutSeconds:
                      description: How long one step on a node, or its return to health, may take.
                      type: number
                      minimum: 0
                      maximum: 31622400
                    podStartSeconds:
                      description: How long a test pod may take to start, or a moved pod may show an error, before the run halts.
                      type: number
                      minimum: 0
                      maximum: 31622400
                    validationTimeoutSeconds:
                      description: How long a run waits for the cluster to be healthy.
                      type: number
                      minimum: 0
                      maximum: 31622400
                    storageTimeoutSeconds:
                      description: "How long Longhorn or Ceph may take to recover after a node. Default: 3600."
                      type: number
                      minimum: 0
                      maximum: 31622400
                drain:
                  type: object
                  properties:
                    enabled:
                      description: If false, nodes are cordoned and changed with their pods still on them.
                      type: boolean
                    timeoutSeconds:
                      description: How long a drain may go without progress, on top of its pods' grace period.
                      type: number
                      minimum: 0
                      maximum: 31622400
                    onTimeout:
                      description: GiveUp returns the node to service and carries on with others. DeletePods bypasses budgets.
                      type: string
                      enum:
                        - GiveUp
                        - DeletePods
                    emptyDir:
                      description: Whether pods may lose their emptyDir data.
                      type: string
                      enum:
                        - Block
                        - Delete
                    emptyDirOf:
                      description: Namespaces, and workloads as NAMESPACE/NAME, whose pods may lose their emptyDir data.
                      type: array
                      items:
                        type: string
                        pattern: ^([a-z0-9-]+|([A-Z][A-Za-z0-9]*\/)?[a-z0-9-]+\/[a-z0-9.-]+)$
                    doNotDisruptSeconds:
                      description: "How long to wait for pods that ask not to be disrupted before evicting them. Default: 3600."
                      type: number
                      minimum: 0
                      maximum: 31622400
                    ownerless:
                      description: Whether pods with no controller may be lost.
                      type: string
                      enum:
                        - Block
                        - Delete
                    localVolumes:
                      description: Whether a machine that holds a node-local PersistentVolume may be removed.
                      type: string
                      enum:
                        - Block
                        - Delete
                    gracePeriodSeconds:
                      description: Takes the place of each pod's own grace period.
                      type: integer
                      minimum: 1
                    volumeDetachSeconds:
                      description: How long to wait for volumes to detach after the pods left.
                      type: number
                      minimum: 0
                      maximum: 31622400
                    loadBalancerSeconds:
                      description: Above 0, a node is taken out of external load balancers for this long before it is changed.
                      type: number
                      minimum: 0
                      maximum: 31622400
                    surgeSingleReplicas:
                      description: Start a second pod of a one-replica Deployment before the first one is evicted.
                      type: boolean
                repair:
                  type: object
                  properties:
                    enabled:
                      description: Replace machines whose node has stopped being Ready.
                      type: boolean
                    afterSeconds:
                      description: How long a node must have been down.
                      type: number
                      minimum: 0
                      maximum: 31622400
                    maxUnhealthy:
                      description: If more of a pool is down than this, no node is repaired, and none is replaced beyond `maxUnavailable`.
                      x-kubernetes-int-or-string: true
                addons:
                  description: Add-ons to upgrade between the control plane's steps.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - versions
                    properties:
                      name:
                        description: As `refit addons` names it, or any name for one of your own.
                        type: string
                        maxLength: 253
                        pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      helm:
                        description: refit upgrades this release, and keeps its values.
                        type: object
                        required:
                          - release
                          - namespace
                          - chart
                        properties:
                          release:
                            description: As `helm list` names it.
                            type: string
                            maxLength: 253
                            pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          namespace:
                            description: The release's namespace.
                            type: string
                            maxLength: 253
                            pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          chart:
                            description: Its name in `repository`; or else REPO/NAME, an oci:// address or a path.
                            type: string
                            pattern: ^[\w./][^\s?@]*$
                          repository:
                            description: The address of a chart repository that needs no login.
                            type: string
                      command:
                        description: refit runs this, with $REFIT_ADDON_VERSION. It must be safe to repeat.
                        type: array
                        minItems: 1
                        items:
                          type: string
                      waitFor:
                        description: refit changes nothing, and waits for the version to run.
                        type: string
                        enum:
                          - Flux
                          - ArgoCD
                      workloads:
                        description: Each Kind/NAMESPACE/NAME must be rolled out. With `helm`, the release's own are added.
                        type: array
                        minItems: 1
                        items:
                          type: string
                          pattern: ^(Deployment|DaemonSet|StatefulSet)\/[a-z0-9-]+\/[a-z0-9.-]+$
                      image:
                        description: "The image whose tag is the version. Default, without `helm`: the first workload's first image."
                        type: string
                        pattern: ^[\w./-]+$
                      timeoutSeconds:
                        description: How long each upgrade may take, until it is healthy.
                        type: number
                        maximum: 86400
                      versions:
                        description: The upgrades, oldest first. refit skips one if that version or a newer one is installed.
                        type: array
                        minItems: 1
                        items:
                          type: object
                          required:
                            - version
                          properties:
                            version:
                              description: The add-on's own version, which is a chart's appVersion.
                              type: string
                              pattern: ^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$
                            chartVersion:
                              description: "With `helm`. Default: the same as `version`."
                              type: string
                              pattern: ^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$
                            before:
                              description: Install it before the control plane moves to this minor.
                              type: string
                              pattern: ^v1\.\d{1,2}$
                            after:
                              description: Install it once the control plane runs this minor.
                              type: string
                              pattern: ^v1\.\d{1,2}$
                hooks:
                  type: object
                  properties:
                    extensions:
                      description: Cluster API Runtime SDK servers.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - clientConfig
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          clientConfig:
                            type: object
                            properties:
                              url:
                                type: string
                              service:
                                type: object
                                required:
                                  - namespace
                                  - name
                                properties:
                                  namespace:
                                    type: string
                                    maxLength: 253
                                    pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                  name:
                                    type: string
                                    maxLength: 253
                                    pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                  port:
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                  path:
                                    type: string
                              caBundle:
                                description: Base64 of the PEM certificates to trust, in place of the usual ones.
                                type: string
                                pattern: ^$|^(?:[0-9a-zA-Z+/]{4})*(?:(?:[0-9a-zA-Z+/]{2}==)|(?:[0-9a-zA-Z+/]{3}=))?$
                          settings:
                            description: Copied into each request.
                            type: object
                            additionalProperties:
                              type: string
                          clientCertificate:
                            description: PEM files where refit runs, for a server that asks who is calling.
                            type: object
                            required:
                              - certFile
                              - keyFile
                            properties:
                              certFile:
                                type: string
                              keyFile:
                                type: string
                    commands:
                      description: Programs to run where refit runs.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - "on"
                          - command
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          "on":
                            type: array
                            minItems: 1
                            items:
                              type: string
                              enum:
                                - BeforeClusterCreate
                                - AfterControlPlaneInitialized
                                - BeforeClusterUpgrade
                                - BeforeControlPlaneUpgrade
                                - AfterControlPlaneUpgrade
                                - BeforeWorkersUpgrade
                                - AfterWorkersUpgrade
                                - AfterClusterUpgrade
                                - BeforeClusterDelete
                                - BeforeNodeDrain
                                - AfterNodeDrain
                                - AfterNodeReady
                          command:
                            description: The program and its arguments. No shell is involved.
                            type: array
                            minItems: 1
                            items:
                              type: string
                          timeoutSeconds:
                            type: number
                            maximum: 86400
                          failurePolicy:
                            description: Fail holds the run and tries again; Ignore goes on.
                            type: string
                            enum:
                              - Fail
                              - Ignore
                    clusterApiVersion:
                      description: The API version of the Cluster object in each request.
                      type: string
                      enum:
                        - v1beta1
                        - v1beta2
                gates:
                  description: Health checks that must pass before each node is taken out of service.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      pools:
                        description: The pools that it guards, control-plane included; by default all.
                        type: array
                        items:
                          type: string
                          maxLength: 63
                          pattern: (?i)^[a-z0-9]([\w.-]*[a-z0-9])?$
                      timeoutSeconds:
                        type: number
                        maximum: 86400
                      http:
                        description: Passes on a 2xx answer.
                        type: object
                        required:
                          - url
                        properties:
                          url:
                            type: string
                          caBundle:
                            description: Base64 of the PEM certificates to trust, in place of the usual ones.
                            type: string
                            pattern: ^$|^(?:[0-9a-zA-Z+/]{4})*(?:(?:[0-9a-zA-Z+/]{2}==)|(?:[0-9a-zA-Z+/]{3}=))?$
                          bearerTokenEnv:
                            description: The environment variable that holds a token to send.
                            type: string
                            pattern: ^[A-Z_][A-Z0-9_]*$
                      prometheus:
                        description: Passes when the query, a comparison such as `up == 1`, has data and holds for every series.
                        type: object
                        required:
                          - url
                          - query
                        properties:
                          url:
                            type: string
                          query:
                            type: string
                          caBundle:
                            description: Base64 of the PEM certificates to trust, in place of the usual ones.
                            type: string
                            pattern: ^$|^(?:[0-9a-zA-Z+/]{4})*(?:(?:[0-9a-zA-Z+/]{2}==)|(?:[0-9a-zA-Z+/]{3}=))?$
                          bearerTokenEnv:
                            description: The environment variable that holds a token to send.
                            type: string
                            pattern: ^[A-Z_][A-Z0-9_]*$
                      objects:
                        description: Passes when the expression is true.
                        type: object
                        required:
                          - apiVersion
                          - kind
                          - expression
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          namespace:
                            type: string
                          labelSelector:
                            type: string
                          expression:
                            description: CEL over `items`, the list of those objects.
                            type: string
                      command:
                        description: Passes when the program exits 0.
                        type: array
                        minItems: 1
                        items:
                          type: string
                windows:
                  description: When nodes may be taken out of service; by default at any time.
                  type: array
                  items:
                    type: object
                    required:
                      - start
                      - end
                    properties:
                      days:
                        description: The days on which it opens; by default every day.
                        type: array
                        minItems: 1
                        items:
                          type: string
                          enum:
                            - Sun
                            - Mon
                            - Tue
                            - Wed
                            - Thu
                            - Fri
                            - Sat
                      start:
                        description: A time of day, such as "22:00".
                        type: string
                        pattern: ^([01]?\d|2[0-3]):[0-5]\d$
                      end:
                        description: A time of day. If it is not after `start`, it is on the next day.
                        type: string
                        pattern: ^([01]?\d|2[0-3]):[0-5]\d$
                      timeZone:
                        description: An IANA name, such as Europe/Berlin.
                        type: string
                notifications:
                  description: Webhooks that are told when a run starts, blocks, fails or ends.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        description: The name that refit uses in warnings about this webhook.
                        type: string
                        maxLength: 253
                        pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      urlEnv:
                        description: The environment variable that holds the address.
                        type: string
                        pattern: ^[A-Z_][A-Z0-9_]*$
                      urlSecret:
                        description: The Secret that holds the address. Only the controller reads it.
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            description: In the RefitCluster's own namespace.
                            type: string
                            maxLength: 253
                            pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          key:
                            description: The key whose value is the address.
                            type: string
                            pattern: ^[\w.-]+$
                      format:
                        description: "The body: refit's own fields, or a Slack message."
                        type: string
                        enum:
                          - JSON
                          - Slack
                      "on":
                        description: The events to send.
                        type: array
                        minItems: 1
                        items:
                          type: string
                          enum:
                            - Started
                            - Blocked
                            - Failed
                            - Finished
                      caBundle:
                        description: Base64 of the PEM certificates to trust, in place of the usual ones.
                        type: string
                        pattern: ^$|^(?:[0-9a-zA-Z+/]{4})*(?:(?:[0-9a-zA-Z+/]{2}==)|(?:[0-9a-zA-Z+/]{3}=))?$
                addonTable:
                  description: Rows that add to refit's table of add-ons, or take the place of its own.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        description: As `refit addons` names it, or a new name.
                        type: string
                        maxLength: 253
                        pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      images:
                        description: More images whose tag is its version. The last two parts of a name count, in any registry.
                        type: array
                        items:
                          type: string
                          pattern: ^([\w.-]+(:\d+)?\/)?[\w./-]*\w$
                      charts:
                        description: More charts whose appVersion is its version.
                        type: array
                        items:
                          type: string
                          minLength: 1
                      lines:
                        description: The add-on's minor releases. Each replaces refit's own rows for that release.
                        type: array
                        items:
                          type: object
                          required:
                            - line
                            - oldest
                            - newest
                          properties:
                            line:
                              description: Such as 1.9; or 1.9.6, for that patch and later ones.
                              type: string
                              pattern: ^v?\d{1,6}\.\d{1,6}(\.\d{1,6})?$
                            oldest:
                              description: The oldest Kubernetes that it suits.
                              type: string
                              pattern: ^v?1\.\d{1,2}$
                            newest:
                              description: The newest Kubernetes that it suits.
                              type: string
                              pattern: ^v?1\.\d{1,2}$
                      skipLines:
                        description: Whether an upgrade may skip a minor release of the add-on.
                        type: boolean
                      breaks:
                        description: Known failures, in place of those that refit knows.
                        type: array
                        items:
                          type: object
                          required:
                            - below
                            - from
                            - why
                          properties:
                            below:
                              description: The first release without the fault.
                              type: string
                              pattern: ^v?\d{1,6}\.\d{1,6}(\.\d{1,6})?$
                            from:
                              description: The first Kubernetes on which older releases fail.
                              type: string
                              pattern: ^v?1\.\d{1,2}$
                            why:
                              description: A sentence for the finding.
                              type: string
                              minLength: 1
                              maxLength: 500
                      retired:
                        description: If the project has ended, a sentence for the finding.
                        type: string
                        minLength: 1
                        maxLength: 500
                      source:
                        description: Where this is from; findings cite it.
                        type: string
                        minLength: 1
                        maxLength: 500
                snapshots:
                  description: Where each etcd snapshot is copied, off the hosts. A snapshot holds every Secret.
                  type: object
                  properties:
                    copyTo:
                      description: A folder on the machine that drives the run, or `s3://BUCKET/PREFIX`. A failed copy halts the run.
                      type: string
                rehearsal:
                  type: object
                  properties:
                    nodeSeconds:
                      description: "How long a node takes from drained to Ready again. Default: as in past runs, else 60."
                      type: number
                      minimum: 0
                      maximum: 31622400
                    controlPlaneSeconds:
                      description: "How long upgrading one node's control plane takes. Default: as in past runs, else 150."
                      type: number
                      minimum: 0
                      maximum: 31622400
                    machineSeconds:
                      description: "How long a new machine takes to become Ready. Default: as in past runs, else 180."
                      type: number
                      minimum: 0
                      maximum: 31622400
                    prepareSeconds:
                      description: "How long downloads take. Default: as in past runs, else 60, or 20 for each host when artifacts are pushed."
                      type: number
                      minimum: 0
                      maximum: 31622400
                maintenance:
                  description: Maintenance that `refit controller` starts by itself when it is due, inside the windows.
                  type: object
                  properties:
                    checkSeconds:
                      description: How often the hosts are asked what is due.
                      type: number
                      minimum: 10
                      maximum: 604800
                    reboot:
                      description: Reboot the hosts that need it. `{}` turns it on.
                      type: object
                      properties:
                        test:
                          description: "Run as root on each host, in place of its own signals: exit status 0 for a reboot, 1 for none."
                          type: array
                          minItems: 1
                          items:
                            type: string
                    certificates:
                      description: Renew the control plane's certificates. `{}` turns it on.
                      type: object
                      properties:
                        renewBeforeDays:
                          description: How long before the first one expires.
                          type: number
                          maximum: 3650
                controller:
                  description: Read only by `refit controller`.
                  type: object
                  properties:
                    kubeconfigSecret:
                      description: The Secret with the cluster's kubeconfig. Left out, the controller manages its own cluster.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          description: In the RefitCluster's own namespace.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        key:
                          description: "Default: `kubeconfig`, else `value`, as Cluster API writes it."
                          type: string
                          minLength: 1
                    sshSecret:
                      description: Holds `ssh-privatekey` and `known_hosts`, for logging in to the hosts.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          description: In the RefitCluster's own namespace.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    accept:
                      description: Findings to waive, each as `CODE` or `CODE:object`.
                      type: array
                      items:
                        type: string
                    deletionPolicy:
                      description: "When the RefitCluster is deleted: leave the machines alone, or wipe Kubernetes off them."
                      type: string
                      enum:
                        - Orphan
                        - Delete
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status is about.
                  type: integer
                cluster:
                  description: Where the cluster is, or that it is simulated.
                  type: string
                state:
                  description: idle, running, paused, halted, aborting, stalled or unknown.
                  type: string
                progress:
                  description: Updated nodes over desired ones.
                  type: string
                driver:
                  description: Who holds the open run's Lease.
                  type: string
                controlPlane:
                  type: object
                  required:
                    - name
                    - desired
                    - replicas
                    - updated
                    - ready
                    - available
                    - deleting
                    - versions
                  properties:
                    name:
                      type: string
                    desired:
                      type: integer
                    replicas:
                      type: integer
                    updated:
                      type: integer
                    ready:
                      type: integer
                    available:
                      type: integer
                    deleting:
                      type: integer
                    versions:
                      description: How many nodes run each kubelet version.
                      type: object
                      additionalProperties:
                        type: integer
                    componentVersions:
                      description: How many control-plane nodes have components of each version, while any differs from its kubelet.
                      type: object
                      additionalProperties:
                        type: integer
                pools:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - desired
                      - replicas
                      - updated
                      - ready
                      - available
                      - deleting
                      - versions
                    properties:
                      name:
                        type: string
                      desired:
                        type: integer
                      replicas:
                        type: integer
                      updated:
                        type: integer
                      ready:
                        type: integer
                      available:
                        type: integer
                      deleting:
                        type: integer
                      versions:
                        description: How many nodes run each kubelet version.
                        type: object
                        additionalProperties:
                          type: integer
                      componentVersions:
                        description: How many control-plane nodes have components of each version, while any differs from its kubelet.
                        type: object
                        additionalProperties:
                          type: integer
                reasons:
                  description: What `refit why` says, after what holds the controller back.
                  type: array
                  items:
                    type: object
                    required:
                      - code
                      - objects
                      - message
                      - fix
                    properties:
                      code:
                        type: string
                      objects:
                        type: array
                        items:
                          type: string
                      message:
                        type: string
                      fix:
                        type: string
                findings:
                  description: The blockers and warnings of the latest plan.
                  type: array
                  items:
                    type: object
                    required:
                      - code
                      - objects
                      - message
                      - fix
                      - severity
                    properties:
                      code:
                        type: string
                      objects:
                        type: array
                        items:
                          type: string
                      message:
                        type: string
                      fix:
                        type: string
                      severity:
                        type: string
                lastRun:
                  type: object
                  required:
                    - id
                    - result
                    - generation
                  properties:
                    id:
                      type: string
                    result:
                      type: string
                    generation:
                      description: Of this object, when the run was seen to have ended.
                      type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: refitservers.refit.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: refit.dev
  scope: Cluster
  names:
    kind: RefitServer
    plural: refitservers
    categories:
      - refit
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Hostname
          type: string
          jsonPath: .spec.hostname
        - name: Accepted
          type: string
          jsonPath: .spec.accepted
        - name: Cordoned
          type: string
          jsonPath: .spec.cordoned
        - name: Allocated
          type: string
          jsonPath: .status.allocated
        - name: Clean
          type: string
          jsonPath: .status.clean
        - name: Power
          type: string
          jsonPath: .status.power
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              properties:
                hostname:
                  description: "The name of its Node. Default: the UUID."
                  type: string
                  maxLength: 253
                  pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                accepted:
                  description: refit may power it and wipe it.
                  type: boolean
                cordoned:
                  description: No new machine may take it.
                  type: boolean
                inUse:
                  description: It runs something already, and is no spare until it has been released.
                  type: boolean
                labels:
                  description: For classes to select by. The topology.kubernetes.io/zone label is its zone.
                  type: object
                  additionalProperties:
                    type: string
                hardware:
                  description: Hardware details for classes to select by, laid out as in a Sidero Server.
                  type: object
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                bmc:
                  description: Left out, the server is rebooted through Talos or by hand.
                  type: object
                  required:
                    - address
                  properties:
                    protocol:
                      description: IPMI needs ipmitool. Redfish uses HTTPS.
                      type: string
                      enum:
                        - IPMI
                        - Redfish
                    address:
                      description: Its host name or IP address.
                      type: string
                      pattern: ^[\w:][\w.:%-]*$
                    port:
                      description: "Default: 623 for IPMI, 443 for Redfish."
                      type: integer
                      minimum: 1
                      maximum: 65535
                    user:
                      description: Who to log in as.
                      type: string
                      minLength: 1
                    userFrom:
                      description: Where the user's name is, in place of `user`.
                      type: object
                      properties:
                        env:
                          description: An environment variable of refit.
                          type: string
                          minLength: 1
                        file:
                          description: A file where refit runs.
                          type: string
                          minLength: 1
                        secret:
                          description: A key of a Secret in the management cluster, else in the cluster itself.
                          type: object
                          required:
                            - namespace
                            - name
                            - key
                          properties:
                            namespace:
                              type: string
                              maxLength: 253
                              pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            name:
                              type: string
                              maxLength: 253
                              pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            key:
                              type: string
                              minLength: 1
                    passwordFrom:
                      description: Left out, the password that `refit servers add` stored is used.
                      type: object
                      properties:
                        env:
                          description: An environment variable of refit.
                          type: string
                          minLength: 1
                        file:
                          description: A file where refit runs.
                          type: string
                          minLength: 1
                        secret:
                          description: A key of a Secret in the management cluster, else in the cluster itself.
                          type: object
                          required:
                            - namespace
                            - name
                            - key
                          properties:
                            namespace:
                              type: string
                              maxLength: 253
                              pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            name:
                              type: string
                              maxLength: 253
                              pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            key:
                              type: string
                              minLength: 1
                    interface:
                      description: "For IPMI. Default: lanplus."
                      type: string
                      enum:
                        - lanplus
                        - lan
                    cipherSuite:
                      description: "For IPMI. Default: as ipmitool would choose."
                      type: integer
                      minimum: 1
                      maximum: 17
                    caBundle:
                      description: "For Redfish: base64 of the PEM certificates to trust."
                      type: string
                      pattern: ^$|^(?:[0-9a-zA-Z+/]{4})*(?:(?:[0-9a-zA-Z+/]{2}==)|(?:[0-9a-zA-Z+/]{3}=))?$
                    fingerprint:
                      description: "For Redfish: the SHA-256 fingerprint of the one certificate to trust, such as a self-signed one."
                      type: string
                      pattern: (?i)^([0-9a-f]{2}:?){32}$
                pxeMode:
                  description: "For IPMI: how it is told to boot from the network."
                  type: string
                  enum:
                    - uefi
                    - bios
                environment:
                  description: "What it boots to be installed or wiped. Default: `default`."
                  type: string
                  maxLength: 253
                  pattern: (?i)^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                bootFromDisk:
                  description: "How an installed server that boots from the network is sent on to its disk. Default: ipxe-exit."
                  type: string
                  enum:
                    - ipxe-exit
                    - ipxe-sanboot
                    - http-404
                configPatches:
                  description: RFC 6902 operations on the machine configuration.
                  type: array
                  items:
                    type: object
                    required:
                      - op
                      - path
                    properties:
                      op:
                        type: string
                        enum:
                          - add
                          - remove
                          - replace
                          - move
                          - copy
                          - test
                      path:
                        type: string
                        pattern: ^\/.*
                      from:
                        type: string
                      value:
                        x-kubernetes-preserve-unknown-fields: true
                strategicPatches:
                  description: Parts of a machine configuration, each as YAML text.
                  type: array
                  items:
                    type: string
            status:
              type: object
              properties:
                allocated:
                  description: It is bound to a machine, or was in use when it was added.
                  type: boolean
                clean:
                  description: It has been wiped, and nothing has been installed since.
                  type: boolean
                power:
                  description: As last seen.
                  type: string
                  enum:
                    - "on"
                    - "off"
                    - unknown
                binding:
                  type: object
                  required:
                    - cluster
                    - machine
                    - phase
                  properties:
                    cluster:
                      description: The cluster's name.
                      type: string
                    clusterId:
                      description: Absent until the cluster has an API.
                      type: string
                    machine:
                      description: The name of the Node.
                      type: string
                    request:
                      description: The request that made the machine. Absent when it was adopted.
                      type: string
                    epoch:
                      description: The highest under which it was acted on.
                      type: integer
                    phase:
                      type: string
                      enum:
                        - Installing
                        - Running
                        - Releasing
                released:
                  description: It has been released at least once, so `inUse` no longer holds.
                  type: boolean
                releasedNode:
                  description: The UID of the Node that it last ran, which may outlast it a little.
                  type: string
                node:
                  description: The name that its Node had when it was adopted, which it keeps.
                  type: string
                address:
                  description: From where it fetched its configuration.
                  type: string
                boot:
                  type: object
                  required:
                    - startedAt
                  properties:
                    startedAt:
                      type: number
                    poweredAt:
                      type: number
                    seenAt:
                      description: When it last asked for a script.
                      type: number
                    wiping:
                      description: It has loaded the kernel that wipes it.
                      type: boolean
                    tokenHash:
                      type: string
                    tokenExpiresAt:
                      type: number
                    refusal:
                      description: Why its last request was turned down.
                      type: string
                problem:
                  description: Why its last wipe did not end.
                  type: string
                declared:
                  description: What a manifest last said, so that only a change there undoes `refit servers`.
                  type: object
                  required:
                    - accepted
                    - cordoned
                  properties:
                    accepted:
                      type: boolean
                    cordoned:
                      type: boolean
