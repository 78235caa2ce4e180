"""A run's `report.md`."""
