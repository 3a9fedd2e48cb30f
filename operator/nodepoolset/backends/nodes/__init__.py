"""The backend for Nodes that already exist."""
