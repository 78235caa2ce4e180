"""Makes the task that `run` starts from its TARGET and flags."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from doggedly.activities.agents.registry import load_agent
from doggedly.cli.common import say
from doggedly.cli.inputs import Words, clashes
from doggedly.client.requests import add_checks, folder, task_data
from doggedly.loading.target import open_target
from doggedly.model.errors import InputError
from doggedly.model.limits import Total
from doggedly.model.task import Task
from doggedly.rules.budget import KEYS
from doggedly.rules.task_check import parse_task


def build_task(
    target: str | None,
    *,
    start: dict[str, Any] | None = None,
    resolve: bool = False,
    prompt: str | None = None,
    checks: Sequence[str] = (),
    setups: Sequence[str] = (),
    labels: Sequence[str] = (),
    agent: str | None = None,
    model: str | None = None,
    strategy: str | None = None,
    repo: str | None = None,
    limits: Mapping[Total, float] | None = None,
    args: str | None = None,
    words: Words | None = None,
) -> Task:
    """Checks and set-up commands add to the file's. The other flags override it.

    `start` is a task in place of the file's. `resolve` says that its agent may be named by a relative path.
    """
    if target is None and start is None and prompt is None:
        raise InputError('give a task file, or a prompt: doggedly run --prompt "Fix the tests" --check "pytest -q"')
    given = [("--prompt", prompt), ("--agent", agent), ("--model", model), ("--strategy", strategy), ("--repo", repo)]
    for flag, value in [*given, *(("--check", c) for c in checks), *(("--setup", s) for s in setups)]:
        if value is not None and not value.strip():
            raise InputError(f"{flag} is empty. Give it a value, or leave it out.")

    if target is None and args is not None:
        raise InputError("--args are the arguments of a script. Name one, or leave them out.")
    replanned = prompt is not None or strategy is not None
    data = (
        (start or {}) if target is None else task_data(_loaded(target, args, words or Words({}), replanned=replanned))
    )
    if prompt is not None:
        data["prompt"] = prompt
    if strategy is not None:
        data.setdefault("strategy", {})["kind"] = _name(strategy)
    if setups:
        data.setdefault("environment", {}).setdefault("setup_commands", []).extend(setups)
    if labels:
        data.setdefault("runs_on", []).extend(labels)
    for total, limit in (limits or {}).items():
        data.setdefault("resources", {})[KEYS[total]] = limit
    add_checks(data, checks)
    _choose_agent(data["strategy"] if data.get("strategy", {}).get("agent") else data, agent, model)
    if start is None:  # A run on a cluster may have begun in a folder of another machine.
        workspace = data.setdefault("workspace", {})
        workspace["repo"] = str(folder(repo or workspace.get("repo")))
    task = parse_task(data)
    if resolve or (target is None and start is None) or agent is not None or model is not None:
        _resolve_agents(task)
    return task


def _resolve_agents(task: Task) -> None:
    for owner in (task, task.strategy):
        if owner.agent:
            owner.agent = load_agent(owner.agent.type).resolve(owner.agent, Path.cwd())


def _name(typed: str) -> str:
    return typed.strip().lower()


def _choose_agent(data: dict[str, Any], agent: str | None, model: str | None) -> None:
    # One agent's model and settings mean nothing to another.
    if agent is not None and _name(agent) != data.get("agent", {}).get("type"):
        data["agent"] = {"type": _name(agent)}
    if model is not None:
        data.setdefault("agent", {})["model"] = model


def read_answers(text: str | None) -> dict[str, Any]:
    return read_object("--answers", text, '{"key": "approve"}')


def read_object(flag: str, text: str | None, example: str) -> dict[str, Any]:
    advice = f"Write it like this: {flag} '{example}'"
    try:
        value = {} if text is None else json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{flag} is not JSON ({error}). {advice}") from None
    if not isinstance(value, dict):
        raise InputError(f"{flag} must be a JSON object. {advice}")
    return value


def _loaded(target: str, args: str | None, words: Words, *, replanned: bool) -> Task:
    found = open_target(target)
    for note in clashes(found, words):
        say(note, err=True)
    if replanned and found.args is not None:
        raise InputError("a script has its own prompts and order of work. Leave out --prompt and --strategy.")
    return found.given(read_object("--args", args, '{"name": "value"}'), words.others, words.taken)
