"""Decides what is sent to a forge, and what its comments and jobs lead to."""
