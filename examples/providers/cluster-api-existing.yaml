# Apply this in the namespace of the Cluster prod. Its MachineDeployments stay where they are
# defined, and each has the strategy OnDelete.
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata: {name: prod}
spec:
  backend:
    name: cluster-api
    config: {clusterName: prod}
  nodePools:
  # One MachineDeployment for each failure domain. Their manifests have no replicas.
  - name: web
    existing: [web-a, web-b]
    updateStrategy:
      rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  # The Cluster's topology sets the replicas of this one, so it cannot surge.
  - name: batch
    existing: [prod-batch-x7k2p]
    updateStrategy:
      rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
