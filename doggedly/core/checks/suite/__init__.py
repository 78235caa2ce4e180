"""How a test suite is judged: its reports, its files, and the comparison with the original tests."""
