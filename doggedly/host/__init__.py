"""This machine: the Doggedly home, tagged processes, logging, and the connection to Temporal."""
