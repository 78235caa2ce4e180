"""Makes the task that `run` starts from its TARGET and flags."""

import json
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from doggedly.activities.agents.registry import load_agent
from doggedly.cli.common import say
from doggedly.cli.launch.prompt_flags import given_prompt
from doggedly.cli.launch.target_flags import CommandLine, clashes
from doggedly.core.forges.feedback import NO_PROMPT
from doggedly.core.sessions.budget import KEYS
from doggedly.core.tasks.faults import printable
from doggedly.core.tasks.layers import agent_type
from doggedly.core.tasks.parse import add_checks, parse_task, task_data
from doggedly.loading.layered import Overrides
from doggedly.loading.prompts import Prompt
from doggedly.loading.repo import repo_folder
from doggedly.loading.target import open_target, prompt_problem
from doggedly.model.errors import InputError
from doggedly.model.task.limits import Total
from doggedly.model.task.spec import Task
from doggedly.workspace.setup import detected_commands


def build_task(
    target: str | None,
    *,
    start: dict[str, Any] | None = None,
    resolve: bool = False,
    prompt: str | None = None,
    prompt_file: str | None = None,
    checks: Sequence[str] = (),
    allow_failing: bool = False,
    setups: Sequence[str] = (),
    labels: Sequence[str] = (),
    agent: str | None = None,
    model: str | None = None,
    strategy: str | None = None,
    repo: str | None = None,
    limits: Mapping[Total, float] | None = None,
    args: str | None = None,
    words: CommandLine | None = None,
    for_issues: bool = False,
) -> Task:
    """Checks and set-up commands add to those of the file and its defaults. The other flags override them.

    `start` is a stored task in place of the file's, and gets no defaults. `resolve` says that its agent may be named
    by a relative path. A task `for_issues` needs no prompt.
    """
    given = [("--prompt", prompt), ("--prompt-file", prompt_file), ("--agent", agent), ("--model", model)]
    given += [("--strategy", strategy), ("--repo", repo), *(("--check", c) for c in checks)]
    for flag, value in [*given, *(("--setup", s) for s in setups)]:
        if value is not None and not value.strip():
            raise InputError(f"{flag} is empty. Give it a value, or leave it out.")
    if target is None and args is not None:
        raise InputError("--args are the arguments of a script. Name one, or leave them out.")

    overrides = Overrides(given_prompt(prompt, prompt_file), repo, agent and _name(agent), strategy and _name(strategy))
    if for_issues and not (
        overrides.prompt or (target and not prompt_problem(open_target(target, overrides, defaults=True), target))
    ):
        overrides = replace(overrides, prompt=Prompt(NO_PROMPT, "--issue"))
    data = _loaded(target, overrides, args, words or CommandLine({})) if start is None else _changed(start, overrides)
    if setups:
        environment = data.setdefault("environment", {})
        detected = [] if start is None else _detected(parse_task(data))
        environment["setup_commands"] = [*(environment.get("setup_commands") or detected), *setups]
    if labels:
        data.setdefault("runs_on", []).extend(labels)
    for total, limit in (limits or {}).items():
        data.setdefault("resources", {})[KEYS[total]] = limit
    add_checks(data, [check for check in checks if not _has_check(data, check)])
    if allow_failing:
        _allow_failing(data)
    _choose_agent(data["strategy"] if data.get("strategy", {}).get("agent") else data, agent, model)
    task = parse_task(data)
    if resolve or agent is not None or model is not None:
        _resolve_agents(task)
    return task


def _loaded(target: str | None, overrides: Overrides, args: str | None, words: CommandLine) -> dict[str, Any]:
    if target is None and overrides.prompt is None:
        raise InputError('give a task file, or a prompt: doggedly run --prompt "Fix the tests" --check "pytest -q"')
    if target == "-":
        raise InputError("to read the prompt from stdin: doggedly run --prompt -")
    found = open_target(target, overrides, defaults=True)
    if target is not None and (problem := prompt_problem(found, target)):
        if words.others and not words.others[0].startswith("-"):  # Such as `doggedly run fix the parser`.
            sentence = shlex.quote(printable(" ".join([target, *words.others]), 300))
            problem += f"\nIf all of it is the prompt: doggedly run --prompt {sentence}"
        raise InputError(problem)
    if found.stack.files:
        say(f"note: defaults come from {' and '.join(found.stack.files)}", err=True)
    for warning in found.stack.warnings:
        say(f"warning: {warning}", err=True)
    for note in clashes(found, words):
        say(note, err=True)
    data = task_data(found.given(read_object("--args", args, '{"name": "value"}'), words.others, words.taken))
    data.setdefault("workspace", {})["repo"] = str(repo_folder(found.task.workspace.repo))
    return data


def _changed(data: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    if overrides.prompt:
        data["prompt"] = overrides.prompt.text
        if overrides.prompt.title:
            data["name"] = overrides.prompt.title
    if overrides.strategy:
        data.setdefault("strategy", {})["kind"] = overrides.strategy
    return data


def _detected(task: Task) -> list[str]:
    """A fork's --setup is one more command, so it keeps what its parent detected."""
    return detected_commands(task, os.environ) if Path(task.workspace.repo or ".").is_dir() else []


def _has_check(data: dict[str, Any], command: str) -> bool:
    """Whether the flag would only run a suite twice, as when the defaults hold the usual check."""
    wanted: dict[str, Any] = {}
    add_checks(wanted, [command.strip()])
    return any(
        gate | {"id": "check"} in wanted["milestone_validators"] for gate in data.get("milestone_validators", [])
    )


def _allow_failing(data: dict[str, Any]) -> None:
    suites = [gate for gate in data.get("milestone_validators", []) if gate["type"] == "test_suite"]
    if not suites:
        raise InputError(
            "--allow-failing needs a test suite, and this task has none. "
            'Add --check "YOUR TEST COMMAND", or give a validator `type: test_suite`.'
        )
    # Hidden tests fail on the base by design.
    for gate in (gate for gate in suites if not gate["config"].get("hidden_files")):
        gate["config"]["allow_failing"] = True


def _resolve_agents(task: Task) -> None:
    for owner in (task, task.strategy):
        if owner.agent:
            owner.agent = load_agent(owner.agent.type).resolve(owner.agent, Path.cwd())


def _name(typed: str) -> str:
    return typed.strip().lower()


def _choose_agent(data: dict[str, Any], agent: str | None, model: str | None) -> None:
    # One agent's model and settings mean nothing to another.
    if agent is not None and agent_type(_name(agent)) != agent_type(data.get("agent")):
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
