"""Runs a suite on the commits that a verdict needs, and caches the results by git tree."""

import hashlib
from pathlib import Path

from pydantic import ValidationError

from doggedly.activities.context import blocking
from doggedly.activities.environments.local import Finished
from doggedly.activities.lanes.lease import LaneLease, SetupFailed
from doggedly.activities.validators.extra_lanes import second_lane
from doggedly.activities.validators.suite.execute import run_suite
from doggedly.activities.validators.suite.overlay import Overlay, count_in_files
from doggedly.core.checks.suite.commands import only_reads_files
from doggedly.core.checks.suite.compare import with_rerun, worth_a_rerun
from doggedly.core.checks.suite.verdict import shortfalls
from doggedly.host.files import write_private
from doggedly.model.errors import SetupError
from doggedly.model.payloads.requests import EARLIER_LANE, CheckRequest
from doggedly.model.task.suite import SuiteConfig, SuiteRun
from doggedly.workspace.hub import Hub


class Suite:
    def __init__(self, lease: LaneLease, config: SuiteConfig, request: CheckRequest) -> None:
        self.lease, self.config, self.request = lease, config, request
        self.hub = Hub(request.site.origin, lease.context.run, lease.shell_env)

    async def recall(self, commit: str) -> SuiteRun | None:
        file = await blocking(self._cache, commit)
        try:
            return SuiteRun.model_validate_json(file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    async def keep(self, commit: str, run: SuiteRun) -> None:
        file = await blocking(self._cache, commit)
        file.parent.mkdir(exist_ok=True)
        write_private(file, run.model_dump_json().encode(), durable=False)

    async def results(self, commit: str) -> SuiteRun:
        """The run of a commit that the work is compared with."""
        try:
            return await self.earlier(commit)
        except SetupFailed as error:
            if self.config.exit_code_fallback and commit != self.request.site.origin.base:
                return SuiteRun(code=1)  # The work may be what repairs the set-up.
            raise SetupError(f"the tests of commit {commit[:12]} cannot be run for comparison: {error}") from error

    async def earlier(self, commit: str) -> SuiteRun:
        """The run of a commit with earlier code, from the cache or a second lane. Raises `SetupFailed`."""
        if known := await self.recall(commit):
            return known
        hidden = bool(self.config.hidden_files)
        lane = f"{EARLIER_LANE}-hidden" if hidden else EARLIER_LANE
        async with second_lane(self.lease, self.request, lane, discard=hidden) as lease:
            await lease.check_out(commit)
            await lease.set_up()
            run, _ = await run_suite(lease, self.config)
        await self.keep(commit, run)
        return run

    async def has_tests(self, overlay: Overlay, base: SuiteRun, new: SuiteRun) -> bool:
        """Whether the command reports tests. On the base commit, a step before them may have failed."""
        head = await self.recall(self.request.head) if self.request.head else None
        if not base.opaque or not new.opaque or (head and not head.opaque):
            return True
        if base.code == 0 or new.code != 0:
            return False
        if not new.reported and all(entry.removes or entry.kind == "test" for entry in overlay.restores):
            return False
        originals = await self.originals(overlay, base, new)
        return bool(originals and not originals.opaque)

    async def settle(self, commit: str, run: SuiteRun, done: Finished, *green: SuiteRun) -> tuple[SuiteRun, Finished]:
        """Repeats a run while a test fails that was green."""
        last = run
        for _ in range(self.config.reruns):
            if not worth_a_rerun(last, *green):
                break
            last, done = await self.run_at(commit)
            run = with_rerun(run, last)
            await self.keep(commit, run)
        return run, done

    async def originals(self, overlay: Overlay, base: SuiteRun, new: SuiteRun) -> SuiteRun | None:
        """The original tests on the new code, if they differ from the commit's own."""
        if all(restore.removes and not base.tests for restore in overlay.restores):
            return None
        run = None
        for kinds in overlay.steps("test", "data", "config", "runner"):
            run = await self.originals_at(await blocking(overlay.make, *kinds), base, new)
            if run.code != new.code or set(run.failing) != set(new.failing):
                break
        return run

    async def failure_as_written(self, overlay: Overlay) -> Finished | None:
        """For a command that reports no tests: how it fails with the original tests and settings, if it does."""
        lints = only_reads_files(self.config.command)
        for kinds in overlay.steps("config", "runner") if lints else overlay.steps("test", "data", "config", "runner"):
            commit = await blocking(overlay.make, *kinds)
            for _ in range(self.config.reruns + 1):
                if (done := (await self.run_at(commit))[1]).code == 0:
                    break
            else:
                return done
        return None

    async def originals_at(self, commit: str, base: SuiteRun, new: SuiteRun, *, reuse: bool = False) -> SuiteRun:
        # An attempt that changed only tests has the same code as an earlier one.
        known = await self.recall(commit) if reuse or self.request.stage == "attempt" else None
        if known and not known.failing:
            return known
        run, done = await self.run_at(commit)
        await self.keep(commit, run)
        return (await self.settle(commit, run, done, base, new))[0]

    async def needs_new_config(self, overlay: Overlay, originals: SuiteRun) -> bool:
        """Whether the command passes only because a step or a floor, such as one on coverage, was taken away."""
        if originals.code == 0 or not originals.tests or not overlay.steps("config", "runner"):
            return False
        if not overlay.steps("test", "data"):
            return self.config.allow_failing or not originals.failing
        run, _ = await self.run_at(await blocking(overlay.make, "config", "runner"))
        return run.code != 0 and (self.config.allow_failing or not run.failing)

    async def shortfalls(self, run: SuiteRun | None, done: Finished) -> list[str]:
        """The `min_*` settings that are not met. Without a report, test files are counted in place of tests."""
        config = self.config
        files = assertions = 0
        if config.min_assertion_count or (config.min_test_count and run is None):
            files, assertions = await blocking(count_in_files, self.hub, self.request.commit, config)
        tests = files if run is None else len(run.having("passed", "failed"))
        return shortfalls(config, tests=tests, assertions=assertions, seconds=done.seconds)

    async def run_at(self, commit: str) -> tuple[SuiteRun, Finished]:
        await self.lease.check_out(commit)
        return await run_suite(self.lease, self.config)

    def _cache(self, commit: str) -> Path:
        config = self.config
        # With `allow_failing` more of the command runs, and its exit code means something else.
        key = "\0".join(
            [self.hub.git.tree_of(commit), config.command, config.junit_xml or "", str(config.allow_failing)]
        )
        key += config.hidden_files or ""
        return self.lease.context.folder / "suites" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
