"""Projections, which fold a run's events into a view."""
