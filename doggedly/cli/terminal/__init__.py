"""Progress, questions and summaries in the terminal."""
