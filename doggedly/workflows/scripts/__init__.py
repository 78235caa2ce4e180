"""Scripts: durable workflows written as plain async Python."""
