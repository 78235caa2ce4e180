"""The views of a run that clients read."""
