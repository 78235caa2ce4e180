"""The commands for packages: `install`, `uninstall` and `packages`, and what `verify` does with a package."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doggedly.cli.common import AsJson, say, say_json
from doggedly.cli.launch.target_flags import commands_of, options_of
from doggedly.model.errors import DoggedlyError, InputError

if TYPE_CHECKING:
    from doggedly.loading.packages.registry import Package

app = typer.Typer()
PANEL = "Packages"


@app.command(rich_help_panel=PANEL)
def install(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A path, a git URL or a package's name.")],
    force: Annotated[bool, typer.Option("--force", help="Replace a package of that name from another source.")] = False,
) -> None:
    """Install or upgrade a package of machines, scripts and tasks. This runs its code with your rights."""
    from doggedly.loading.packages import install as installer

    taken = options_of(commands_of(context)["run"])
    try:
        new, old = installer.install(source, lambda package: _verified(package, taken), force=force)
    except InputError as error:
        raise InputError(f"{error}\nNothing was installed.") from None
    say(f"Installed {new.name} {new.version}{f', in place of {old.version}' if old else ''}. Its commands:")
    for command in new.commands:
        say(f"  doggedly run {new.name}/{command}")


@app.command(rich_help_panel=PANEL)
def uninstall(name: Annotated[str, typer.Argument(metavar="PACKAGE", show_default=False)]) -> None:
    """Remove a package."""
    from doggedly.loading.packages import install as installer

    say(f"Removed {installer.uninstall(name)}.")


@app.command(rich_help_panel=PANEL)
def packages(as_json: AsJson = False) -> None:
    """List the installed packages and their commands. None of their code is run."""
    from doggedly.core.text import one_line
    from doggedly.loading.packages.registry import records

    entries = [_entry(record) for record in sorted(records().glob("*.json"))]
    if as_json:
        say_json(entries)
        return
    for entry in entries:
        say(f"{entry['name']} {entry['version']}, from {entry['source']}" if entry["version"] else entry["name"])
        problem = entry["error"] and f"Cannot be run: {entry['error']}"
        for line in filter(None, [entry["summary"], *entry["commands"], problem]):
            say(f"  {one_line(line, 500)}")
    if not entries:
        say("No package is installed. `doggedly install SOURCE` installs one.")


def _entry(record: Path) -> dict[str, Any]:
    from doggedly.loading.packages.registry import read

    entry: dict[str, Any] = {"name": record.stem, "version": "", "summary": "", "source": "", "commands": []}
    try:
        package = read(record)
        entry |= package.model_dump(include={"version", "summary", "source"})
        entry["commands"] = [f"{package.name}/{command}" for command in package.commands]
        package.refuse_if_changed()
    except DoggedlyError as error:
        return entry | {"error": str(error)}
    return entry | {"error": None}


def verify_package(target: str, taken: Collection[str], *, as_json: bool, unattended: bool) -> bool:
    """Verifies a package. False if the target is neither a package's folder nor the name of an installed one."""
    from doggedly.core.text import one_line
    from doggedly.loading.lookup import all_named, entry_of
    from doggedly.loading.packages import install as installer
    from doggedly.loading.packages.registry import find

    if os.path.isfile(target) or entry_of(Path(target)):  # noqa: PTH113 (pathlib's raises for a name that is too long)
        return False
    if _declares_commands(Path(target, "pyproject.toml")):
        with installer.staged(str(Path(target).absolute())) as staged:
            package = staged
            commands = _verified(staged, taken)
    elif all(each.name.casefold() != target.casefold() for each in all_named()) and (found := find(target)):
        found.refuse_if_changed()
        package = found
        commands = _verified(found, taken)
    else:
        return False
    if unattended:
        raise InputError(f"--unattended is proved of one machine at a time. Name one of: {', '.join(commands)}")
    if as_json:
        say_json({"valid": True, "errors": [], "warnings": [], "commands": commands})
        return True
    say(f"{target} is valid: {package.name} {package.version}")
    for name, description in commands.items():
        say(f"  {name}  {one_line(description, 200)}")
    return True


def _declares_commands(file: Path) -> bool:
    from doggedly.loading.packages.registry import GROUP

    try:
        return GROUP.encode() in file.read_bytes()
    except OSError:
        return False


def _verified(package: "Package", taken: Collection[str]) -> dict[str, str]:
    """Each command's description. Raises with the faults of all."""
    from doggedly.cli.launch.agent_checks import check_agents
    from doggedly.core.tasks.faults import listing
    from doggedly.loading.target import open_target

    descriptions, faults = {}, []
    for command, path in package.commands.items():
        name = f"{package.name}/{command}"
        try:
            target = open_target(package.site / path)
            target.flags(taken)
            check_agents(target.task)
            descriptions[name] = target.description
        except InputError as error:
            faults += [f"{name}: {line}" for line in _within(package.site, str(error)).splitlines()]
    if faults:
        raise InputError(listing(faults))
    return descriptions


def _within(site: Path, text: str) -> str:
    """Makes the paths in an error relative: the folder's name means nothing to the author, and may be gone soon."""
    return text.replace(f"{site}/", "").replace(f"{os.path.relpath(site)}/", "")
