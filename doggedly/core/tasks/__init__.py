"""Parses, merges and validates a task."""
