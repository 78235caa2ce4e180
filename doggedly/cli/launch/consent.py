"""Shows what a run may do before it starts, and remembers an "always"."""

import hashlib
import json
import os
import shlex
from pathlib import Path
from typing import Any

from rich.text import Text

from doggedly.activities.agents.registry import disclosures_of
from doggedly.cli.terminal.keyboard import choose, forget_typed
from doggedly.cli.terminal.summary import print_lines, terminal
from doggedly.core.goals.validate import flatten
from doggedly.core.sessions.budget import amount
from doggedly.core.tasks.parse import can_be_verified, task_data
from doggedly.core.tasks.walk import commands_in, parts
from doggedly.core.text import counted, one_line
from doggedly.host.sandbox.means import means_for
from doggedly.host.settings import Settings
from doggedly.host.stack.cluster import cluster_config
from doggedly.loading.lookup import entry_of, locate
from doggedly.loading.target import described
from doggedly.model.agents import AgentSpec
from doggedly.model.task.environment import Environment
from doggedly.model.task.scripts import ScriptConfig
from doggedly.model.task.spec import Task
from doggedly.model.task.validators import Validator
from doggedly.workspace.setup import detected_commands
from doggedly.workspace.start import working_folder

_GOAL_CHECKS_SHOWN = 20


def consent(task: Task, target: str | None, *, dirty: bool, yolo: bool, unattended: bool, answers: Any) -> bool:
    settings = Settings()
    rows = _rows(task, dirty=dirty) | {
        "Permissions": _permissions(task, yolo=yolo, unattended=unattended),
        "Budget": [", ".join(amount(total, limit) for total, limit in task.resources.totals().items())],
    }
    # The rows hold what the task does not: the detected set-up, and the programs that an agent's own settings start.
    saved = settings.home / "consent" / _fingerprint(task, target, [dirty, yolo, unattended, answers, rows])
    if saved.exists():
        return True
    lines = [
        Text.assemble((f"  {'' if index else name:<13}", "dim"), one_line(value, 1000))
        for name, values in rows.items()
        for index, value in enumerate(values)
    ]
    forget_typed()
    print_lines(
        terminal(err=True), [*lines, Text(), Text(f"The agent works in a copy. Its commands run {_where(task)}.")]
    )
    word = choose("Start? [y]es, [N]o, [a]lways for this exact task: ", ("yes", "no", "always"))
    if word == "always":
        settings.make_home()
        saved.parent.mkdir(exist_ok=True)
        saved.touch()
    return word in ("yes", "always")


def _fingerprint(task: Task, target: str | None, flags: list[Any]) -> str:
    """The key of an "always". The task holds the folder, its scripts' source, and what other flags did to it."""
    digest = hashlib.sha256(json.dumps([task_data(task), flags], sort_keys=True).encode())
    if target is not None:
        path = locate(target)
        digest.update((entry_of(path) or path).read_bytes())
    return digest.hexdigest()


def _permissions(task: Task, *, yolo: bool, unattended: bool) -> list[str]:
    tools = task.agent.allowed_tools
    only = [] if tools is None else [f"only the tools: {', '.join(tools) or 'none'}"]
    if yolo:
        return ["--yolo: the policy is lifted, and nothing is asked", *only]
    verb = "refuses" if unattended or not task.hitl.enabled else "asks before"
    rules = [f"{kind}: {', '.join(entries)}" for kind, entries in task.permissions if entries]
    caveat = ["a custom agent is held to this only where it asks"] if task.agent.type == "custom" else []
    return [
        f"the default policy {verb} a push, a publish, a deployment, sudo, or a write outside the copy",
        *rules,
        *only,
        *caveat,
    ]


def _script_rows(task: Task) -> dict[str, list[str]]:
    if not isinstance(config := task.strategy.config, ScriptConfig):
        return {}
    about = described(task)
    rows = {
        "Description": about.description,
        task.strategy.kind.capitalize(): config.file,
        "Phases": ", ".join(about.phases),
        "Arguments": json.dumps(config.args, ensure_ascii=False) if config.args else "",
        "Output": config.output,
    }
    return {name: [value] for name, value in rows.items() if value}


def _where(task: Task) -> str:
    spec = task.environment
    if spec.type != "local":
        return "at e2b, which gets your code" if spec.type == "e2b" else "in a container"
    if cluster_config():
        return "on the cluster's workers"
    return "with your rights and your environment" if means_for(spec).kind == "none" else "in a sandbox"


def _sandbox(spec: Environment) -> dict[str, list[str]]:
    network = f"network {', '.join(spec.network) or 'none' if isinstance(spec.network, list) else spec.network}"
    passed = [f"gets your {name}" for name in spec.pass_env]
    if spec.type == "local":
        holds = "that of the worker's machine" if cluster_config() else means_for(spec).text
        return {"Sandbox": [holds, *([network] if spec.limits_network else []), *passed]}
    mounts = [f"{'reads' if mount.read_only else 'may change'} {mount.src}" for mount in spec.mounts]
    return {"Container": [f"{spec.type}, image {spec.image or 'base'}, {network}", *mounts, *passed]}


def _agent(spec: AgentSpec) -> str:
    command = spec.extra.get("command")
    runs = shlex.join(map(str, command)) if isinstance(command, list) else command
    return ", ".join(filter(None, [spec.type, spec.model and f"model {spec.model}", runs and f"runs {runs}"]))


def _disclosures(task: Task, top: Path, folder: Path) -> dict[str, list[str]]:
    """What the agents take from their own settings: who pays, which programs start, and what is left out."""
    rows: dict[str, list[str]] = {}
    env, container = {**os.environ, **task.environment.env}, task.environment.type != "local"
    for _, spec in parts(task, AgentSpec):
        for name, lines in disclosures_of(spec, env, top, folder, container=container).items():
            rows[name] = list(dict.fromkeys([*rows.get(name, []), *lines]))
    return rows


def _check(gate: Validator) -> str:
    return f"`{gate.suite.command}`" if gate.suite else gate.describe()


def _rows(task: Task, *, dirty: bool) -> dict[str, list[str]]:
    checks = [_check(gate) for gate in task.milestone_validators if gate.runs != "on_demand"]
    own = list(dict.fromkeys(entry.goal.check for entry in flatten(task.goals or []) if entry.goal.check))
    checks += own[:_GOAL_CHECKS_SHOWN]
    if rest := own[_GOAL_CHECKS_SHOWN:]:
        checks.append(f"{counted(len(rest), 'more check')} of goals")
    top, folder = working_folder(Path(task.workspace.repo or "."), task.workspace.folder, os.environ)
    start = "with your uncommitted files" if dirty else f"from {task.workspace.ref}"
    unproven = f"none{' of these can vouch for it' if checks else ''}, so the result will not be verified"
    return {
        "Task": [task.title],
        **_script_rows(task),
        "Agent": list(
            dict.fromkeys(_agent(spec) for spec in [task.agent, *(spec for _, spec in parts(task, AgentSpec))])
        ),
        **_disclosures(task, top, top / folder),
        "Folder": [f"{top / folder}, {start}"],
        **_sandbox(task.environment),
        "Set-up": task.environment.setup_commands
        or [f"{line}  (detected)" for line in detected_commands(task, os.environ)],
        "Services": [f"{service.name}: {service.command}" for service in task.environment.services],
        "Checks": checks if can_be_verified(task) else [*checks, unproven],
        "Commands": commands_in(task.strategy),
        "Workers": task.runs_on,
        "Protected": task.protected_paths,
    }
