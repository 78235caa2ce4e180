"""The kinds of validator. Each turns a commit in a lane into a verdict."""
