"""Looks at new commits before a workspace may hold them: for secrets, large files and the user's clean filters."""

import os
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import IO

from doggedly.core.checks import screening
from doggedly.model.payloads.run import Origin
from doggedly.workspace import lfs
from doggedly.workspace.filters import NotFiltered, cleaned, filters_of
from doggedly.workspace.git import GITLINK, Env, GitError, readable
from doggedly.workspace.hub import Hub

_CHUNK_BYTES = 2**20
_DIFF = ("diff-tree", "-r", "-z", "--no-renames")


@dataclass(frozen=True)
class Screened:
    commit: str
    reasons: list[str] = field(default_factory=list)
    """Why it is rejected. They hold file names as they are, so the caller redacts them."""


@dataclass(frozen=True)
class _Change:
    path: str
    mode: str
    oid: str
    old: str | None

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_blob(self) -> bool:
        return self.mode not in (GITLINK, "000000")


@dataclass(frozen=True)
class Screen:
    hub: Hub
    origin: Origin
    env: Env
    secrets: Mapping[bytes, str]
    """The variable that holds each."""
    large_files: Sequence[str] = ()
    module: str = ""

    def __call__(self, since: str, commit: str, message: str) -> Screened:
        """Screens what `commit` adds to `since`, which has been screened.

        If its files are fit, but a filter changes one or a commit on the way is not, it is replaced by one commit
        with `message`. The caller stores that.
        """
        git = self.hub.git
        if commit == since:
            return Screened(commit)
        changes = _changes(git.text(*_DIFF, since, commit, "--"))
        final, reasons = self._filtered(changes, since, commit)
        final, inner = self._through_modules(final, message)
        commits = git.text("rev-list", f"{since}..{commit}").split()
        in_files, in_messages = self._faults(final, since, commits, moved={change.old for change in changes})
        if reasons := [*reasons, *inner, *in_files]:
            return Screened(commit, reasons)
        if final == changes and not in_messages and self._is_deliverable(commits, since, changes):
            return Screened(commit)
        entries = [f"{new.mode} {new.oid}\t{new.path}" for new, old in zip(final, changes, strict=True) if new != old]
        tree = self.hub.edited_tree(commit, entries)
        return Screened(since if tree == git.tree_of(since) else self.hub.make_commit(tree, [since], message))

    def _is_deliverable(self, commits: Sequence[str], since: str, known: Sequence[_Change]) -> bool:
        """Whether the commits on the way may be delivered too. `known` has been found fit."""
        if len(commits) < 2:
            return True
        listed = "".join(f"{commit}\n" for commit in commits).encode()
        output = self.hub.git.text(*_DIFF, "--stdin", "-m", "--root", "--no-commit-id", stdin=listed)
        fit = {(change.path, change.oid) for change in known}
        passing = [change for change in _changes(output) if (change.path, change.oid) not in fit]
        paths = [change.path for change in passing if change.is_file]
        if any(change.mode == GITLINK for change in passing) or self._filters(paths, since, *commits):
            return False
        return not self._faults(passing, since, (), moved=())[0]

    def _filters(self, paths: Sequence[str], *commits: str) -> dict[str, str]:
        return filters_of(self.hub, self.module, paths, commits if self.module else (*commits, self.origin.base))

    def _filtered(self, changes: Sequence[_Change], since: str, commit: str) -> tuple[list[_Change], list[str]]:
        filters = self._filters([change.path for change in changes], commit, since)
        stored = {(change.old, filters.get(change.path)) for change in changes}  # A file may be moved as it is.
        final, reasons = [], []
        for change in changes:
            oid = change.oid
            if change.is_file and (name := filters.get(change.path)) and (oid, name) not in stored:
                try:
                    oid = cleaned(self.hub, self.origin, self.module, name, change.path, oid, self.env)
                except NotFiltered as why:
                    reasons.append(screening.under_filter(self._shown(change), name, readable(str(why))))
            final.append(replace(change, oid=oid))
        return final, reasons

    def _through_modules(self, changes: Sequence[_Change], message: str) -> tuple[list[_Change], list[str]]:
        final, reasons = [], []
        for change in changes:
            oid = change.oid
            name = f"{self.module}/{change.path}".removeprefix("/")
            is_edited = change.mode == GITLINK and name in self.hub.git_config.modules
            if is_edited and change.old and not self.hub.git.is_ancestor(oid, change.old):
                inner = replace(self, module=name)(change.old, oid, message)
                self.hub.store(oid := inner.commit)
                reasons += inner.reasons
            final.append(replace(change, oid=oid))
        return final, reasons

    def _faults(
        self, changes: Sequence[_Change], since: str, commits: Sequence[str], *, moved: Collection[str | None]
    ) -> tuple[list[str], bool]:
        """The reasons against the files, and whether the message or the author of a commit gives a secret away.

        `moved` are blobs of `since`, which are not new under any name.
        """
        blobs = [change for change in changes if change.is_blob]
        read = dict(self._read({*(change.oid for change in blobs), *commits}))
        found = {self._shown(change): set[bytes]() for change in blobs}
        for change in blobs:
            found[self._shown(change)] |= read[change.oid][1]
            if change.old is None and (named := screening.found_in([os.fsencode(change.path)], self.secrets)):
                found[f"The name of {self._shown(change)}"] = named
        in_commits = {secret for commit in commits for secret in read[commit][1]}
        new = {secret for secret in in_commits.union(*found.values()) if not self._is_held(secret, since)}
        reasons = [
            screening.holds_secret(where, variable)
            for where, secrets in found.items()
            for variable in sorted({self.secrets[secret] for secret in secrets & new})
        ]
        for change in blobs:
            path = self._shown(change)
            size = read[change.oid][0]
            if screening.is_too_large(path, size, self.large_files) and change.oid not in moved:
                before = int(self.hub.git.maybe("cat-file", "-s", change.old) or 0) if change.old else 0
                if before <= screening.MAX_FILE_BYTES:
                    reasons.append(screening.too_large(path, size))
        return reasons, bool(in_commits & new)

    def _read(self, oids: Iterable[str]) -> Iterator[tuple[str, tuple[int, set[bytes]]]]:
        """The size of each object and the secrets in it, or in the LFS file that it stands for."""
        git, pipe = self.hub.git, subprocess.PIPE
        command = git.command("cat-file", "--batch=%(objectsize)")
        with subprocess.Popen(command, cwd=git.cwd, env=git.env, stdin=pipe, stdout=pipe) as process:
            assert process.stdin
            assert process.stdout
            for oid in oids:
                process.stdin.write(f"{oid}\n".encode())
                process.stdin.flush()
                if not (header := process.stdout.readline().strip()).isdigit():
                    raise GitError(f"git cat-file cannot read {oid} in {git.cwd}")
                chunks: Iterable[bytes] = _chunks(process.stdout, size := int(header))
                if size <= lfs.MAX_POINTER_BYTES:
                    chunks = self._with_lfs_file(b"".join(chunks))
                yield oid, (size, screening.found_in(chunks, self.secrets))
                process.stdout.read(1)

    def _with_lfs_file(self, content: bytes) -> Iterator[bytes]:
        yield content
        if self.secrets and (path := lfs.file_of(self.hub, content)):
            with path.open("rb") as file:
                yield from _chunks(file, path.stat().st_size)

    def _is_held(self, secret: bytes, since: str) -> bool:
        """Whether the repository had the secret before. Git searches by line, so a key's longest line stands for it."""
        git = self.hub.git
        line = max(secret.splitlines(), key=len)
        return any(
            git.run("grep", "-q", "-F", "-f", "-", commit, "--", stdin=line, ok=(0, 1)).returncode == 0
            or secret in git.run("ls-tree", "-r", "-z", "--name-only", commit).stdout
            for commit in {self.origin.base, since}
        )

    def _shown(self, change: _Change) -> str:
        return readable(f"{self.module}/{change.path}".removeprefix("/"))


def _changes(output: str) -> list[_Change]:
    records = output.split("\0")[:-1]
    changes = []
    for entry, path in zip(records[::2], records[1::2], strict=True):
        old_mode, mode, old, oid, status = entry[1:].split(" ")
        is_new = status == "A" or (old_mode == GITLINK) != (mode == GITLINK)
        changes.append(_Change(path, mode, oid, None if is_new else old))
    return changes


def _chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    for start in range(0, size, _CHUNK_BYTES):
        yield file.read(min(_CHUNK_BYTES, size - start))
