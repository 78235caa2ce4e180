"""A log of hours. Each line has a date, a project, the hours and a note."""

from datetime import date
from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    day: date
    project: str
    hours: float
    note: str


def read(path):
    rows = (line.split(maxsplit=3) for line in Path(path).read_text().splitlines() if line.strip())
    return [Entry(date.fromisoformat(day), project, float(hours), note) for day, project, hours, note in rows]
