"""Finds the files and folders for an agent's own sandbox, which can open only what exists."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from doggedly.activities.environments.host_paths import made_caches
from doggedly.core.sandbox.writable import opened_by


def writable_paths(env: Mapping[str, str], rules: Iterable[str], approved: Iterable[str] = ()) -> list[Path]:
    """The caches, what `allow` rules name, and the folders of the paths that a person has `approved`."""
    found = [Path(path) for path in made_caches(env)]
    for path in opened_by(rules, env.get("HOME", "/")):
        with suppress(OSError):
            if path.endswith("/"):
                Path(path).mkdir(parents=True, exist_ok=True)
        found.append(_nearest(Path(path)))
    found += [_nearest(Path(path).parent) for path in approved]
    return list(dict.fromkeys(path.resolve() for path in found if path.exists()))


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())
