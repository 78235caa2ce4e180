"""The SQL store: events, saved state and sessions. SQLite by default, PostgreSQL on a cluster."""
