"""Frees a run's lanes, and first moves out the ignored files that its work made, of which there is no other copy."""

import fnmatch
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from doggedly.host import durability
from doggedly.model.payloads.run import Origin
from doggedly.workspace import files
from doggedly.workspace.git import Env, readable
from doggedly.workspace.ignore import Private
from doggedly.workspace.lane import Lane

FOLDER = "ignored"

_CACHES = (
    *(".git", "node_modules", ".venv", "__pycache__", "*.py[co]", "*.egg-info", ".eggs", ".tox", ".nox", ".*_cache"),
    *(".cache", ".hypothesis", ".coverage", ".coverage.*", ".nyc_output", ".gradle", ".next", ".nuxt", ".turbo"),
    *(".parcel-cache", ".svelte-kit", ".yarn", ".pnpm-store", ".eslintcache", "*.tsbuildinfo", "*.o", ".DS_Store"),
)
_CACHE_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt")
_BUILD_FOLDERS = {"target": ("pom.xml", "Cargo.toml"), "build": ("build.gradle", "build.gradle.kts")}
_CLOCK_SLACK_SECONDS = 0.02
_NAMED_FILES = 3


@dataclass
class NotResults:
    """What set-up and the runtime have put into a lane. Stored beside it."""

    paths: list[str] = field(default_factory=list)
    set_ups: list[list[float]] = field(default_factory=list)
    """The start and the end of each set-up, in epoch seconds."""

    @classmethod
    def of(cls, lane: Path) -> "NotResults":
        with suppress(ValueError, TypeError):
            return cls(**json.loads(files.read(_record(lane))))
        return cls()

    def save(self, lane: Path) -> None:
        if self != self.of(lane):
            files.write(_record(lane), json.dumps(asdict(self)), durable=False)

    def covers(self, file: Path) -> bool:
        changed = file.lstat().st_ctime
        return any(start - _CLOCK_SLACK_SECONDS <= changed <= end for start, end in self.set_ups)


def save_ignored(run_dir: Path, origin: Origin, run: str, env: Env, into: Path) -> bool:
    """Moves the lanes' ignored results to a folder, and says if there were any. Repeating it loses nothing."""
    lanes = [lock.with_suffix("") for lock in (run_dir / "lanes").resolve().glob("*.lock")]
    found = [(lane, name) for lane in filter(files.is_folder, lanes) for name in _results(lane, origin, run, env)]
    found.sort(key=lambda each: (each[0] / each[1]).stat().st_mtime, reverse=True)
    moved = False
    for lane, name in found:
        copies = (Path(origin.repo, name), run_dir / "artifacts" / name, into / name)
        if not any(files.is_same(lane / name, copy) for copy in copies):
            _move(lane / name, _free_place(into, name))
            moved = True
    if moved:
        durability.sync_tree(into)
    return moved


def remove_lanes(run_dir: Path) -> None:
    link = run_dir / "lanes"
    if link.is_symlink():
        files.remove(place := link.resolve())
        with suppress(OSError):
            place.parent.rmdir()
    files.remove(link)


def names_in(folder: Path) -> list[str]:
    """What a folder of ignored results holds. A subfolder with many files stands for them."""
    names = []
    for child in sorted(folder.iterdir()) if folder.is_dir() else ():
        inner = sorted(readable(str(file.relative_to(folder))) for file in files.walk(child))
        names += inner if len(inner) <= _NAMED_FILES else [f"{readable(child.name)}/ ({len(inner):,} files)"]
    return names


def _record(lane: Path) -> Path:
    return lane.with_name(f"{lane.name}.made")


def _results(lane: Path, origin: Origin, run: str, env: Env) -> Iterator[str]:
    committed = Lane(lane, origin, run, env).committed_paths()
    if committed is None:  # It was never checked out in full, so no work was done in it.
        return
    others = NotResults.of(lane)
    private = Private.of(others.paths)
    for file in _outside_caches(lane):
        name = file.relative_to(lane).as_posix()
        if not (name in committed or private.holds(name) or others.covers(file)):
            yield name


def _outside_caches(lane: Path) -> Iterable[Path]:
    for top, folders, names in os.walk(lane):
        folders[:] = [name for name in folders if not _is_cache(Path(top, name))]
        found = (Path(top, name) for name in names if not _has_cache_name(name))
        yield from filter(files.is_file, found)


def _is_cache(folder: Path) -> bool:
    signs = [folder / name for name in _CACHE_MARKERS]
    signs += [folder.parent / name for name in _BUILD_FOLDERS.get(folder.name, ())]
    return _has_cache_name(folder.name) or any(map(os.path.lexists, signs))


def _has_cache_name(name: str) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in _CACHES)


def _free_place(into: Path, name: str) -> Path:
    """Other versions of a file, from other lanes, go to `version-2/` and so on."""
    target, version = into / name, 1
    while os.path.lexists(target) or any(parent.is_file() for parent in target.parents):
        version += 1
        target = into / f"version-{version}" / name
    return target


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        file.rename(target)
    except OSError:  # Another file system. The original goes with its lane, once the copy is synced.
        draft = target.with_name(f".{target.name}.draft")
        shutil.copy2(file, draft)
        draft.replace(target)
