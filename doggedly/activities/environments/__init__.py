"""Where a run's commands are run."""
