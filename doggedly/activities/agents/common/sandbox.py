"""Grants an agent's needs in a sandbox."""

from collections.abc import Sequence
from dataclasses import replace

from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot
from doggedly.activities.agents.registry import load_agent
from doggedly.activities.environments.confined import Confined
from doggedly.activities.environments.host_paths import AgentAccess
from doggedly.activities.environments.venue import Sandbox
from doggedly.core.sandbox.agents import FOLDERS
from doggedly.model.agents import ALIASES, AgentSpec
from doggedly.model.errors import SetupError
from doggedly.model.payloads.approvals import Approval


def sandbox_for(
    sandbox: Sandbox, spec: AgentSpec, settings: SettingsSnapshot, approvals: Sequence[Approval] = ()
) -> Sandbox:
    """A driver without `needs` would start its program on the worker, whatever the task asks for."""
    agent, kind = load_agent(spec.type), ALIASES.get(spec.type, spec.type)
    needs = getattr(agent, "needs", None)
    if isinstance(sandbox, Confined):
        if not needs and (sandbox.spec.sandbox is True or sandbox.spec.limits_network):
            raise SetupError(
                f"The agent {spec.type!r} cannot run in the sandbox that the task asks for. Choose another."
            )
        folders = needs(spec).folders if needs and kind not in FOLDERS else spec.extra.get("additional_dirs") or ()
        login = agent.login_settings(settings) if hasattr(agent, "login_settings") else ""
        access = AgentAccess(
            kind,
            f"{spec.model or ''} {login}",
            list(map(str, folders)),
            [path for approval in approvals for path in approval.writes],
            [name for approval in approvals for name in approval.credentials],
        )
        return replace(sandbox, agent=access)
    if not sandbox.isolated:
        return sandbox
    if not needs:
        raise SetupError(
            f"The agent {spec.type!r} cannot run in a container. Choose another, or set environment.type to local."
        )
    return sandbox.granting(needs(spec))
