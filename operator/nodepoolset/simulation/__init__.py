"""An in-memory cluster and provider, on which the real planner runs in virtual time."""
