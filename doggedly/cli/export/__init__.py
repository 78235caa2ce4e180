"""The formats of `doggedly export`."""
