"""A run as one HTML page that needs no network and no script. The page is streamed a piece at a time."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files
from itertools import takewhile
from typing import Any

from jinja2 import Environment, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from doggedly.client.sync_client import Run
from doggedly.core.text import duration, figure, plain
from doggedly.views.outcome import outcome
from doggedly.views.report.sessions import cost_of, numbered_sessions, seconds_of
from doggedly.views.transcript import row_of
from doggedly.views.wording import diff_style

_DIFF_BYTES = 1_000_000


def page(run: Run) -> Iterator[str]:
    view = run.view()
    events = takewhile(lambda event: event.cursor <= view.cursor, run.events())
    rows = (row_of(event, whole=True) for event in events)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_shown
    )
    environment.filters |= {one.__name__: one for one in (cost_of, diff_style, duration, figure, outcome, seconds_of)}
    template = environment.from_string(files("doggedly.cli.export").joinpath("page.html").read_text(encoding="utf-8"))
    return template.generate(
        view=view,
        now=datetime.now(UTC),
        report=_report(run.report()),
        sessions=numbered_sessions(run.course()),
        patch=plain(run.diff(limit=_DIFF_BYTES)) if view.origin and not view.bad_setup else "",
        rows=(row for row in rows if row and (row.title or row.text or row.tool) and not row.own),
    )


def _shown(value: Any) -> Any:
    return plain(value) if type(value) is str else value


def _report(text: str) -> Iterator[Markup | list[list[float]]]:
    """The report as HTML. A Mermaid chart would need a script, so the values of its lines take its place.

    The report escapes what others wrote. Even so, no HTML, link or image is read from it.
    """
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "image", "autolink"])
    for token in markdown.parse(text):
        if token.info == "mermaid":
            yield [
                json.loads(row.removeprefix("  line")) for row in token.content.split("\n") if row.startswith("  line")
            ]
        else:
            yield Markup(markdown.renderer.render([token], markdown.options, {}))
