"""Runs a user's Python inside the workflow: scripts, machines and own strategies."""

from doggedly.core.bundles.importer import asset, locate
from doggedly.workflows.user_code.loader import blamed, guarded, load

__all__ = ["asset", "blamed", "guarded", "load", "locate"]
