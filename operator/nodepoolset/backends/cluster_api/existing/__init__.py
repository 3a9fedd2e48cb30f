"""MachineDeployments that someone else defines, and that keep their names."""
