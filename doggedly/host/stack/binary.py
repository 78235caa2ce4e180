"""Finds Temporal's single-binary server, and installs it where it is missing."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from doggedly.host import conda_forge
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
        with console.status("Downloading about 50 MB"):
            conda_forge.install(f"temporalio-cli =={VERSION}", "bin/temporal", target)
    except OSError as error:
        raise SetupError(f"The Temporal server could not be installed: {error}\n{OTHER_WAYS}") from None
    return target


def _cached() -> Path:
    return conda_forge.folder_of("temporal", VERSION) / "temporal"
