"""Cluster API: a group is one MachineDeployment per zone. HyperShift builds on this."""
