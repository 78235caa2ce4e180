"""A run's report: Markdown that can be pasted as the description of a pull request."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from doggedly.model import events as e
from doggedly.model.checks import Verdict
from doggedly.model.questions import Answer
from doggedly.model.view import GoalView, RunView
from doggedly.rules.edits import Edit
from doggedly.rules.lines import cost, counted, duration, escaped, finding, lineage, outcome, plain
from doggedly.rules.outputs import result_text
from doggedly.rules.plot import plot

_ROWS = 40
_PLOTS = 3
_OUTPUTS = 5
_OUTPUT_CHARS = 1200


@dataclass
class _Evidence:
    latest: dict[str, Verdict] = field(default_factory=dict)
    baseline: dict[str, Verdict] = field(default_factory=dict)
    flaky: dict[tuple[str, str], None] = field(default_factory=dict)
    overrides: list[e.WorkAccepted] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    setbacks: list[e.AttemptRejected | e.SessionEnded] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    series: dict[str, list[e.Measured]] = field(default_factory=dict)

    def take(self, event: e.Event) -> None:
        match event:
            case e.CheckEnded(verdict=verdict):
                self.latest[verdict.gate] = verdict.model_copy(update={"output": ""})
                self.flaky |= dict.fromkeys((verdict.gate, test) for test in verdict.flaky)
                if event.stage == "baseline":
                    self.baseline[verdict.gate] = self.latest[verdict.gate]
            case e.WorkAccepted(overridden=True):
                self.overrides.append(event)
            case e.QuestionAnswered():
                self.answers.append(event.answer)
            case e.AttemptRejected():
                self.setbacks.append(event)
            case e.SessionEnded() if event.outcome != "completed":
                self.setbacks.append(event)
            case e.Measured():
                self.series.setdefault(event.series, []).append(event)
            case e.Notice(level="warning"):
                self.warnings.append(event.text)


def explanation(view: RunView) -> str:
    """Why a run stands as it does. For one that succeeded, why it is or is not verified."""
    if view.status != "succeeded":
        return view.reason or ""
    if view.mock:
        return "No agent and no check really ran, and nothing was delivered."
    if view.verified:
        return f"Doggedly ran your checks itself on {(view.commit or '')[:8]}, and they passed."
    doubt = (view.reason or "no check of yours vouches for the work").removeprefix("not verified: ")
    return f"{doubt[:1].upper()}{doubt[1:].rstrip('.')}."


def report(
    view: RunView, events: Iterable[e.Event], task: Mapping[str, Any], diff_stat: str, unmerged: Sequence[Edit] = ()
) -> str:
    """Stays within a few pages however long the run was. `task` is the task as plain JSON."""
    evidence = _Evidence()
    for event in events:
        evidence.take(event)
    sections = {
        "Asked": [_block(str(task["prompt"]), 4000)] if task.get("prompt") else [],
        "Result": [] if view.result is None else [_block(result_text(view.result), 20_000)],
        "Goals": _goals(view),
        "Metric": [part for series in list(evidence.series.values())[-_PLOTS:] for part in plot(series)],
        "Changes": [_block(diff_stat, 4000)] if diff_stat.strip() else [],
        "Edits that were not merged": _bullets(
            [f"{escaped(edit.label)}: `doggedly diff {view.id} --session {edit.session}`" for edit in unmerged]
        ),
        "Checks": _checks(view, evidence),
        "Flaky tests": _bullets([f"In {escaped(gate)}: {escaped(test)}" for gate, test in evidence.flaky]),
        "Decided by people": _bullets(_decisions(evidence)),
        "What failed on the way": _setbacks(evidence.setbacks),
        "Warnings": _bullets([escaped(text, 500) for text in dict.fromkeys(evidence.warnings)]),
        "Run": _bullets(_facts(view, task)),
    }
    parts = [f"# {escaped(view.name or view.id)}", _verdict(view)]
    for title, body in sections.items():
        parts += [f"## {title}", *body] if body else []
    return "\n\n".join(parts) + "\n"


def _verdict(view: RunView) -> str:
    why = explanation(view)
    headline = f"**{outcome(view).capitalize()}.**"
    if "\n" in why.strip():
        return f"{headline}\n\n{_block(why, 3000)}"
    return f"{headline} {escaped(why, 1000)}".strip()


def _goals(view: RunView) -> list[str]:
    groups = {goal.parent_id for goal in view.goals}
    goals = [goal for goal in view.goals if goal.id not in groups]
    if not goals:
        return []
    tally = ", ".join(f"{n:,} {status.replace('_', ' ')}" for status, n in Counter(g.status for g in goals).items())
    if len(goals) > _ROWS:
        goals.sort(key=_notable_first)
    rows = [(escaped(g.id), escaped(g.name, 80), g.status.replace("_", " "), str(g.attempts)) for g in goals]
    return [f"{tally}.", *_table(("Goal", "Name", "Status", "Attempts"), rows)]


def _notable_first(goal: GoalView) -> tuple[bool, int, bool]:
    return goal.status != "failed", -max(goal.attempts, 1), goal.status == "done"


def _checks(view: RunView, evidence: _Evidence) -> list[str]:
    rows = []
    for verdict in sorted(evidence.latest.values(), key=lambda v: (v.gate.startswith("goal:"), v.passed)):
        before = evidence.baseline.get(verdict.gate)
        notes = ["the result"] * (verdict.commit == view.commit) + ["clean checkout"] * verdict.clean
        where = escaped(verdict.commit[:8]) + (f" ({', '.join(notes)})" if notes else "")
        rows.append(
            (
                escaped(verdict.gate),
                escaped(verdict.command, 120),
                _found(before) if before else "not run",
                _found(verdict),
                where,
                duration(verdict.seconds),
            )
        )
    return _table(("Check", "Command", "At the start", "Last run", "On commit", "Took"), rows)


def _found(verdict: Verdict) -> str:
    return f"{'passed' if verdict.passed else '**failed**'} {escaped(finding(verdict, 80), 300)}".strip()


def _decisions(evidence: _Evidence) -> list[str]:
    overrides = [
        f"**Override:** {escaped(event.goal or 'the work')} had failed, and was accepted at {event.commit[:8]}."
        for event in evidence.overrides
    ]
    return overrides + [
        f"Question {escaped(answer.question)}: {escaped(answer.choice)}"
        + (f", by {escaped(answer.by)}" if answer.by else "")
        + (f": {escaped(answer.text)}" if answer.text else "")
        for answer in evidence.answers
    ]


def _setbacks(setbacks: Sequence[e.AttemptRejected | e.SessionEnded]) -> list[str]:
    lines, outputs = [], []
    for event in setbacks:
        subject = f"Attempt {event.attempt} at {escaped(event.goal)}" if event.goal else "A session"
        if isinstance(event, e.SessionEnded):
            detail = f": {escaped(event.detail)}" if event.detail else ""
            lines.append(f"{subject} ended early ({escaped(event.outcome.replace('_', ' '))}){detail}")
        else:
            lines.append(f"{subject} was rejected ({escaped(event.commit[:8])}): {escaped(event.reason)}")
            outputs += [(subject, verdict) for verdict in event.failures if verdict.output.strip()]
    parts = _bullets(lines)
    for subject, verdict in outputs[-_OUTPUTS:]:
        parts += [f"{subject}, output of {escaped(verdict.gate)}:", _block(verdict.output, _OUTPUT_CHARS)]
    return parts


def _facts(view: RunView, task: Mapping[str, Any]) -> list[str]:
    hours = task.get("estimated_duration_hours")
    took = view.started_at and view.ended_at and duration((view.ended_at - view.started_at).total_seconds())
    facts = {
        "Id": view.id,
        "Began as": lineage(view.parents),
        "Branch": view.branch,
        "Commits": view.origin and view.commit and f"{view.origin.base[:8]}..{view.commit[:8]}",
        "Agent": f"{view.agent}, {counted(view.sessions, 'session')}",
        "Strategy": view.strategy,
        "Phases": ", ".join(view.phases),
        "Cost": cost(view.usage) + (f", {counted(view.usage.tokens, 'token')}" if view.usage.tokens else ""),
        "Time": took,
        "Estimate": hours and f"{hours[0]:g} to {hours[1]:g} hours",
        "Horizon": task.get("horizon_class"),
        "Tags": ", ".join(view.tags),
        "Description": task.get("description"),
    }
    return [f"{name}: {escaped(str(value), 1000)}" for name, value in facts.items() if value]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows[:_ROWS])]
    return ["\n".join(lines), *_left_out(len(rows))] if rows else []


def _bullets(items: Sequence[str]) -> list[str]:
    return ["\n".join(f"- {item}" for item in items[:_ROWS]), *_left_out(len(items))] if items else []


def _left_out(total: int) -> list[str]:
    return [f"And {total - _ROWS:,} more, in `events.jsonl`."] if total > _ROWS else []


def _block(text: str, limit: int) -> str:
    """A code block with a fence that is longer than any inside it."""
    body = plain(text).strip("\n").rstrip()
    if len(body) > limit:
        body = f"{body[: limit // 2]}\n[…]\n{body[-limit // 2 :]}"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}"
