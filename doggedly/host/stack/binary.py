"""Finds Temporal's single-binary server, and installs it where it is missing."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
from filelock import FileLock

from doggedly.host import durability
from doggedly.model.errors import SetupError

VERSION = "1.7.0"
SERVER = "1.31"
"""The server in that version of the CLI."""
SERVER_VERSION = r"\(Server (\d+\.\d+)"
OTHER_WAYS = (
    "Put the Temporal CLI on PATH (`brew install temporal`, `pixi global install temporalio-cli`, or see "
    "https://docs.temporal.io/cli), or set TEMPORAL_ADDRESS to a running server."
)


def programs() -> list[Path]:
    """Each `temporal` on PATH, and then the copy in the user's cache."""
    found = (shutil.which("temporal", path=folder) for folder in (*os.get_exec_path(), str(_cached().parent)))
    return list(dict.fromkeys(Path(each).absolute() for each in found if each))


def find_temporal() -> Path | None:
    """The first of `programs`, of any version. Installs nothing."""
    return next(iter(programs()), None)


def find_server(version: str) -> Path | None:
    return next((program for program in programs() if server_version(program) == version), None)


def server_version(program: Path) -> str | None:
    """The major and minor version of the server in it. Only a new minor version changes the tables."""
    found = re.search(SERVER_VERSION, version_line(program))
    return found[1] if found else None


def version_line(program: Path) -> str:
    try:
        return subprocess.run([program, "--version"], input="", capture_output=True, errors="replace").stdout
    except OSError:
        return ""


def temporal_binary() -> Path:
    """A `temporal` with the server version that Doggedly is tested on, which is installed if it is nowhere else."""
    return find_server(SERVER) or install()


def install() -> Path:
    """Puts the program into the user's cache."""
    from rich.console import Console

    target = _cached()
    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    console.print(f"Installing the Temporal server {VERSION} from conda-forge into {target.parent}, once.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with console.status("Downloading about 50 MB"), FileLock(target.parent / "install.lock"):
            if not target.exists():
                _install(target)
    except OSError as error:
        raise SetupError(f"The Temporal server could not be installed: {error}\n{OTHER_WAYS}") from None
    return target


def _cached() -> Path:
    return platformdirs.user_cache_path("doggedly") / f"temporal-{VERSION}" / "temporal"


def _install(target: Path) -> None:
    scratch = target.parent / "installing"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        # In a process of its own, which Ctrl-C ends at once, and which works whether or not an event loop runs here.
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, scratch], capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            raise OSError(done.stderr.strip())
        # The program is self-contained, and appears under its final name only when it is whole.
        durability.replace(scratch / "prefix" / "bin" / "temporal", target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


async def _download(scratch: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    records = await solve(
        ["conda-forge"],
        [f"temporalio-cli =={VERSION}"],
        gateway=Gateway(cache_dir=scratch / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, scratch / "prefix", cache_dir=scratch / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_download(Path(sys.argv[1])))
    except Exception as failure:  # Rattler's errors have no common base.
        sys.exit(str(failure))
