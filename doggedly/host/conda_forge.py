"""Installs a program from conda-forge into the user's cache."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
from filelock import FileLock

from doggedly.host import durability


def folder_of(name: str, version: str) -> Path:
    return platformdirs.user_cache_path("doggedly") / f"{name}-{version}"


def install_prefix(name: str, version: str) -> Path:
    """The folder with `bin`, for a package that needs its libraries. Raises `OSError`."""
    prefix = folder_of(name, version) / "prefix"
    install(f"{name} =={version}", ".", prefix)
    return prefix


def install(package: str, part: str, target: Path) -> None:
    """Puts `part` of the package's prefix at `target`, where it appears only when it is whole. Raises `OSError`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.parent / "installing"
    with FileLock(target.parent / "install.lock"):
        if target.exists():
            return
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            # In a process of its own, which Ctrl-C ends at once, and which needs no event loop here.
            command = [sys.executable, "-P", "-m", __name__, str(scratch), package]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if done.returncode:
                raise OSError(done.stderr.strip())
            durability.replace(scratch / "prefix" / part, target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


async def _download(scratch: Path, package: str) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway = Gateway(cache_dir=scratch / "index")
    records = await solve(["conda-forge"], [package], gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, scratch / "prefix", cache_dir=scratch / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_download(Path(sys.argv[1]), sys.argv[2]))
    except Exception as failure:  # Rattler's errors have no common base.
        sys.exit(str(failure))
