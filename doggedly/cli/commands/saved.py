"""The commands for running by name: `save` and `saved`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from doggedly.cli.common import AsJson, RunId, open_client, say, say_json
from doggedly.cli.launch.target_flags import commands_of
from doggedly.model.errors import DoggedlyError, InputError

if TYPE_CHECKING:
    from doggedly.loading.lookup import Named

app = typer.Typer()


@app.command(rich_help_panel="Write")
def save(
    context: typer.Context,
    run: RunId,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", show_default="the start of the run's id")] = None,
    home: Annotated[bool, typer.Option("--home", help="For all your projects, in the Doggedly home.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace what has that name.")] = False,
) -> None:
    """Save a run's script or task as it ran, to run it by name."""
    from doggedly.core.tasks.faults import quoted
    from doggedly.core.tasks.parse import parse_task
    from doggedly.loading import lookup
    from doggedly.loading import saved as saving

    with open_client() as client:
        found = client.get(run)
        task = parse_task(found.task())
    name = (found.id.rpartition("-")[0] or found.id) if name is None else name.strip()
    if not lookup.NAME.fullmatch(name):
        raise InputError(f"{quoted(name)} cannot be a name. Give one of up to 80 letters, digits, `-` and `_`.")
    if name.casefold() in commands_of(context):
        raise InputError(f"`{name}` is a command of Doggedly. Give another name: doggedly save {found.id} NAME")
    path = saving.save(task, name, "home" if home else "project", replace=force)
    say(f"Saved {path}. To run it: doggedly {name}")
    if (first := lookup.named(name)) and first.path != path:
        say(f"note: in this project, {first.path} has that name and comes first.", err=True)


@app.command(rich_help_panel="Write")
def saved(as_json: AsJson = False) -> None:
    """List the scripts and tasks that run by name."""
    from doggedly.core.text import one_line
    from doggedly.loading.lookup import all_named

    entries = []
    seen = set()
    for each in all_named():
        entries.append(_entry(each) | {"hidden": each.name.casefold() in seen})
        seen.add(each.name.casefold())
    if as_json:
        say_json(entries)
        return
    for entry in entries:
        hidden = ", hidden by the one above" if entry["hidden"] else ""
        say(f"{entry['name']} ({entry['place']}{hidden})")
        for key, lead in (("description", ""), ("when_to_use", "When to use: "), ("error", "Cannot be loaded: ")):
            if entry[key]:
                say(f"  {lead}{one_line(str(entry[key]), 500)}")
    say("\n`doggedly run NAME` runs one, and with --help lists its flags.")


def _entry(named: "Named") -> dict[str, Any]:
    from doggedly.loading.target import open_target

    entry = {"name": named.name, "place": named.place, "path": str(named.path)}
    try:
        target = open_target(named.path)
    except DoggedlyError as error:
        return entry | {"description": "", "when_to_use": "", "error": str(error)}
    return entry | {"description": target.description, "when_to_use": target.when_to_use, "error": None}
