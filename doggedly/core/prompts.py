"""What agents and people are told."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2

from doggedly.core.checks.ratchet import gate_name
from doggedly.core.goals.attempts import GoalProgress, Rejection
from doggedly.core.setup.advice import test_names
from doggedly.core.text import clip, headline
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.validators import Protection, Validator

_SETBACK = """\
{% for verdict in pursuit.setback.failures[:30] %}

{{ verdict.gate | gate_name }}{% if verdict.command %} (`{{ verdict.command }}`){% endif %}: {{ verdict.summary }}
{% if verdict.clean %}
This was in a clean checkout of the commit, where ignored files and leftovers do not exist.
{% endif %}
{% if verdict.output %}
{{ verdict.output | clip(output_limit) | fenced }}
{% endif %}
{% endfor %}
{% if pursuit.setback.plateau %}

{{ pursuit.setback.plateau }}
{% endif %}
"""

_ADVICE = """\
{% if pursuit.advice %}

# Advice from the person in charge
{% for text in pursuit.advice %}
{{ text }}
{% endfor %}
{% endif %}
"""

_WORK = """\
{{ task }}
{% if goal.description or goal.verification_criteria or not whole %}

# Your goal
{% if not whole %}
The task above is split into goals. Do this one only: other sessions do the others.
{% endif %}
  ID: {{ goal.id }}
  Name: {{ goal.title }}
{% for group in groups %}
  Part of: {{ group.title }}{{ ": " + group.description if group.description }}
{% endfor %}

{{ goal.description }}
{% for criterion in goal.verification_criteria %}
- {{ criterion }}
{% endfor %}
{% endif %}

# How the work is judged
When you finish, your files are committed for you and checked. Saying that the work is done changes nothing.
{% if goal.check %}
- This command must exit 0: `{{ goal.check }}`
{% endif %}
{% for group in groups if group.check %}
- Once all of {{ group.title }} is done, this command must exit 0: `{{ group.check }}`
{% endfor %}
{% for validator in validators %}
- {{ validator | requirement(last) }}
{% endfor %}
Do not weaken, skip or delete tests to get there.
{% if pursuit.setback %}

# Attempt {{ pursuit.attempts }} was not accepted: {{ pursuit.setback.reason }}
{% if pursuit.setback.unchanged %}
It changed no file. If the goal is truly met already, say why in a report with the outcome `nothing_to_do`.
{% elif pursuit.commit %}
The changes so far are still in your folder. Go on from there.
{% else %}
Its changes are gone. Start afresh, in another way.
{% endif %}
{% include "setback" %}
{% endif %}
{% include "advice" %}
"""

_PLAN = """\
{{ task }}

# Your job: plan
{% if goal %}
This goal of the task above has not been reached in one piece. Split it into smaller goals.
  ID: {{ goal.id }}
  Name: {{ goal.title }}

{{ goal.description }}
{% if pursuit.setback %}

The last attempt was not accepted: {{ pursuit.setback.reason }}. The new goals start without its changes.
{% include "setback" %}
{% endif %}
{% else %}
Study the project and split the task above into goals. Change no files.
{% endif %}
{% include "advice" %}

Other sessions will do the goals, each knowing only the task, its goal and the notes of those before it.
- {{ "Aim for " + count + (" goal" if count == "1" else " goals") \
if count else "Use as few goals as the work needs" }}{{ ", and at most %d" % most if most }}, each fit for one session.
- Give each an `id` such as `g.parser`, a `name`, and a `description` that stands on its own.
- List in `depends_on` only what a goal really needs done first. Do not chain goals that are independent: \
they may be worked on side by side, so keep them to different files where you can.
- Where you can, give a `check`: a shell command that fails now and exits 0 once that goal is done.
{% if validators %}

When the last goal is done:
{% for validator in validators %}
- {{ validator | requirement(true) }}
{% endfor %}
{% endif %}

Submit the plan as {"goals": [...]}.
"""

_SURROUNDINGS = """\

# Your folder
It is a copy of the project{{ ", and you and all commands start in its folder `%s`" % folder if folder }}.
{% if setup %}
Set-up has run in it, and runs again when a manifest or a lock file changes:
{% for command in setup %}
- `{{ command }}`
{% endfor %}
{% else %}
No set-up command has run in it.
{% endif %}
{% if services %}
These services are started for you, and anew for each check: {{ services | join(", ") }}.
{% endif %}
Other copies may be in use beside it. For a server, use the ten ports from $DOGGEDLY_PORT on, which are yours alone.
{% if baseline %}

Before any work of this run:
{% for verdict in baseline %}
- `{{ verdict.command or verdict.gate }}` {{ "passed" if verdict.passed else "failed: " + verdict.summary }}
{% if verdict.failing %}
  These tests failed{{ ", and may go on failing" if verdict.passed }}: {{ verdict | test_names }}
{% endif %}
{% endfor %}
{% endif %}

The last check runs in a clean checkout of the work{{ ", after the same set-up" if setup }}. \
Ignored files, and whatever is installed by hand, are not there. \
So a new dependency belongs in the project's manifest and lock file.
"""

_HANDOFF = """\

# Handoff
Sessions share no memory, only the files in `{{ folder }}`, which are never committed. `goals.json` shows the plan \
and `failures.jsonl` what was rejected; editing them decides nothing.
{% if writable %}
Before you finish, add to `progress.md` what you did and what the next session should know, and add a JSON line to \
`decisions.jsonl` (`goal`, `decision`, `rationale`) for each choice that binds later work.
{% endif %}
{% for name, text in notes.items() if text %}

## {{ name }}
{{ text }}
{% endfor %}
"""

_QUESTION = """\
{{ goal.id }} is stuck after {{ pursuit.attempts }} attempt{{ "s" if pursuit.attempts != 1 }}\
{{ ": " + pursuit.setback.reason if pursuit.setback }}.
{% if goal.name %}
Goal: {{ goal.name }}
{% endif %}
{% if pursuit.report and pursuit.report.summary and not (pursuit.setback and pursuit.setback.blocked) %}

The agent says: {{ pursuit.report.summary | clip(3000) }}
{% endif %}
{% if pursuit.setback %}
{% include "setback" %}
{% endif %}
"""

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

_TEMPLATES = {
    "setback": _SETBACK,
    "advice": _ADVICE,
    "work": _WORK,
    "plan": _PLAN,
    "surroundings": _SURROUNDINGS,
    "handoff": _HANDOFF,
    "question": _QUESTION,
}


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.DictLoader(_TEMPLATES)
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
    pursuit: GoalProgress,
    *,
    whole: bool,
    last: bool,
) -> str:
    """For one attempt at a goal. `whole` says that the goal is all of the task."""
    return _render(
        "work", task=task, goal=goal, groups=groups, validators=validators, pursuit=pursuit, whole=whole, last=last
    )


def plan(
    task: str,
    validators: Sequence[Validator],
    count: int | tuple[int, int] | None = None,
    goal: Goal | None = None,
    pursuit: GoalProgress | None = None,
    most: int | None = None,
) -> str:
    """For a planner of the whole task, or of one goal that is to be split."""
    wanted = " to ".join(map(str, dict.fromkeys(count))) if isinstance(count, tuple) else str(count or "")
    binding = [
        validator for validator in validators if validator.on_fail != "continue" and validator.runs != "on_demand"
    ]
    return _render(
        "plan", task=task, validators=binding, count=wanted, most=most, goal=goal, pursuit=pursuit or GoalProgress()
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
    """For an agent whose turn ended without a valid result."""
    if reason is None:
        return "You ended your turn without submitting a result. Submit it now."
    return f"The result that you submitted was refused: {reason}\nCorrect it and submit it again."


def stuck(goal: Goal, pursuit: GoalProgress) -> str:
    """For the person who decides on a goal."""
    return _render("question", goal=goal, pursuit=pursuit, output_limit=1500).strip()


def nudge(silence: str) -> str:
    return f"You have given no sign of life for {silence}. If you are waiting for something, stop waiting and go on."


def spin_warning(seen: str) -> str:
    return f"You seem to be going round in circles. {seen}\nWork out why, and try another way. Or you will be stopped."


def after_spin(seen: str, advice: str | None) -> str:
    told = f"\n\nAdvice from the person in charge: {advice}" if advice else ""
    return f"{CARRIED_OVER} It was stopped for going round in circles, so try another way. {seen}{told}"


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
    """For the person who decides on a tool call."""
    return f"The agent wants permission for: {headline(call, 120)}\n\n{fenced(call)}\n\n{doubt}"


def unpermitted(doubt: str) -> str:
    return f"This needs a person's permission, and nobody is there to give it. Go on without it. {doubt}"


def unvetted(setback: Rejection) -> str:
    failures = _render("setback", pursuit=GoalProgress(setback=setback), output_limit=4000)
    return f"This action needs checks to pass first, and {setback.reason}.\n{failures}".strip()


def decided(what: str, text: str, *, allowed: bool | None) -> str:
    """For an agent that was set aside for a decision on a call, or with no `allowed` for an answer."""
    if allowed is None:
        return f"You asked: {clip(what, 2000)}\nThe answer is: {text}"
    outcome = "Make it now, unless it has run already." if allowed else "Do not make it."
    return f"Your call was {'approved' if allowed else 'denied'} ({text}). {outcome}\n{fenced(clip(what, 2000))}"


def plan_review(goals: Sequence[Goal]) -> str:
    """For the person who reviews a plan."""
    entries = [
        f"- {goal.id}{': ' + goal.name if goal.name else ''}"
        + (f" (after {', '.join(goal.depends_on)})" if goal.depends_on else "")
        + (f"\n  {clip(' '.join(goal.description.split()), 600)}" if goal.description else "")
        + (f"\n  check: {goal.check}" if goal.check else "")
        for goal in goals
    ]
    return f"Carry out this plan of {len(goals)} goal{'s' * (len(goals) != 1)}?\n\n" + "\n".join(entries)


def plan_sent_back(goals: Sequence[Goal], advice: str) -> str:
    listing = plan_review(goals).partition("\n\n")[2]
    return f"\n\n# A plan was sent back\n{clip(listing, 20_000)}\n\nThe person in charge says: {advice}"


def useless_checks(goals: Sequence[Goal], tried: Mapping[str, Verdict]) -> str:
    """For a planner, some of whose checks could not show that their goal is done. Empty if all can."""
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
