"""Finds out, before any spend, whether an agent can start in a lane, and with which settings."""

from dataclasses import replace
from pathlib import Path

from doggedly.activities.agents.common.sandbox import sandbox_for
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot, of_run
from doggedly.activities.agents.registry import load_agent
from doggedly.activities.context import blocking, now
from doggedly.activities.environments.container_rules import unreachable
from doggedly.activities.environments.venue import Sandbox
from doggedly.activities.lanes.lease import LaneLease, digest
from doggedly.core.text import clip, storable
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import SetupError
from doggedly.model.events import Notice

_MAX_NOTICES = 20


async def preflight(lease: LaneLease, spec: AgentSpec) -> None:
    agent = await blocking(load_agent, spec.type)
    await blocking(agent.resolve, spec, lease.cwd)
    snapshot = await blocking(snapshot_settings, lease, spec)
    if lease.sandbox.isolated:
        sandbox = await blocking(_agent_sandbox, lease, spec, snapshot)
        await blocking(sandbox.verify)
    else:
        sandbox = await blocking(sandbox_for, lease.sandbox, spec, snapshot)
        await blocking(agent.preflight, spec, sandbox.env, lease.cwd)
        if sandbox.confined and not hasattr(agent, "needs"):
            text = f"The driver of {spec.type} does not use the sandbox, so that agent has all your rights."
            await lease.context.emit(Notice(at=now(), level="warning", text=text))


def snapshot_settings(lease: LaneLease, spec: AgentSpec) -> SettingsSnapshot:
    """The agent's settings as the run first saw them. Each setting that is left out gets one notice."""
    context, agent, container = lease.context, load_agent(spec.type), lease.sandbox.isolated
    variables = lease.site.environment.env
    snapshot = of_run(lease.site.origin, context.folder, lease.shell_env)
    snapshot = replace(
        snapshot, env=lease.shell_env | ({} if container else variables), task_variables=frozenset(variables)
    )
    if hasattr(agent, "disclose"):
        lines = agent.disclose(spec, snapshot, Path(lease.site.origin.folder), container=container).get("Left out", [])
        if len(lines) > _MAX_NOTICES:
            lines[_MAX_NOTICES:] = [f"{len(lines) - _MAX_NOTICES:,} more"]
        texts = [clip(storable(f"Left out for {spec.type}: {line}."), 1000) for line in lines]
        if texts:
            context.store.append(context.run, {f"left-out:{digest(t)}": Notice(at=now(), text=t) for t in texts})
    return snapshot


def _agent_sandbox(lease: LaneLease, spec: AgentSpec, snapshot: SettingsSnapshot) -> Sandbox:
    """A login or a gateway may come from the agent's settings, which the container knows nothing of."""
    agent, sandbox = load_agent(spec.type), sandbox_for(lease.sandbox, spec, snapshot)
    if not (hasattr(agent, "variables") and hasattr(agent, "needs")):
        return sandbox
    needs, variables = agent.needs(spec), agent.variables(snapshot, Path(lease.site.origin.folder))
    if why := unreachable(lease.site.environment, {name: variables.get(name, "") for name in needs.variables}):
        raise SetupError(why)
    others = [name for name in needs.variables if name not in variables]
    logins = () if any(map(variables.get, needs.logins)) else needs.logins
    return sandbox.granting(replace(needs, logins=logins, variables=others))
