# The second wave. Each pool waits until the pool of the same name in dev has run the change for 10s.
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata:
  name: staging
  labels:
    fleet: shop
    env: staging
spec:
  backend:
    name: fake
  version: "1.34.3"
  after:
  - {name: dev, soak: 10s}
  nodePoolUpdatePolicy:
    surgeQuota: us-central1
  nodePools:
  - name: system
    replicas: 1
  - name: web
    replicas: 2
