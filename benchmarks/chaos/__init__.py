"""Runs tasks, scripts and machines on a real stack while it breaks things. See docs/faults.md."""
