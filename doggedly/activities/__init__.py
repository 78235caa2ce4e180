"""Everything that a run does to the outside world: sessions, checks, git and the store."""
