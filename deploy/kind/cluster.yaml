kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
name: nodepoolset
nodes:
- role: control-plane
# One for each replica of the operator.
- role: worker
- role: worker
