"""Process tags: an attempt's processes carry one in their environment, by which they are found and killed."""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from doggedly.host.process_ids import identify, living_pid

if TYPE_CHECKING:  # The reaper imports this module, and stays small without pydantic.
    from doggedly.host.settings import Settings

SANDBOX_VARIABLE = "DOGGEDLY_SANDBOX"
"""Names the sandbox of the operating system that a process runs in."""
TAG_VARIABLE = "DOGGEDLY_TAG"

_TAG_ENTRY = f"\0{TAG_VARIABLE}=".encode()
_BUSY = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


@dataclass(frozen=True)
class Tag:
    """Who started a process, and for what."""

    home: str
    worker: str
    run: str
    lane: str
    nonce: str

    def env(self) -> dict[str, str]:
        """What to add to a process's environment."""
        return {TAG_VARIABLE: json.dumps(astuple(self), separators=(",", ":"))}


def worker_id() -> str:
    """This process's unique id, from which any other process can tell whether it still runs."""
    return str(identify(os.getpid()))


def new_tag(settings: Settings, run: str, lane: str) -> Tag:
    return Tag(home=str(settings.home), worker=worker_id(), run=run, lane=lane, nonce=os.urandom(8).hex())


def current_tag(home: Path | None = None) -> Tag | None:
    """The tag of the nearest attempt, of this home if one is named, from which this process descends."""
    ancestors = [os.getpid(), *(parent.pid for parent in psutil.Process().parents()), os.getsid(0)]
    values = [os.environ.get(TAG_VARIABLE), *map(_tag_value, ancestors)]
    tags = filter(None, map(parse_tag, filter(None, values)))
    return next((tag for tag in tags if home is None or tag.home == str(home)), None)


def is_foreign(pid: int, tag: Tag) -> bool:
    """Whether a process runs under this id that is not of the tag's run."""
    try:
        family = [pid, *(parent.pid for parent in psutil.Process(pid).parents())]
    except psutil.Error:
        return False
    tags = (parse_tag(_tag_value(each) or "") for each in family)
    return not any(found and (found.home, found.run) == (tag.home, tag.run) for found in tags)


def end_processes(match: Callable[[Tag], bool], known: Callable[[], Iterable[int]] = tuple) -> int:
    """Kills the processes whose tag matches, the `known` ones and their descendants. Says how many once they are gone.

    All are frozen before any is killed, so that none sees another die and acts on it. None is reaped: that is left
    to its parent, which may be this process's event loop. The caller itself is always spared.
    """
    ended: set[str] = set()
    while frozen := [identity for identity in _freeze(match, known()) if identity not in ended]:
        # Children first: the kernel wakes a stopped process group whose parent dies.
        _signal(reversed(frozen), signal.SIGKILL)
        ended.update(frozen)
        # A process in uninterruptible I/O dies only when that returns, but runs no more code.
        _wait(lambda identity: living_pid(identity) is None, frozen, seconds=10)
    return len(ended)


def command_lines(tag: Tag) -> list[str]:
    """The command lines of the living processes with this tag."""
    lines = []

    def note(pid: int) -> None:
        with suppress(psutil.Error):
            lines.append(" ".join(psutil.Process(pid).cmdline()))

    _for_each_tagged(tag.__eq__, note)
    return lines


def _freeze(match: Callable[[Tag], bool], roots: Iterable[int]) -> list[str]:
    """Stops the tagged processes and their descendants until no more turn up. Gives identities, parents first."""
    frozen: dict[int, str] = {}

    def stop(pid: int) -> None:
        if pid not in frozen and (identity := identify(pid)):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGSTOP)
                frozen[pid] = identity

    for pid in set(roots) - {os.getpid()}:
        stop(pid)
    _for_each_tagged(match, stop)
    tree: list[int] = []
    known = 0
    while len(frozen) > known:
        known = len(frozen)
        # A signal takes a moment to land, in which a fork that is under way still completes.
        _wait(_is_still, frozen.values(), seconds=1)
        tree = _with_descendants(frozen)
        for pid in tree:
            stop(pid)
    return [frozen[pid] for pid in dict.fromkeys([*tree, *frozen]) if pid in frozen]


def _for_each_tagged(match: Callable[[Tag], bool], act: Callable[[int], None]) -> None:
    seen = {os.getpid()}
    retries = 50
    # Listing until nothing is new catches a process that keeps forking and exiting.
    while fresh := set(psutil.pids()) - seen:
        seen |= fresh
        for pid in sorted(fresh):
            value = _tag_value(pid)
            if value is None and retries:
                retries -= 1
                seen.remove(pid)
                time.sleep(0.002)
            elif value and (tag := parse_tag(value)) and match(tag):
                act(pid)


def _tag_value(pid: int) -> str | None:
    """A process's tag variable: empty if it has none, and None in the midst of an exec, when that cannot be told."""
    try:
        if sys.platform != "linux":
            return psutil.Process(pid).environ().get(TAG_VARIABLE, "")
        # Several times faster than psutil, which parses every variable.
        path = Path(f"/proc/{pid}/environ")
        if not (block := path.read_bytes()):
            process = psutil.Process(pid)
            if process.status() in _BUSY and not process.cmdline():
                return None
            block = path.read_bytes()
        return os.fsdecode((b"\0" + block).partition(_TAG_ENTRY)[2].partition(b"\0")[0])
    except (OSError, psutil.Error):
        return ""


def _with_descendants(roots: Iterable[int]) -> list[int]:
    """The roots and their descendants, each after its parent.

    An orphan has lost its parent, but is still known to descend from the leader of its session.
    """
    children: dict[int, list[int]] = defaultdict(list)
    for pid in set(psutil.pids()) - {0, os.getpid()}:
        with suppress(OSError, psutil.Error):
            for ancestor in {psutil.Process(pid).ppid(), os.getsid(pid)} - {pid}:
                children[ancestor].append(pid)
    order: list[int] = []
    seen: set[int] = set()
    pending = [(pid, False) for pid in roots]
    while pending:  # Depth first, and without recursion, as a runaway script nests deeply.
        pid, finished = pending.pop()
        if finished:
            order.append(pid)
        elif pid not in seen:
            seen.add(pid)
            pending += [(pid, True), *((child, False) for child in children[pid])]
    return order[::-1]


def _is_still(identity: str) -> bool:
    try:
        pid = living_pid(identity)
        return pid is None or psutil.Process(pid).status() not in (psutil.STATUS_RUNNING, psutil.STATUS_SLEEPING)
    except psutil.Error:
        return True


def _signal(identities: Iterable[str], number: signal.Signals) -> None:
    for identity in identities:
        if pid := living_pid(identity):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, number)


def _wait(done: Callable[[str], bool], identities: Iterable[str], *, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for identity in identities:
        while not done(identity) and time.monotonic() < deadline:
            time.sleep(0.002)


def parse_tag(value: str) -> Tag | None:
    try:
        fields = json.loads(value)
        # A later release may add fields at the end.
        return Tag(*map(str, fields[:5])) if isinstance(fields, list) else None
    except (ValueError, TypeError, RecursionError):
        return None
