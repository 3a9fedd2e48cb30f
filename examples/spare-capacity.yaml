# A faster rollout on the same quota. An old node may go before its replacement exists, if its pods
# fit on the new nodes that are already there. To see what it saves, change the image and run:
#   kubectl nps plan --compare -f examples/spare-capacity.yaml
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata:
  name: roomy
spec:
  backend:
    name: fake
  version: "1.34.3"
  deletionPolicy: Delete
  nodePools:
  - name: web
    replicas: 9
    image: os-v1
    updateStrategy:
      rollingUpdate:
        maxSurge: 1
        # These two values are the defaults, so `spareCapacity: {}` means the same.
        spareCapacity:
          # The pool is short of at most 2 nodes: 33% of 9, rounded down.
          maxUnavailable: 33%
          # No new node is planned to have more than this share of any resource requested.
          maxUtilization: 85%
