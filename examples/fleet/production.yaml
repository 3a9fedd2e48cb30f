# The last wave. Its pools ask for 4 extra machines at once, and the quota allows 3.
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata:
  name: production
  labels:
    fleet: shop
    env: production
spec:
  backend:
    name: fake
  version: "1.34.3"
  after:
  - {name: staging, soak: 20s}
  nodePoolUpdatePolicy:
    surgeQuota: us-central1
  nodePools:
  - name: system
    replicas: 1
  - name: web
    replicas: 4
    updateStrategy:
      rollingUpdate: {maxSurge: 3}
