"""The kernel and its parts. Each part owns some fields of the run's state, and no other code assigns to them."""
