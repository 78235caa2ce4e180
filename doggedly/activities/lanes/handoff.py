"""Writes the handoff files into a lane, and reads back what a session added."""

import json
import threading
from functools import lru_cache
from pathlib import Path

from doggedly.activities.lanes.lease import LaneLease, digest
from doggedly.core.goals import handoff
from doggedly.core.goals.plans import read_plan
from doggedly.core.text import clip, storable
from doggedly.model.errors import InputError
from doggedly.model.events import AttemptRejected, ProgressNoted
from doggedly.model.payloads.requests import Submission
from doggedly.model.views.run import RunView
from doggedly.store.runs import Store
from doggedly.store.sessions import Sessions
from doggedly.workspace import files
from doggedly.workspace.ignore import HANDOFF_FOLDER

_MAX_FILE_BYTES = 50_000_000


class Handoff:
    def __init__(self, lease: LaneLease) -> None:
        self._lease, self._store, self._run = lease, lease.context.store, lease.context.run
        self._names = handoff.file_names(lease.site.handoff_files)
        self.folder = lease.path if lease.site.handoff_files else lease.path / HANDOFF_FOLDER

    def lay(self, summary: str = "") -> tuple[dict[str, str], str]:
        """Writes the files from the run's records. Returns the texts of the notes, and a digest of the goals."""
        counts = {
            name: handoff.MAX_NOTES if name in handoff.LOGS else 1 for name in self._names if name != handoff.GOALS
        }
        notes = Sessions(self._store.db, self._run).notes(counts)
        rejections = self._store.latest(self._run, "attempt.rejected", handoff.MAX_NOTES)
        notes[handoff.FAILURES] += [
            (event.cursor, handoff.failure_lines(event)) for event in rejections if isinstance(event, AttemptRejected)
        ]
        noted = self._store.latest(self._run, "progress.noted", handoff.MAX_NOTES)
        notes["progress.md"] += [
            (event.cursor, f"{event.text}\n") for event in noted if isinstance(event, ProgressNoted)
        ]
        texts = {name: "".join(text for _, text in sorted(parts)) for name, parts in notes.items()}
        texts[handoff.SUMMARY] = summary or texts[handoff.SUMMARY]
        for name, text in list(texts.items()):
            if name in handoff.STANDARD or notes[name]:
                self._write(name, text)
            else:  # A file of the user's own naming that no session has written: the project may have one.
                texts[name] = self._read(self.folder / name)
        lock, view = _cached_view(self._store, self._run, self._lease.context.execution)
        with lock:
            goals = handoff.goals_file(self._store.view(self._run, view).goals)
        self._write(handoff.GOALS, goals)
        return texts, digest(goals)

    def restore(self, laid: dict[str, str]) -> None:
        """Writes again those of the notes that a power cut has emptied."""
        for name, text in laid.items():
            if text and not self._read(self.folder / name).strip("\0\ufffd"):
                self._write(name, text)

    def additions(self, laid: dict[str, str]) -> dict[str, str]:
        found = {name: handoff.addition(name, text, self._read(self.folder / name)) for name, text in laid.items()}
        return {name: clip(text, handoff.MAX_NOTE_CHARS) for name, text in found.items() if text is not None}

    def written_plan(self) -> Submission | str | None:
        """The plan of a planner that wrote `goals.json` and did not submit, or why it is refused."""
        for path in (self.folder / handoff.GOALS, self._lease.path / handoff.GOALS):
            if (text := self._read(path)) and digest(text) != self._lease.state.goals:
                try:
                    goals = read_plan(json.loads(text))
                except (ValueError, RecursionError, InputError) as error:
                    return f"{handoff.GOALS} is not a valid plan: {error}"
                return Submission(value={"goals": [goal.model_dump(exclude_defaults=True) for goal in goals]})
        return None

    def _write(self, name: str, text: str) -> None:
        path = self.folder / name
        files.make_folder(self._lease.path, path.parent.relative_to(self._lease.path))
        files.remove(path)
        path.write_text(text, encoding="utf-8", newline="")

    def _read(self, path: Path) -> str:
        if not (files.is_file(path) and files.is_within(self._lease.path, path)):
            return ""
        with path.open("rb") as file:
            return storable(file.read(_MAX_FILE_BYTES).decode("utf-8-sig", errors="replace"))


@lru_cache(maxsize=64)
def _cached_view(store: Store, run: str, execution: str) -> tuple[threading.Lock, RunView]:
    """A cached run view, with its lock. To update it is far quicker than to load a view with thousands of goals."""
    return threading.Lock(), store.view(run)
