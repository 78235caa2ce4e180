"""The `agent` primitive, with its retries, interruptions and approvals."""
