"""Grants an agent's needs in a sandbox."""

from doggedly.activities.agents.registry import load_agent
from doggedly.activities.environments.venue import Sandbox
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import SetupError


def sandbox_for(sandbox: Sandbox, spec: AgentSpec) -> Sandbox:
    """A driver without `needs` would start its program on the worker, whatever the task asks for."""
    if not sandbox.isolated:
        return sandbox
    if not (needs := getattr(load_agent(spec.type), "needs", None)):
        raise SetupError(
            f"The agent {spec.type!r} cannot run in a container. Choose another, or set environment.type to local."
        )
    return sandbox.granting(needs(spec))
