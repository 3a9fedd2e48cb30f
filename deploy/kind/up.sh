#!/bin/sh
# Starts a kind cluster, loads a fresh image into it and installs the chart with the fake cloud.
set -eu
cd "$(dirname "$0")/../.."

engine=
for each in docker podman; do
    if "$each" info >/dev/null 2>&1; then engine=$each && break; fi
done
if [ -z "$engine" ]; then
    echo "kind needs a running Docker or Podman, and neither answers. 'make e2e' runs the same" \
        "tests on a local control plane without one." >&2
    exit 1
fi
for tool in kind helm kubectl; do
    command -v "$tool" >/dev/null || { echo "Install $tool, and put it on PATH." >&2 && exit 1; }
done

mkdir -p .kind
export KUBECONFIG="$PWD/.kind/kubeconfig" KIND_EXPERIMENTAL_PROVIDER="$engine"
if kind get clusters | grep -qx nodepoolset; then
    kind export kubeconfig --name nodepoolset
else
    kind create cluster --config deploy/kind/cluster.yaml --wait 3m
fi
"$engine" build --tag localhost/nodepoolset:kind .
"$engine" save localhost/nodepoolset:kind >.kind/image.tar
kind load image-archive .kind/image.tar --name nodepoolset
# The tag never changes, so the annotation is what restarts the pods on a new image.
helm upgrade --install nodepoolset deploy --namespace nodepoolset --create-namespace --wait \
    --values deploy/kind/values.yaml --set-string "podAnnotations.built=$(date +%s)"
echo "Ready. export KUBECONFIG=$KUBECONFIG"
