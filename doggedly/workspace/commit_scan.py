"""What a commit holds that matters to a lane, found with one listing."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from doggedly.workspace import files, ignore
from doggedly.workspace.git import GITLINK, Git

LOCK_FILE = re.compile(
    r"[^/]*\.(lock|lockb|lockfile|csproj)|[^/]*(requirements|constraints)[^/]*\.(txt|in)|pylock[^/]*\.toml"
    r"|pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|pixi\.toml|conda-lock\.yml"
    r"|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|Cargo\.toml|go\.(mod|sum|work)|Gemfile"
    r"|composer\.json|pom\.xml|build\.gradle(\.kts)?|mix\.exs|pubspec\.yaml|Package\.resolved|packages\.lock\.json"
    r"|pnpm-workspace\.yaml|settings\.gradle(\.kts)?|libs\.versions\.toml|[^/]*\.gemspec"
)
_REQUIREMENTS_FOLDER = re.compile(r"(^|/)requirements/[^/]*\.(txt|in)$")


@dataclass
class CommitScan:
    tree: str
    folders: list[str] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)
    """The commit of each submodule, by path."""
    lock_files: list[str] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    """The blobs of the .gitattributes files."""
    ignores: str = ""
    """All the .gitignore files as one."""


def scan_commit(git: Git, commit: str, cache: Path, tree: str | None = None) -> CommitScan:
    """`cache` is a folder for the texts of ignore files, which rarely change."""
    scan = CommitScan(tree or git.tree_of(commit))
    ignores = {}
    for record in git.records("ls-tree", "-r", "-t", "-z", "--full-tree", commit):
        entry, _, path = record.partition("\t")
        mode, _, oid = entry.split(" ")
        folder, _, name = path.rpartition("/")
        if mode == "040000":
            scan.folders.append(path)
        elif mode == GITLINK:
            scan.modules[path] = oid
        elif name == ".gitignore" and mode != "120000":
            ignores[folder] = oid
        elif name == ".gitattributes":
            scan.attributes.append(oid)
        elif LOCK_FILE.fullmatch(name) or _REQUIREMENTS_FOLDER.search(path):
            scan.lock_files.append(path)
    for oid, text in blobs(git, [oid for oid in ignores.values() if not (cache / oid).exists()]).items():
        files.write(cache / oid, text)
    # Sorting puts a folder before its subfolders, whose rules must come later to win.
    scan.ignores = "".join(ignore.rooted(folder, files.read(cache / oid)) for folder, oid in sorted(ignores.items()))
    return scan


def blobs(git: Git, oids: list[str]) -> dict[str, str]:
    if not oids:
        return {}
    output = git.run("cat-file", "--batch=%(objectsize)", stdin="\n".join(oids).encode()).stdout
    texts, at = {}, 0
    for oid in oids:
        start = output.index(b"\n", at) + 1
        end = start + int(output[at:start])
        texts[oid] = os.fsdecode(output[start:end])
        at = end + 1
    return texts
