"""Self-managed EC2 Auto Scaling groups, which someone else defines."""
