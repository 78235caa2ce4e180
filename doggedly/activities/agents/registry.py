"""Finds an agent's driver by name."""

from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points

from doggedly.activities.agents.protocol import Agent
from doggedly.model.errors import InputError, SetupError

GROUP = "doggedly.agents"
NOT_YET_SUPPORTED = ("codex", "openhands")


@cache
def load_agent(name: str) -> Agent:
    """Imports the one driver that is asked for, so that a broken plugin affects only its own users."""
    installed = entry_points(group=GROUP)
    if name not in installed.names:
        raise InputError(_unknown(name, sorted(installed.names)))
    entry = installed[name]
    try:
        agent: Agent = entry.load()()
    except Exception as error:
        package = entry.dist.name if entry.dist else entry.module
        raise SetupError(
            f"The agent {name!r} is installed, but {entry.value} failed to load: {type(error).__name__}: {error}. "
            f"Repair or reinstall {package}."
        ) from error
    return agent


def _unknown(name: str, known: list[str]) -> str:
    listed = f"The installed agents are {', '.join(known)}."
    if name.lower() in NOT_YET_SUPPORTED:
        return f"The agent {name!r} is not yet supported. {listed}"
    hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name.lower(), known, n=1))
    return f"There is no agent {name!r}.{hint} {listed}"
