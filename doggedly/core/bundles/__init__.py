"""Imports a bundle, in the same way for the client that reads it and the workflow that runs it."""
