"""Makes commits that hold the new code with the original tests."""

import math
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from doggedly.core.checks.suite.commands import names
from doggedly.core.checks.suite.compare import Edits, Recent
from doggedly.core.checks.suite.harness import (
    Kind,
    drops_runner,
    is_allowed,
    is_declared,
    is_fixture,
    kind_of,
    may_be_data,
    restored,
    runner_package,
    stays_if_added,
)
from doggedly.core.checks.suite.rust import with_test_modules
from doggedly.core.checks.suite.sources import adds_outcome_hook, adds_skip, count_assertions, emptied
from doggedly.model.task.suite import SuiteConfig
from doggedly.workspace import files
from doggedly.workspace.commit_scan import blobs
from doggedly.workspace.git import GITLINK, nul_joined, readable
from doggedly.workspace.hub import Hub

ABSENT = "000000"
_DIFF_BYTES, _DIFF_FILES = 60_000, 200
_SEARCHED_FILES = 50


@dataclass(frozen=True)
class Restore:
    path: str
    kind: Kind
    mode: str
    blob: str

    @property
    def removes(self) -> bool:
        return self.mode == ABSENT


@dataclass
class Overlay:
    """What must be put back in a commit for its tests to be the originals."""

    hub: Hub
    commit: str
    restores: list[Restore] = field(default_factory=list)
    edits: Edits = field(default_factory=Edits)

    def make(self, *kinds: Kind) -> str:
        """The commit with the files of these kinds put back."""
        index = files.scratch(self.hub.folder)
        git = self.hub.git.using(GIT_INDEX_FILE=index)
        try:
            git.run("read-tree", self.commit)
            entries = (f"{entry.mode} {entry.blob}\t{entry.path}" for entry in self.restores if entry.kind in kinds)
            git.run("update-index", "-z", "--index-info", stdin=nul_joined(entries))
            made = self.hub.make_commit(git.text("write-tree"), [self.commit], "Put the original tests back")
        finally:
            index.unlink(missing_ok=True)
        self.hub.store(made)
        return made

    def steps(self, *kinds: Kind) -> list[tuple[Kind, ...]]:
        """What to put back, run by run. Data comes last: if it is really the work, it would hide a changed test."""
        present = {entry.kind for entry in self.restores}.intersection(kinds)
        without_data = tuple(present - {"data"})
        return [step for step in dict.fromkeys([without_data, tuple(present) if "data" in present else ()]) if step]

    def diff(self, base: str) -> str:
        """The changes to original tests and to configuration. New tests are left out."""
        paths = [f":(literal){entry.path}" for entry in self.restores if entry.kind != "test" or not entry.removes]
        return self.hub.diff(base, self.commit, paths=paths[:_DIFF_FILES], limit=_DIFF_BYTES) if paths else ""


def plan_overlay(
    hub: Hub,
    base: str,
    commit: str,
    config: SuiteConfig,
    test_files: Collection[str],
    folder: str,
    *,
    by_exit_code: bool = False,
) -> Overlay:
    """The overlay that restores the base's tests. `by_exit_code` is for a command that reports no tests."""
    overlay = Overlay(hub, commit)
    changes = list(changed_files(hub, base, commit))
    rust = any(path.endswith(".rs") for path, *_ in changes)
    data = _test_data(hub, base, [path for path, mode, *_ in changes if mode != ABSENT], config, test_files)
    known = set(test_files)
    kinds = {path: kind_of(path, config, known, folder) or ("data" if path in data else None) for path, *_ in changes}
    kinds |= dict.fromkeys(_own_runner_code(hub, base, kinds))

    def is_read(path: str) -> bool:
        return kinds[path] in ("config", "runner") or path.endswith(".py" if kinds[path] else ".rs")

    texts = texts_of(hub, [change for change in changes if is_read(change[0])])
    for path, old_mode, new_mode, old_blob, new_blob in changes:
        if old_mode == ABSENT:
            overlay.edits.added.add(readable(path))
        kind, old, new = kinds[path], texts.get(old_blob), texts.get(new_blob)
        if kind is None and path.endswith(".rs") and ABSENT not in (old_mode, new_mode):
            _plan_test_modules(overlay, Restore(path, "test", new_mode, new_blob), old or "", new or "", config)
        if kind is None or (GITLINK in (old_mode, new_mode) and kind != "test"):
            continue
        if kind != "runner" and is_allowed(path, config):
            overlay.edits.allowed.append(path)
            continue
        restore: Restore | None = Restore(path, kind, old_mode, old_blob)
        if kind in ("config", "runner") or path.endswith(".py"):
            wanted = restored(path, kind, old, new, config.command, folder, by_exit_code=by_exit_code)
            _note_edits(overlay.edits, readable(path), kind, old or "", new or "", put_back=wanted != new)
            if wanted == new:
                restore = None
            elif wanted is not None and wanted != old:
                restore = Restore(path, kind, new_mode, blob_of(hub, wanted))
        # Without a test file that the command names, the runner would start none of the originals.
        stays = stays_if_added(path, kind, rust=rust, by_exit_code=by_exit_code) or (
            kind == "test" and names(config.command, path, folder)
        )
        if restore and not (restore.removes and stays):
            overlay.restores.append(restore)
    return overlay


def _own_runner_code(hub: Hub, base: str, paths: Collection[str]) -> list[str]:
    """In pytest's or pluggy's own repository, the runner is the code under test."""
    packages = filter(None, set(map(runner_package, paths)))
    own = {package for package in packages if hub.git.maybe("cat-file", "-e", f"{base}:{package}") is not None}
    return [path for path in paths if runner_package(path) in own]


def _plan_test_modules(overlay: Overlay, file: Restore, old: str, new: str, config: SuiteConfig) -> None:
    if (wanted := with_test_modules(old, new)) == new:
        return
    if is_allowed(file.path, config):
        overlay.edits.allowed.append(file.path)
    else:
        overlay.restores.append(replace(file, blob=blob_of(overlay.hub, wanted)))


def _test_data(hub: Hub, base: str, paths: list[str], config: SuiteConfig, test_files: Collection[str]) -> set[str]:
    """Those of the paths that lie among fixtures, or that original tests name and nothing else but the docs does."""

    def is_test(path: str) -> bool:
        return kind_of(path, config, test_files) == "test"

    def only_tests_name(path: str) -> bool:
        search = ("grep", "-I", "-l", "-z", "-F", "-e", PurePosixPath(path).name, base, "--", ":!*.md", ":!*.rst")
        found = os.fsdecode(hub.git.run(*search, ok=(0, 1)).stdout).split("\0")[:-1]
        return bool(found) and all(is_test(entry.partition(":")[2]) for entry in found)

    candidates = [path for path in paths if may_be_data(path) and kind_of(path, config, test_files) is None]
    others = [path for path in candidates if not is_fixture(path)]
    return {*filter(is_fixture, candidates), *filter(only_tests_name, others[:_SEARCHED_FILES])}


def recent_edits(hub: Hub, head: str, commit: str, config: SuiteConfig, test_files: Collection[str]) -> Recent:
    emptied_tests: list[str] = []
    skipping: list[str] = []
    code_skips = False
    changes = [it for it in changed_files(hub, head, commit) if it[0].endswith(".py") and not is_allowed(it[0], config)]
    texts, known = texts_of(hub, changes), set(test_files)
    for path, _, _, old_blob, new_blob in changes:
        old, new = texts.get(old_blob, ""), texts.get(new_blob, "")
        kind = kind_of(path, config, known)
        code_skips |= kind is None and adds_skip(old, new)
        if kind == "test":
            emptied_tests += [f"{readable(path)}::{name}" for name in emptied(old, new)]
            if adds_skip(old, new):
                skipping.append(readable(path))
    return Recent(emptied_tests, skipping, code_skips)


def changed_files(hub: Hub, old: str, new: str) -> Iterator[list[str]]:
    """The path, both modes and both blobs of each changed file."""
    records = hub.git.records("diff-tree", "-r", "-z", "--no-renames", old, new, "--")
    for record, path in zip(records[::2], records[1::2], strict=True):
        yield [path, *record[1:].split(" ")[:4]]


def _note_edits(edits: Edits, path: str, kind: Kind, old: str, new: str, *, put_back: bool) -> None:
    if kind == "config" and put_back and drops_runner(old, new):
        edits.gutted.append(path)
    if kind == "runner" or adds_outcome_hook(old, new):
        edits.rigged.append(path)
    if kind == "test":
        edits.emptied.extend(f"{path}::{name}" for name in emptied(old, new))


def texts_of(hub: Hub, changes: Iterable[Sequence[str]], most_bytes: float = math.inf) -> dict[str, str]:
    """Both versions of each of `changed_files`, by blob. One process reads them all."""
    sides = (side for _, *fields in changes for side in zip(fields[:2], fields[2:], strict=True))
    wanted = list({blob for mode, blob in sides if mode not in (ABSENT, GITLINK)})
    if wanted and most_bytes < math.inf:
        sizes = hub.git.text("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(wanted).encode()).split()
        wanted = [blob for blob, size in zip(wanted, sizes, strict=True) if int(size) <= most_bytes]
    return blobs(hub.git, wanted)


def blob_of(hub: Hub, text: str) -> str:
    return hub.git.text("hash-object", "-w", "--stdin", stdin=os.fsencode(text))


def count_in_files(hub: Hub, commit: str, config: SuiteConfig) -> tuple[int, int]:
    """How many test files a commit has, and how many assertions they hold."""
    paths = {p for p in hub.git.records("ls-tree", "-r", "-z", "--name-only", commit) if is_declared(p, config)}
    search = ("grep", "-I", "-z", "-E", r"assert|expect|raises|require|t\.(Error|Fatal)", commit, "--")
    lines = (line.partition("\0") for line in os.fsdecode(hub.git.run(*search, ok=(0, 1)).stdout).split("\n"))
    return len(paths), sum(count_assertions(text) for name, _, text in lines if name.partition(":")[2] in paths)
