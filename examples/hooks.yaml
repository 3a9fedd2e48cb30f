# Ceph does not rebalance while a storage node is replaced, and a new GPU node takes no pods until
# it has passed a burn-in. Apply it in the namespace default, and list that in jobNamespaces.
# The fake cloud runs no containers. There, the annotation on each pod decides how it ends.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: set-noout
  annotations: {nodepoolset.dev/sets: default/hooked}
spec:
  suspend: true # only the operator runs it
  schedule: "@yearly"
  jobTemplate:
    spec:
      template:
        metadata:
          annotations: {fake.nodepoolset.dev/behavior: Succeeds}
        spec:
          restartPolicy: Never
          tolerations: [{key: fake.nodepoolset.dev/node, operator: Exists}]
          containers:
          - name: ceph
            image: example.com/ceph-tools # with your cluster's ceph.conf and keyring
            command: [ceph, osd, set-group, noout, $(NODE_NAME)]
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: unset-noout
  annotations: {nodepoolset.dev/sets: default/hooked}
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate:
    spec:
      template:
        metadata:
          annotations: {fake.nodepoolset.dev/behavior: Succeeds}
        spec:
          restartPolicy: Never
          tolerations: [{key: fake.nodepoolset.dev/node, operator: Exists}]
          containers:
          - name: ceph
            image: example.com/ceph-tools
            command: [ceph, osd, unset-group, noout, $(NODE_NAME)]
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: burn-in
  annotations: {nodepoolset.dev/sets: default/hooked}
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate:
    spec:
      template:
        metadata:
          annotations: {fake.nodepoolset.dev/behavior: Succeeds}
        spec:
          restartPolicy: Never
          tolerations: [{key: fake.nodepoolset.dev/node, operator: Exists}]
          containers:
          - name: dcgm
            image: example.com/dcgm
            command: [dcgmi, diag, --run, "2"]
            terminationMessagePolicy: FallbackToLogsOnError # HookFailed then quotes the log
            resources:
              limits: {nvidia.com/gpu: 8}
---
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata: {name: hooked}
spec:
  backend: {name: fake}
  version: "1.34.3"
  nodePools:
  - name: storage
    replicas: 3
    updateStrategy:
      hooks:
        beforeDrain: [{job: default/set-noout, undo: default/unset-noout}]
        afterDrain: [{job: default/unset-noout}]
  - name: gpu
    replicas: 1
    config:
      allocatable: {nvidia.com/gpu: "8"}
    updateStrategy:
      hooks:
        afterReady: [{job: default/burn-in, timeout: 30m}]
