# Rolls the group of group.yaml whenever its template changes. The group keeps its name.
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata: {name: prod}
spec:
  backend: {name: fake}
  nodePools:
  - name: web
    existing: [web]
