"""Runs a user's Python inside the workflow: scripts, machines and own strategies."""

from doggedly.rules.programs.program import asset, locate
from doggedly.workflows.user_code.running import blamed, guarded, load

__all__ = ["asset", "blamed", "guarded", "load", "locate"]
