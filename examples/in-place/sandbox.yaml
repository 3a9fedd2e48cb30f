# Three Nodes with no machine and no providerID, and a set that reboots them. For `make sandbox`.
# The label fake.nodepoolset.dev/cloud gives a Node a fake kubelet. It runs no containers, so the
# annotation on the Job's pod decides what happens. Change rolloutToken to start a rollout.
apiVersion: v1
kind: Node
metadata:
  name: metal-1
  labels: {fake.nodepoolset.dev/cloud: default, kubernetes.io/hostname: metal-1, rack: a}
---
apiVersion: v1
kind: Node
metadata:
  name: metal-2
  labels: {fake.nodepoolset.dev/cloud: default, kubernetes.io/hostname: metal-2, rack: a}
---
apiVersion: v1
kind: Node
metadata:
  name: metal-3
  labels: {fake.nodepoolset.dev/cloud: default, kubernetes.io/hostname: metal-3, rack: a}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: reboot
  annotations: {nodepoolset.dev/sets: default/metal}
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate:
    spec:
      template:
        metadata:
          # Or Reboots, which never shows as NotReady, or UpgradesKubelet, Succeeds or Fails.
          annotations: {fake.nodepoolset.dev/behavior: RebootsSlowly}
        spec:
          restartPolicy: Never
          containers:
          - {name: reboot, image: example.com/reboot}
---
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata: {name: metal}
spec:
  backend: {name: nodes}
  rolloutToken: "1"
  nodePools:
  - name: web
    config:
      selector:
        matchLabels: {rack: a}
    updateStrategy:
      type: InPlace
      inPlace: {job: default/reboot, expect: Reboot}
