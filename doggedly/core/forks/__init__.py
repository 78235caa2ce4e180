"""The state that a fork or a merge starts with."""
