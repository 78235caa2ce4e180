"""What a lane has besides its files: a Python environment, ports and services."""
