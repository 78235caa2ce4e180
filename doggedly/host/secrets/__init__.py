"""Encryption keys, secret answers and the saved shell environment of a run."""
