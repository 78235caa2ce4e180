"""What a person writes in a task."""
