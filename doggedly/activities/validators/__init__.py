"""The runners of validators. Each turns a commit in a lane into a verdict."""
