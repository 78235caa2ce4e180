"""Starts and ends the background processes of a home."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from doggedly.host import reaper
from doggedly.host.containers import end_abandoned
from doggedly.host.files import last_line
from doggedly.host.process_ids import identify, living_pid
from doggedly.host.processes import TAG_VARIABLE
from doggedly.host.settings import Settings
from doggedly.host.stack.state import database, pages_database
from doggedly.model.errors import SetupError

SUPERVISOR = "doggedly.worker.supervisor"
WORKER = "doggedly.worker.process"
EXPORTER = "doggedly.worker.exporter"
GRPC_PROXY = "doggedly.worker.proxy.grpc_proxy"
UI_PROXY = "doggedly.worker.proxy.ui_proxy"


def python_command(module: str, *arguments: str | Path) -> list[str]:
    # -P keeps the working folder off the import path.
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def worker_env(settings: Settings) -> dict[str, str]:
    """This process's environment, without what ties it to an attempt or a folder."""
    env = {name: value for name, value in os.environ.items() if name not in (TAG_VARIABLE, "PWD", "OLDPWD")}
    # A workflow that loops over a set must see the same order when another process replays it.
    return env | settings.env() | {"PYTHONHASHSEED": "0"}


def launch_supervisor(settings: Settings, temporal: Path) -> None:
    """Returns once the supervisor has recorded itself. The caller holds the stack lock."""
    output = settings.logs / "supervisor.out"
    with output.open("ab") as errors:
        done = subprocess.run(
            python_command(SUPERVISOR, temporal, settings.home),
            env={name: value for name, value in worker_env(settings).items() if not name.startswith("TEMPORAL_")},
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
    if not done.stdout.endswith(b"started\n"):
        raise SetupError(f"The local stack did not start: {last_line(output)}\nSee {output}, or run `doggedly doctor`.")


def end_daemons(settings: Settings) -> int:
    """Ends every background process of this home, and all that they started. The caller holds the stack lock.

    They are known by their command lines and not from a record, which a crash can leave wrong or incomplete.
    """
    home = str(settings.home)
    databases = [["--db-filename", str(file)] for file in (database(settings), pages_database(settings))]

    def runs(module: str) -> Callable[[list[str]], bool]:
        return lambda argv: argv[-4:-2] == ["-m", module] and argv[-1] == home

    # A living supervisor stops its own children. The workers go before the server, to hand their work back.
    ended = _end(_find(runs(SUPERVISOR)), grace=15)
    ended += _end(_find(runs(WORKER)), grace=5)

    def serves(argv: list[str]) -> bool:
        return ("start-dev" in argv and argv[-2:] in databases) or runs(GRPC_PROXY)(argv) or runs(UI_PROXY)(argv)

    ended += _end(_find(serves), grace=1)
    end_abandoned(settings.home)
    # An exporter sends what is left and goes with its worker. That of a foreground worker stays.
    exporters = _find(lambda argv: runs(EXPORTER)(argv) and living_pid(argv[-2]) is None)
    _wait(exporters, seconds=10)
    _end(exporters, grace=1)
    # The reaper of a foreground worker is not ours to wait for.
    _wait(_find(lambda argv: runs(reaper.MODULE)(argv) and living_pid(argv[-2]) is None), seconds=15)
    return ended


def _find(wanted: Callable[[list[str]], bool]) -> list[str]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if wanted(psutil.Process(pid).cmdline()) and (identity := identify(pid)):
                found.append(identity)
    return found


def _end(identities: list[str], *, grace: float) -> int:
    for send, seconds in ((psutil.Process.terminate, grace), (psutil.Process.kill, 10)):
        for pid in filter(None, map(living_pid, identities)):
            with suppress(psutil.Error):
                send(psutil.Process(pid))
        _wait(identities, seconds=seconds)
    return len(identities)


def _wait(identities: list[str], *, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(living_pid, identities)) and time.monotonic() < deadline:
        time.sleep(0.02)
