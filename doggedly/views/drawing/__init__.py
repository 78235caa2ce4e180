"""Draws machines and goal graphs."""
