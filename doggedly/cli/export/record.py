"""Exports a run an event at a time, so that a long one needs no more memory than a short one."""

import io
import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, TextIO

from doggedly.cli.export.html_page import page
from doggedly.client.sync_client import Run


def write_export(run: Run, format: str, out: TextIO) -> None:
    if format in ("md", "html"):
        if isinstance(out, io.TextIOWrapper):
            out.reconfigure(encoding="utf-8")
        out.writelines([run.report()] if format == "md" else page(run))
    else:
        _record(run, format, out)
    out.flush()


def _record(run: Run, format: str, out: TextIO) -> None:
    view = run.view()
    head = {**view.model_dump(mode="json"), "task": run.task()}
    events = (event.model_dump(mode="json") for event in takewhile(lambda e: e.cursor <= view.cursor, run.events()))
    if format == "jsonl":
        out.writelines(json.dumps(event) + "\n" for event in events)
    elif format == "json":
        out.write(json.dumps(head).removesuffix("}") + ', "events": [')
        out.writelines(f"{',' if index else ''}\n{json.dumps(event)}" for index, event in enumerate(events))
        out.write("\n]}\n")
    else:
        _yaml(head, events, out)


def _yaml(head: dict[str, Any], events: Iterator[dict[str, Any]], out: TextIO) -> None:
    from ruamel.yaml import YAML

    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = yaml.allow_unicode = yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(head, out)
    out.write("events:\n")
    for event in events:
        yaml.dump([event], out)
