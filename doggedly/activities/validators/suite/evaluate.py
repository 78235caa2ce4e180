"""Gathers the runs that a suite is judged by: the commit's own, the base's, the head's, and the original tests'."""

from doggedly.activities.context import blocking
from doggedly.activities.environments.local import Finished
from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.validators.command import verdict_of
from doggedly.activities.validators.suite.evidence import with_evidence
from doggedly.activities.validators.suite.execute import run_suite
from doggedly.activities.validators.suite.overlay import plan_overlay, recent_edits
from doggedly.activities.validators.suite.runs import Suite
from doggedly.core.checks.suite.commands import expects_no_pass, may_start, only_searches
from doggedly.core.checks.suite.compare import Evidence, Finding, compare, with_names_of
from doggedly.core.checks.suite.harness import in_folder
from doggedly.core.checks.suite.known import why_not_allowed
from doggedly.core.checks.suite.merging import RUNS_TESTS
from doggedly.core.checks.suite.verdict import by_exit_code, decide
from doggedly.core.text import clip
from doggedly.model.errors import SetupError
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.suite import SuiteConfig, SuiteRun
from doggedly.model.task.validators import SuiteValidator


async def judge_suite(lease: LaneLease, gate: Gate, validator: SuiteValidator, request: CheckRequest) -> Verdict:
    """Judges the suite test by test. The lane may be left at another commit."""
    written, folder = validator.config, request.site.origin.folder
    config = in_folder(written, folder, (lease.path / (written.test_dir or "")).is_dir())
    suite = Suite(lease, config, request)
    verdict = await _judge(suite, gate)
    return await with_evidence(suite, verdict) if gate.prove and verdict.passed else verdict


async def _judge(suite: Suite, gate: Gate) -> Verdict:
    config, request = suite.config, suite.request
    commit, origin, folder = request.commit, gate.base or request.site.origin.base, request.site.origin.folder

    earlier = await suite.recall(commit)
    new, done = await run_suite(suite.lease, config, probe=request.stage != "attempt")
    await suite.keep(commit, new)
    plain = verdict_of(gate.id, commit, config.command, done)
    if request.stage == "baseline" and not plain.missing_program and (why := why_not_allowed(gate.id, config, new)):
        raise SetupError(f"{why}\nIt printed:\n{clip(plain.output, 2000)}" if plain.output else why)
    if config.exit_code_fallback and (only_searches(config.command) or expects_no_pass(config.command, new)):
        return by_exit_code(plain, await suite.shortfalls(None, done), (), None, "")

    # A plain command is not run on the base only to learn that it reports no tests there either.
    may_be_silenced = plain.passed and (gate.prove or RUNS_TESTS.search(config.command))
    is_plain = config.exit_code_fallback and not (new.reported or may_be_silenced)
    base = (await suite.recall(origin) or SuiteRun(code=1)) if is_plain else await suite.results(origin)
    overlay = await blocking(plan_overlay, suite.hub, origin, commit, config, base.files, folder)
    if config.exit_code_fallback and not await suite.has_tests(overlay, base, new):
        return await _by_exit_code(suite, plain, done, origin)
    if base.opaque and base.code == 0 and request.stage == "baseline":
        raise SetupError(_no_report(gate.id, config))

    base, head = await suite.results(origin), await suite.results(request.head or origin)
    new, done = await suite.settle(commit, new, done, head, *filter(None, [earlier]))
    originals = await suite.originals(overlay, base, new)
    recent = await blocking(recent_edits, suite.hub, request.head or origin, commit, config, head.files)
    head = with_names_of(base, head, await blocking(suite.hub.changed, origin, request.head or origin))
    new = with_names_of(head, new, await blocking(suite.hub.changed, request.head or origin, commit))
    sides = (head, await suite.results(request.site.origin.base)) if gate.base_is_merge else ()
    originals_named = originals and with_names_of(base, originals, ())
    evidence = Evidence(base, head, new, originals_named, overlay.edits, recent, sides)
    findings = compare(evidence, config)
    if not findings and new.code == 0 and originals and await suite.needs_new_config(overlay, originals):
        findings = [Finding("changed", "failing with the original configuration", config.command)]
    short = await suite.shortfalls(new, done)
    diff = await blocking(overlay.diff, origin) if findings else ""
    plain = verdict_of(gate.id, commit, config.command, done)
    return decide(plain, evidence, findings, short, diff, allow_failing=config.allow_failing)


async def _by_exit_code(suite: Suite, plain: Verdict, done: Finished, origin: str) -> Verdict:
    config, folder = suite.config, suite.request.site.origin.folder
    overlay = await blocking(plan_overlay, suite.hub, origin, plain.commit, config, (), folder, by_exit_code=True)
    gutted = [path for path in overlay.edits.gutted if may_start(config.command, path)]
    failure = await suite.failure_as_written(overlay) if plain.passed and not gutted else None
    diff = await blocking(overlay.diff, origin) if gutted or failure else ""
    return by_exit_code(plain, await suite.shortfalls(None, done), gutted, failure.output if failure else None, diff)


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
