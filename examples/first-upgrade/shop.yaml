# The simulated cluster of docs/first-upgrade.md. The PodDisruptionBudget of `ledger` blocks its plan on purpose.
apiVersion: refit.dev/v1alpha1
kind: RefitCluster
metadata:
  name: shop
spec:
  version: v1.34.3
  provider:
    simulated:
      from: v1.33.4
      speed: 10
      workloads:
        - {name: web, replicas: 8, pool: workers, maxUnavailable: 25%}
        - {name: postgres, kind: StatefulSet, replicas: 3, pool: workers, maxUnavailable: 1, startSeconds: 45}
        - {name: ledger, replicas: 1, pool: workers, minAvailable: 1}
  controlPlane:
    replicas: 3
  pools:
    - name: workers
      replicas: 5
      strategy: {type: InPlace, maxUnavailable: 2}
