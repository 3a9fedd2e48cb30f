"""The running operator: one loop per NodePoolSet, which stores each plan and carries it out."""
