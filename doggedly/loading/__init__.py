"""Turns a task file, a script or a machine into the task that a client starts."""
