"""Reads recorded steps: what a custom agent printed, or the events that `doggedly export` wrote."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from doggedly.activities.agents.custom.lines import MAX_LINE_BYTES, STEP_TYPES, Said, parse_jsonl
from doggedly.model.agents import Step
from doggedly.model.errors import InputError
from doggedly.model.events import StepRecorded

FORMAT = 'Give UTF-8 text with one step on each line, such as {"type": "tool_call", "content": {"command": "ls"}}'


def read_steps(file: Path) -> Iterator[tuple[str | None, Step]]:
    """Each step, with its session if the file names one."""
    found = False
    for number, line in _lines(file):
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            if line.startswith("{"):
                raise InputError(f"{file}:{number}: not a whole JSON object. {FORMAT}") from None
            continue  # In a live session, other text is a thought.
        if not isinstance(message, dict):
            continue
        if message.get("type") == "step":
            try:
                event = StepRecorded.model_validate(message)
            except ValidationError:
                raise InputError(f"{file}:{number}: not a step event. Write it again with `doggedly export`") from None
            found = True
            yield event.session, event.step
        elif message.get("type") in STEP_TYPES:
            found = True
            for report in parse_jsonl(line):
                step = report.step if isinstance(report, Said) else report
                if isinstance(step, Step):
                    yield None, step
    if not found:
        raise InputError(f"{file}: holds no steps. {FORMAT}")


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES + 1), ""), 1):
                if len(line) > MAX_LINE_BYTES:
                    raise InputError(f"{file}:{number}: the line is over {MAX_LINE_BYTES // 2**20} MiB. {FORMAT}")
                yield number, line.strip()
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}. Give the path of a step file") from None
