"""What listens on Temporal's public ports. It admits only the holder of a token, and seals and opens payloads."""
