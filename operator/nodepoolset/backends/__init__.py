"""Who makes the machines: the backend protocol, and the backends that come with it."""
