"""Start, follow, answer and read runs: the Python API on which every front end is built."""
