"""A real Kubernetes control plane on loopback, with no containers."""
