"""Decisions on gates: which are due, whether a commit is accepted, and whether a run is verified."""
