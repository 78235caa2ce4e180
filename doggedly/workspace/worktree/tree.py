"""A working tree, the lane's own or a submodule's, as the runtime sees it.

Git runs on the hub, with this folder as its working tree and an index that is kept out of the agent's way. So new
objects land in the hub directly, and nothing that an agent does to `.git` can hide a change or block a commit.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from doggedly.workspace import files
from doggedly.workspace.commit_scan import CommitScan
from doggedly.workspace.git import GITLINK, Git, GitError
from doggedly.workspace.hub import Hub
from doggedly.workspace.ignore import DEPENDENCIES, Private
from doggedly.workspace.worktree import spelling
from doggedly.workspace.worktree.clone import Clone, tracked_but_ignored
from doggedly.workspace.worktree.damage import Restored, restore_files
from doggedly.workspace.worktree.stage import as_checked_out, differences, removal, set_entries, stage


class Tree:
    def __init__(self, folder: Path, state: Path, hub: Hub, private: Private, module: str = "") -> None:
        self.folder = folder
        self.state = state
        """Holds `COMMIT.index`, `.tree` and `.survey` for recent commits, and `latest`, which names the last one."""
        self.hub = hub
        self.private = private
        self.module = module
        """The path from the lane's root."""
        self.clone = Clone(folder, hub)

    @property
    def latest(self) -> str:
        return self._noted_id("latest")

    def _noted_id(self, name: str) -> str:
        text = files.read(self.state / name)
        return text if text.isalnum() else ""

    def scan(self, commit: str) -> CommitScan:
        path = self.state / f"{commit}.survey"
        with suppress(FileNotFoundError, ValueError, TypeError):
            return CommitScan(**json.loads(path.read_bytes()))
        scan = self.hub.scan(commit, self._noted_id(f"{commit}.tree"))
        files.write(path, json.dumps(asdict(scan)), durable=False)
        return scan

    def modules(self, commit: str) -> dict[str, tuple["Tree", str]]:
        """The submodules that the hub has, each with its commit, by path."""
        modules = {}
        for path, oid in self.scan(commit).modules.items():
            if (module := self._module(path)).module in self.hub.git_config.modules:
                modules[path] = module, oid
        return modules

    def _module(self, path: str) -> "Tree":
        state, name = self.state / "modules" / files.key(path), f"{self.module}/{path}".removeprefix("/")
        return Tree(self.folder / path, state, self.hub, self.private.inside(path), name)

    def _is_unedited_clone(self, commit: str) -> bool:
        """For a submodule that the user lacks, and that a Makefile or an agent has fetched."""
        if not self.clone.path.is_file():
            return False
        try:
            if not self.hub.git.commit_of(commit):
                self.hub.git.fetch(self.folder, "--no-tags", "--update-shallow", commit)
            return self.capture(commit, "", final=False) == commit
        except GitError:
            return False

    def reset(self, commit: str) -> None:
        """Leaves the folder exactly at `commit`, apart from ignored files."""
        scan = self.scan(commit)
        moved = self.latest != commit or not self._index(commit).exists()
        with self._git(scan, self.latest) as (git, index):
            if moved:
                git.run("read-tree", "--reset", "-u", commit)
            self._tidy(git, commit, scan)
            spelling.restore(git)
            self._remember(commit, index)
        for path in scan.folders:
            if os.path.lexists(f"{self.folder}/{path}/.git"):
                files.remove(self.folder / path / ".git")
        modules = self.modules(commit)
        for path in scan.modules:
            if path not in modules:
                files.remove(self.folder / path)
            files.make_folder(self.folder, Path(path))
        for module, oid in modules.values():
            module.reset(oid)
        self._recreate_clone(commit, scan)
        for old in self.state.iterdir():
            if old.is_file() and not old.name.startswith((commit, "latest")):
                old.unlink(missing_ok=True)

    def _recreate_clone(self, commit: str, scan: CommitScan) -> None:
        excludes = self._excludes(scan) + "".join(f"{pattern}\n" for pattern in self.private.patterns())
        self.clone.recreate(commit, self._index(commit), excludes, with_refs=not self.module)

    def distrust(self) -> None:
        """Drops the indexes, so that git reads every file again and does not go by sizes and times."""
        for index in self.state.rglob("*.index"):
            index.unlink(missing_ok=True)

    def restore_damaged(self, start: str, checkpoint: str) -> Restored:
        """Puts back the files that lost their content in a power cut, and leaves the others."""
        scan = self.scan(checkpoint)
        with self._git(scan, "") as (git, _):
            git.run("read-tree", checkpoint)
            restored = restore_files(git, [path for path in differences(git, self.private) if path not in scan.modules])
        starts = self.scan(start).modules
        for path, (module, oid) in self.modules(checkpoint).items():
            if files.is_folder(module.folder):
                restored.add(path, module.restore_damaged(starts.get(path, oid), oid))
        with self._git(self.scan(start), "") as (git, index):
            git.run("read-tree", start)
            self._remember(start, index)
        if self.clone.is_damaged():
            self._recreate_clone(start, self.scan(start))
        return restored

    def _tidy(self, git: Git, commit: str, scan: CommitScan) -> None:
        listing = differences(git, self.private, "--directory", "-t")
        strays = [record for record in listing if record[2:] not in scan.modules]
        if not strays:
            return
        if any(not record.startswith("?") for record in strays):
            git.run("read-tree", "--reset", "-u", commit)
        # Removing a stray .gitignore uncovers the files that it hid.
        while ".gitignore" in git.text("clean", "-ffd", *self.private.options()):
            pass
        # A link that stood in for a folder made its files look present until now.
        if {record[2:] for record in strays}.intersection(scan.folders):
            git.run("read-tree", "--reset", "-u", commit)

    def capture(self, start: str, message: str, *, final: bool) -> str:
        """Commits the folder on top of `start`. Only a `final` capture looks for the agent's own commits."""
        scan = self.scan(start)
        links = self._capture_modules(start, message, final=final)
        with self._git(scan, start) as (git, index):
            if not index.exists():
                git.run("read-tree", start)
            tree = self._write_tree(git, start, scan, links)
            if tree == scan.tree:
                return start
            head = self.clone.head(start) if final else None
            if head and self.module and self.hub.git.tree_of(head) == tree and not self.private.paths:
                commit = head  # A submodule may move to any commit, an older one too.
            elif head and self.clone.is_deliverable(start, head, self.private, set(links.values())):
                commit = head if self.hub.git.tree_of(head) == tree else self.hub.make_commit(tree, [head], message)
            else:
                commit = self.hub.make_commit(tree, [start], message)
            if final:
                files.write(self.state / f"{commit}.tree", tree, durable=False)
                self._remember(commit, index)
        return commit

    def _capture_modules(self, start: str, message: str, *, final: bool) -> dict[str, str]:
        """The commit of each submodule that is still one."""
        links = {}
        modules = self.modules(start)
        for path, oid in self.scan(start).modules.items():
            folder = self.folder / path
            if not folder.is_dir() or folder.resolve() != self.folder.resolve() / path:
                continue
            if not any(folder.iterdir()) or (path not in modules and self._module(path)._is_unedited_clone(oid)):
                links[path] = oid
            elif path in modules:
                links[path] = modules[path][0].capture(oid, message, final=final)
                if links[path] != oid:
                    self.hub.store(links[path])
        return links

    def _write_tree(self, git: Git, start: str, scan: CommitScan, links: dict[str, str]) -> str:
        entries = [removal(path, start) for path in scan.modules if path not in links]
        entries += [f"{GITLINK} {oid}\t{path}" for path, oid in links.items() if oid != scan.modules[path]]
        renamed = spelling.renamed(git)
        entries += [removal(path, start) for path in renamed]
        set_entries(git, entries)
        paths = {*differences(git, self.private), *renamed.values()}
        paths = {path for path in paths if path not in links and not self.private.holds(path)}
        if paths and scan.attributes:
            paths -= as_checked_out(git, paths, files.scratch(self.state))
        forced = self.clone.tracked_but_ignored(git, self._index(start))
        if forced:
            paths |= {path for path in forced - tracked_but_ignored(git) if not self.private.bars(path)}
        if forced is not None and any(path.endswith(".gitignore") for path in paths):
            dropped = self._dropped(git, scan, forced)
            set_entries(git, [removal(path, start) for path in dropped])
            paths -= dropped
        if not paths and not entries:
            return scan.tree
        stage(git.setting("core.ignoreCase=false"), paths, self.private, oid=start)
        return git.text("write-tree")

    def _dropped(self, git: Git, scan: CommitScan, forced: set[str]) -> set[str]:
        """Files that the agent began to ignore and took out of its index, as with `git rm --cached`."""
        dropped = {path for path in tracked_but_ignored(git) - forced if not self.private.holds(path)}
        if dropped:
            dropped -= set(git.records("ls-files", "-z", "-ci", f"--exclude-from={self._excludes_file(scan)}"))
        return dropped

    def _excludes(self, scan: CommitScan) -> str:
        """Rules that rank below the .gitignore files on disk, and so still hold when one of those loses a line."""
        vendored = any(path.rpartition("/")[2] == DEPENDENCIES for path in scan.folders)
        git_config = self.hub.git_config
        rules = git_config.ignores + git_config.excludes.get(self.module, "")
        if not rules.endswith(f"\n{scan.ignores}") and rules != scan.ignores:
            rules += scan.ignores
        return rules if vendored else f"{DEPENDENCIES}/\n{rules}"

    def _excludes_file(self, scan: CommitScan) -> Path:
        rules = self._excludes(scan)
        path = self.hub.folder / "ignores" / files.key(rules)
        if not path.exists():
            files.write(path, rules)
        return path

    @contextmanager
    def _git(self, scan: CommitScan, commit: str) -> Iterator[tuple[Git, Path]]:
        """Git on a copy of the index of `commit`, so that neither a crash nor a snapshot can leave a lock."""
        index = files.scratch(self.state)
        if self._index(commit).exists():
            shutil.copy2(self._index(commit), index)  # With its time, which tells git what it must read again.
        try:
            yield self.hub.git.on(self.folder, index).setting(f"core.excludesFile={self._excludes_file(scan)}"), index
        finally:
            index.unlink(missing_ok=True)

    def _index(self, commit: str) -> Path:
        return self.state / f"{commit}.index"

    def _remember(self, commit: str, index: Path) -> None:
        index.replace(self._index(commit))
        if self.latest != commit:
            files.write(self.state / "latest", commit, durable=False)
