"""The agent drivers, their protocols and their registry."""
