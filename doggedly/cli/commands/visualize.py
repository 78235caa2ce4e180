"""The `visualize` command."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from doggedly.cli.common import need_extra, open_client, say
from doggedly.model.errors import InputError

if TYPE_CHECKING:
    from doggedly.model.task.spec import Task
    from doggedly.views.drawing.figure import Figure

app = typer.Typer()
MAX_SVG_PARTS = 1000
"""Boxes and arrows. The time to lay them out grows much faster than their number."""
_PAGE = """<!doctype html><meta charset="utf-8"><title>{title}</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>body {{ margin: 2rem; text-align: center; font: 1em system-ui }} svg {{ max-width: 100%; height: auto }}</style>
<h3>{title}</h3>{svg}"""


class Format(StrEnum):
    mermaid = "mermaid"
    dot = "dot"
    svg = "svg"


_SUFFIXES = {
    ".mmd": Format.mermaid,
    ".mermaid": Format.mermaid,
    ".dot": Format.dot,
    ".gv": Format.dot,
    ".svg": Format.svg,
}


@app.command(rich_help_panel="Write")
def visualize(
    target: Annotated[str, typer.Argument(help="A machine, a task with goals, a saved name, or a run.")],
    format: Annotated[
        Format | None, typer.Option(case_sensitive=False, help="By default it follows --output, or is mermaid.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it here.")] = None,
    browse: Annotated[bool, typer.Option("--open", help="Show it in your browser.")] = False,
) -> None:
    """Draw a machine or a goal graph. No server and no model is started."""
    from doggedly.views.drawing.formats import dot, mermaid

    if browse:
        if format or output:
            raise InputError("--open shows the drawing, and takes no --format or --output.")
        _show(target, _svg(_figure(target)))
        return
    format = format or (_SUFFIXES.get(output.suffix.casefold()) if output else Format.mermaid)
    if format is None:
        raise InputError(f"the format of {output} is unknown. End its name in .mmd, .dot or .svg, or give --format.")
    text = {Format.mermaid: mermaid, Format.dot: dot, Format.svg: _svg}[format](_figure(target))
    if output is None:
        sys.stdout.write(text)
        return
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}. Name a file in a folder that exists.") from None
    say(f"Wrote {output}.", err=True)


def _show(title: str, svg: str) -> None:
    import html
    import tempfile

    from doggedly.cli.commands.serve import open_page

    page = _PAGE.format(title=html.escape(title), svg=svg[svg.index("<svg") :])
    with tempfile.NamedTemporaryFile(prefix="doggedly-", suffix=".html", delete=False) as file:
        file.write(page.encode(errors="replace"))
    say(f"Wrote {file.name}.", err=True)
    open_page(Path(file.name).as_uri())


def _figure(target: str) -> "Figure":
    from doggedly.core.tasks.parse import parse_task
    from doggedly.loading.lookup import locate
    from doggedly.loading.target import open_target
    from doggedly.views.drawing.goals import goal_figure

    try:
        path = locate(target)
    except InputError as error:
        problem = str(error)
    else:
        if path.exists():
            return _of_task(open_target(path, defaults=True).task, target)
        problem = f"{target} does not exist."
    with open_client() as client:
        try:
            run = client.get(target)
        except InputError as error:
            raise InputError(f"{problem}\n{error}") from None
        view = run.view()
        task = run.task()
    if view.goals and view.strategy != "machine":
        return goal_figure(view.goals, {goal.id: goal.status for goal in view.goals})
    return _of_task(parse_task(task), view.id, view.state)


def _of_task(task: "Task", name: str, state: str | None = None) -> "Figure":
    from doggedly.core.goals.graph import Graph
    from doggedly.loading.target import machine_in
    from doggedly.views.drawing.goals import goal_figure
    from doggedly.views.drawing.machines import machine_figure

    if machine := machine_in(task):
        return machine_figure(machine, state)
    if not task.goals:
        raise InputError(f"{name} has no states and no goals to draw. A planner's goals can be drawn from its run.")
    return goal_figure(list(Graph(task.goals).goals.values()), {})


def _svg(figure: "Figure") -> str:
    from doggedly.views.drawing.figure import every
    from doggedly.views.drawing.formats import dot

    if len(every(figure.boxes)) + len(figure.arrows) > MAX_SVG_PARTS:
        raise InputError(f"SVG is limited to {MAX_SVG_PARTS:,} boxes and arrows. Use --format dot.")
    need_extra("svg", "SVG", "pygraphviz")
    from pygraphviz import AGraph

    drawn: bytes = AGraph(string=dot(figure)).draw(format="svg", prog="dot")
    return drawn.decode()
