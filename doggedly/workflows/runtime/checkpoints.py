"""The strategies' saved progress, and the names by which calls are found again after it is restored."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

from doggedly.model.payloads.run import RunState

_FAILURES_KEPT = 5000


def is_inside(key: str, place: str) -> bool:
    return f"{key}/".startswith(f"{place}/")


class Checkpoints:
    """Owns `progress`, `commits`, `checkpoints` and `result` of the run's state."""

    def __init__(self, state: RunState) -> None:
        self._state = state

    @property
    def count(self) -> int:
        return self._state.checkpoints

    @property
    def result(self) -> Any:
        return self._state.result

    def progress_at(self, place: str) -> Any:
        return self._state.progress.get(place, {})

    def commit_at(self, place: str) -> str | None:
        return self._state.commits.get(place)

    def save(self, place: str, progress: Any, commit: str | None) -> None:
        if commit is not None:
            self._state.commits[place] = commit
        self._state.progress[place] = progress
        self._state.checkpoints += 1

    def forget(self, place: str) -> None:
        state = self._state
        state.progress = {key: kept for key, kept in state.progress.items() if not is_inside(key, place)}
        state.commits = {key: kept for key, kept in state.commits.items() if not is_inside(key, place)}

    def set_result(self, result: Any) -> None:
        self._state.result = result


class Calls:
    """Owns `failed` and `sessions` of the run's state."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._seen: Counter[str] = Counter()

    @property
    def worker_sessions(self) -> int:
        return self._state.sessions

    @property
    def failures(self) -> dict[str, int]:
        return dict(self._state.failed)

    def name_for(self, content: str) -> str:
        """Names a call by its content, so that it has the same name after a resume from the last checkpoint."""
        digest = hashlib.sha256(f"{self._state.checkpoints} {content}".encode()).hexdigest()
        self._seen[digest] += 1
        return f"{digest} {self._seen[digest]}"

    def in_this_request(self, key: str) -> str:
        """A follow-up has goals and reviews of the same names as the request before it."""
        return f"{self._state.follow_up.number} {key}" if self._state.follow_up else key

    def failures_of(self, name: str) -> int:
        return self._state.failed.get(name, 0)

    def count_worker_session(self) -> None:
        self._state.sessions += 1

    def note_failures(self, failures: Mapping[str, int]) -> None:
        self._state.failed = dict(list((self._state.failed | dict(failures)).items())[-_FAILURES_KEPT:])

    def forget_failures(self) -> None:
        self._state.failed = {}
