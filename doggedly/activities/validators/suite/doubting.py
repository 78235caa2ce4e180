"""Looks through the lines that a run added for what a reader should see before a pass is believed."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from doggedly.activities.context import blocking
from doggedly.activities.validators.suite.overlay import ABSENT, Overlay, Restore, blob_of, changed_files, text_of
from doggedly.activities.validators.suite.runs import Suite
from doggedly.model.suite import SuiteRun
from doggedly.rules.suite.commands import names, only_reads_files, only_searches
from doggedly.rules.suite.harness import kind_of, may_be_data
from doggedly.rules.suite.rust import lines_of_tests
from doggedly.rules.suite.special_cases import literals, name_of, source_of, special_cases
from doggedly.rules.suite.suppressions import without_suppressions
from doggedly.rules.text import headline
from doggedly.workspace.git import readable

_MAX_DOUBTS, _MAX_FILES, _MAX_TESTS, _MAX_TEST_FILES, _MAX_FILE_BYTES = 10, 2000, 200, 200, 1_000_000
_PROSE = re.compile(r"\.(md|mdx|rst|adoc|txt|lock|svg|map|min\.js)$")


@dataclass(frozen=True)
class _Change:
    path: str
    mode: str
    old: str
    new: str
    added: set[int]
    """The numbers of the lines that are new, and were not just moved or indented."""

    def doubt(self, number: int, why: str) -> str:
        line = self.new.split("\n")[number - 1].strip()
        return f"{headline(readable(self.path), 120)}:{number} {why}: {headline(readable(line), 160)}"


async def find_doubts(suite: Suite, base: SuiteRun, new: SuiteRun, fixed: Sequence[str]) -> list[str]:
    """`fixed` has the tests that turned green, or the command if it names none."""
    if only_searches(suite.config.command):
        return []
    changes = await blocking(lambda: list(_changes(suite)))
    special = await blocking(_special_cases, suite, changes, base, fixed)
    return [*special[:_MAX_DOUBTS], *(await _suppressions(suite, changes, base, new))[:_MAX_DOUBTS]]


def _changes(suite: Suite) -> Iterator[_Change]:
    hub, request = suite.hub, suite.request
    changed = list(changed_files(hub, request.site.origin.base, request.commit))
    texts = {
        path: (mode, text_of(hub, old_mode, old) or "", text_of(hub, mode, new) or "")
        for path, old_mode, mode, old, new in [entry for entry in changed if not _PROSE.search(entry[0])][:_MAX_FILES]
        if mode == ABSENT or (mode.startswith("100") and int(hub.git.text("cat-file", "-s", new)) <= _MAX_FILE_BYTES)
    }
    removed = set[str]().union(*(_lines(old) - _lines(new) for _, old, new in texts.values()))
    for path, (mode, old, new) in texts.items():
        lines = [line.strip() for line in new.split("\n")]
        more = Counter(lines) - Counter(line.strip() for line in old.split("\n"))
        # Of equal lines any may be the new one.
        added = {number for number, line in enumerate(lines, 1) if line and line in more and line not in removed}
        if added and "\0" not in new:
            yield _Change(path, mode, old, new, added)


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")}


async def _suppressions(suite: Suite, changes: Sequence[_Change], base: SuiteRun, new: SuiteRun) -> list[str]:
    """The added ones, if the command fails without them."""
    overlay, doubts = Overlay(suite.hub, suite.request.commit), dict[str, list[str]]()
    for change in changes:
        text, numbers = await blocking(
            without_suppressions, change.path, change.new, change.added, casts=base.code != 0
        )
        if numbers:
            blob = await blocking(blob_of, suite.hub, text)
            overlay.restores.append(Restore(change.path, "config", change.mode, blob))
            doubts[change.path] = [change.doubt(number, "silences a check that fails without it") for number in numbers]
    if not doubts:
        return []
    commit = await blocking(overlay.make, "config")
    run, done = await suite.run_at(commit)
    run, done = await suite.settle(commit, run, done, new)
    if run.code == 0 and len(run.failing) <= len(new.failing):
        return []
    blamed = [path for path in doubts if PurePosixPath(path).name in done.output]
    return [doubt for path in blamed or doubts for doubt in doubts[path]]


def _special_cases(suite: Suite, changes: Sequence[_Change], base: SuiteRun, fixed: Sequence[str]) -> list[str]:
    config, folder = suite.config, suite.request.site.origin.folder
    code = [c for c in changes if kind_of(c.path, config, base.files, folder) is None and not may_be_data(c.path)]
    if not (code and fixed) or only_reads_files(config.command):
        return []
    of_tests, of_files = _literals(suite, base, fixed)
    if not (of_tests or of_files):
        return []
    doubts = []
    for change in code:
        added = change.added - (lines_of_tests(change.new) if change.path.endswith(".rs") else set())
        found = special_cases(change.new, added, change.old, of_tests, of_files)
        doubts += [change.doubt(number, how) for number, how in found]
    return doubts


def _literals(suite: Suite, base: SuiteRun, fixed: Sequence[str]) -> tuple[list[set[str]], list[set[str]]]:
    """Those of each test that was red, and those of whole files where a test cannot be found in its source."""
    git, config, origin = suite.hub.git, suite.config, suite.request.site.origin
    tests = [test for test in fixed[:_MAX_TESTS] if test != config.command]
    patterns = [part for name in dict.fromkeys(filter(None, map(name_of, tests))) for part in ("-e", name)]
    search = ("grep", "-I", "-l", "-z", "-F", *(patterns or ("-e", "")), origin.base, "--")
    paths = [entry.partition(":")[2] for entry in os.fsdecode(git.run(*search, ok=(0, 1)).stdout).split("\0")[:-1]]
    named = [path for path in paths if names(config.command, path, origin.folder)]
    paths = [
        path
        for path in paths
        if kind_of(path, config, base.files, origin.folder) == "test" or (tests and path.endswith(".rs"))
    ]
    own = [path for path in base.files if any(test.startswith(f"{path}::") for test in tests)]
    wanted = [
        *dict.fromkeys([*own, *paths] if tests else [path for path in paths if path in named] or [*named, *paths])
    ]
    texts = {path: git.maybe("cat-file", "blob", f"{origin.base}:{path}") or "" for path in wanted[:_MAX_TEST_FILES]}
    texts = {path: text for path, text in texts.items() if len(text) <= _MAX_FILE_BYTES}
    of_tests, whole = [], set() if tests else set(texts)
    for test in tests:
        file = test.partition("::")[0]
        source = "\n".join(source_of(name_of(test), texts[path]) for path in ([file] if file in texts else texts))
        parameters = set(re.split(r"[-,\[\]]", test.partition("[")[2]))
        of_tests.append(found := literals(source) | parameters - {""})
        if len(found - {name_of(test)}) < 2:  # Its values are in a table or a helper.
            whole |= {file} & texts.keys()
    return of_tests, [literals(texts[path]) for path in sorted(whole)]
