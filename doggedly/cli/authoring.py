"""Commands for writing a task: `init`, `verify` and `schema`."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from doggedly.cli.inputs import commands_of, options_of
from doggedly.cli.packages import verify_package
from doggedly.model.errors import InputError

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
    from doggedly.client.package_scaffold import write_package
    from doggedly.client.scaffold import MACHINE, SCHEMA_FILE, SCRIPT, write_script, write_task

    if script + machine + package > 1:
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
    print(f"Fill in the prompt, then: doggedly run {shlex.quote(str(file))}")


@app.command(rich_help_panel="Write")
def verify(
    context: typer.Context,
    target: Annotated[str, typer.Argument(help="A task file, a script, a machine, its folder, or a saved name.")],
    unattended: Annotated[
        bool, typer.Option("--unattended", help="Also prove that no path of a machine needs a person.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Check a task file, a script or a machine. No server and no model is started."""
    from doggedly.cli.adapters import vet_agents
    from doggedly.loading.target import machine_in, open_target
    from doggedly.rules.faults import printable
    from doggedly.rules.goals import Graph
    from doggedly.rules.machines.verify import require_unattended, warnings_of
    from doggedly.rules.task_check import can_be_verified

    try:
        if verify_package(target, options_of(commands_of(context)["run"]), as_json=as_json, unattended=unattended):
            return
        found = open_target(target)
        task, flags = found.task, found.flags(options_of(commands_of(context)["run"]))
        warnings = vet_agents(task)
        machine = machine_in(task)
        if unattended and machine is None:
            raise InputError(UNPROVABLE)
        if unattended and machine:
            require_unattended(machine, defaults=not task.hitl.require_acknowledgement)
    except InputError as error:
        if as_json:
            print(json.dumps({"valid": False, "errors": str(error).splitlines(), "warnings": []}))
        raise
    unverified = UNVERIFIABLE if found.args is None else UNCHECKED.format("the machine" if machine else "@script")
    warnings += [*(warnings_of(machine) if machine else []), *([] if can_be_verified(task) else [unverified])]
    if as_json:
        print(json.dumps({"valid": True, "errors": [], "warnings": warnings, "task": task.model_dump(mode="json")}))
        return
    goals = len(Graph(task.goals).leaves) if task.goals else 1 if task.strategy.kind == "single" else "to be planned"
    print(f"{target} is valid: {printable(task.title)}")
    print(f"  strategy    {task.strategy.kind}")
    print(f"  agent       {printable(task.agent.type)}")
    if found.args is None:
        print(f"  goals       {goals}")
    else:
        parts, names = ("states", list(machine.states)) if machine else ("phases", found.phases)
        print(f"  {parts}      {printable(', '.join(names), 500) or 'none'}")
        print(f"  flags       {', '.join(flag.name for flag in flags) or 'none'}")
    print(f"  validators  {', '.join(validator.id for validator in task.milestone_validators) or 'none'}")
    for name in machine.must_pass if machine else ():
        print(f"  proved      every path to success passes {printable(name)}")
    if unattended:
        print("  proved      no path needs a person")
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


@app.command(rich_help_panel="Write")
def schema() -> None:
    """Print the JSON Schema of task files, for editors."""
    from doggedly.client.scaffold import schema_text

    print(schema_text(), end="")
