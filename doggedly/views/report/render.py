"""A run's report: Markdown that can be pasted as the description of a pull request."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from doggedly.core.text import counted, duration, escaped
from doggedly.model import events as e
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.views.run import GoalView, RunView
from doggedly.views.outcome import explanation, outcome
from doggedly.views.outputs import result_text
from doggedly.views.projections.edits import Edit
from doggedly.views.projections.report import Decision, ReportData, Setback
from doggedly.views.report import lead
from doggedly.views.report.chart import plot
from doggedly.views.report.markdown import ROWS, block, bullets, table, wrapped_block
from doggedly.views.report.sessions import spending
from doggedly.views.wording import cost, finding, lineage

_PLOTS = 3
_OUTPUT_CHARS = 1200
_BY_NOBODY = {"--answers": "in advance", "default": "by default", "timeout": "as time ran out"}
_ORDERS = {"steer": "Steered", "stop_session": "A session was stopped", "restart_session": "A session was restarted"}


@dataclass(frozen=True)
class Changes:
    """What git says of the accepted work."""

    stat: str = ""
    tests: Mapping[str, str] = field(default_factory=dict)
    """What was done to each file of tests or of their settings: `added`, `changed` or `deleted`."""
    unmerged: Sequence[Edit] = ()
    ignored: Sequence[str] = ()
    """The ignored files that the work made."""


def report(view: RunView, events: Iterable[e.Event], task: Mapping[str, Any], changes: Changes) -> str:
    """The report, within a few pages however long the run was. `task` is the task as plain JSON."""
    data = ReportData()
    data.read(events)
    sections = {
        "What was done": lead.what_was_done(data.reports),
        "Caveats": lead.caveats(view, data.reports),
        "Tests that were allowed to fail": _allowed_failures(data),
        "Proof": lead.proof(view),
        "What was asked": _asked(view, task),
        "Result": [] if view.result is None else [block(result_text(view.result), 20_000)],
        "What changed": [*_goals(view, data), *_states_and_phases(data), *_files(view, changes)],
        "Edits that were not merged": bullets(
            [f"{escaped(edit.label)}: `doggedly diff {view.id} --session {edit.session}`" for edit in changes.unmerged]
        ),
        "Ignored files, kept in `ignored/` beside this report": bullets(list(map(escaped, changes.ignored))),
        "Metric": [part for series in list(data.series.values())[-_PLOTS:] for part in plot(series)],
        "Checks": _checks(view, data),
        "Test changes": _test_changes(changes, data),
        "Flaky tests": bullets([f"In {escaped(gate)}: {escaped(test)}" for gate, test in data.flaky]),
        "Overrides": bullets([_override(event, decision, data) for event, decision in data.overrides]),
        "Answers and orders": bullets(_decisions(data)),
        "What failed on the way": _setbacks(data),
        "Warnings": bullets([escaped(text, 500) for text in dict.fromkeys(data.warnings)]),
        "Cost and time": spending(data.timeline),
        "Run": bullets(_facts(view, task, data)),
    }
    parts = [f"# {escaped(view.name or view.id)}", _verdict(view), _totals(view)]
    for title, body in sections.items():
        if body:
            parts += [f"## {title}", *body]
    return "\n\n".join(parts) + "\n"


def _verdict(view: RunView) -> str:
    why = explanation(view)
    headline = f"**{outcome(view).capitalize()}.**"
    if "\n" in why.strip():
        return f"{headline}\n\n{block(why, 3000)}"
    return f"{headline} {escaped(why, 1000)}".strip()


def _totals(view: RunView) -> str:
    parts = [f"{view.goals_done:,} of {counted(view.goals_total, 'goal')} done"] if view.goals_total else []
    parts += [counted(view.sessions, "session"), f"cost {escaped(cost(view.usage))}"]
    if view.usage.tokens:
        parts.append(counted(view.usage.tokens, "token"))
    if view.started_at and view.ended_at:
        parts.append(duration((view.ended_at - view.started_at).total_seconds()))
    return " · ".join(parts)


def _asked(view: RunView, task: Mapping[str, Any]) -> list[str]:
    """The prompt, unless it is only the name of a script or a machine that has no description."""
    prompt = str(task.get("prompt") or "")
    if not prompt or (prompt == view.name and view.strategy in ("script", "machine")):
        return []
    return [wrapped_block(prompt, 4000)]


def _goals(view: RunView, data: ReportData) -> list[str]:
    groups = {goal.parent_id for goal in view.goals}
    goals = [goal for goal in view.goals if goal.id not in groups]
    tally = ", ".join(f"{n:,} {status.replace('_', ' ')}" for status, n in Counter(g.status for g in goals).items())
    if many := len(goals) > ROWS:
        goals.sort(key=_notable_first)
    rows = [
        (
            escaped(g.id),
            escaped(g.name, 80),
            g.status.replace("_", " "),
            str(g.attempts),
            data.accepted.get(g.id, "")[:8],
        )
        for g in goals
    ]
    parts = table(("Goal", "Name", "Status", "Attempts", "Commit"), rows)
    return [f"{tally}.", *parts] if many else parts


def _notable_first(goal: GoalView) -> tuple[bool, int, bool]:
    return goal.status != "failed", -max(goal.attempts, 1), goal.status == "done"


def _states_and_phases(data: ReportData) -> list[str]:
    states = [visit.node for visit in data.timeline.visits if visit.kind == "state"]
    parts = []
    for title, names in (("States", states), ("Phases", data.phases)):
        shown = [*names[: ROWS // 2], "…", *names[-ROWS // 2 :]] if len(names) > ROWS else names
        if names:
            parts.append(f"{title}: {' → '.join(escaped(name, 60) for name in shown)}")
    return parts


def _files(view: RunView, changes: Changes) -> list[str]:
    return [
        block(changes.stat, 4000) if changes.stat.strip() else f"No file has changed{'' if view.ended else ' yet'}."
    ]


def _checks(view: RunView, data: ReportData) -> list[str]:
    rows = []
    for verdict in sorted(data.latest.values(), key=lambda v: (v.gate.startswith("goal:"), v.passed)):
        before = data.baseline.get(verdict.gate)
        notes = ["the result"] if verdict.commit == view.commit else []
        if verdict.clean:
            notes.append("clean checkout")
        where = escaped(verdict.commit[:8]) + (f" ({', '.join(notes)})" if notes else "")
        names = escaped(verdict.gate), escaped(verdict.command, 120)
        rows.append(
            (
                *names,
                _passed_or_failed(before) if before else "not run",
                _passed_or_failed(verdict),
                where,
                duration(verdict.seconds),
            )
        )
    return table(("Check", "Command", "At the start", "Last run", "On commit", "Took"), rows) or ["No check ran."]


def _passed_or_failed(verdict: Verdict) -> str:
    return f"{'passed' if verdict.passed else '**failed**'} {escaped(finding(verdict, 80), 300)}".strip()


def _allowed_failures(data: ReportData) -> list[str]:
    parts = []
    for verdict in (one for one in data.latest.values() if one.passed and one.allowed_failures):
        tests = counted(verdict.allowed_failures, "test")
        more = verdict.allowed_failures - len(verdict.failing)
        parts.append(f"{escaped(verdict.gate)} passed although {tests} failed, as on the base commit:")
        parts.append("\n".join(f"- {escaped(name, 300)}" for name in verdict.failing))
        if more:
            parts.append(f"And {more:,} more.")
    return parts


def _test_changes(changes: Changes, data: ReportData) -> list[str]:
    files = sorted(changes.tests.items(), key=lambda item: ("deleted", "changed", "added").index(item[1]))
    parts = bullets([f"{done.capitalize()}: {escaped(path)}" for path, done in files])
    if not parts and changes.stat.strip():
        parts.append("No test file was added, changed or deleted.")
    doubted = list(data.doubted.values())[-5:]
    return parts + [f"A person had to look at {escaped(v.commit[:8])}: {escaped(v.summary, 500)}" for v in doubted]


def _override(event: e.WorkAccepted, decision: Decision | None, data: ReportData) -> str:
    rejections = [one for one in data.setbacks if isinstance(one, e.AttemptRejected) and one.goal == event.goal]
    earlier = [one for one in rejections if one.cursor <= event.cursor]
    why = f", although {_reason(earlier[-1])}" if earlier else ", although it had failed"
    who = f" {_who(decision)}" if decision else ""
    words = f" The reason given: {escaped(decision.answer.text, 500)}" if decision and decision.answer.text else ""
    return f"**{escaped(event.goal or 'The work')} was accepted{who}** at {event.commit[:8]}{why}.{words}"


def _who(decision: Decision) -> str:
    answer = decision.answer
    return _BY_NOBODY.get(answer.via) or f"by {escaped(answer.by or f'someone unnamed, through {answer.via}')}"


def _decisions(data: ReportData) -> list[str]:
    lines = []
    told = [decision for _, decision in data.overrides]
    for decision in (one for one in data.decisions if one not in told):
        answer, question = decision.answer, decision.question
        asked = escaped(question.text.strip().partition("\n")[0] if question else answer.question, 120)
        words = f": {escaped(answer.text)}" if answer.text else ""
        lines.append(f"To “{asked}”: {escaped(answer.choice)} ({_who(decision)}){words}")
    for order in (one for one in data.orders if one.kind in _ORDERS):
        who = f" by {escaped(order.by)}" if order.by else ""
        lines.append(_ORDERS[order.kind] + who + (f": {escaped(order.text, 300)}" if order.text else ""))
    return lines


def _setbacks(data: ReportData) -> list[str]:
    parts = bullets(list(map(_setback, data.setbacks)))
    for verdict in data.outputs:
        parts += [f"Output of {escaped(verdict.gate)} on {escaped(verdict.commit[:8])}:"]
        parts += [block(verdict.output, _OUTPUT_CHARS)]
    return parts


def _setback(event: Setback) -> str:
    match event:
        case e.AttemptRejected():
            return f"Attempt {event.attempt} at {escaped(event.goal)} ({event.commit[:8]}): {_reason(event)}"
        case e.SessionEnded():
            subject = f"Attempt {event.attempt} at {escaped(event.goal)}" if event.goal else "A session"
            detail = f": {escaped(event.detail)}" if event.detail else ""
            return f"{subject} ended early ({escaped(event.outcome.replace('_', ' '))}){detail}"
        case e.CheckEnded(verdict=verdict):
            subject = escaped(verdict.command or verdict.gate, 120)
            return f"On {verdict.commit[:8]}, {subject} failed {escaped(finding(verdict, 200), 400)}".strip()
        case e.SpinDetected():
            return f"The agent went round in circles: {escaped(event.spin.seen)}"
        case e.PermissionDecided():
            return f"A tool call was denied: {escaped(event.call)} ({escaped(event.reason)})"
        case e.RunEnded():
            return f"The run was resumed after it had {event.status}" + (
                f": {escaped(event.reason)}" if event.reason else ""
            )


def _reason(event: e.AttemptRejected) -> str:
    found = "; ".join(verdict.summary for verdict in event.failures[:3] if verdict.summary)
    return escaped(event.reason) + (f" ({escaped(found, 300)})" if found else "")


def _facts(view: RunView, task: Mapping[str, Any], data: ReportData) -> list[str]:
    hours = task.get("estimated_duration_hours")
    facts = {
        "Id": view.id,
        "Began as": lineage(view.parents),
        "Branch": view.branch,
        "Commits": view.origin and view.commit and f"{view.origin.base[:8]}..{view.commit[:8]}",
        "Strategy": view.strategy,
        "Sandbox": data.sandbox,
        "Estimate": hours and f"{hours[0]:g} to {hours[1]:g} hours",
        "Horizon": task.get("horizon_class"),
        "Tags": ", ".join(view.tags),
        "Description": task.get("description"),
    }
    return [f"{name}: {escaped(str(value), 1000)}" for name, value in facts.items() if value]
