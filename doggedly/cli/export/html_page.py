"""A run as one HTML page that needs no network and no script. The page is streamed a piece at a time."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files
from itertools import takewhile
from typing import Any

from jinja2 import Environment, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from doggedly.client.sync_client import Run
from doggedly.core.text import clip, duration, figure, plain, with_visible_controls
from doggedly.model.views.changes import ChangedFile
from doggedly.views.highlighting import Node
from doggedly.views.markup import markup
from doggedly.views.outcome import outcome
from doggedly.views.report.sessions import cost_of, numbered_sessions, seconds_of
from doggedly.views.transcript import ResultTitles
from doggedly.views.wording import diff_style

_DIFF_LINES, _DIFF_FILES, _FILE_CHARS = 20_000, 300, 300_000


def page(run: Run) -> Iterator[str]:
    view = run.view()
    events = takewhile(lambda event: event.cursor <= view.cursor, run.events())
    changed = run.changed_files() if view.origin and not view.bad_setup else []
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_shown
    )
    environment.filters |= {one.__name__: one for one in (cost_of, diff_style, duration, figure, outcome, seconds_of)}
    environment.filters["speech"] = lambda text: _html(markup(text))
    template = environment.from_string(files("doggedly.cli.export").joinpath("page.html").read_text(encoding="utf-8"))
    return template.generate(
        view=view,
        now=datetime.now(UTC),
        report=_report(run.report()),
        sessions=numbered_sessions(run.course()),
        changed=changed,
        patches=_patches(run, changed),
        rows=ResultTitles().rows_of(events),
    )


def _patches(run: Run, changed: list[ChangedFile]) -> list[str | None]:
    """One for each file. None for a generated one, and for those past the limit, which must not crowd others out."""
    room, patches = _DIFF_LINES, list[str | None]()
    for file in changed:
        size = file.added + file.removed + 1
        fits = size <= room and not (file.generated or file.binary) and len(patches) < _DIFF_FILES
        room -= size if fits else 0
        patches.append(
            with_visible_controls(clip(run.file_patch(file), _FILE_CHARS).replace("\r\n", "\n")) if fits else None
        )
    return patches


def _html(nodes: list[Node]) -> Markup:
    return Markup().join(escape(node) if isinstance(node, str) else _element(*node) for node in nodes)


def _element(name: str, *children: Any) -> Markup:
    tag, _, style = name.partition(".")
    given = children[0] if children and isinstance(children[0], dict) else {}
    attributes = Markup().join(
        Markup(' {}="{}"').format(*pair) for pair in (given | {"class": style}).items() if pair[1]
    )
    return Markup("<{0}{1}>{2}</{0}>").format(tag, attributes, _html(list(children[bool(given) :])))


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
