"""Finds the folder of the repository that a run is to work on."""

from pathlib import Path

from doggedly.model.errors import InputError


def repo_folder(repo: str | Path | None) -> Path:
    try:
        path = Path(repo or ".").expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError):
        raise InputError(f"there is no folder {str(repo or '.')!r}. Name the repository to work on.") from None
    if not path.is_dir():
        raise InputError(f"{path} is a file. Name the repository's folder.")
    return path
