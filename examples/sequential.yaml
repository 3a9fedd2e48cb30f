# Three pools, created and updated one at a time, in list order.
# Change `version` and apply again to watch them roll.
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata:
  name: prod
spec:
  backend:
    name: fake
  version: "1.34.3"
  nodePoolUpdatePolicy:
    maximumConcurrentNodePoolUpdate: 1
  nodePools:
  - name: system
    replicas: 2
  - name: web
    replicas: 3
    zones: [zone-a, zone-b, zone-c]
    labels:
      tier: web
  - name: batch
    replicas: 2
    machineType: n2-standard-8
    taints:
    - {key: dedicated, value: batch, effect: NoSchedule}
