"""Finds code that keeps a worker from all its other runs. Limits are in CPU time, so load never trips them."""
