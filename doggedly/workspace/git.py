"""Runs the `git` program, shielded from the environment and the configuration that would redirect it."""

import errno
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from doggedly.model.errors import DoggedlyError, SetupError

Env = Mapping[str, str]

MINIMUM_VERSION = (2, 38)
"""The first with `git merge-tree --write-tree`."""
GITLINK = "160000"

_LAST_BYTES = 2**20
_PROGRAM_VARIABLES = ("GIT_EXEC_PATH",)
_CONFIG_VARIABLES = tuple(f"GIT_CONFIG_{name}" for name in ("GLOBAL", "SYSTEM", "NOSYSTEM", "COUNT", "KEY_", "VALUE_"))
_QUIET = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.filesRefLockTimeout=3000",
    # By default git syncs no loose object and no ref, so a power cut leaves them empty.
    "core.fsync=objects,reference,derived-metadata",
    "core.fsyncMethod=batch",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.version=2",
    "protocol.file.allow=always",
    "fetch.fsckObjects=false",
)
_DAMAGE = re.compile(r"object file .* is empty|is corrupt|bad object|unable to read (tree|sha1)")
_FETCH = ("fetch", "-q", "--no-write-fetch-head", "--no-recurse-submodules", "--no-write-commit-graph", "--no-prune")
_TREES_KEPT = 2000

_trees: dict[str, str] = {}


class GitError(DoggedlyError):
    """Git failed in a way that was not expected."""


class DiskFull(DoggedlyError):
    """Git had no room to write. It is no `GitError`, as it says nothing about the repository or the files."""


@dataclass(frozen=True)
class Git:
    """A way to call git on one repository."""

    cwd: Path
    env: Env
    settings: tuple[str, ...] = _QUIET

    @classmethod
    def of_user(cls, folder: Path, env: Env) -> "Git":
        """On a repository of the user's, with their configuration but without their hooks."""
        return cls(folder, _without_git_variables(env, but=_PROGRAM_VARIABLES + _CONFIG_VARIABLES))

    @classmethod
    def of_hub(cls, hub: Path, env: Env) -> "Git":
        """On a hub, where none of the user's configuration applies."""
        git = cls(hub, _without_git_variables(env, but=_PROGRAM_VARIABLES))
        git = git.using(GIT_DIR=hub, GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", GIT_ATTR_NOSYSTEM="1")
        git = git.setting(f"core.attributesFile={os.devnull}", f"core.excludesFile={os.devnull}")
        if git.has_lfs():
            git = git.setting("filter.lfs.process=git-lfs filter-process", "filter.lfs.required=true")
            git = git.setting("lfs.fetchinclude=", "lfs.fetchexclude=", "lfs.skipdownloaderrors=true")
        return git

    def using(self, **variables: str | Path) -> "Git":
        return replace(self, env={**self.env, **{name: str(value) for name, value in variables.items()}})

    def setting(self, *settings: str) -> "Git":
        return replace(self, settings=(*self.settings, *settings))

    def on(self, folder: Path, index: Path) -> "Git":
        """The same repository, with `folder` as its working tree and an index of the caller's own."""
        git = replace(self, cwd=folder).setting("core.bare=false")
        return git.using(GIT_WORK_TREE=folder, GIT_INDEX_FILE=index, GIT_LITERAL_PATHSPECS="1")

    def has_lfs(self) -> bool:
        return shutil.which("git-lfs", path=self.env.get("PATH")) is not None

    def command(self, *args: str) -> list[str]:
        return ["git", *(part for setting in self.settings for part in ("-c", setting)), *args]

    def run(
        self, *args: str, stdin: bytes = b"", ok: Iterable[int] | None = (0,), timeout: float | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Raises GitError unless the exit code is in `ok`. None accepts every code."""
        try:
            done = subprocess.run(
                self.command(*args), cwd=self.cwd, env=self.env, input=stdin, capture_output=True, timeout=timeout
            )
        except OSError as error:
            if error.filename == "git":
                raise SetupError("git was not found on PATH. Install git, version 2.38 or later.") from error
            raise GitError(f"git {args[0]} could not start in {self.cwd}: {error.strerror}") from error
        if ok is not None and done.returncode not in ok:
            if _lacked_room(self.cwd, said := readable(done.stderr).strip()):
                raise DiskFull(f"git {args[0]} failed in {self.cwd}: {os.strerror(errno.ENOSPC)}. Free some.")
            advice = "\n`doggedly doctor` finds and repairs damaged objects." if _DAMAGE.search(said) else ""
            raise GitError(f"git {args[0]} failed in {self.cwd}: {said[-2000:]}{advice}")
        return done

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin).stdout).removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        """The output, or None if git failed."""
        done = self.run(*args, ok=None)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def records(self, *args: str, timeout: float | None = None) -> list[str]:
        """The records of a command that was given `-z`."""
        return os.fsdecode(self.run(*args, timeout=timeout).stdout).split("\0")[:-1]

    def commit_of(self, revision: str) -> str | None:
        return self.maybe("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def tree_of(self, commit: str) -> str:
        return _trees.get(commit) or remember_tree(commit, self.text("rev-parse", f"{commit}^{{tree}}"))

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.maybe("merge-base", "--is-ancestor", older, newer) is not None

    def fetch(self, source: str | Path, *args: str, stdin: str = "") -> None:
        self.run(*_FETCH, str(source), *args, stdin=stdin.encode())

    def require_version(self) -> None:
        found = self.text("--version")
        if tuple(map(int, re.findall(r"\d+", found)[:2])) < MINIMUM_VERSION:
            raise SetupError(f"Doggedly needs git 2.38 or later, and found {found}. Install a newer git.")


def remember_tree(commit: str, tree: str) -> str:
    """A commit's id fixes its tree in every repository, so a process is started for it only once."""
    if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit):
        if len(_trees) >= _TREES_KEPT:
            _trees.clear()
        _trees[commit] = tree
    return tree


def nul_joined(records: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{record}\0" for record in records))


def readable(value: bytes | str) -> str:
    """Text that can be printed and stored, whatever bytes git or a file name held."""
    return os.fsencode(value).decode(errors="backslashreplace")


def _lacked_room(folder: Path, said: str) -> bool:
    """Whether git failed on a full disk. Git has two wordings for that, and often gives no cause at all."""
    named = os.strerror(errno.ENOSPC) in said or "Out of diskspace" in said
    return named or (folder.is_dir() and (disk := shutil.disk_usage(folder)).free < min(_LAST_BYTES, disk.total))


def _without_git_variables(env: Env, *, but: tuple[str, ...]) -> dict[str, str]:
    kept = {name: value for name, value in env.items() if not name.startswith("GIT_") or name.startswith(but)}
    return {**kept, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1"}
