# Takes over the pools of existing.yaml as they are.
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata:
  name: prod
spec:
  backend:
    name: fake
  version: "1.33.5"
  nodePoolUpdatePolicy:
    maximumConcurrentNodePoolUpdate: 1
  nodePools:
  - name: system
    replicas: 1
    adopt: [{name: old-system}]
  - name: web
    replicas: 2
    adopt: [{name: old-web}]
