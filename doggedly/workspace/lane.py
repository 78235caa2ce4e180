"""A lane: a working directory of a run, at a fixed path."""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from doggedly.host import durability
from doggedly.model.errors import InputError, SetupError
from doggedly.model.payloads.run import Origin
from doggedly.workspace import files
from doggedly.workspace.commit_scan import LOCK_FILE
from doggedly.workspace.git import Env, GitError, readable
from doggedly.workspace.hub import Hub
from doggedly.workspace.ignore import Private
from doggedly.workspace.worktree.damage import Restored
from doggedly.workspace.worktree.tree import Tree

_SNAPSHOT_TRIES = 3


class Lane:
    """A lane's files. The caller holds the lane's lock, and ends its processes before `checkout` and `commit`."""

    def __init__(
        self, path: Path, origin: Origin, run: str, env: Env, *, copy: Sequence[str] = (), private: Sequence[str] = ()
    ) -> None:
        self.path = path.absolute()
        self._repo = Path(origin.repo)
        self._copy = copy
        self._folder = Path(origin.folder)
        self._hub = Hub(origin, run, env)
        state = self._hub.folder / "lanes" / files.key(self.path)
        self._tree = Tree(self.path, state, self._hub, Private.of([*copy, *private]))

    def checkout(self, commit: str) -> bool:
        """Leaves the lane exactly at `commit`, with its ignored files kept. True if it had to be made anew."""
        self._tree.scan(commit)  # An unknown commit must fail before anything is removed.
        anew = not (files.is_folder(self.path) and self._tree.latest and any(self.path.iterdir()))
        if not anew:
            try:
                self._tree.reset(commit)
            except (GitError, OSError) as error:
                _raise_if_full(error)
                anew = True
        if anew:
            self.remove()
            self.path.mkdir(parents=True)
            self._tree.reset(commit)
        files.make_folder(self.path, self._folder)  # Git holds no empty folder.
        for entry in self._copy:
            self._copy_in(Path(entry))
        return anew

    def distrust(self) -> None:
        """After a power cut: the next checkout or commit reads every file."""
        self._tree.distrust()

    def restore_damaged(self, start: str, checkpoint: str) -> Restored:
        """After a power cut: mends the files of a session that began at `start`, so that it can carry on."""
        restored = self._tree.restore_damaged(start, checkpoint)
        for entry in self._copy:
            for file in files.walk(self.path / entry):
                source = self._repo / file.relative_to(self.path)
                if file.is_file() and not file.stat().st_size and source.is_file():
                    files.mirror(source.resolve(), file)
        return restored

    def committed_paths(self) -> set[str] | None:
        """The files of the commit that the lane was last at, if any, with those of its submodules."""
        return set(_paths(self._tree, self._tree.latest)) if self._tree.latest else None

    def empty_submodules(self) -> list[str]:
        """Those that the user has not checked out. Each checkout empties their folders."""
        return list(_empty_submodules(self._tree, self._tree.latest)) if self._tree.latest else []

    def _copy_in(self, entry: Path) -> None:
        source = (self._repo / entry).resolve()
        try:
            source.stat()
            files.make_folder(self.path, entry.parent)
            files.mirror(source, self.path / entry)
        except OSError as error:
            _raise_if_full(error)
            raise SetupError(
                f"workspace.copy: cannot copy {error.filename or source}: {error.strerror}. Restore it, then resume."
            ) from error

    def commit(self, start: str, message: str, name: str) -> str:
        """Stores the working tree under `name`, as a descendant of `start`, or as `start` if nothing changed."""
        commit = self._tree.capture(start, message, final=True)
        self._hub.store(commit, name)
        return commit

    def snapshot(self, start: str, name: str) -> str:
        """Like `commit`, while the agent is running. It only reads the lane."""
        tries = _SNAPSHOT_TRIES
        while True:
            try:
                commit = self._tree.capture(start, "Work in progress", final=False)
                break
            except (GitError, FileNotFoundError):  # A file can vanish while it is being read.
                tries -= 1
                if not tries:
                    raise
        self._hub.store(commit, name)
        return commit

    def fingerprint_lock_files(self) -> str:
        """Changes when a dependency manifest or lock file does: a committed one anywhere, or any in the root."""
        paths = {path for path in self.path.iterdir() if LOCK_FILE.fullmatch(path.name)}
        if self._tree.latest:
            paths.update(_lock_files(self._tree, self._tree.latest))
        digest = hashlib.sha256()
        for path in sorted(filter(Path.is_file, paths)):
            digest.update(os.fsencode(path.relative_to(self.path)) + hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()

    def collect(self, keep: Sequence[str], into: Path) -> list[str]:
        """Copies the files that paths or globs name into a folder, and returns their paths."""
        root = self.path.resolve()
        found: set[Path] = set()
        for entry in keep:
            pattern = Path(entry)
            if pattern.is_absolute() or ".." in pattern.parts or not pattern.parts:
                raise InputError(f"workspace.keep: {entry!r} must be a path inside the repository, such as models/.")
            try:
                matches = [root / pattern] if (root / pattern).exists() else list(root.glob(str(pattern)))
            except ValueError as error:
                raise InputError(f"workspace.keep: {entry!r} is not a valid glob. {error}.") from error
            found.update(path for match in matches if _within(root, match) for path in files.walk(match))
        names = sorted(path.relative_to(root) for path in found if path.is_file() and _within(root, path))
        for name in names:
            (into / name).parent.mkdir(parents=True, exist_ok=True)
            files.mirror((root / name).resolve(), into / name)
        if names:
            durability.sync_tree(into)
        return [readable(str(name)) for name in names]

    def remove(self) -> None:
        # The state goes first: without it, a half-removed lane is made anew.
        (self._tree.state / "latest").unlink(missing_ok=True)
        shutil.rmtree(self._tree.state, ignore_errors=True)
        files.remove(self.path)


def _raise_if_full(error: Exception) -> None:
    """A full disk is waited out. It is no reason to give up the lane or the run."""
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        raise error


def _lock_files(tree: Tree, commit: str) -> Iterator[Path]:
    yield from (tree.folder / path for path in tree.scan(commit).lock_files)
    for module, oid in tree.modules(commit).values():
        yield from _lock_files(module, oid)


def _empty_submodules(tree: Tree, commit: str) -> Iterator[str]:
    modules = tree.modules(commit)
    yield from (path for path in tree.scan(commit).modules if path not in modules)
    for path, (module, oid) in modules.items():
        yield from (f"{path}/{inner}" for inner in _empty_submodules(module, oid))


def _paths(tree: Tree, commit: str) -> Iterator[str]:
    yield from tree.hub.git.records("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
    for path, (module, oid) in tree.modules(commit).items():
        yield from (f"{path}/{inner}" for inner in _paths(module, oid))


def _within(root: Path, path: Path) -> bool:
    real = Path(os.path.realpath(path))
    return real.is_relative_to(root) and ".git" not in real.relative_to(root).parts
