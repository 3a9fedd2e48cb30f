"""A Kubernetes operator that rolls node pools with parallel speed and sequential safety."""
