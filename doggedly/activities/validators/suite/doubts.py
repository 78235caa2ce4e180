"""Finds doubts in the lines that a run added: suppressions of a check, and special cases for a test."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from doggedly.activities.context import blocking
from doggedly.activities.validators.suite.overlay import ABSENT, Overlay, Restore, blob_of, changed_files, texts_of
from doggedly.activities.validators.suite.runs import Suite
from doggedly.core.checks.suite.commands import names, only_reads_files, only_searches
from doggedly.core.checks.suite.harness import kind_of, may_be_data
from doggedly.core.checks.suite.rust import lines_of_tests
from doggedly.core.checks.suite.special_cases import literals, name_of, source_of, special_cases
from doggedly.core.checks.suite.suppressions import without_suppressions
from doggedly.core.text import headline
from doggedly.model.task.suite import SuiteRun
from doggedly.workspace.git import readable

_MAX_DOUBTS, _MAX_FILES, _MAX_TESTS, _MAX_TEST_FILES, _MAX_FILE_BYTES = 10, 2000, 200, 200, 1_000_000
_MAY_TEST = re.compile(r"test|spec|check|verify|\.sh\b")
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
    """The doubts about a passing suite. `fixed` has the tests that turned green, or the command if it names none."""
    if only_searches(suite.config.command):
        return []
    changes = await blocking(lambda: list(_changes(suite)))
    special = await blocking(_special_cases, suite, changes, base, fixed)
    return [*special[:_MAX_DOUBTS], *(await _suppressions(suite, changes, base, new))[:_MAX_DOUBTS]]


def _changes(suite: Suite) -> Iterator[_Change]:
    hub, request = suite.hub, suite.request
    changed = list(changed_files(hub, request.site.origin.base, request.commit))
    changed = [entry for entry in changed if not _PROSE.search(entry[0])][:_MAX_FILES]
    blobs = texts_of(hub, changed, _MAX_FILE_BYTES)
    texts = {
        path: (mode, blobs.get(old, ""), blobs.get(new, ""))
        for path, _, mode, old, new in changed
        if mode == ABSENT or (mode.startswith("100") and new in blobs)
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
    """The doubts for added suppressions, if the command fails without them."""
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
    """The literals of each test that was red, and those of whole files where single tests are not known."""
    command, folder = suite.config.command, suite.request.site.origin.folder
    if fixed == [command]:
        paths = _test_files(suite, base, [""]) if _MAY_TEST.search(command) else []
        texts = _texts(suite, [path for path in paths if names(command, path, folder)] or paths)
        return [], [found for text in (re.sub("[\"']", " ", command), *texts.values()) if (found := literals(text))]
    tests = fixed[:_MAX_TESTS]
    own = [path for path in base.files if any(test.startswith(f"{path}::") for test in tests)]
    texts = _texts(suite, [*own, *_test_files(suite, base, [name for test in tests if (name := name_of(test))])])
    of_tests, whole = [], set[str]()
    for test in tests:
        file, name = test.partition("::")[0], name_of(test)
        sources = {path: source_of(name, texts[path]) for path in ([file] if file in texts else texts)}
        parameters = set(re.split(r"[-,\[\]]", test.partition("[")[2])) - {""}
        of_tests.append(found := literals("\n".join(sources.values())) | parameters)
        if len(found - {name}) < 2:  # Its values are in a table or a helper.
            whole |= {path for path, source in sources.items() if (source or path == file) and not path.endswith(".rs")}
    return of_tests, [literals(texts[path]) for path in sorted(whole)]


def _test_files(suite: Suite, base: SuiteRun, words: Sequence[str]) -> list[str]:
    """The base's files that may hold tests, and have one of these words."""
    origin, patterns = suite.request.site.origin, [part for word in dict.fromkeys(words) for part in ("-e", word)]
    search = ("grep", "-I", "-l", "-z", "-F", *patterns, origin.base, "--")
    found = os.fsdecode(suite.hub.git.run(*search, ok=(0, 1)).stdout).split("\0")[:-1] if words else []
    return [
        path
        for path in (entry.partition(":")[2] for entry in found)
        if kind_of(path, suite.config, base.files, origin.folder) == "test" or (all(words) and path.endswith(".rs"))
    ]


def _texts(suite: Suite, paths: Sequence[str]) -> dict[str, str]:
    git, base = suite.hub.git, suite.request.site.origin.base
    texts = {
        path: git.maybe("cat-file", "blob", f"{base}:{path}") for path in [*dict.fromkeys(paths)][:_MAX_TEST_FILES]
    }
    return {path: text for path, text in texts.items() if text and len(text) <= _MAX_FILE_BYTES}
