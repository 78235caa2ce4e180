"""Records each child that an attempt launches. macOS hides the variables of its own programs, and so their tag."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from doggedly.host.process_ids import identify, living_pid
from doggedly.host.processes import TAG_VARIABLE, Tag, parse_tag


def record_child(pid: int, env: Mapping[str, str]) -> None:
    """`env` is the environment that it was started with."""
    if tag := parse_tag(env.get(TAG_VARIABLE, "")):
        with suppress(OSError):  # On a full disk the tag alone has to do.
            folder = _records(Path(tag.home))
            folder.mkdir(exist_ok=True)
            # A child that has ended already may have left others in its session.
            (folder / (identify(pid) or str(pid))).write_text(env[TAG_VARIABLE])


def recorded(home: Path, match: Callable[[Tag], bool]) -> list[Path]:
    found = []
    for file in _records(home).glob("*"):
        with suppress(OSError):
            if (tag := parse_tag(file.read_text())) and match(tag):
                found.append(file)
    return found


def survivors(records: Sequence[Path], *, recent: bool) -> list[int]:
    """The recorded children that still run. If the records are `recent`, also what is left of the others' sessions.

    A pid is not reused while a session has it as its id, but may be once that session has long been empty.
    """
    living = [pid for file in records if (pid := living_pid(file.name))]
    leaders = {int(file.name.partition("-")[0]) for file in records}
    ended = {pid for pid in leaders if recent and identify(pid) is None}
    for pid in psutil.pids() if ended else ():
        with suppress(OSError):
            if pid and os.getsid(pid) in ended:
                living.append(pid)
    return living


def _records(home: Path) -> Path:
    return home / "children"
