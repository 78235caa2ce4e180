"""The projection of a run's events into the data of its report, which does not grow with the number of steps."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import get_args

from doggedly.model import events as e
from doggedly.model.payloads.proof import AgentReport
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.views.timeline import Timeline
from doggedly.views.projections.timeline import fold_timeline

REPORTED_TYPES = frozenset(kind.model_fields["type"].default for kind in get_args(get_args(e.Event)[0])) - {"step"}
_OUTPUTS = 3

Setback = e.AttemptRejected | e.SessionEnded | e.CheckEnded | e.SpinDetected | e.PermissionDecided | e.RunEnded


@dataclass(frozen=True)
class Decision:
    answer: Answer
    question: Question | None


@dataclass
class ReportData:
    timeline: Timeline = field(default_factory=Timeline)
    latest: dict[str, Verdict] = field(default_factory=dict)
    baseline: dict[str, Verdict] = field(default_factory=dict)
    flaky: dict[tuple[str, str], None] = field(default_factory=dict)
    doubted: dict[str, Verdict] = field(default_factory=dict)
    """By commit, the verdicts that left a change to a person."""
    accepted: dict[str | None, str] = field(default_factory=dict)
    """Commits, by goal."""
    reports: list[tuple[str | None, AgentReport]] = field(default_factory=list)
    """Of accepted work, each with its goal."""
    phases: list[str] = field(default_factory=list)
    questions: dict[str, Question] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)
    overrides: list[tuple[e.WorkAccepted, Decision | None]] = field(default_factory=list)
    orders: list[e.OrderGiven] = field(default_factory=list)
    setbacks: list[Setback] = field(default_factory=list)
    outputs: deque[Verdict] = field(default_factory=lambda: deque(maxlen=_OUTPUTS))
    """The last failures, with what they printed."""
    warnings: list[str] = field(default_factory=list)
    series: dict[str, list[e.Measured]] = field(default_factory=dict)
    sandbox: str = ""
    _ended: e.RunEnded | None = None

    def read(self, events: Iterable[e.Event]) -> None:
        fold_timeline(self.timeline, map(self._take, events))

    def _take(self, event: e.Event) -> e.Event:
        self._take_setback(event)
        match event:
            case e.CheckEnded():
                self._take_check(event)
            case e.WorkAccepted():
                self.accepted[event.goal] = event.own_commit or event.commit
                if event.report:
                    self.reports.append((event.goal, event.report))
                if event.overridden:
                    self.overrides.append((event, self._approval(event.goal)))
            case e.QuestionAsked(question=question):
                self.questions[question.id] = question
            case e.QuestionAnswered(answer=answer):
                self.decisions.append(Decision(answer, self.questions.get(answer.question)))
            case e.OrderGiven():
                self.orders.append(event)
            case e.SandboxChosen():
                self.sandbox = event.text
            case e.PhaseStarted():
                self.phases.append(event.name)
            case e.Measured():
                self.series.setdefault(event.series, []).append(event)
            case e.Notice(level="warning") | e.RunDelayed():
                self.warnings.append(event.text)
        return event

    def _take_check(self, event: e.CheckEnded) -> None:
        verdict = _brief(event.verdict)
        self.latest[verdict.gate] = verdict
        self.flaky |= dict.fromkeys((verdict.gate, test) for test in verdict.flaky)
        if event.stage == "baseline":
            self.baseline[verdict.gate] = verdict
        if verdict.needs_person:
            self.doubted[verdict.commit] = verdict

    def _take_setback(self, event: e.Event) -> None:
        match event:
            case e.AttemptRejected():
                self._failed(event.model_copy(update={"failures": list(map(_brief, event.failures))}), event.failures)
            # Within a goal, the rejection tells of it.
            case e.CheckEnded(stage="attempt" | "final", goal=None, verdict=verdict) if not verdict.passed:
                self._failed(event.model_copy(update={"verdict": _brief(verdict)}), [verdict])
            case e.SessionEnded() if event.outcome not in ("completed", "paused", "deferred"):
                self.setbacks.append(event)
            case e.SpinDetected(spin=spin) if not (spin.hard and event.session):
                self.setbacks.append(event)
            case e.PermissionDecided(allowed=False):
                self.setbacks.append(event)
            case e.RunEnded():
                self._ended = event
            case e.RunStarted() if self._ended and self._ended.status != "succeeded":
                self.setbacks.append(self._ended)

    def _failed(self, event: Setback, verdicts: list[Verdict]) -> None:
        self.setbacks.append(event)
        self.outputs += [verdict for verdict in verdicts if verdict.output.strip()]

    def _approval(self, goal: str | None) -> Decision | None:
        for decision in reversed(self.decisions):
            asked = decision.question
            about_it = asked is None or (asked.goal == goal and asked.key != "permission" and not asked.open_ended)
            if decision.answer.choice == "approve" and about_it:
                return decision
        return None


def _brief(verdict: Verdict) -> Verdict:
    return verdict.model_copy(update={"output": "", "stdout": ""})
