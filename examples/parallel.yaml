# A canary goes first. Then the other pools roll together, on two extra machines in all.
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata:
  name: fleet
spec:
  backend:
    name: fake
  version: "1.34.3"
  deletionPolicy: Delete
  nodePoolUpdatePolicy:
    maximumConcurrentNodePoolUpdate: 0
    maxTotalSurge: 2
    updateStrategy:
      rollingUpdate:
        maxSurge: 50%
  nodePools:
  - name: canary
    replicas: 1
    updateStrategy:
      minReadyTime: 2s
  - name: api
    replicas: 4
    dependsOn: [canary]
  # With no spare machine to be had, the old node goes first.
  - name: gpu
    replicas: 2
    dependsOn: [canary]
    config:
      allocatable:
        nvidia.com/gpu: "8"
    updateStrategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
      readinessGates:
      - allocatable:
          nvidia.com/gpu: "8"
