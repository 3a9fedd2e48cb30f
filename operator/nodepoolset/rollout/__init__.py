"""The planner: every decision, with no I/O and no clock. Start reading at planner.py."""
