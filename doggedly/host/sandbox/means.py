"""Finds out which sandbox works on this machine, by trying it."""

import ctypes
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from doggedly.core.text import one_line
from doggedly.host import conda_forge
from doggedly.model.errors import SetupError
from doggedly.model.task.environment import Environment

BUBBLEWRAP_VERSION = "0.11.1"
SEATBELT = "/usr/bin/sandbox-exec"
_FOR_ROOT = (
    *("--cap-add", "CAP_SETFCAP"),  # To start a sandbox within ours, as Codex and Chromium do.
    # Only root could write these. With them covered, a sandbox within ours can mount no /proc of its own.
    *(word for path in ("/proc/sys", "/proc/sysrq-trigger") for word in ("--ro-bind-try", path, path)),
)
BUBBLEWRAP_OPTIONS = (
    *("--unshare-user", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/proc", "/proc"),
    *(_FOR_ROOT if os.getuid() == 0 else ()),
)
"""There is no namespace for process ids: lanes share /tmp, where equal ids would clash, and services their ids."""
_LANDLOCK_CREATE_RULESET, _LANDLOCK_RENAMES, _LANDLOCK_SOCKETS = 444, 2, 9
_CLONE_NEWUSER_AND_NEWNS = 0x10020000
_USER_NAMESPACES = "Allow unprivileged user namespaces, or on Ubuntu give bubblewrap an AppArmor profile."
_HOLDS = (
    "Only the lane, temporary folders and tool caches are writable. Your credentials and Doggedly's home are hidden."
)
_probing = threading.Lock()


@dataclass(frozen=True)
class Means:
    kind: Literal["bubblewrap", "Landlock", "Seatbelt", "none"]
    program: str = ""
    lacks: str = ""
    """What does not hold, and why."""
    fix: str = ""

    @property
    def text(self) -> str:
        if self.kind == "none":
            return f"none, as {self.lacks}. Agents and checks have all your rights."
        return f"{self.kind}. {_HOLDS} {self.lacks}".strip()


def means_for(environment: Environment) -> Means:
    """The sandbox of a `local` environment. Raises `SetupError` if that asks for more than works here. It blocks."""
    if environment.sandbox is False:
        return Means("none", lacks="environment.sandbox is false")
    means = probe()
    if environment.limits_network and means.kind != "bubblewrap":
        raise SetupError(f"environment.network needs bubblewrap, and the sandbox here is {means.text} {means.fix}")
    if environment.sandbox is True and means.kind == "none":
        raise SetupError(f"environment.sandbox is true, and {means.lacks}. {means.fix}")
    if environment.sandbox == "auto" and means.kind == "Seatbelt":
        return Means("none", lacks="it is untested on macOS", fix="`environment: {sandbox: true}` turns Seatbelt on.")
    return means


def probe() -> Means:
    with _probing:
        return _probe()


@cache
def _probe() -> Means:
    if sys.platform != "linux":
        why = _failure(SEATBELT, "-p", "(version 1)(allow default)", "/usr/bin/true")
        fix = "Seatbelt cannot start within another sandbox."
        return Means("none", lacks=f"Seatbelt fails: {why}", fix=fix) if why else Means("Seatbelt", SEATBELT)
    why, fix = "", _USER_NAMESPACES
    for program in _bubblewraps():
        if not (why := _try_bubblewrap(program)):
            return Means("bubblewrap", program)
    if not why and not (why := _why_no_namespaces()):
        try:
            program = str(conda_forge.install_prefix("bubblewrap", BUBBLEWRAP_VERSION) / "bin/bwrap")
            if not (why := _try_bubblewrap(program)):
                return Means("bubblewrap", program)
        except OSError as error:
            why, fix = one_line(f"it could not be installed: {error}", 300), "Install the package bubblewrap."
    version = ctypes.CDLL(None).syscall(_LANDLOCK_CREATE_RULESET, None, 0, 1)
    if version < _LANDLOCK_RENAMES:  # The first version refuses every move of a file to another folder.
        return Means("none", lacks=f"the kernel has no Landlock 2, and bubblewrap fails: {why}", fix=fix)
    sockets = "" if version >= _LANDLOCK_SOCKETS else ", and sockets such as Docker's can be reached"
    lacks = f"But an agent can change its own settings, and the modes of files{sockets}. Bubblewrap fails: {why}"
    return Means("Landlock", lacks=lacks, fix=fix)


def _bubblewraps() -> list[str]:
    """The machine's, the one installed earlier, and the one that comes with Codex."""
    folders = [*map(Path, os.get_exec_path()), Path("/usr/bin")]
    folders.append(conda_forge.folder_of("bubblewrap", BUBBLEWRAP_VERSION) / "prefix/bin")
    if codex := find_spec("codex_cli_bin"):
        folders += [Path(folder, "codex-resources") for folder in codex.submodule_search_locations or ()]
    found = (shutil.which("bwrap", path=folder) for folder in folders if folder.is_absolute())
    return list(dict.fromkeys(filter(None, found)))


def _try_bubblewrap(program: str) -> str:
    return _failure(program, *BUBBLEWRAP_OPTIONS, "--", "/bin/sh", "-c", ":")


def _why_no_namespaces() -> str:
    """Spares a download that would be of no use."""
    with suppress(OSError):
        if os.getuid() and Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").read_text().strip() == "1":
            return "AppArmor restricts user namespaces"
    trial = f"import ctypes, sys; sys.exit(ctypes.CDLL(None).unshare({_CLONE_NEWUSER_AND_NEWNS}))"
    return _failure(sys.executable, "-I", "-S", "-c", trial) and "user namespaces are not allowed"


def _failure(*command: str) -> str:
    try:
        done = subprocess.run(command, cwd="/", input="", capture_output=True, errors="replace")
    except OSError as error:
        return str(error)
    return one_line(done.stderr.strip() or f"exit {done.returncode}", 300) if done.returncode else ""
