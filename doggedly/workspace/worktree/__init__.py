"""A working tree on disk: its files, its index and the `.git` folder that the agent sees."""
