"""Packages of tasks, scripts and machines."""
