"""The `session` activity: one agent process, with its permissions, budget, spin detection and events."""
