# Patches Debian or Ubuntu nodes and reboots them, one at a time and every 30 days. Install the
# chart with backends.nodes.enabled=true and jobNamespaces={ops}, which must exist by then.
# The first apply updates no node. Change rolloutToken to patch now.
apiVersion: v1
kind: Namespace
metadata:
  name: ops
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: patch
  namespace: ops
  annotations: {nodepoolset.dev/sets: nodepoolset/os-patch}
spec:
  suspend: true # only the operator runs it
  schedule: "@yearly"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          hostPID: true
          hostNetwork: true # the node's resolver may listen on its loopback
          volumes:
          - {name: host, hostPath: {path: /}}
          containers:
          - name: patch
            image: busybox:1.37
            securityContext: {privileged: true}
            volumeMounts:
            - {name: host, mountPath: /host}
            terminationMessagePolicy: FallbackToLogsOnError # UpdateFailed then quotes the log
            env:
            - {name: DEBIAN_FRONTEND, value: noninteractive}
            # With -e, a step that fails ends the script, and the node is not rebooted.
            command: [chroot, /host, /bin/sh, -euc]
            args:
            - |
              # An earlier run may have been interrupted.
              dpkg --force-confdef --force-confold --configure --pending
              apt-get --error-on=any update
              # Held packages stay as they are. Hold the kubelet, so that this does not upgrade it.
              apt-get --yes --with-new-pkgs -o DPkg::Lock::Timeout=300 \
                -o DPkg::Options::=--force-confdef -o DPkg::Options::=--force-confold upgrade
              systemctl reboot
---
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata: {name: os-patch, namespace: nodepoolset}
spec:
  backend: {name: nodes}
  rolloutToken: "1"
  nodePoolUpdatePolicy:
    updateStrategy:
      type: InPlace
      inPlace: {job: ops/patch, expect: Reboot}
  nodePools:
  - name: linux
    maxNodeAge: 30d
    config:
      selector:
        matchLabels: {kubernetes.io/os: linux}
