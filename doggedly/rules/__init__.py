"""Decisions as pure functions: no I/O, no clock and no Temporal."""
