"""The operating system's means of confining a process tree."""
