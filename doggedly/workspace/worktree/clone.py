"""The `.git` folder of a lane. It belongs to the agent: the runtime recreates it and relies on nothing in it."""

import os
import shutil
from pathlib import Path

from doggedly.workspace import files, lfs
from doggedly.workspace.git import GITLINK, Git, GitError
from doggedly.workspace.git_config import GitConfig
from doggedly.workspace.hub import Hub
from doggedly.workspace.ignore import Private

BRANCH = "refs/heads/doggedly/work"

# It has no remote, so a push has nowhere to go. The rest outranks the user's global settings.
_CONFIG = f"""\
[core]
\tbare = false
\tautocrlf = false
\teol = lf
\tfsmonitor = false
\tsplitIndex = false
\tattributesFile = {os.devnull}
\texcludesFile = {os.devnull}
[commit]
\tgpgSign = false
[tag]
\tgpgSign = false
[push]
\tdefault = nothing
[gc]
\tauto = 0
[maintenance]
\tauto = false
[submodule]
\tactive = .
"""
_LFS = '[filter "lfs"]\n\tprocess = git-lfs filter-process\n\trequired = true\n'


class Clone:
    def __init__(self, folder: Path, hub: Hub) -> None:
        self.path = folder / ".git"
        self.hub = hub

    def recreate(self, commit: str, index: Path, excludes: str, *, with_refs: bool) -> None:
        """Writes what `git clone --shared` would. Every session and check pays for this, so it starts no process."""
        files.remove(self.path)
        (self.path / "hooks").mkdir(parents=True)
        refs = self.hub.git_config if with_refs else GitConfig()
        tracking = (
            f'[branch "{BRANCH.removeprefix("refs/heads/")}"]\n\tremote = .\n\tmerge = {_quoted(refs.upstream)}\n'
        )
        contents = {
            **{name: f"ref: {target}\n" for name, target in refs.symbolic_refs.items()},
            "config": self._config() + (tracking if refs.upstream else ""),
            "objects/info/alternates": f"{self.hub.path / 'objects'}\n",
            "shallow": files.read(self.hub.path / "shallow"),
            "packed-refs": refs.branches + refs.tags,
            "info/exclude": excludes,
            BRANCH: f"{commit}\n",
            "HEAD": f"ref: {BRANCH}\n",
        }
        for name, text in contents.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            if text:
                (self.path / name).write_bytes(os.fsencode(text))
        shutil.copy2(index, self.path / "index")

    def is_damaged(self) -> bool:
        """Whether a power cut has emptied a file that git needs."""
        needed = [self.path / name for name in ("HEAD", "config", "index", "objects/info/alternates")]
        found = [*needed, *self.path.glob("objects/??/*"), *filter(Path.is_file, self.path.glob("refs/**/*"))]
        return any(stamp is None or not stamp[1] for stamp in map(files.stamp, found))

    def _config(self) -> str:
        git_config = self.hub.git_config
        # The hub's own settings give the object format and what the file system can do.
        config = files.read(self.hub.path / "config").replace("\tbare = true\n", "") + _CONFIG
        config += f"[user]\n\tname = {_quoted(git_config.name)}\n\temail = {_quoted(git_config.email)}\n"
        if git_config.has_hooks_path:  # Not otherwise, as `pre-commit install` refuses to work with it.
            config += "[core]\n\thooksPath = .git/hooks\n"
        return config + (_LFS if self.hub.git.has_lfs() else "")

    def tracked_but_ignored(self, git: Git, original: Path) -> set[str] | None:
        """Ignored files in the agent's index, or None if that is unreadable or still a copy of `original`."""
        index = self.path / "index"
        if files.stamp(index) in (None, files.stamp(original)):
            return None
        try:
            return tracked_but_ignored(git.using(GIT_INDEX_FILE=index))
        except GitError:
            return None

    def head(self, start: str) -> str | None:
        """The agent's HEAD, brought into the hub. None if it is still `start` or cannot be read."""
        if files.read(self.path / "HEAD") == f"ref: {BRANCH}\n" and files.read(self.path / BRANCH) == f"{start}\n":
            return None
        head = self.hub.git.using(GIT_DIR=self.path).commit_of("HEAD")
        if head is None or head == start:
            return None
        try:
            self.hub.git.fetch(self.path, "--no-tags", head)
        except GitError:
            return None
        lfs.gather(self.hub, self.path)
        return head

    def is_deliverable(self, start: str, head: str, private: Private, modules: set[str]) -> bool:
        """Whether the agent's commits can be delivered: on top of `start`, with no private file or unknown link."""
        if not self.hub.git.is_ancestor(start, head):
            return False
        commits = self.hub.git.run("rev-list", f"{start}..{head}").stdout
        options = ("--stdin", "-r", "-m", "--root", "-z", "--no-renames", "--no-commit-id")
        records = self.hub.git.text("diff-tree", *options, stdin=commits).split("\0")[:-1]
        for entry, path in zip(records[::2], records[1::2], strict=True):
            _, mode, _, oid, status = entry.split(" ")
            barred = private.bars(path) if status == "A" else private.holds(path)
            if barred or (mode == GITLINK and oid not in modules):
                return False
        return True


def tracked_but_ignored(git: Git) -> set[str]:
    return set(git.records("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ") + '"'
