"""Keeps a lane from sharing files with the user through the folders of package managers, or through hard links."""

import os
import posixpath
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from doggedly.workspace import files
from doggedly.workspace.git import Env

# Bun's BUN_OPTIONS would do this, but it also reaches every program that is built with Bun, as some agents are.
_BUN = """#!/bin/sh
case $1 in install|i|ci|add|a|update|remove|rm) action=$1; shift; set -- "$action" --backend=copyfile "$@";; esac
exec {} "$@"
"""
_IN_BUILD = ("HATCH_DATA_DIR", "PIPX_HOME")
_IN_SCRATCH = ("UV_TOOL_DIR", "PIPX_MAN_DIR", "PDM_LOG_DIR", "CHROME_CONFIG_HOME", "SPAWN_WRAP_SHIM_ROOT")
"""The last is that of nyc before version 15."""


def own_variables(env: Env, programs: Path, build: Path) -> dict[str, str]:
    """Writes the wrappers that go first on PATH into `programs`. `build` takes the place of Cargo's shared folder."""
    own = {}
    if sys.platform == "linux" and (bun := shutil.which("bun", path=env.get("PATH"))):  # Elsewhere it clones.
        files.write(programs / "bun", _BUN.format(shlex.quote(bun)), durable=False)
        (programs / "bun").chmod(0o755)
        own["PATH"] = f"{programs}{os.pathsep}{env.get('PATH', os.defpath)}"
    cargo = Path(env.get("CARGO_HOME") or Path(env.get("HOME", "/"), ".cargo"))
    settings = "\n".join(files.read(cargo / name) for name in ("config.toml", "config"))
    if re.search(r"(?m)^[^#\n]*\btarget-dir\s*=", settings):
        own["CARGO_TARGET_DIR"] = str(build)
        build.mkdir(exist_ok=True)
    return own


def sandbox_variables(env: Env, scratch: Path, build: Path) -> dict[str, str]:
    """For the tools that would write in the user's home, beside programs that a sandbox must keep read-only."""
    own = {name: str(build / name.lower()) for name in _IN_BUILD}
    own |= {name: str(scratch / name.lower()) for name in _IN_SCRATCH}
    build.mkdir(exist_ok=True)
    if shutil.which("pnpm", path=env.get("PATH")):
        # Where pnpm cannot link from the project to its usual store, it would make a store inside the project.
        data = Path(env.get("XDG_DATA_HOME") or Path(env.get("HOME", "/"), ".local/share"))
        store = Path(env.get("PNPM_HOME") or data / "pnpm", "store")
        own |= dict.fromkeys(("npm_config_store_dir", "pnpm_config_store_dir"), str(store))
    return own


def copy_hard_links(lane: Path, tracked: Iterable[str]) -> None:
    """Makes each hard link under the lane's `node_modules` folders a file of its own."""
    packages = (posixpath.dirname(path) for path in tracked if posixpath.basename(path) == "package.json")
    for top in filter(files.is_folder, (lane / package / "node_modules" for package in packages)):
        for folder, _, names in os.walk(top):
            for path in (Path(folder, name) for name in names):
                if path.lstat().st_nlink > 1:
                    draft = files.scratch(path.parent)
                    shutil.copy2(path, draft, follow_symlinks=False)
                    draft.replace(path)
