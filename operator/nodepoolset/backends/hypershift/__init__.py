"""HyperShift: a group is one NodePool per zone."""
