"""Decisions on how a lane is set up, and on whether a check can run in it."""
