"""Decides what a sandbox lets a lane's processes reach."""
