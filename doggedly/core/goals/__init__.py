"""Goal graphs, plans, and the attempts at a goal."""
