"""Tells people about a run: by Slack, webhook and mail."""
