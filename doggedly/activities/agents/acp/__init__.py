"""Agents that speak the Agent Client Protocol."""

from doggedly.activities.agents.acp.copilot import Copilot
from doggedly.activities.agents.acp.driver import Acp
from doggedly.activities.agents.acp.opencode import OpenCode
from doggedly.activities.agents.acp.openhands import OpenHands

__all__ = ["Acp", "Copilot", "OpenCode", "OpenHands"]
