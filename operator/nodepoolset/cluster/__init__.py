"""Kubernetes I/O: connections, watches, and the few writes that a rollout makes."""
