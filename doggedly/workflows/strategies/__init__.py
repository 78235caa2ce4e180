"""The built-in strategies. Each is a function `run(state, job)` over the public primitives."""
