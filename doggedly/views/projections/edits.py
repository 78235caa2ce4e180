"""The projection of a run's events into the commits that each agent call began and ended with."""

from collections.abc import Iterable
from dataclasses import dataclass

from doggedly.model.events import Event, SessionEnded, SessionStarted
from doggedly.views.projections.handlers import EventHandlers


@dataclass
class Edit:
    session: str
    """The first of the call's sessions. The later ones have its id with `.2`, `.3` and so on."""
    label: str
    goal: str | None
    start: str
    end: str | None = None


_handlers = EventHandlers[dict[str, Edit]]()


@_handlers.on(SessionStarted)
def _started(found: dict[str, Edit], event: SessionStarted) -> None:
    id = event.session.partition(".")[0]
    found.setdefault(id, Edit(id, event.label, event.goal, event.commit))


@_handlers.on(SessionEnded)
def _ended(found: dict[str, Edit], event: SessionEnded) -> None:
    if edit := found.get(event.session.partition(".")[0]):
        edit.end = event.commit or edit.end


EDIT_TYPES = _handlers.types()


def edits(events: Iterable[Event]) -> list[Edit]:
    found: dict[str, Edit] = {}
    for event in events:
        _handlers.dispatch(found, event)
    return list(found.values())
