"""Updates a result folder that the user may have worked in since it was last written."""

import hashlib
import itertools
import json
import os
from pathlib import Path

from doggedly.host import durability
from doggedly.workspace import files


def update_folder(draft: Path, target: Path) -> None:
    """Moves the files of `draft` into `target`, and drops those of the last draft that this one lacks.

    The user's own files and edits stay. Where the run has changed the same file, theirs is renamed to `NAME.yours`.
    """
    record = target.with_name(f".{target.name}.json")
    new = {file.relative_to(draft).as_posix(): _digest(file) for file in files.walk(draft)}
    if os.path.lexists(target) and not (record.exists() and files.is_folder(target)):
        _set_aside(target)  # Nothing tells which of these files are the user's.
    if target.exists():
        _merge(draft, target, json.loads(record.read_bytes()), new)
        durability.sync_tree(target)
    else:
        durability.replace(draft, target)
    files.write(record, json.dumps(new))


def _merge(draft: Path, target: Path, old: dict[str, str], new: dict[str, str]) -> None:
    for name in old.keys() - new.keys():
        if _digest(target / name) == old[name] and (target / name).parent.resolve().is_relative_to(target.resolve()):
            (target / name).unlink()
            for folder in Path(name).parents[:-1]:
                if files.is_folder(target / folder) and not any((target / folder).iterdir()):
                    (target / folder).rmdir()
    for name, digest in new.items():
        file = target / name
        if digest == old.get(name) or digest == (found := _digest(file)):
            continue
        for folder in reversed(Path(name).parents[:-1]):
            if os.path.lexists(target / folder) and not files.is_folder(target / folder):
                _set_aside(target / folder)
            (target / folder).mkdir(exist_ok=True)
        if os.path.lexists(file) and found != old.get(name):
            _set_aside(file)
        (draft / name).replace(file)


def _set_aside(path: Path) -> None:
    names = itertools.chain([f"{path.name}.yours"], (f"{path.name}.yours-{n}" for n in itertools.count(2)))
    path.rename(next(free for free in map(path.with_name, names) if not os.path.lexists(free)))


def _digest(path: Path) -> str:
    """Empty for what is neither a file nor a link."""
    if path.is_symlink():
        return f"link {path.readlink()}"
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return f"{path.stat().st_mode & 0o100} {hashlib.file_digest(file, 'sha256').hexdigest()}"
