"""Runs commands on this machine, with the user's rights."""

import asyncio
import os
import shutil
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from doggedly.activities.environments.venue import Needs, ProcessSpec
from doggedly.core.sandbox.refusals import Refusal
from doggedly.core.setup.variables import lane_variables
from doggedly.core.text import storable
from doggedly.host.children import record_child

_HEAD, _TAIL = 16_000, 1_000_000


@dataclass(frozen=True)
class Finished:
    code: int | None
    """None if the command ran out of time."""
    output: str
    """Both streams, as they came."""
    stdout: str
    seconds: float


@dataclass(frozen=True)
class Local:
    env: dict[str, str] = field(default_factory=dict)
    isolated = confined = False
    shares_loopback = True

    def granting(self, needs: Needs) -> "Local":
        return self

    def verify(self) -> None:
        """There is nothing to verify, as the worker itself runs here."""

    def shell(self, command: str) -> list[str]:
        return [shutil.which("bash") or "/bin/sh", "-c", command]

    def launch(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> ProcessSpec:
        return ProcessSpec(list(argv), dict(env))

    def refusals(self, output: str) -> list[Refusal]:
        return []

    def shared(self) -> list[str]:
        return ["/"]


def lane_env(
    shell: Mapping[str, str], extra: Mapping[str, str], lane: Path, cwd: Path, virtualenvs: Sequence[Path] = ()
) -> dict[str, str]:
    """The lane's Python environments lead on PATH: those in it, a `.venv` that set-up may make, and one beside it."""
    has_pnpm = shutil.which("pnpm", path=shell.get("PATH")) is not None
    env = lane_variables(shell, has_pnpm=has_pnpm)
    inside = [path for path in virtualenvs if path.is_relative_to(lane)]
    inside += [folder / ".venv" for folder in (cwd, *cwd.parents) if folder.is_relative_to(lane)]
    ordered = list(dict.fromkeys([*inside, *virtualenvs]))
    # uv and Poetry would install into an active conda environment, unless a virtual one is active too.
    was_active = shell.get("VIRTUAL_ENV") or shell.get("CONDA_PREFIX")
    if active := next(filter(Path.is_dir, ordered if was_active else inside), None):
        env["VIRTUAL_ENV"] = str(active)
    env |= extra
    path = [*(str(virtualenv / "bin") for virtualenv in ordered), env.get("PATH", os.defpath)]
    return env | {"PWD": str(cwd), "PATH": os.pathsep.join(path)}


async def run_command(
    launch: ProcessSpec, cwd: Path, timeout: float, end_all: Callable[[], Awaitable[object]]
) -> Finished:
    """Runs a command until its shell exits, whoever still holds its pipes. `end_all` then ends what is left."""
    started = time.monotonic()
    output, stdout = _Capture(), _Capture()
    with _Pipe(output, stdout) as out, _Pipe(output) as err:
        process = await asyncio.create_subprocess_exec(
            *launch.argv,
            cwd=cwd,
            env=launch.env,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        record_child(process.pid, launch.env)
        code = None
        try:
            with suppress(TimeoutError):
                code = await asyncio.wait_for(process.wait(), timeout)
        finally:
            await end_all()
    return Finished(code, output.text(), stdout.text(), time.monotonic() - started)


class _Capture:
    """The start and the end of a stream of any length."""

    def __init__(self) -> None:
        self._data, self._dropped = bytearray(), 0

    def add(self, chunk: bytes) -> None:
        self._data += chunk
        if len(self._data) > _HEAD + 2 * _TAIL:
            self._dropped += len(self._data) - _HEAD - _TAIL
            del self._data[_HEAD:-_TAIL]

    def text(self) -> str:
        gap = f"\n[… {self._dropped:,} bytes left out …]\n".encode() if self._dropped else b""
        return storable((self._data[:_HEAD] + gap + self._data[_HEAD:]).decode(errors="replace"))


class _Pipe:
    def __init__(self, *captures: _Capture) -> None:
        self._captures = captures

    def __enter__(self) -> int:
        self._read_end, self._write_end = os.pipe()
        os.set_blocking(self._read_end, False)
        asyncio.get_running_loop().add_reader(self._read_end, self._read)
        return self._write_end

    def __exit__(self, *_: object) -> None:
        asyncio.get_running_loop().remove_reader(self._read_end)
        self._read()
        os.close(self._read_end)
        os.close(self._write_end)

    def _read(self) -> None:
        with suppress(BlockingIOError):
            chunk = os.read(self._read_end, 1 << 20)
            for capture in self._captures:
                capture.add(chunk)
