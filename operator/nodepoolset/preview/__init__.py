"""What an apply would do: the operator's own planner, run on a copy of the cluster."""
