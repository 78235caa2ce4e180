"""The steps of what starts work with nobody there: followed pull requests, trackers and schedules."""
