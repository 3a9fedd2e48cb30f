# The set of docs/production.md. A canary goes first, and web waits for a person.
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
    updateStrategy:
      checks:
      - name: errors
        prometheus:
          secretRef: {name: prometheus}
          query: max(app_error_ratio)
          max: "0.01"
        onFailure: Rollback
  nodePools:
  - name: canary
    replicas: 1
    updateStrategy:
      bake: 15s   # in production, 30m or more
  - name: web
    replicas: 2
    dependsOn: [canary]
    updateStrategy:
      approval: Manual
