"""The local Temporal server and workers, and the connection to a cluster."""
