"""Which commits each agent call began and ended with."""

from collections.abc import Iterable
from dataclasses import dataclass

from doggedly.model.events import Event, SessionEnded, SessionStarted

EDIT_EVENTS = ("session.started", "session.ended")


@dataclass
class Edit:
    session: str
    """The first of the call's sessions. The later ones have its id with `.2`, `.3` and so on."""
    label: str
    goal: str | None
    start: str
    end: str | None = None


def edits(events: Iterable[Event]) -> list[Edit]:
    found: dict[str, Edit] = {}
    for event in events:
        if isinstance(event, SessionStarted):
            id = event.session.partition(".")[0]
            found.setdefault(id, Edit(id, event.label, event.goal, event.commit))
        elif isinstance(event, SessionEnded) and (edit := found.get(event.session.partition(".")[0])):
            edit.end = event.commit or edit.end
    return list(found.values())
