"""Commands for writing a task: `init`, `verify` and `schema`."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doggedly.cli.commands.packages import verify_package
from doggedly.cli.common import say, say_json
from doggedly.cli.launch.target_flags import commands_of, options_of
from doggedly.core.tasks.faults import printable
from doggedly.model.errors import DoggedlyError, InputError

if TYPE_CHECKING:
    from doggedly.core.machines.definition import Machine
    from doggedly.loading.target import OpenedTarget
    from doggedly.model.task.spec import Task

app = typer.Typer()

UNVERIFIABLE = (
    "nothing can make this run verified. Add a validator that runs a command or a function, or a goal's `check`"
)
UNCHECKED = "nothing can make this run verified. If it changes files, give {} some `checks`"
UNPROVABLE = (
    "--unattended is proved only for a machine, whose paths are all declared. Leave it out: "
    "`run --unattended` fails where a task or a script would wait for a person."
)


@app.command(rich_help_panel="Write")
def init(
    path: Annotated[Path, typer.Argument(help="A folder, or a name that ends in .yaml or .py.")] = Path(),
    script: Annotated[bool, typer.Option("--script", help="Write a script.")] = False,
    machine: Annotated[bool, typer.Option("--machine", help="Write a state machine.")] = False,
    package: Annotated[bool, typer.Option("--package", help="Write a package into the folder.")] = False,
) -> None:
    """Write a task file, a script, a machine or a package to start from."""
    from doggedly.loading.packages.scaffold import write_package
    from doggedly.loading.scaffold import MACHINE, SCHEMA_FILE, SCRIPT, write_script, write_task
    from doggedly.loading.taskfile import load_task

    if [script, machine, package].count(True) > 1:
        raise InputError("give only one of --script, --machine and --package. A package gets a machine and a script.")
    if package:
        if path.suffix.casefold() in (".py", ".yaml", ".yml"):
            raise InputError("a package is a folder, and gets a machine and a script. Give only: --package FOLDER")
        name = write_package(path)
        print(f"Wrote the package {name}. To install it: doggedly install {shlex.quote(str(path.absolute()))}")
        return
    if (script or machine) and path.suffix.casefold() != ".py":
        kind = "machine" if machine else "script"
        if path.suffix.casefold() in (".yaml", ".yml", ".json"):
            raise InputError(f"{path}: a {kind} is Python. Give a name that ends in .py")
        path /= f"{kind}.py"
    if path.suffix.casefold() == ".py":
        write_script(path, MACHINE if machine else SCRIPT, project=Path())
        print(f'Wrote {path}. To try it at no cost: doggedly run {shlex.quote(str(path))} --change "Fix a typo" --mock')
        return
    file, check = write_task(path, project=Path())
    print(f"Wrote {file}. Editors find its keys in {SCHEMA_FILE}, beside it.")
    print(f"Its check is `{check}`, going by the project's files." if check else "No check was found: add yours.")
    for command in load_task(file).environment.setup_commands or ():
        say(f"Its set-up runs `{command}`.")
    print(f"Fill in the prompt, then: doggedly run {shlex.quote(str(file))}")


@app.command(rich_help_panel="Write")
def verify(
    context: typer.Context,
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[TARGET]", help="What `run` takes, or a file of defaults.", show_default="the defaults here"
        ),
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="DIR", help="Whose defaults apply.", show_default="the current folder")
    ] = None,
    unattended: Annotated[
        bool, typer.Option("--unattended", help="Also prove that no path of a machine needs a person.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the result as JSON, with where each value came from.")
    ] = False,
) -> None:
    """Check a task file, a script, a machine or the defaults. No server and no model is started."""
    from doggedly.cli.launch.agent_checks import check_agents
    from doggedly.core.machines.verify import require_unattended
    from doggedly.loading.layered import Overrides
    from doggedly.loading.target import machine_in, open_target

    taken = options_of(commands_of(context)["run"])
    try:
        if target is not None and verify_package(target, taken, as_json=as_json, unattended=unattended):
            return
        found = open_target(target, Overrides(repo=repo), defaults=True)
        if target is None and not found.stack.files:
            raise InputError("there are no defaults here to check. Name a file: doggedly verify task.yaml")
        flags = [flag.name for flag in found.flags(taken)]
        warnings = [*found.stack.warnings, *check_agents(found.task)]
        machine = machine_in(found.task)
        if unattended and machine is None:
            raise InputError(UNPROVABLE)
        if unattended and machine:
            require_unattended(machine, defaults=not found.task.hitl.require_acknowledgement)
    except InputError as error:
        if as_json:
            say_json({"valid": False, "errors": str(error).splitlines(), "warnings": []})
        raise
    detected, problems = _detected_setup(found.task)
    warnings += [*problems, *_task_warnings(found, machine, target)]
    if as_json:
        say_json({"valid": True, "errors": [], "warnings": warnings, "detected_setup": detected, **_as_json(found)})
        return
    title = f": {printable(found.task.title)}" if found.stack.has_prompt else ""
    say(f"{target} is valid{title}" if target else "The defaults are valid")
    rows = [*_rows(found, machine, flags, detected), *([("proved", "no path needs a person")] if unattended else [])]
    for name, value in rows:
        say(f"  {name:<12}{printable(value, 500)}")
    for warning in warnings:
        say(f"warning: {warning}", err=True)


def _detected_setup(task: "Task") -> tuple[list[str], list[str]]:
    """The commands, and warnings. A task is valid even if its repository is on another machine."""
    from doggedly.loading.repo import repo_folder
    from doggedly.workspace.setup import detected_commands

    try:
        repo_folder(task.workspace.repo)
        return detected_commands(task, os.environ), []
    except DoggedlyError as error:
        return [], [str(error)]


def _task_warnings(found: "OpenedTarget", machine: "Machine | None", target: str | None) -> Iterator[str]:
    from doggedly.core.machines.verify import warnings_of
    from doggedly.core.tasks.parse import can_be_verified
    from doggedly.loading.target import prompt_problem

    if target is None or found.stack.is_defaults:
        return
    if problem := prompt_problem(found, target):
        yield problem
    if machine:
        yield from warnings_of(machine)
    if not can_be_verified(found.task):
        yield UNVERIFIABLE if found.args is None else UNCHECKED.format("the machine" if machine else "@script")


def _as_json(found: "OpenedTarget") -> dict[str, Any]:
    task = found.task.model_dump(mode="json")
    sources = found.stack.merged.sources(task)
    if not found.stack.has_prompt:
        task["prompt"], sources["prompt"] = None, "default"
    return {"task": task, "sources": sources}


def _rows(
    found: "OpenedTarget", machine: "Machine | None", flags: list[str], detected: list[str]
) -> Iterator[tuple[str, str]]:
    from doggedly.core.goals.graph import Graph

    task = found.task
    yield from (("defaults", file) for file in found.stack.files)
    yield "strategy", task.strategy.kind
    yield "agent", task.agent.type
    if found.args is not None:
        yield ("states", ", ".join(machine.states)) if machine else ("phases", ", ".join(found.phases) or "none")
        yield "flags", ", ".join(flags) or "none"
    elif task.goals:
        yield "goals", str(len(Graph(task.goals).leaves))
    else:
        yield "goals", "1" if task.strategy.kind == "single" else "to be planned"
    setup = task.environment.setup_commands or [f"{command} (detected)" for command in detected]
    yield from (("set-up", command) for command in setup or ["none"])
    yield "validators", ", ".join(validator.id for validator in task.milestone_validators) or "none"
    if machine:
        for name in machine.must_pass:
            yield "proved", f"every path to success passes {name}"


@app.command(rich_help_panel="Write")
def schema() -> None:
    """Print the JSON Schema of task files, for editors."""
    from doggedly.loading.scaffold import schema_text

    print(schema_text(), end="")
