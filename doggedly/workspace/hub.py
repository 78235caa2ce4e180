"""The hub: the bare repository that holds a run's commits, and those of its submodules."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from doggedly.host import durability
from doggedly.model.payloads.run import Origin
from doggedly.workspace import files
from doggedly.workspace.commit_scan import CommitScan, scan_commit
from doggedly.workspace.git import GITLINK, Env, Git, GitError, nul_joined, readable, remember_tree
from doggedly.workspace.git_config import GitConfig
from doggedly.workspace.remote import Remote

_CLOCK_SLACK_NS = 2 * 10**9
"""A file system's times can be this coarse."""


@dataclass(frozen=True)
class Merge:
    commit: str
    conflicts: list[str]
    """If there are any, `commit` has both sides as parents and holds the conflict markers."""


class Hub:
    """One run's view of a hub."""

    def __init__(self, origin: Origin, run: str, env: Env) -> None:
        self.path = Path(origin.hub)
        self.run = run
        self.git = Git.of_hub(self.path, env)
        self.folder = self.path / "doggedly" / _ref_part(run)
        """The run's own files: its profile, and the indexes of its lanes."""
        self.refs = f"refs/doggedly/{_ref_part(run)}/"
        self.remote = Remote(self.path, env) if origin.shared else None

    @cached_property
    def git_config(self) -> GitConfig:
        return GitConfig.load(self.folder / "profile.json")

    def ref(self, name: str) -> str:
        return self.refs + _ref_part(name)

    def resolve(self, name: str) -> str | None:
        """The commit that is stored under `name`."""
        return self.git.commit_of(self.ref(name))

    def store(self, commit: str, name: str | None = None) -> None:
        """Keeps a commit until the run is forgotten, or until another is stored under the same name."""
        ref = self.ref(name or f"kept-{commit}")
        self._sync_lfs()
        if self.remote:
            # A worker that was cut off may yet store under the same name, so the commit gets a ref of its own too.
            self.remote.push(*{f"+{commit}:{target}" for target in (ref, self.ref(f"kept-{commit}"))})
            return
        if self.git.maybe("update-ref", ref, commit) is None:
            # Git has waited seconds for a lock that is held for microseconds, so its holder was killed.
            (self.path / f"{ref}.lock").unlink(missing_ok=True)
            self.git.run("update-ref", ref, commit)
        sync_ref(self.path, ref)

    def _sync_lfs(self) -> None:
        """Syncs the objects that git-lfs has written since the last time, which it does not do itself."""
        storage = self.path / "lfs"
        if not storage.is_dir():
            return
        marker, began = storage / "synced", time.time_ns()
        since = int(files.read(marker) or 0) - _CLOCK_SLACK_NS
        for path in storage.glob("objects/??/??/*"):
            with suppress(FileNotFoundError):
                if path.stat().st_ctime_ns >= since:
                    durability.sync(path)
        files.write(marker, str(began))

    def keep_commits_of(self, other: "Hub") -> None:
        """Keeps all that another run keeps in this hub, even once that one is forgotten."""
        commits = set(self.git.text("for-each-ref", "--format=%(objectname)", other.refs).split())
        commands = "".join(f"update {self.ref(f'kept-{commit}')} {commit}\n" for commit in commits)
        self.git.run("update-ref", "--stdin", stdin=commands.encode())

    def make_commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        name, email = self.git_config.name, self.git_config.email
        git = self.git.using(
            GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_COMMITTER_NAME=name, GIT_COMMITTER_EMAIL=email
        )
        text = message.replace("\0", "").strip() + "\n"
        options = [part for parent in parents for part in ("-p", parent)]
        commit = git.text("commit-tree", *options, tree, stdin=text.encode(errors="replace"))
        remember_tree(commit, tree)
        return commit

    def squash(self, start: str, commit: str, message: str) -> str:
        """`commit`, which descends from `start`, as one commit on it."""
        if (tree := self.git.tree_of(commit)) == self.git.tree_of(start):
            return start
        self.store(squashed := self.make_commit(tree, [start], message))
        return squashed

    def scan(self, commit: str, tree: str | None = None) -> CommitScan:
        return scan_commit(self.git, commit, self.folder / "ignores", tree)

    def merge(self, ours: str, theirs: str, message: str, *, squash: bool = False, start: str | None = None) -> Merge:
        """Merges without a lane. With `squash`, a clean result has `ours` as its only parent.

        `start` is the commit that the work of `theirs` began at.
        """
        base = self.git.maybe("merge-base", ours, theirs)
        if base == theirs:
            return Merge(ours, [])
        if base == ours and (not squash or self._is_squashed(ours, theirs, message)):
            merged = Merge(theirs, [])
        elif start and base != start and self.git.tree_of(start) == self.git.tree_of(ours):
            # After a reset in Temporal, `ours` is `start` squashed anew. Git would see two unrelated changes.
            merged = Merge(self.make_commit(self.git.tree_of(theirs), [ours], message), [])
        else:
            tree, conflicts = self._merge_trees(ours, theirs, message)
            squash = squash and not conflicts
            if squash and tree == self.git.tree_of(ours):
                return Merge(ours, [])
            merged = Merge(self.make_commit(tree, [ours] if squash else [ours, theirs], message), conflicts)
        self.store(merged.commit)
        return merged

    def _is_squashed(self, ours: str, theirs: str, message: str) -> bool:
        """Whether `theirs` is the squashed commit already. It then keeps its id, which a person's approval names."""
        return self.git.text("log", "-1", "--format=%P%n%B", theirs).strip() == f"{ours}\n{message.strip()}"

    def settle(self, ours: str, theirs: str, resolved: str, message: str) -> Merge:
        """The merge of two commits that has the files of `resolved`, unless those still hold its conflict markers."""
        search = ("grep", "-lz", "-F", "-e", f"<<<<<<< {ours}", "-e", f">>>>>>> {theirs}", resolved, "--")
        if marked := readable(self.git.run(*search, ok=(0, 1)).stdout).split("\0")[:-1]:
            return Merge(resolved, [path.removeprefix(f"{resolved}:") for path in marked])
        commit = self.make_commit(self.git.tree_of(resolved), [ours, theirs], message)
        self.store(commit)
        return Merge(commit, [])

    def _merge_trees(self, ours: str, theirs: str, message: str) -> tuple[str, list[str]]:
        done = self.git.run("merge-tree", "--write-tree", "-z", "--no-messages", ours, theirs, ok=(0, 1))
        if not done.stdout:
            raise GitError(f"git merge-tree failed in {self.path}: {readable(done.stderr).strip()}")
        tree, *records = os.fsdecode(done.stdout).rstrip("\0").split("\0")
        modules: dict[str, dict[str, str]] = {}
        for record in records:
            entry, _, path = record.partition("\t")
            mode, oid, side = entry.split(" ")
            modules.setdefault(path, {}).update({side: oid} if mode == GITLINK else {})
        conflicts, links = [], {}
        for path, sides in modules.items():
            if "2" in sides and "3" in sides:
                # Git cannot see into a submodule from a bare repository, but its commits are here too.
                inner = self.merge(sides["2"], sides["3"], message)
                links[path] = inner.commit
                conflicts += [f"{readable(path)}/{conflict}" for conflict in inner.conflicts]
            else:
                conflicts.append(readable(path))
        if done.returncode and not records:
            conflicts.append(".")  # Such as a folder that the two sides renamed differently.
        entries = [f"{GITLINK} {oid}\t{path}" for path, oid in links.items()]
        return self.edited_tree(tree, entries) if links else tree, conflicts

    def edited_tree(self, tree: str, entries: Sequence[str]) -> str:
        """`entries` are as for `git update-index --index-info`."""
        index = files.scratch(self.folder)
        git = self.git.using(GIT_INDEX_FILE=index)
        try:
            git.run("read-tree", tree)
            git.run("update-index", "-z", "--index-info", stdin=nul_joined(entries))
            return git.text("write-tree")
        finally:
            index.unlink(missing_ok=True)

    def changed(self, a: str, b: str) -> list[str]:
        """The paths that differ. A renamed file counts under both names, and a submodule by its files."""
        records = self.git.records("diff-tree", "-r", "-z", "--no-renames", a, b, "--")
        paths = []
        for entry, path in zip(records[::2], map(readable, records[1::2]), strict=True):
            old_mode, new_mode, old, new, _ = entry[1:].split(" ")
            inner = self.changed(old, new) if old_mode == new_mode == GITLINK else []
            paths += [f"{path}/{name}" for name in inner] or [path]
        return paths

    def diff(self, a: str, b: str, *, stat: bool = False, paths: Sequence[str] = (), limit: int | None = None) -> str:
        """A patch or a summary. Past `limit` bytes it is cut, and a last line says so."""
        args = ("diff", "--stat=120" if stat else "--patch", "--end-of-options", a, b, "--", *paths)
        if limit is not None:
            pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
            with subprocess.Popen(self.git.command(*args), env=self.git.env, stdout=pipe, stderr=nothing) as process:
                assert process.stdout
                output = process.stdout.read(limit + 1)
                if len(output) > limit:
                    process.kill()
                    return f"{readable(output[:limit])}\n{cut_notice(limit)}"
            if not process.returncode:
                return readable(output)
        return readable(self.git.run(*args).stdout)

    def summary(self, head: str, commit: str) -> str:
        """What `commit` changes since it parted from `head`, in a few lines."""
        return readable(self.git.text("diff", "--stat=100,70,20", "--end-of-options", f"{head}...{commit}", "--"))

    def patch(self, a: str, b: str) -> bytes:
        """A patch as `git apply` needs it, binary files included."""
        return self.git.run("diff", "--binary", "--end-of-options", a, b, "--").stdout

    def forget(self) -> None:
        """Drops the run's refs and files. Git frees what only they held once it is two weeks old."""
        if not self.path.is_dir():
            return
        with hub_lock(self.path):
            commands = self.git.run("for-each-ref", "--format=delete %(refname)", self.refs).stdout
            self.git.run("update-ref", "--stdin", stdin=commands)
            if self.remote:
                self.remote.push(f"{self.refs}*:{self.refs}*", prune=True)
            files.remove(self.folder)
            self.git.setting("gc.auto=6700", "gc.autoDetach=false").run("gc", "--auto", "--quiet", ok=None)


def sync_ref(git_folder: Path, ref: str) -> None:
    """Git syncs a ref's content, but not its new name. A packed ref or a reftable has no file of its own."""
    if (path := git_folder / ref).is_file():
        with suppress(FileNotFoundError):
            durability.sync(path.parent)


def cut_notice(limit: int) -> str:
    """The last line of a diff that was cut."""
    return f"[cut after {limit} bytes]\n"


def hub_lock(hub: Path) -> FileLock:
    """Held to create a hub, to bring the user's commits in and to collect garbage."""
    return FileLock(f"{hub}.lock")


def create_hub(hub: Path, object_format: str, env: Env) -> None:
    """Creates the hub unless it is there. The caller holds its lock."""
    # Only the holder of the hub's lock takes this one, so it is left from a start that was killed.
    (hub / "shallow.lock").unlink(missing_ok=True)
    if not hub.exists():
        draft = hub.with_suffix(".new")
        files.remove(draft)
        draft.mkdir(mode=0o700)
        git = Git.of_hub(draft, env).using(GIT_DEFAULT_REF_FORMAT="files")
        git.run("init", "-q", "--bare", "--template=", f"--object-format={object_format}")
        durability.replace(draft, hub)


def _ref_part(name: str) -> str:
    """One component of a ref's name. What git would refuse is percent-encoded."""
    refused = r"[^A-Za-z0-9._-]|^\.|\.(?=\.|$|lock$)"
    part = re.sub(refused, lambda found: "".join(f"%{byte:02X}" for byte in os.fsencode(found[0])), name)
    return part if len(part) <= 200 else f"{part[:180]}-{files.key(name)}"
