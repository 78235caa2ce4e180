"""A lane's lease, and what a lane has besides its files: set-up, a Python environment, ports and services."""
