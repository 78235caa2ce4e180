"""Workflow code: the run shell, the primitives and the strategies. It does no I/O, and must replay."""
