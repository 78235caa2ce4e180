"""Finds code that keeps a worker from all its other runs. Limits are in CPU time, which a busy machine does not use up."""
