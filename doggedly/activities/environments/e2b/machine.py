"""One lane's sandbox at e2b: how it is found or made, and how scripts and files reach it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from pydantic import BaseModel

from doggedly.core.text import clip
from doggedly.host.e2b_account import find_sandboxes, translating_errors
from doggedly.host.files import write_private
from doggedly.model.errors import SetupError
from doggedly.workspace import files

if TYPE_CHECKING:
    from e2b import Sandbox

TIMEOUT_SECONDS = 120
"""Renewed while a process runs. A sandbox pauses at its timeout, so a dead worker costs no more than this."""
IDLE_SECONDS = 15
FOLDER = "/var/tmp/doggedly"
"""Holds the jobs, and files on their way."""
_RETENTION_SECONDS = 14 * 86_400
"""After so long e2b deletes a paused sandbox, should nobody else have."""
_USER = "root"


class Address(BaseModel):
    options: dict[str, Any]
    label: dict[str, str]
    template: str | None
    hosts: list[str] | None
    """Those that can be reached, or None for all."""
    state: Path
    """A folder on the worker, for what is known of this sandbox."""


class Machine:
    def __init__(self, address: Address, sandbox: "Sandbox") -> None:
        self.state, self._sandbox = address.state, sandbox

    @classmethod
    def open(cls, address: Address) -> "Machine":
        """Resumes the lane's sandbox, or makes a new one if it is gone."""
        from e2b import Sandbox, SandboxNotFoundException

        address.state.mkdir(mode=0o700, exist_ok=True)
        with FileLock(address.state / "open.lock"), translating_errors():
            if known := files.read(address.state / "id"):
                with suppress(SandboxNotFoundException):
                    return cls(address, Sandbox.connect(known, TIMEOUT_SECONDS, **address.options))
            for stale in ("id", "mirror.json", "path"):
                (address.state / stale).unlink(missing_ok=True)
            for stray in find_sandboxes(address.options, address.label):  # Its maker died before it noted the id.
                Sandbox.kill(stray, **address.options)
            machine = cls(address, _create(address))
            machine.run(f"mkdir -p {FOLDER}/jobs")
            write_private(address.state / "id", machine.id.encode())
            return machine

    @property
    def id(self) -> str:
        return self._sandbox.sandbox_id

    def keep_for(self, seconds: int) -> None:
        with translating_errors():
            self._sandbox.set_timeout(seconds)

    def run(self, script: str) -> str:
        """The output of a script of Doggedly's own. Raises `SetupError` if that fails."""
        from e2b import CommandExitException

        with translating_errors():
            try:
                return self._sandbox.commands.run(script, user=_USER, cwd="/", timeout=1800).stdout
            except CommandExitException as error:
                raise SetupError(
                    f"a command in the e2b sandbox failed: {clip(error.stderr.strip(), 1000)}\n"
                    "The template needs bash, git, and GNU's tar, find and coreutils."
                ) from None

    def start(self, script: str, *, stdin: bool) -> int:
        """The pid of a script that outlives this connection."""
        with translating_errors():
            handle = self._sandbox.commands.run(script, background=True, user=_USER, cwd="/", stdin=stdin, timeout=0)
            handle.disconnect()
            return int(handle.pid)

    def send(self, pid: int, data: bytes) -> None:
        """No data ends the input."""
        with translating_errors():
            self._sandbox.commands.send_stdin(pid, data) if data else self._sandbox.commands.close_stdin(pid)

    def write(self, path: str, content: bytes | Path) -> None:
        with translating_errors():
            if isinstance(content, bytes):
                self._sandbox.files.write(path, content, user=_USER, use_octet_stream=True)
                return
            with content.open("rb") as file:
                self._sandbox.files.write(path, file, user=_USER)

    @contextmanager
    def output_of(self, script: str) -> Iterator[Path]:
        """A file here with what a script prints. The SDK would decode a command's output as text."""
        local = files.scratch(self.state)
        remote = f"{FOLDER}/output"
        try:
            self.run(f"{{ {script}\n}} > {remote}")
            with translating_errors(), local.open("wb") as file:
                for chunk in self._sandbox.files.read(remote, format="stream", user=_USER):
                    file.write(chunk)
            yield local
        finally:
            local.unlink(missing_ok=True)


def _create(address: Address) -> "Sandbox":
    from e2b import Sandbox

    network: Any = {"allow_public_traffic": False}
    if address.hosts is not None:
        network |= {"allow_out": address.hosts, "deny_out": ["0.0.0.0/0"]}
    return Sandbox.create(
        address.template,
        timeout=TIMEOUT_SECONDS,
        metadata=address.label,
        network=network,
        lifecycle={"on_timeout": "pause", "paused_retention": _RETENTION_SECONDS},
        **address.options,
    )
