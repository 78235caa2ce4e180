"""A run as Slack messages."""
