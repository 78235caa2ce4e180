"""The kernel: the state of one workflow execution, and its way to activities."""
