"""The files that configure agents, copied when a run begins, so that no session can change them for the next."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock

from doggedly.host import durability
from doggedly.host.files import write_private
from doggedly.model.errors import SetupError
from doggedly.model.payloads.run import Origin
from doggedly.workspace import files
from doggedly.workspace.git import Git, nul_joined

INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
FILES = (*INSTRUCTIONS, ".mcp.json", "opencode.json", "opencode.jsonc")
FOLDERS = (".claude", ".codex", ".opencode", ".agents", ".openhands")
_GITHUB = (".github/hooks/", ".github/copilot/", ".github/mcp.json")
MAX_FILES = 20_000
MAX_TEXT_BYTES = 4_000_000
IMPORT_DEPTH = 5
_SETTINGS = (".claude/settings.json", ".claude/settings.local.json", ".mcp.json")
_BULK = ("worktrees", "node_modules", "__pycache__")
_IMPORT = re.compile(r"(?:^|\s)@((?:\\ |[^\s#])+)")
_PATH = re.compile(r"[\w.@+/-]+")


@dataclass(frozen=True)
class SettingsSnapshot:
    """Where an agent's settings are read from."""

    files: Path
    """The repository's files for agents, at their usual paths."""
    checkout: Path
    """The top of the user's checkout. On a cluster the worker may not have it."""
    env: Mapping[str, str]
    """The variables that lead to the user's own files."""
    untracked: frozenset[str] = frozenset()
    """The names in `files` that git does not track in the checkout. They are the user's own, and not a stranger's."""
    kept: Path | None = None
    """A private folder in which a driver keeps the user's settings as it first read them."""
    task_variables: frozenset[str] = frozenset()
    """The variables that the task sets, which no settings file replaces."""


def of_checkout(top: Path, folder: Path, env: Mapping[str, str]) -> SettingsSnapshot:
    """The snapshot that a run would begin with now."""
    names = _untracked(top, (top / folder).resolve().relative_to(top.resolve()).as_posix(), env)
    return SettingsSnapshot(top, top, env, frozenset(names))


def of_run(origin: Origin, run_folder: Path, env: Mapping[str, str]) -> SettingsSnapshot:
    """Copies the files the first time: from the base commit, but settings and untracked files from the checkout."""
    kept, checkout = kept_in(run_folder), Path(origin.repo)
    kept.mkdir(mode=0o700, parents=True, exist_ok=True)
    copy, listing = kept / "repository", kept / "untracked"
    with FileLock(kept / "lock"):
        if not listing.exists():
            files.remove(copy)
            copy.mkdir()
            has_checkout = origin.is_git and (checkout / ".git").exists()
            settings = [each / name for each in down_to(origin.folder) for name in _SETTINGS] if has_checkout else []
            _export(origin, copy, env, {path for name in settings for path in _named(checkout, str(name))})
            _take_settings(checkout, copy, settings)
            untracked = _untracked(checkout, origin.folder, env) if has_checkout else []
            _take_untracked(checkout, copy, untracked)
            durability.sync_tree(copy)
            write_private(listing, nul_joined(untracked))
    return SettingsSnapshot(copy, checkout, env, frozenset(_names(listing)), kept)


def as_first_read(snapshot: SettingsSnapshot, name: str, read: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What `read` returned the first time that the run asked for `name`."""
    if snapshot.kept is None:
        return read()
    with FileLock(snapshot.kept / "lock"):
        if not (path := snapshot.kept / f"{name}.json").exists():
            write_private(path, json.dumps(read()).encode())
        return dict(json.loads(path.read_bytes()))


def kept_in(run_folder: Path) -> Path:
    return run_folder / "agent-settings"


def untracked_copies(run_folder: Path) -> list[Path]:
    return [kept_in(run_folder) / "repository" / name for name in _names(kept_in(run_folder) / "untracked")]


def down_to(folder: str | PurePosixPath | Path) -> list[Path]:
    """The folders from the top of a repository to `folder`, relative to the top."""
    return [*reversed(Path(folder).parents), Path(folder)]


def text_of(path: Path) -> str:
    """Empty for a file that is missing or too large to be settings or instructions."""
    if not os.path.isfile(path) or path.stat().st_size > MAX_TEXT_BYTES:  # noqa: PTH113
        return ""
    return path.read_text("utf-8-sig", "replace")


def imports(path: Path) -> list[str]:
    """The paths that a file of instructions names with an `@`."""
    return [name.replace("\\ ", " ") for name in _IMPORT.findall(text_of(path))]


def with_imports(paths: Iterable[Path], home: Path) -> list[Path]:
    """Those of the files that exist, and what they import in turn."""
    found: list[Path] = []
    for _ in range(IMPORT_DEPTH):
        tidy = dict.fromkeys(Path(os.path.normpath(path)) for path in paths)
        new = [path for path in tidy if os.path.isfile(path) and path not in found]  # noqa: PTH113
        found += new
        paths = [home / name[2:] if name[:2] == "~/" else path.parent / name for path in new for name in imports(path)]
    return found


def _names(listing: Path) -> list[str]:
    return os.fsdecode(listing.read_bytes()).split("\0")[:-1] if listing.exists() else []


def _untracked(checkout: Path, folder: str, env: Mapping[str, str]) -> list[str]:
    """Git lists nothing behind a link or in a submodule, so a repository cannot pass its files off as the user's."""
    if not (checkout / ".git").exists():
        return []
    wanted = [f":(literal){parent / name}" for parent in down_to(folder) for name in (*FILES, *FOLDERS)]
    listing = ("ls-files", "-z", "--others", *(f"--exclude={name}/" for name in _BULK), "--", *wanted)
    done = Git.of_user(checkout, env).run(*listing, ok=None)
    return _limited([name for name in os.fsdecode(done.stdout).split("\0")[:-1] if not name.endswith("/")])


def _take_settings(checkout: Path, copy: Path, names: list[Path]) -> None:
    """The consent showed the checkout's, and a deny rule must hold before it is committed."""
    for name in names:
        target = Path(os.path.realpath((copy / name).parent), name.name)
        if _stays_in(target.parent, copy):
            files.remove(target)
            if _stays_in(checkout / name, checkout) and (checkout / name).is_file():
                files.make_folder(copy.resolve(), target.parent.relative_to(copy.resolve()))
                shutil.copyfile(checkout / name, target)


def _take_untracked(checkout: Path, copy: Path, names: list[str]) -> None:
    for name in names:
        files.make_folder(copy, Path(name).parent)
        files.remove(copy / name)
        if (checkout / name).is_dir():
            (copy / name).symlink_to((checkout / name).resolve())
        elif (checkout / name).is_file():
            shutil.copy2(checkout / name, copy / name)


def _export(origin: Origin, copy: Path, env: Mapping[str, str], also: set[str]) -> None:
    """Writes the base commit's files for agents, and those that they link to, import or run."""
    git = Git.of_hub(Path(origin.hub), env).on(copy, copy.with_name("index"))
    git.run("read-tree", origin.base)
    left = set(git.records("ls-files", "-z"))
    wanted = {name for name in left if _is_for_agents(name) or name in also}
    taken: list[str] = []
    for _ in range(IMPORT_DEPTH + 2):
        if not wanted:
            break
        taken = _limited([*taken, *wanted])
        git.run("checkout-index", "--force", "-z", "--stdin", stdin=nul_joined(sorted(wanted)))
        left -= wanted
        linked = tuple(f"{_beside(name, copy / name)}/" for name in wanted if (copy / name).is_symlink())
        named = {path for name in wanted for path in _named(copy, name)}
        wanted = {name for name in left if name in named or f"{name}/".startswith(linked)}
    copy.with_name("index").unlink()
    for name in taken:
        if files.is_folder(copy / name) and files.is_folder(submodule := Path(origin.repo, name)):
            ignored = shutil.ignore_patterns(".git", *_BULK)
            shutil.copytree(submodule, copy / name, symlinks=True, ignore=ignored, dirs_exist_ok=True)
    # A stranger's link must not bring a file of the user's into a prompt.
    for path in [path for path in files.walk(copy) if not _stays_in(path, copy)]:
        path.unlink()


def _stays_in(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(folder.resolve())


def _is_for_agents(name: str) -> bool:
    *folders, last = name.split("/")
    known = last in FILES or name.startswith(_GITHUB) or any(part in FOLDERS for part in (*folders, last))
    return known and "node_modules" not in folders


def _beside(name: str, link: Path) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), link.readlink()))


def _named(top: Path, name: str) -> list[str]:
    """The paths that instructions import, or that the hooks in settings may run."""
    folder, paths = posixpath.dirname(name), []
    if name.endswith(".json"):
        folder = folder.removesuffix(".claude")
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            words = _PATH.findall(str(json.loads(text_of(top / name))["hooks"]))
            paths = [word.removeprefix("CLAUDE_PROJECT_DIR").lstrip("/") for word in words]
    else:
        paths = imports(top / name)
    return [posixpath.normpath(posixpath.join(folder, path)) for path in paths]


def _limited(names: Iterable[str]) -> list[str]:
    if len(listed := list(names)) > MAX_FILES:
        raise SetupError(
            f"The repository has more than {MAX_FILES:,} files in {', '.join(FOLDERS)}. "
            "Move out those that are not settings, instructions or skills."
        )
    return listed
