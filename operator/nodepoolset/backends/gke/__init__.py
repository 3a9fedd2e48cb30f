"""Google Kubernetes Engine: a group is a node pool."""
