"""The worker processes, their supervisor, and the telemetry exporter."""
