# The first wave. Change `version` in all three sets, and apply the folder again.
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata:
  name: dev
  labels:
    fleet: shop
    env: dev
spec:
  backend:
    name: fake
  version: "1.34.3"
  nodePoolUpdatePolicy:
    surgeQuota: us-central1
  nodePools:
  - name: system
    replicas: 1
  - name: web
    replicas: 1
