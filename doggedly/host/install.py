"""The command that adds packages to the environment that Doggedly runs in.

No index has Doggedly, so a command never asks one for it. It names the extra's own requirements. That also works when
the source folder is gone, and it prints no URL, which can hold a password.
"""

import shlex
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

_PROJECT = "doggedly"


def install_command(extra: str) -> str:
    """What the user types to get an extra, such as `web`."""
    prefix = Path(sys.prefix)
    if (prefix / "pipx_metadata.json").exists():
        return shlex.join(["pipx", "inject", prefix.name, *_requirements(extra)])
    return shlex.join(_uv_tool_install(prefix, extra) or [*_pip_install(), *_requirements(extra)])


def reinstall_command(package: str, *, only_binary: bool = False) -> str:
    """What the user types to install a package again, in a version that Doggedly accepts."""
    wanted = next((each for each in _declared() if each.name == package), Requirement(package))
    flags = ["--force-reinstall", "--no-deps", *(["--only-binary", package] if only_binary else [])]
    return shlex.join([*_pip_install(), *flags, _without_marker(wanted)])


def _pip_install() -> list[str]:
    prefix = Path(sys.prefix)
    if (prefix / "pipx_metadata.json").exists():
        return ["pipx", "runpip", prefix.name, "install"]
    if (metadata.distribution(_PROJECT).read_text("INSTALLER") or "").strip() == "uv":
        return ["uv", "pip", "install", "--python", sys.executable]
    return [sys.executable, "-m", "pip", "install"]


def _uv_tool_install(prefix: Path, extra: str) -> list[str] | None:
    """`uv tool upgrade` keeps only what `uv tool install` was given. None unless that command can be said in full."""
    try:
        tool = tomllib.loads((prefix / "uv-receipt.toml").read_text(encoding="utf-8"))["tool"]
        (own,) = tool["requirements"]
    except (OSError, ValueError, KeyError):
        return None
    folder = own.get("editable") or own.get("directory")
    if not folder or not Path(folder, "pyproject.toml").is_file() or set(tool) - {"requirements", "entrypoints"}:
        return None
    extras = ",".join(sorted({*own.get("extras", []), extra}))
    return ["uv", "tool", "install", *(["--editable"] if "editable" in own else []), f"{folder}[{extras}]"]


def _requirements(extra: str) -> list[str]:
    found: list[str] = []
    for each in _declared():
        if each.marker and each.marker.evaluate({"extra": extra}):
            if each.name == _PROJECT:
                found += [text for inner in each.extras for text in _requirements(inner)]
            else:
                found.append(_without_marker(each))
    return sorted(set(found))


def _declared() -> list[Requirement]:
    return [Requirement(text) for text in metadata.requires(_PROJECT) or []]


def _without_marker(requirement: Requirement) -> str:
    return str(requirement).partition(";")[0]
