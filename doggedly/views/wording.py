"""Runs and their events in words: one plain line each, safe to print whoever wrote the text."""

from collections.abc import Sequence

from doggedly.core.sessions import budget
from doggedly.core.sessions.own_tools import REPORT, is_own_tool
from doggedly.core.terminal_output import as_printed
from doggedly.core.text import counted, figure, headline, one_line, plain
from doggedly.model import events as e
from doggedly.model.agents import Step
from doggedly.model.payloads.forks import Parent
from doggedly.model.payloads.questions import Question
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.views.run import UsageView

ASLEEP = "The local stack is down, so open runs stand still. `doggedly up` lets them carry on."
_DIFF_STYLES = {"diff --git": "bold", "+++ ": "bold", "--- ": "bold", "@@": "cyan", "+": "green", "-": "red"}
_STAGES = {"baseline": " on the base commit", "attempt": "", "final": " in a clean checkout", "on_demand": " on demand"}


def diff_style(line: str) -> str:
    return next((style for start, style in _DIFF_STYLES.items() if line.startswith(start)), "")


def cost(usage: UsageView, *, unknown: str = "unknown", at_least: str = "at least ") -> str:
    """The cost in dollars: `unknown` if no call had a price, and with `at_least` in front if only some had one."""
    if usage.usd is None or (usage.unpriced_calls and not usage.usd):
        return unknown
    amount = f"${usage.usd:.2g}" if 0.0001 <= usage.usd < 0.01 else f"${usage.usd:,.2f}"
    return f"{at_least}{amount}" if usage.unpriced_calls else amount


def question_text(question: Question) -> str:
    """A goal's question quotes what its checks printed. Any other, such as for a permission, loses nothing."""
    return (as_printed if question.key == question.goal else plain)(question.text).strip()


def lineage(parents: Sequence[Parent]) -> str:
    names = " and ".join(f"{parent.run} at {parent.commit[:8]}" for parent in parents)
    return names and f"a {'merge' if len(parents) > 1 else 'fork'} of {names}"


def finding(verdict: Verdict, limit: int = 500) -> str:
    """What there is to add to "passed" or "failed", in brackets, such as the score, the reason or the flaky tests."""
    score = "" if verdict.score is None else f"{verdict.score:.10g}"
    why = one_line(verdict.summary, limit) if score or not verdict.passed else ""
    notes = [why, f"score {verdict.score:.3g}" if score and f" {score}," not in why else ""]
    if verdict.by_exit_code and verdict.passed:
        notes.append("by exit code only")
    if verdict.reused:
        notes.append("as before, on the same files")
    if verdict.flaky:
        rest = len(verdict.flaky) - 3
        more = f" and {rest:,} more" if rest > 0 else ""
        notes.append(f"flaky: {one_line(', '.join(verdict.flaky[:3]), limit)}{more}")
    return f" ({'; '.join(filter(None, notes))})" if any(notes) else ""


def step_line(step: Step) -> str | None:
    """What an agent is doing. None for a step that only reports a result."""
    if step.type in ("tool_call", "file_change"):
        if is_own_tool(step.tool_name or ""):
            return "gives its report" if step.tool_name == REPORT else "submits its result"
        keys = ("command", "file_path", "path", "pattern", "input")
        target = next((step.content[key] for key in keys if step.content.get(key)), "")
        return one_line(f"{step.tool_name or step.type.replace('_', ' ')} {target}")
    if step.type == "error":
        return one_line(f"error: {step.content.get('error', '')}")
    if step.type in ("thought", "reasoning"):
        return one_line(str(step.content.get("text", ""))) or None
    return None


def event_line(event: e.Event) -> str | None:
    """An event in one line. None for one that a person who follows the run need not read."""
    if isinstance(event, e.StepRecorded):
        shown = event.step.type in ("tool_call", "error")
        return f"  {step_line(event.step)}" if shown else None
    text = (
        _about_the_run(event)
        or _about_the_branch(event)
        or _about_the_work(event)
        or _about_the_guards(event)
        or _about_user_code(event)
        or _about_a_strategy(event)
    )
    return text and one_line(text, 1000)


def _about_the_branch(event: e.Event) -> str | None:
    match event:
        case e.RunFollowedUp(kind="continue"):
            return f"continuing from {event.commit[:8]}: {headline(event.text)}"
        case e.RunFollowedUp():
            return f"updating {event.commit[:8]} onto {one_line(event.text)}"
        case e.CommitsSigned():
            return f"the commits are signed, as {event.commit[:8]}"
        case e.PullRequestChanged():
            return f"pull request {event.url}: {f'pushed {event.commit[:8]}' if event.state == 'open' else event.state}"
        case e.PullRequestNoted() if event.text:
            return "warning: " * event.is_warning + event.text
        case e.BaseMoved():
            return f"the base is now {event.base[:8]}"
    return None


def _about_the_run(event: e.Event) -> str | None:
    match event:
        case e.RunPrepared(origin=origin):
            return f"starting from {origin.base[:8]} of {origin.repo}"
        case e.RunForked():
            return lineage(event.parents)
        case e.StatusChanged(reason=str(reason)) if event.status != "waiting":
            return f"{event.status}: {reason}"
        case e.ProgressNoted():
            return event.text
        case e.RunDelayed():
            return f"warning: {event.text}"
        case e.Notice():
            return f"{'warning' if event.level == 'warning' else 'note'}: {event.text}"
        case e.BudgetReached():
            return f"budget: {budget.threshold_text(event.mark)}"
        case e.GoalsPlanned():
            groups = {goal.parent_id for goal in event.goals}
            return f"planned {counted(sum(goal.id not in groups for goal in event.goals), 'goal')}"
        case e.QuestionAsked(question=question):
            return f"question {question.id}: {one_line(question.text.strip().partition(chr(10))[0])}"
        case e.QuestionAnswered(answer=answer):
            return f"question {answer.question} answered{f' by {answer.by}' if answer.by else ''}: {answer.choice}"
    return None


def _about_the_work(event: e.Event) -> str | None:
    match event:
        case e.SessionStarted():
            subject = f"{event.goal}: attempt {event.attempt}" if event.role == "worker" and event.goal else event.label
            return f"{subject} {'carries on' if event.resumed else 'started'} ({event.agent})"
        case e.SessionEnded() if event.outcome != "completed":
            detail = f": {one_line(event.detail)}" if event.detail else ""
            return f"{_prefix(event.goal)}session ended, {event.outcome.replace('_', ' ')}{detail}"
        case e.CheckEnded(verdict=verdict):
            found = "passed" if verdict.passed else "failed"
            name = {f"goal:{event.goal}": "its check", "check": "the check"}.get(verdict.gate, f"check {verdict.gate}")
            return f"{_prefix(event.goal)}{name} {found}{_STAGES[event.stage]}{finding(verdict)}"
        case e.AttemptRejected():
            return f"{event.goal}: attempt {event.attempt} rejected: {one_line(event.reason)}"
        case e.WorkAccepted():
            red = f" ({', '.join(event.red)} may still fail)" if event.red else ""
            return f"{_prefix(event.goal)}accepted {event.commit[:8]}{' by override' if event.overridden else red}"
        case e.GoalChanged(status="failed" | "blocked" | "skipped"):
            return f"{event.goal}: {event.status}"
    return None


def _about_the_guards(event: e.Event) -> str | None:
    match event:
        case e.SpinDetected(spin=spin) if not (spin.hard and event.session):  # The session's end says the rest.
            return f"{_prefix(event.goal)}{'spin' if spin.hard else 'warned of spin'}: {one_line(spin.seen)}"
        case e.QuestionClosed():
            return f"question {event.question} closed: {event.reason}"
        case e.OrderGiven():
            subject = event.kind.replace("_", " ") + (f" {event.session}" if event.session else "")
            return subject + (f" by {event.by}" if event.by else "") + (f": {event.text}" if event.text else "")
        case e.PermissionDecided():
            return f"{'allowed' if event.allowed else 'denied'} {one_line(event.call)}: {event.reason}"
        case e.AgentNudged():
            return "the agent is silent, and was nudged"
    return None


def _about_a_strategy(event: e.Event) -> str | None:
    match event:
        case e.Measured():
            when = f"attempt {event.attempt}" if event.attempt else "the start"
            return f"{event.goal}: {event.metric} at {when}: {figure(event.value)} (best: {figure(event.best)})"
        case e.MessageArrived(message=message):
            subject = message.name + (f" by {message.by}" if message.by else "")
            if event.dropped:
                subject += " dropped, as the inbox is full"
            return f"{subject}: {message.text}" if message.text else subject
    return None


def _about_user_code(event: e.Event) -> str | None:
    match event:
        case e.PhaseStarted():
            return f"phase: {event.name}"
        case e.CommandRan():
            how = "timed out" if event.exit_code is None else f"exit {event.exit_code}"
            return f"ran {one_line(event.command)} ({how})"
        case e.StateEntered():
            way = f" (from {event.previous}, by {event.by})" if event.previous else ""
            return f"state {event.state}{f', visit {event.visit}' if event.visit > 1 else ''}{way}"
    return None


def _prefix(goal: str | None) -> str:
    return f"{goal}: " if goal else ""
