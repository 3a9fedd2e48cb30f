# Upgrades k3s on nodes that its install script set up with systemd: the servers one at a time, then
# the agents. Install the chart as for os-patch.yaml. A node can belong to only one of the two sets.
# The first apply already upgrades each node that runs another version. Skip no minor version.
# It follows https://docs.k3s.io/upgrades/manual, and has never run against k3s.
apiVersion: v1
kind: Namespace
metadata:
  name: ops
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: k3s-upgrade
  namespace: ops
  annotations: {nodepoolset.dev/sets: nodepoolset/k3s}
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
          hostNetwork: true
          volumes:
          - {name: host, hostPath: {path: /}}
          containers:
          - name: upgrade
            image: busybox:1.37
            securityContext: {privileged: true}
            volumeMounts:
            - {name: host, mountPath: /host}
            terminationMessagePolicy: FallbackToLogsOnError
            command: [chroot, /host, /bin/sh, -euc]
            args:
            - |
              # The set's author chose VERSION, and it goes into a URL that root downloads.
              if ! expr "x$VERSION" : 'xv1\.[0-9]*\.[0-9]*+k3s[0-9]*$' >/dev/null; then
                echo "version must look like v1.34.3+k3s1"; exit 1
              fi
              case $(uname -m) in
                x86_64) arch=amd64 file=k3s ;;
                aarch64) arch=arm64 file=k3s-arm64 ;;
                *) echo "this script knows only amd64 and arm64"; exit 1 ;;
              esac
              unit=k3s-agent
              if systemctl is-enabled --quiet k3s; then unit=k3s; fi

              # On the same file system as the binary, so that mv replaces it in one step.
              work=$(mktemp -d /usr/local/bin/.k3s-XXXXXX)
              trap 'rm -rf "$work"' EXIT
              cd "$work"
              release=https://github.com/k3s-io/k3s/releases/download/$VERSION
              curl -fsSL -O "$release/$file" -O "$release/sha256sum-$arch.txt"
              grep " $file\$" "sha256sum-$arch.txt" | sha256sum --check
              chmod 755 "$file"
              mv "$file" /usr/local/bin/k3s
              # Containers, this one too, keep running while k3s restarts.
              systemctl restart "$unit"
---
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata: {name: k3s, namespace: nodepoolset}
spec:
  backend: {name: nodes}
  version: v1.34.3+k3s1 # each kubelet must report it afterwards
  nodePoolUpdatePolicy:
    updateStrategy:
      type: InPlace
      inPlace: {job: ops/k3s-upgrade}
      minReadyTime: 1m
  nodePools:
  - name: servers
    config:
      selector:
        matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
  - name: agents
    dependsOn: [servers]
    updateStrategy:
      inPlace: {maxUnavailable: "20%"}
    config:
      selector:
        matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]
