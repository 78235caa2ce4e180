"""The `custom` agent: any program, which reads a prompt and prints lines."""
