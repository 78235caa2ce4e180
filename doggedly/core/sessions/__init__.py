"""Decisions within a session: budget, retries, stalls, submissions and reports."""
