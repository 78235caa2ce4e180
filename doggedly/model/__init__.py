"""The types that every other package shares: the task file, events, requests, the run view and errors."""
