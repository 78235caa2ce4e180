"""What passes between a hub and the user's own repository."""
