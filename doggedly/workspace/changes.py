"""Lists the files that differ between two commits of a hub, and reads the versions of one."""

import re
from collections.abc import Iterator
from typing import Literal

from doggedly.core.checks.suite.harness import is_declared
from doggedly.model.errors import InputError
from doggedly.model.task.suite import SuiteConfig
from doggedly.model.views.changes import ChangedFile
from doggedly.workspace import files
from doggedly.workspace.git import GITLINK, nul_joined, readable
from doggedly.workspace.hub import Hub

MAX_FILE_BYTES = 20_000_000
_STATUSES: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}
_MODES = {"100644": "a plain file", "100755": "executable", "120000": "a symbolic link", GITLINK: "a submodule"}
_GENERATED = re.compile(
    r"(\.lock|\.lockb|-lock\.(json|ya?ml)|npm-shrinkwrap\.json|go\.sum|pylock[^/]*\.toml|\.min\.(js|css)|\.(js|css)\.map"
    r"|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h)|\.generated\.\w+)$|(^|/)(node_modules|vendor|dist)/"
)
_ATTRIBUTE = "linguist-generated"


def changed_files(hub: Hub, start: str, end: str) -> list[ChangedFile]:
    found = list(_listed(hub, start, end, ""))
    marked, suite = _marked_generated(hub, start, [file.path for file in found]), SuiteConfig(command="true")
    for file in found:
        file.generated = marked.get(file.path, bool(_GENERATED.search(file.path)))
        file.test = is_declared(file.path, suite)
    return found


def blob_text(hub: Hub, blob: str | None) -> str:
    if blob is None:
        return ""
    if (size := hub.git.maybe("cat-file", "-s", f"{blob}^{{blob}}")) is None:
        raise InputError(f"run {hub.run} has no file {blob}.")
    if int(size) > MAX_FILE_BYTES:
        raise InputError(f"the file has over {MAX_FILE_BYTES // 10**6} MB. `doggedly diff {hub.run}` prints it.")
    return readable(hub.git.run("cat-file", "blob", blob).stdout)


def file_patch(hub: Hub, old: str | None, new: str | None, context: int = 3) -> str:
    """The hunks between two blobs. With no names in it, no name can be misread."""
    if old and new:
        patch = readable(hub.git.run("diff", "--text", f"--unified={context}", old, new, "--").stdout)
        return patch[patch.find("\n@@ ") + 1 :] if "\n@@ " in patch else ""
    text = blob_text(hub, old or new)
    lines = text.removesuffix("\n").split("\n") if text else []
    header, sign = (f"-1,{len(lines)} +0,0", "-") if old else (f"-0,0 +1,{len(lines)}", "+")
    return "".join([f"@@ {header} @@\n", *(f"{sign}{line}\n" for line in lines)]) if lines else ""


def _listed(hub: Hub, start: str, end: str, folder: str) -> Iterator[ChangedFile]:
    """Git prints a raw entry for each file, and then the counts in the same order."""
    records = iter(hub.git.records("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", start, end, "--"))
    entries, counts = [], []
    for record in records:
        if record.startswith(":"):
            fields = record[1:].split(" ")
            entries.append((fields, [folder + readable(next(records)) for _ in range(1 + ("R" in fields[4]))]))
        else:
            added, removed, path = record.split("\t", 2)
            counts.append((added, removed))
            if not path:  # A rename's two names follow.
                next(records), next(records)
    for ((old_mode, new_mode, old, new, letter), paths), (added, removed) in zip(entries, counts, strict=True):
        inner = list(_listed(hub, old, new, f"{paths[-1]}/")) if old_mode == new_mode == GITLINK else []
        yield from inner or [
            ChangedFile(
                path=paths[-1],
                status=_STATUSES.get(letter[0], "modified"),
                old_path=paths[0] if len(paths) > 1 else None,
                added=int(added.replace("-", "0")),
                removed=int(removed.replace("-", "0")),
                old_blob=old if old_mode not in ("000000", GITLINK) else None,
                new_blob=new if new_mode not in ("000000", GITLINK) else None,
                note=_note(old_mode, new_mode),
                binary=added == "-",
            )
        ]


def _note(old_mode: str, new_mode: str) -> str:
    if GITLINK in (old_mode, new_mode):
        return _MODES[GITLINK]
    is_usual = new_mode in (old_mode, "000000") or (old_mode, new_mode) == ("000000", "100644")
    return "" if is_usual else f"now {_MODES.get(new_mode, new_mode)}"


def _marked_generated(hub: Hub, commit: str, paths: list[str]) -> dict[str, bool]:
    """What `.gitattributes` says. It is read from before the change, so that no change can fold itself."""
    if _ATTRIBUTE not in (hub.git.maybe("cat-file", "blob", f"{commit}:.gitattributes") or ""):
        return {}
    index = files.scratch(hub.folder)
    git = hub.git.using(GIT_INDEX_FILE=index)
    try:
        git.run("read-tree", commit)
        said = git.text("check-attr", "--cached", "--stdin", "-z", _ATTRIBUTE, stdin=nul_joined(paths)).split("\0")
    finally:
        index.unlink(missing_ok=True)
    return {
        path: value in ("set", "true") for path, value in zip(paths, said[2::3], strict=True) if value != "unspecified"
    }
