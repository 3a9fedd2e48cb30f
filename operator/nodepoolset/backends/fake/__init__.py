"""A cloud of make-believe machines, kept as custom resources, that become real Nodes."""
