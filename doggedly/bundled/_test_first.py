"""The strategy of `doggedly fix` and `doggedly feature`: the user's check is seen to fail before code is written."""

from dataclasses import replace

from pydantic import BaseModel

from doggedly.core.checks.suite.harness import concerns_tests
from doggedly.core.checks.verification import commit_message
from doggedly.core.goals.attempts import Rejection
from doggedly.core.text import clip, headline
from doggedly.model.errors import RunFailed
from doggedly.model.payloads.proof import AgentReport
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.strategies import Sequential
from doggedly.model.task.validators import PROTECTED
from doggedly.workflows.primitives import (
    AgentFailed,
    Job,
    Workspace,
    agent,
    ask,
    checkpoint,
    follow,
    is_mock,
    log,
    mark_goal,
    place,
    reject_attempt,
    review,
    run_id,
    show_goals,
    work,
)

ATTEMPTS = 3
RED = Goal(id="g.red", name="Add failing tests")

PLAN = """\
# Your job: plan
Read the code that the request bears on, and change nothing. Answer with a short plan: each behaviour that is asked \
for with the test that will show it, and then the changes to the code."""
WRITE_TESTS = """\
# Your job: tests only
Write tests for the request, where the project keeps its tests and in their style. They must fail on today's code, for \
the reason that the request gives, and pass once it is met. Change no other code: that is the next step.
{checks} will be run on your work, and must fail. If a test that shows this fails already, report `nothing_to_do`. \
If you cannot make one fail, report `blocked` and say what you tried."""
WRITE_CODE = """\
The request has tests, which have been seen to fail ({failure}). Change the code so that they pass and the whole \
request is met. Leave those tests as they are."""


class Config(BaseModel):
    plan: bool = False
    """Whether a planning session comes first."""


class State(BaseModel):
    plan: str | None = None
    plans: int = 0
    advice: list[str] = []
    attempts: int = 0
    allowed: int = ATTEMPTS
    commit: str | None = None
    """Of the last attempt at the tests."""
    objection: str = ""
    questioned: list[str] = []
    """Changed files that do not look like tests, and that the agent has been asked about."""
    report: AgentReport | None = None
    failure: str = ""
    """How the check failed, once it has."""


async def run(state: State, job: Job[Config]) -> None:
    if not _checks(job):
        raise RunFailed('a test must be seen to fail, and no check runs the tests. Add one: --check "pytest -q"')
    while job.config.plan and state.plan is None:
        await _plan(state, job)
        await checkpoint(state)
    show_goals([RED])
    while not state.failure:
        await (_write_tests(state, job) if state.attempts < state.allowed else _consult(state))
        await checkpoint(state)

    description = WRITE_CODE.format(failure=state.failure)
    if state.report and state.report.test_changes:
        description += f"\nOriginal tests were changed for it. Say so in `test_changes`: {state.report.test_changes}"
    green = Goal(id="g.green", name=headline(job.task.prompt), description=description)
    task = job.task.model_copy(update={"goals": [green], "prompt": _request(state, job)})
    await follow(Sequential(), replace(job, task=task), "green")


def _checks(job: Job[Config]) -> dict[str, str]:
    """The commands that run after every session, by their validator's id."""
    return {
        each.id: each.test_command
        for each in job.task.milestone_validators
        if each.test_command and each.runs in (None, "after_every_session") and each.on_fail != "continue"
    }


def _request(state: State, job: Job[Config]) -> str:
    advice = [f"# From the person who asked\n{text}" for text in state.advice]
    return "\n\n".join([job.task.prompt, *([f"# The plan\n{state.plan}"] if state.plan else []), *advice])


async def _plan(state: State, job: Job[Config]) -> None:
    key = f"{place()} plan {state.plans}"
    plan = await agent(f"{_request(state, job)}\n\n{PLAN}", access="read", handoff=True, label="Plan", key=key)
    plan = clip(plan.strip(), 20_000)
    state.plans += 1
    if "plan_review" in job.task.hitl.triggers:
        reply = await ask(
            f"Carry out this plan?\n\n{plan}", key="plan", choices=["approve", "modify", "abort"], once=key
        )
        if reply == "abort":
            raise RunFailed("the plan was turned down" + (f": {reply.text}" if reply.text else ""))
        if reply == "modify":
            state.advice.append(reply.text or "Plan it differently.")
            return
    state.plan = plan


async def _write_tests(state: State, job: Job[Config]) -> None:
    attempt, trial = state.attempts + 1, job.workspace.fork(state.commit)
    checks = " or ".join(f"`{command}`" for command in _checks(job).values())
    prompt = f"{_request(state, job)}\n\n{WRITE_TESTS.format(checks=checks)}"
    prompt += f"\n\n# Your last attempt was not accepted\n{state.objection}" if state.objection else ""
    mark_goal(RED.id, "in_progress", attempt)
    key = f"{place()} red {attempt}"
    trial.report = state.report
    try:
        await work(job, prompt, workspace=trial, key=key, label=RED.title, goal=RED.id, attempt=attempt)
        if trial.report and trial.report.outcome == "blocked":
            state.allowed = attempt
            raise AgentFailed(f"the agent is blocked: {trial.report.summary}")
        await _require_only_tests(state, job, trial)
        failure = "this is a mock run" if is_mock() else await _see_red(job, trial)
    except AgentFailed as objection:
        state.objection = str(objection)
        reject_attempt(RED.id, attempt, trial.commit, Rejection(reason=state.objection), plateau=False)
    else:
        message = commit_message(RED.title, trial.report, run_id())
        await job.workspace.adopt(trial, message=message, squash=True, goal=RED.id)
        log(f"Seen to fail: {failure}")
        mark_goal(RED.id, "done")
        state.failure = failure
    state.attempts, state.commit, state.report = attempt, trial.commit, trial.report


async def _require_only_tests(state: State, job: Job[Config], trial: Workspace) -> None:
    """A name does not always tell a test, so the agent is asked once. Rust has its tests beside the code."""
    suites = [each.suite for each in job.task.milestone_validators if each.suite]
    changed = await trial.changed_since(job.workspace.commit)
    others = [path for path in changed if not (concerns_tests(path, suites) or path.endswith(".rs"))]
    if (new := [path for path in others[:100] if path not in state.questioned]) and not is_mock():
        if not state.questioned:  # The first such question costs no attempt.
            state.allowed += 1
        state.questioned = state.questioned + new
        raise AgentFailed(
            f"this step is for tests, and it changed {', '.join(new)}. Undo that, unless the tests or their data "
            "belong there"
        )


async def _see_red(job: Job[Config], trial: Workspace) -> str:
    """How the checks fail for the new tests. Raises `AgentFailed` if they do not."""
    checks = _checks(job)
    decision = await review(trial)
    failures, before = decision.failures, {}
    for verdict in failures:
        if verdict.gate == PROTECTED:
            raise AgentFailed(f"it {verdict.summary}. {verdict.output}")
    if red := checks.keys() & decision.red:  # They failed before, and only the last work is told how.
        before = {each.gate: each for each in (await review(job.workspace.fork(), last=True)).failures}
        failures = (await review(trial, last=True)).failures
    failures = [verdict for verdict in failures if verdict.gate in checks]
    shown = [verdict for verdict in failures if _fails_anew(verdict, before.get(verdict.gate))]
    cannot_tell = red == checks.keys() and not any(verdict.failing for verdict in failures)
    if red and not shown and (cannot_tell or (trial.report and trial.report.outcome == "nothing_to_do")):
        return f"{_summaries(failures)}, as before this run"
    if not shown:
        raise AgentFailed(f"no test fails that did not fail before: {_summaries(failures) or 'every check passes'}")
    return _summaries(shown)


def _fails_anew(verdict: Verdict, before: Verdict | None) -> bool:
    """A failed set-up has no command, and a suite that fails for a skipped test has a score but no failing test."""
    if before:
        return bool(set(verdict.failing) - set(before.failing))
    return bool(verdict.command and not verdict.needs_person and (verdict.failing or not verdict.score))


def _summaries(verdicts: list[Verdict]) -> str:
    return "; ".join(f"`{verdict.command}`: {verdict.summary}" for verdict in verdicts)


async def _consult(state: State) -> None:
    text = f"The tests were not accepted: {state.objection}"
    if state.report and state.report.summary not in text:
        text += f"\n\nThe agent's last words: {state.report.summary}"
    reply = await ask(text, key=RED.id, choices=["modify", "abort"], commit=state.commit, goal=RED.id)
    if reply == "abort":
        mark_goal(RED.id, "failed")
        raise RunFailed(f"aborted at {RED.id}" + (f": {reply.text}" if reply.text else ""))
    if reply.text:
        state.advice.append(reply.text)
    state.allowed = state.attempts + 1
