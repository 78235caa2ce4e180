"""Finds an agent's driver by name."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from doggedly.activities.agents.common.settings_snapshot import of_checkout
from doggedly.activities.agents.protocol import Agent, Diagnosis
from doggedly.model.agents import ALIASES, AgentSpec
from doggedly.model.errors import InputError, SetupError

GROUP = "doggedly.agents"


@cache
def load_agent(name: str) -> Agent:
    """Imports the one driver that is asked for, so that a broken plugin affects only its own users."""
    installed = entry_points(group=GROUP)
    if (known := ALIASES.get(name, name)) not in installed.names:
        raise InputError(_unknown(name, agent_names()))
    entry = installed[known]
    try:
        agent: Agent = entry.load()()
    except Exception as error:
        package = entry.dist.name if entry.dist else entry.module
        raise SetupError(
            f"The agent {name!r} is installed, but {entry.value} failed to load: {type(error).__name__}: {error}. "
            f"Repair or reinstall {package}."
        ) from error
    return agent


def agent_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def capabilities_of(agent: Agent) -> frozenset[str]:
    """A driver that declares every capability may know nothing of reports."""
    declared = frozenset[str](getattr(agent, "capabilities", ()))
    return declared if report_instruction_of(agent) else declared - {"report"}


def report_instruction_of(agent: Agent) -> str:
    return getattr(agent, "report_instruction", "")


def diagnosis_of(agent: Agent, env: Mapping[str, str]) -> Diagnosis:
    diagnosis: Diagnosis = agent.diagnose(env) if hasattr(agent, "diagnose") else Diagnosis()
    return diagnosis


def disclosures_of(
    spec: AgentSpec, env: Mapping[str, str], top: Path, folder: Path, *, container: bool = False
) -> dict[str, list[str]]:
    """What the consent shows of an agent's own settings, by row. `folder` is the working folder in the checkout `top`.

    Raises `SetupError` for a settings file of the user's that cannot be read.
    """
    if not (disclose := getattr(load_agent(spec.type), "disclose", None)):
        return {}
    top = top.resolve()
    relative = (top / folder).resolve().relative_to(top)
    rows: dict[str, list[str]] = disclose(spec, of_checkout(top, relative, env), relative, container=container)
    return rows


def _unknown(name: str, known: list[str]) -> str:
    listed = f"The installed agents are {', '.join(known)}."
    hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name.lower(), known, n=1))
    return f"There is no agent {name!r}.{hint} {listed}"
