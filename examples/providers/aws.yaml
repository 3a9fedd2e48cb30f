apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata: {name: prod}
spec:
  backend:
    name: aws
    config: {region: us-east-1, cluster: prod}
    credentialsSecretRef: {name: aws}   # leave it out to use the operator's own IAM role
  paused: true   # remove it once the status shows only the outdated nodes that you expect
  nodePoolUpdatePolicy: {maxTotalSurge: 3}
  nodePools:
  - name: web
    existing: [prod-web]   # no replicas, because the cluster autoscaler sets its size
    updateStrategy:
      rollingUpdate: {maxSurge: 2}
  - name: storage
    existing: [prod-storage-1a, prod-storage-1b, prod-storage-1c]   # one group for each zone
    replicas: 6
