"""From the command line's flags to a task that the user has consented to."""
