"""The scheduling simulation: where Kubernetes would let a pod run."""
