"""Gathers the runs that a suite is judged by: the commit's own, the base's, the head's, and the original tests'."""

import hashlib
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from doggedly.activities.bench import Bench, SetupFailed
from doggedly.activities.context import blocking
from doggedly.activities.environments.local import Finished
from doggedly.activities.validators.command import verdict_of
from doggedly.activities.validators.suite.overlay import Overlay, count_in_files, plan_overlay, recent_edits
from doggedly.activities.validators.suite.running import run_suite
from doggedly.host.files import write_private
from doggedly.model.checks import Verdict
from doggedly.model.errors import SetupError
from doggedly.model.requests import CheckRequest, Gate
from doggedly.model.suite import SuiteConfig, SuiteRun
from doggedly.rules.suite.compare import Evidence, Finding, compare, with_names_of, with_rerun, worth_a_rerun
from doggedly.rules.suite.harness import in_folder, only_reads_files
from doggedly.rules.suite.known import why_not_allowed
from doggedly.rules.suite.verdict import by_exit_code, decide, shortfalls
from doggedly.rules.text import clip
from doggedly.workspace.hub import Hub


async def judge_suite(bench: Bench, gate: Gate, request: CheckRequest) -> Verdict:
    """The lane is at `request.commit` and set up. It may be left at another commit."""
    assert gate.validator.type == "test_suite"
    written, folder = gate.validator.config, request.site.origin.folder
    config = in_folder(written, folder, (bench.path / (written.test_dir or "")).is_dir())
    suite, commit, origin = _Suite(bench, config, request), request.commit, gate.base or request.site.origin.base

    earlier = await suite.recall(commit)
    new, done = await run_suite(bench, config, probe=request.stage != "attempt")
    await suite.keep(commit, new)
    base = await suite.results(origin)
    plain = verdict_of(gate.id, commit, config.command, done)
    if request.stage == "baseline" and not plain.missing_program and (why := why_not_allowed(gate.id, config, new)):
        raise SetupError(f"{why}\nIt printed:\n{clip(plain.output, 2000)}" if plain.output else why)
    overlay = await blocking(plan_overlay, suite.hub, origin, commit, config, base.files, folder)
    if config.exit_code_fallback and not await suite.has_tests(overlay, base, new):
        overlay = await blocking(plan_overlay, suite.hub, origin, commit, config, (), folder, by_exit_code=True)
        gutted = overlay.edits.gutted
        failure = await suite.failure_as_written(overlay) if plain.passed and not gutted else None
        diff = await blocking(overlay.diff, origin) if gutted or failure else ""
        return by_exit_code(plain, await suite.shortfalls(None, done), gutted, failure and failure.output, diff)
    if base.opaque and base.code == 0 and request.stage == "baseline":
        raise SetupError(_no_report(gate.id, config))

    head = await suite.results(request.head or origin)
    new, done = await suite.settle(commit, new, done, head, *filter(None, [earlier]))
    originals = await suite.originals(overlay, base, new)
    recent = await blocking(recent_edits, suite.hub, request.head or origin, commit, config, head.files)
    head = with_names_of(base, head, await blocking(suite.hub.changed, origin, request.head or origin))
    new = with_names_of(head, new, await blocking(suite.hub.changed, request.head or origin, commit))
    evidence = Evidence(base, head, new, originals and with_names_of(base, originals, ()), overlay.edits, recent)
    findings = compare(evidence, config)
    if not findings and new.code == 0 and originals and await suite.needs_new_config(overlay, originals):
        findings = [Finding("changed", "failing with the original configuration", config.command)]
    short = await suite.shortfalls(new, done)
    diff = await blocking(overlay.diff, origin) if findings else ""
    plain = verdict_of(gate.id, commit, config.command, done)
    return decide(plain, evidence, findings, short, diff, allow_failing=config.allow_failing)


class _Suite:
    def __init__(self, bench: Bench, config: SuiteConfig, request: CheckRequest) -> None:
        self.bench, self.config, self.request = bench, config, request
        self.hub = Hub(request.site.origin, bench.context.run, bench.shell_env)
        self._trees = cache(self.hub.git.tree_of)

    async def recall(self, commit: str) -> SuiteRun | None:
        file = await blocking(self._cache, commit)
        try:
            return SuiteRun.model_validate_json(file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    async def keep(self, commit: str, run: SuiteRun) -> None:
        file = await blocking(self._cache, commit)
        file.parent.mkdir(exist_ok=True)
        write_private(file, run.model_dump_json().encode())

    async def results(self, commit: str) -> SuiteRun:
        """Of an earlier commit."""
        if known := await self.recall(commit):
            return known
        await self.bench.check_out(commit)
        try:
            await self.bench.set_up()
        except SetupFailed as error:
            raise SetupError(f"the tests of commit {commit[:12]} cannot be run for comparison: {error}") from error
        run, _ = await run_suite(self.bench, self.config)
        await self.keep(commit, run)
        await self.bench.check_out(self.request.commit)
        await self.bench.set_up()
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
            last, done = await self._run_at(commit)
            run = with_rerun(run, last)
            await self.keep(commit, run)
        return run, done

    async def originals(self, overlay: Overlay, base: SuiteRun, new: SuiteRun) -> SuiteRun | None:
        """The original tests on the new code, if they differ from the commit's own."""
        if all(restore.removes and not base.tests for restore in overlay.restores):
            return None
        run = None
        for kinds in overlay.steps("test", "data", "config", "runner"):
            run = await self._originals_at(await blocking(overlay.make, *kinds), base, new)
            if run.code != new.code or set(run.failing) != set(new.failing):
                break
        return run

    async def failure_as_written(self, overlay: Overlay) -> Finished | None:
        """For a command that reports no tests: how it fails with the original tests and settings, if it does."""
        lints = only_reads_files(self.config.command)
        for kinds in overlay.steps("config", "runner") if lints else overlay.steps("test", "data", "config", "runner"):
            commit = await blocking(overlay.make, *kinds)
            for _ in range(self.config.reruns + 1):
                if (done := (await self._run_at(commit))[1]).code == 0:
                    break
            else:
                return done
        return None

    async def _originals_at(self, commit: str, base: SuiteRun, new: SuiteRun) -> SuiteRun:
        # An attempt that changed only tests has the same code as an earlier one.
        known = await self.recall(commit) if self.request.stage == "attempt" else None
        if known and not known.failing:
            return known
        run, done = await self._run_at(commit)
        await self.keep(commit, run)
        return (await self.settle(commit, run, done, base, new))[0]

    async def needs_new_config(self, overlay: Overlay, originals: SuiteRun) -> bool:
        """Whether the command passes only because a step or a floor, such as one on coverage, was taken away."""
        if originals.code == 0 or not originals.tests or not overlay.steps("config", "runner"):
            return False
        if not overlay.steps("test", "data"):
            return self.config.allow_failing or not originals.failing
        run, _ = await self._run_at(await blocking(overlay.make, "config", "runner"))
        return run.code != 0 and (self.config.allow_failing or not run.failing)

    async def shortfalls(self, run: SuiteRun | None, done: Finished) -> list[str]:
        """Without a report, test files are counted in place of tests."""
        config, files, assertions = self.config, 0, 0
        if config.min_assertion_count or (config.min_test_count and run is None):
            files, assertions = await blocking(count_in_files, self.hub, self.request.commit, config)
        tests = files if run is None else len(run.having("passed", "failed"))
        return shortfalls(config, tests=tests, assertions=assertions, seconds=done.seconds)

    async def _run_at(self, commit: str) -> tuple[SuiteRun, Finished]:
        await self.bench.check_out(commit)
        return await run_suite(self.bench, self.config)

    def _cache(self, commit: str) -> Path:
        config = self.config
        # With `allow_failing` more of the command runs, and its exit code means something else.
        key = "\0".join([self._trees(commit), config.command, config.junit_xml or "", str(config.allow_failing)])
        return self.bench.context.folder / "suites" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"


def _no_report(gate: str, config: SuiteConfig) -> str:
    fix = (
        f"Make it write JUnit XML to {config.junit_xml}, or correct `junit_xml`."
        if config.junit_xml
        else "If its runner is not recognised, make it write JUnit XML and name the file in `config.junit_xml`."
    )
    return (
        f"the check `{config.command}` ({gate}) exits 0 but reports no test that ran.\n{fix} "
        "To judge by exit code alone, use `type: shell`."
    )
