"""OpenTelemetry spans and metrics, derived from a run's events."""
