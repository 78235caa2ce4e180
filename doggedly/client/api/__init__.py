"""The parts of the client that are about branches, schedules and trackers, for asyncio and without."""
