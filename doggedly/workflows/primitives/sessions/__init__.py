"""What lies below the `agent` primitive: the call, its retries, interruptions and approvals."""
