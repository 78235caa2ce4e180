"""The evidence of a passing suite: the tests that were fixed or added since the run's base commit."""

import re
from contextlib import suppress
from dataclasses import replace

from doggedly.activities.context import blocking
from doggedly.activities.lanes.lease import SetupFailed
from doggedly.activities.validators.suite.doubts import find_doubts
from doggedly.activities.validators.suite.overlay import (
    ABSENT,
    Overlay,
    Restore,
    blob_of,
    changed_files,
    plan_overlay,
    texts_of,
)
from doggedly.activities.validators.suite.runs import Suite
from doggedly.core.checks.suite.commands import names, only_reads_files, only_searches
from doggedly.core.checks.suite.compare import with_names_of
from doggedly.core.checks.suite.evidence import added_tests, failing_without_the_work, fixed_tests
from doggedly.core.checks.suite.harness import is_code, kind_of
from doggedly.core.checks.suite.rust import with_all_test_modules
from doggedly.core.text import headline
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.suite import SuiteRun
from doggedly.workspace.git import readable

_LISTED, _NAME_CHARS = 20, 300
_CHECKING_SCRIPT = re.compile(r"(^|/)(run_?)?(test|check|verify|smoke)[^/]*$")


async def with_evidence(suite: Suite, verdict: Verdict) -> Verdict:
    start, commit = suite.request.site.origin.base, suite.request.commit
    changed = await blocking(suite.hub.changed, start, commit)
    new = await suite.recall(commit)
    if not (changed and new):
        return verdict
    try:
        base = await suite.earlier(start)
    except SetupFailed:
        return verdict
    proof = _Proof(suite, base, with_names_of(base, new, changed), by_exit_code=verdict.by_exit_code)
    fixed = await proof.fixed()
    found = {"fixed": fixed, "new_tests": [] if fixed else await proof.new_tests()}
    update = {key: [headline(test, _NAME_CHARS) for test in tests[:_LISTED]] for key, tests in found.items()}
    return verdict.model_copy(update=update | {"doubts": await find_doubts(suite, base, new, fixed)})


class _Proof:
    def __init__(self, suite: Suite, base: SuiteRun, new: SuiteRun, *, by_exit_code: bool) -> None:
        self.suite, self.base, self.new, self.by_exit_code = suite, base, new, by_exit_code
        self.start, self.folder = suite.request.site.origin.base, suite.request.site.origin.folder
        self.command = suite.config.command
        self.test_files = {*base.files, *new.files}

    async def fixed(self) -> list[str]:
        base = self.base
        if base.code == 0 and (self.by_exit_code or not base.failing):
            return []
        as_written = with_names_of(base, await self._as_written(), ())
        if not self.by_exit_code and (tests := fixed_tests(base, as_written, self.new)):
            return tests
        # With no test left, the base was red only for the lack of those that the run added.
        is_green = as_written.code == 0 and (self.by_exit_code or bool(as_written.having("passed")))
        return [self.command] if base.code != 0 and is_green and not as_written.flaky else []

    async def new_tests(self) -> list[str]:
        if not self.by_exit_code:
            added = added_tests(self.base, self.new)
        else:
            files = [] if only_reads_files(self.command) else await blocking(self._added_files)
            named = [path for path in files if names(self.command, path, self.folder)]
            added = list(map(readable, named or (files if self.base.code == 0 else [])))
        if added and (overlay := await blocking(self._old_code)).restores:
            with suppress(SetupFailed):
                run = await self.suite.earlier(await blocking(overlay.make, "test"))
                return (added if run.code else []) if self.by_exit_code else failing_without_the_work(added, run)
        return []

    async def _as_written(self) -> SuiteRun:
        """The run of the base's tests and settings on the new code, whatever changes to them were allowed since."""
        if only_searches(self.command):
            return self.new
        overlay = await blocking(self._originals)
        lints = self.by_exit_code and only_reads_files(self.command)
        if not (steps := overlay.steps(*(() if lints else ("test", "data")), "config", "runner")):
            return self.new
        return await self.suite.originals_at(await blocking(overlay.make, *steps[-1]), self.base, self.new, reuse=True)

    def _originals(self) -> Overlay:
        suite, commit = self.suite, self.suite.request.commit
        config = suite.config.model_copy(update={"allow_test_changes": False})
        files = self.base.files
        overlay = plan_overlay(
            suite.hub, self.start, commit, config, files, self.folder, by_exit_code=self.by_exit_code
        )
        staying = (path for path in self._added_files() if self.by_exit_code or names(self.command, path, self.folder))
        overlay.restores += [Restore(path, "test", ABSENT, "0" * len(commit)) for path in staying]
        return overlay

    def _added_files(self) -> list[str]:
        changes = changed_files(self.suite.hub, self.start, self.suite.request.commit)
        return [path for path, old_mode, *_ in changes if old_mode == ABSENT and self._is_test(path)]

    def _is_test(self, path: str) -> bool:
        kind = kind_of(path, self.suite.config, self.test_files, self.folder)
        return kind == "test" or bool(names(self.command, path, self.folder) and _CHECKING_SCRIPT.search(path))

    def _old_code(self) -> Overlay:
        """The commit's tests, settings and dependencies, with the base's code."""
        suite = self.suite
        overlay = Overlay(suite.hub, suite.request.commit)
        changes = list(changed_files(suite.hub, self.start, overlay.commit))
        texts = texts_of(suite.hub, [change for change in changes if change[0].endswith(".rs")])
        for path, old_mode, new_mode, old_blob, new_blob in changes:
            if self._is_test(path) or not is_code(path):
                continue
            restore = Restore(path, "test", old_mode, old_blob)
            if path.endswith(".rs") and ABSENT not in (old_mode, new_mode):
                old, new = texts.get(old_blob, ""), texts.get(new_blob, "")
                restore = replace(restore, blob=blob_of(suite.hub, with_all_test_modules(new, old)))
            overlay.restores.append(restore)
        return overlay
