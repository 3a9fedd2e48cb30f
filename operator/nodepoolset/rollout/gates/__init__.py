"""What a rollout waits for at the request of its users: approvals, checks, bakes and hooks."""
