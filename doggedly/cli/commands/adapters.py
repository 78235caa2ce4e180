"""The `adapters` command, and what a task's agents mean for its run."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

from doggedly.cli.common import AsJson, say, say_json
from doggedly.model.errors import DoggedlyError, InputError

if TYPE_CHECKING:
    from doggedly.model.task.spec import Task

app = typer.Typer()
OWN_STEPS = ("script", "machine", "custom")
"""The strategies whose author knows whether a step needs tools."""


@app.command(rich_help_panel="Write")
def adapters(as_json: AsJson = False) -> None:
    """List the agents: what is installed, who is logged in, and what each can do. Spends nothing."""
    found = list(survey(os.environ))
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


def survey(env: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """Describes each agent. One whose driver is broken has an `error`, and does not hide the others."""
    from doggedly.activities.agents.protocol import CAPABILITIES, Diagnosis
    from doggedly.activities.agents.registry import agent_names, capabilities_of, diagnosis_of, load_agent

    for name in agent_names():
        declared, diagnosis, error = frozenset[str](), Diagnosis(installed=False), None
        try:
            declared = capabilities_of(load_agent(name))
            diagnosis = diagnosis_of(load_agent(name), env)
        except Exception as problem:
            error = str(problem) if isinstance(problem, DoggedlyError) else f"its driver failed: {problem!r}"
        can, gaps = ([c for c in CAPABILITIES if (c in declared) == wanted] for wanted in (True, False))
        yield {"name": name, **asdict(diagnosis), "capabilities": can, "gaps": gaps, "error": error}


def state(agent: Mapping[str, Any]) -> str:
    return f"{agent['version'] or 'installed'}, login {agent['login']}" if agent["installed"] else "not installed"


def fix(agent: Mapping[str, Any]) -> str:
    return str(agent["install"] if not agent["installed"] else agent["log_in"] if agent["login"] == "missing" else "")


def vet_agents(task: "Task") -> list[str]:
    """Refuses an agent with no tools as a worker, and returns a warning for each that the caps cannot see."""
    from doggedly.activities.agents.registry import capabilities_of, load_agent
    from doggedly.core.tasks.walk import parts
    from doggedly.model.agents import AgentSpec

    unseen = set()
    for path, spec in parts(task, AgentSpec):
        agent = load_agent(spec.type)
        replaced = path == ("agent",) and task.strategy.agent is not None
        works = path[-1] == "agent" and not replaced and task.strategy.kind not in OWN_STEPS
        if works and getattr(agent, "text_only", False):
            raise InputError(
                f"{'.'.join(map(str, path))}: {spec.type} has no tools, so it cannot do a task's work. "
                "Use it as the `judge` or in a script, and choose an agent such as claude_code here."
            )
        if "usage" not in capabilities_of(agent) and spec.type != "mock":
            unseen.add(spec.type)
    return [
        f"the agent {name} does not report all its usage, so the money and token caps cannot see what it spends. "
        "Limit it with --max-hours or --max-sessions."
        for name in sorted(unseen)
    ]
