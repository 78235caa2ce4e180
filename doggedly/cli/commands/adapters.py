"""The `adapters` command, which lists the agents."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import typer

from doggedly.cli.common import AsJson, say, say_json
from doggedly.model.errors import DoggedlyError

app = typer.Typer()


@app.command(rich_help_panel="Write")
def adapters(as_json: AsJson = False) -> None:
    """List the agents: what is installed, who is logged in, and what each can do. Spends nothing."""
    found = list(describe_agents(os.environ))
    if as_json:
        say_json(found)
        return
    for agent in found:
        say(f"{agent['name']:<13}{agent['error'] or state(agent)}")
        for label, text in [("can", ", ".join(agent["capabilities"])), ("gaps", ", ".join(agent["gaps"]))]:
            if text and agent["capabilities"]:
                say(f"  {label:<11}{text}")
        if remedy := fix(agent):
            say(f"  {'fix':<11}{remedy}")


def describe_agents(env: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """Describes each agent. One whose driver is broken has an `error`, and does not hide the others."""
    from doggedly.activities.agents.protocol import CAPABILITIES, Diagnosis
    from doggedly.activities.agents.registry import agent_names, capabilities_of, diagnosis_of, load_agent

    for name in agent_names():
        declared = frozenset[str]()
        diagnosis = Diagnosis(installed=False)
        error = None
        try:
            declared = capabilities_of(load_agent(name))
            diagnosis = diagnosis_of(load_agent(name), env)
        except Exception as problem:
            error = str(problem) if isinstance(problem, DoggedlyError) else f"its driver failed: {problem!r}"
        can = [each for each in CAPABILITIES if each in declared]
        gaps = [each for each in CAPABILITIES if each not in declared]
        yield {"name": name, **asdict(diagnosis), "capabilities": can, "gaps": gaps, "error": error}


def state(agent: Mapping[str, Any]) -> str:
    return f"{agent['version'] or 'installed'}, login {agent['login']}" if agent["installed"] else "not installed"


def fix(agent: Mapping[str, Any]) -> str:
    """The command or advice that makes the agent usable. Empty if it is."""
    if not agent["installed"]:
        return str(agent["install"])
    return str(agent["log_in"]) if agent["login"] == "missing" else ""
