"""A workspace is a commit: the hub that stores commits, the lanes that work on them, and their delivery."""
