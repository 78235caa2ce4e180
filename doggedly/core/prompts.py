"""The prompts for agents, and the texts of questions to a person."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2

from doggedly.core.checks.ratchet import gate_name
from doggedly.core.goals.attempts import GoalProgress, Rejection
from doggedly.core.prompt_templates import TEMPLATES
from doggedly.core.setup.advice import test_names
from doggedly.core.text import clip, headline
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.validators import Protection, Validator

RESUMED = (
    "Your session was interrupted, and is now carried on. Your files are as you left them, but commands that were "
    "running have been ended. Check where you were and finish the work. If you are to submit a result, submit it again."
)
NOBODY = "Nobody is there to answer. Decide for yourself, and note the decision."
RESTARTED = (
    "You gave no sign of life for a long time, so you were restarted. Your files are as you left them. "
    "Avoid whatever hung, and finish the work."
)
CARRIED_OVER = (
    "An earlier session began this work and did not finish it. Whatever it changed is in your folder: go on from there."
)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.DictLoader(TEMPLATES)
    environment = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters.update(clip=clip, fenced=fenced, gate_name=gate_name)
    environment.filters.update(requirement=requirement, test_names=test_names)
    environment.globals["output_limit"] = 20_000
    return environment


def fenced(output: str) -> str:
    """A code block that nothing in the output can close."""
    fence = "`" * max((len(run) + 1 for run in re.findall("`{3,}", output)), default=3)
    return f"{fence}\n{output.rstrip()}\n{fence}"


def requirement(validator: Validator | Protection, last: bool) -> str:
    """What a gate asks of the work, as a sentence."""
    if validator.hidden_files:
        wanted = "tests that you cannot see must pass. You will hear only whether they do"
    else:
        wanted = validator.requirement()
    if validator.on_fail == "continue":
        return f"{validator.id}: {wanted}. This is only advice, and a failure rejects nothing."
    if last or validator.runs:
        return f"{validator.id}: {wanted}."
    return f"{validator.id}: by the end of the whole task, {wanted}. Until then, what passes must go on passing."


def _render(name: str, **values: Any) -> str:
    return _environment().get_template(name).render(values)


def work(
    task: str,
    goal: Goal,
    groups: Sequence[Goal],
    validators: Sequence[Validator | Protection],
    progress: GoalProgress,
    *,
    whole: bool,
    last: bool,
) -> str:
    """The prompt for one attempt at a goal. `whole` says that the goal is all of the task."""
    return _render(
        "work", task=task, goal=goal, groups=groups, validators=validators, progress=progress, whole=whole, last=last
    )


def plan(
    task: str,
    validators: Sequence[Validator],
    count: int | tuple[int, int] | None = None,
    goal: Goal | None = None,
    progress: GoalProgress | None = None,
    most: int | None = None,
) -> str:
    """The prompt for a planner of the whole task, or of one goal that is to be split."""
    wanted = " to ".join(map(str, dict.fromkeys(count))) if isinstance(count, tuple) else str(count or "")
    binding = [
        validator for validator in validators if validator.on_fail != "continue" and validator.runs != "on_demand"
    ]
    return _render(
        "plan", task=task, validators=binding, count=wanted, most=most, goal=goal, progress=progress or GoalProgress()
    )


def surroundings(folder: str, setup: Sequence[str], services: Sequence[str], baseline: Sequence[Verdict]) -> str:
    """The part of a prompt that says how the lane is set up, and how the checks stood at the start."""
    return _render("surroundings", folder=folder, setup=setup, services=services, baseline=baseline[:30])


def handoff(folder: str, files: Mapping[str, str], *, writable: bool) -> str:
    """The part of a prompt that carries the notes of earlier sessions."""
    tails = {"summary.md": 400, "progress.md": 80, "decisions.jsonl": 20}
    notes = {name: clip("\n".join(files.get(name, "").splitlines()[-lines:]), 12_000) for name, lines in tails.items()}
    return _render("handoff", folder=folder, notes=notes, writable=writable)


def refused(reason: str | None) -> str:
    """The follow-up for an agent whose turn ended without a valid result."""
    if reason is None:
        return "You ended your turn without submitting a result. Submit it now."
    return f"The result that you submitted was refused: {reason}\nCorrect it and submit it again."


def stuck(goal: Goal, progress: GoalProgress) -> str:
    """The question about a stuck goal."""
    return _render("question", goal=goal, progress=progress, output_limit=1500).strip()


def nudge(silence: str) -> str:
    return f"You have given no sign of life for {silence}. If you are waiting for something, stop waiting and go on."


def spin_warning(seen: str) -> str:
    return f"You seem to be going round in circles. {seen}\nWork out why, and try another way. Or you will be stopped."


def after_spin(seen: str, advice: str | None) -> str:
    told = f"\n\nAdvice from the person in charge: {advice}" if advice else ""
    return f"{CARRIED_OVER} It was stopped for going round in circles, so try another way. {seen}{told}"


def after_power_cut(put_back: Sequence[str], removed: Sequence[str], unsure: Sequence[str]) -> str:
    kinds = {
        "These were damaged, and are back as at the last checkpoint, so do your latest edits to them again": put_back,
        "These new files were empty, and have been removed, so write them again": removed,
        "These look whole, but check that they have your last edits": unsure,
    }
    lines = ["The machine stopped without warning, so what was written just before may be lost, in ignored files too."]
    for title, paths in kinds.items():
        if paths:
            more = f" and {len(paths) - 100:,} more" if len(paths) > 100 else ""
            lines.append(f"{title}: {', '.join(paths[:100])}{more}.")
    return "\n".join(lines)


def spin_reading(task: str) -> str:
    return (
        "An agent is at work on the task below. Judge from its latest steps whether it is spinning: repeating what "
        "has not worked, or busy with things that bring the task no closer. Exploring, waiting on purpose, and an "
        "edit-and-test cycle whose results change are not spin. Submit your judgement, with a reason that tells the "
        f"agent what to change.\n\n# Its task\n{fenced(clip(task, 8000))}"
    )


def summary(task: str, earlier: str, tokens: int) -> str:
    before = f"\n\n# Summary of the sessions before it\n{fenced(earlier)}" if earlier else ""
    return (
        "Summarise an unfinished session for the fresh one that takes over, which has the same task and files and "
        "nothing else. Say what is done, what was decided and why, what failed, how the tests stand, and what comes "
        f"next. Do none of the work. Answer with the summary alone, in at most {tokens * 3 // 5} words."
        f"\n\n# Its task\n{fenced(clip(task, 12_000))}{before}"
    )


def steers(texts: Sequence[str]) -> str:
    return "\n\n# Messages from the person in charge\n" + "\n\n".join(clip(text, 10_000) for text in texts)


def steer(text: str) -> str:
    return f"A message from the person in charge: {text}"


def permission(call: str, doubt: str) -> str:
    """The question about a tool call."""
    return f"The agent wants permission for: {headline(call, 120)}\n\n{fenced(call)}\n\n{doubt}"


def unpermitted(doubt: str) -> str:
    return f"This needs a person's permission, and nobody is there to give it. Go on without it. {doubt}"


def unvetted(rejection: Rejection) -> str:
    failures = _render("rejection", progress=GoalProgress(setback=rejection), output_limit=4000)
    return f"This action needs checks to pass first, and {rejection.reason}.\n{failures}".strip()


def decided(what: str, text: str, *, allowed: bool | None) -> str:
    """The follow-up for a deferred session: the decision on its call, or with no `allowed` the answer."""
    if allowed is None:
        return f"You asked: {clip(what, 2000)}\nThe answer is: {text}"
    outcome = "Make it now, unless it has run already." if allowed else "Do not make it."
    return f"Your call was {'approved' if allowed else 'denied'} ({text}). {outcome}\n{fenced(clip(what, 2000))}"


def plan_review(goals: Sequence[Goal]) -> str:
    """The question about a plan."""
    entries = [
        f"- {goal.id}{': ' + goal.name if goal.name else ''}"
        + (f" (after {', '.join(goal.depends_on)})" if goal.depends_on else "")
        + (f"\n  {clip(' '.join(goal.description.split()), 600)}" if goal.description else "")
        + (f"\n  check: {goal.check}" if goal.check else "")
        for goal in goals
    ]
    return f"Carry out this plan of {len(goals)} goal{'' if len(goals) == 1 else 's'}?\n\n" + "\n".join(entries)


def plan_sent_back(goals: Sequence[Goal], advice: str) -> str:
    listing = plan_review(goals).partition("\n\n")[2]
    return f"\n\n# A plan was sent back\n{clip(listing, 20_000)}\n\nThe person in charge says: {advice}"


def useless_checks(goals: Sequence[Goal], tried: Mapping[str, Verdict]) -> str:
    """The follow-up for a planner whose checks cannot show that their goals are done. Empty if all can."""
    faults = [
        f"- {goal.id}: `{goal.check}` " + ("passes already" if verdict.passed else f"cannot run: {verdict.summary}")
        for goal in goals
        if (verdict := tried.get(goal.check or "")) and (verdict.passed or verdict.missing_program)
    ]
    advice = (
        "These checks were run before any work:\n"
        + clip("\n".join(faults), 6000)
        + "\nSubmit the plan again. Give each "
        "of these goals a check that fails now and passes once it is done, such as a test that it is to write, or none."
    )
    listing = plan_review(goals).partition("\n\n")[2]
    return f"\n\n# A plan was sent back\n{clip(listing, 20_000)}\n\n{advice}" if faults else ""


def resolve(task: str, what: str, paths: Sequence[str], ours: str, theirs: str) -> str:
    listing = "".join(f"\n- {path}" for path in paths[:100])
    return (
        f"{task}\n\n# Your job: resolve a merge conflict\nTwo pieces of the work above were done side by side. "
        f"Commit {ours} is accepted already, and commit {theirs} is this piece:\n\n{what}\n\n"
        f"Your folder holds their merge, with conflicts in:{listing}\n\n"
        "Make each file do what both sides meant, and remove every conflict marker. A file that one side deleted, or a "
        "binary one, has no markers: compare the two commits and decide. Do nothing else."
    )
