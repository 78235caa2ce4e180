"""Runs a state machine on the primitives."""
