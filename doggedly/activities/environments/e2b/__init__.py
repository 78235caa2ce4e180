"""Runs a lane's processes in a sandbox at e2b. The lane on the worker is kept as a mirror of the one there."""
