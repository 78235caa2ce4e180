"""Finds a run's unfinished sessions on this machine, with their lanes and conversations."""

from dataclasses import dataclass
from pathlib import Path

from doggedly.client.reader import RunReader
from doggedly.model.events import SessionStarted
from doggedly.model.views.run import RunView
from doggedly.store.sessions import Sessions
from doggedly.workspace.lane_state import LaneState

_SESSIONS_SEARCHED = 500


@dataclass(frozen=True)
class OpenSession:
    id: str
    label: str
    agent: str
    folder: Path
    """Where the agent works, in its lane."""
    conversation: str | None


def open_sessions(reader: RunReader, view: RunView) -> list[OpenSession]:
    """Those that are running, or set aside to carry on."""
    if view.ended or view.origin is None:
        return []
    lanes = (reader.settings.run_dir(view.id) / "lanes").resolve()
    held = {LaneState.load(file).session: file.with_suffix("") for file in lanes.glob("*.json")}
    events = reader.store.latest(view.id, "session.started", _SESSIONS_SEARCHED)
    started = {event.session: event for event in events if isinstance(event, SessionStarted) and event.session in held}
    rows = {id: Sessions(reader.store.db, view.id).get(id) for id in started}
    return [
        OpenSession(id, started[id].label, started[id].agent, held[id] / view.origin.folder, row.conversation)
        for id, row in rows.items()
        if row and row.result is None
    ]
