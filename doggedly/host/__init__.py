"""This machine: the Doggedly home, tagged processes, logging, and the way to the local stack."""
