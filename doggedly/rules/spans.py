"""Sessions in words: what to call them, what they cost and how long they took."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from doggedly.model.course import Course, SessionSpan
from doggedly.model.view import RunSummary, UsageView
from doggedly.rules.lines import cost, one_line


@dataclass(frozen=True)
class Named:
    number: int
    title: str
    span: SessionSpan


def named(course: Course) -> dict[str, Named]:
    """By id, numbered in the order of their starts."""
    returns = (visit for visit in course.visits if visit.kind == "state" and visit.number > 1)
    again = {id: f" ({visit.label})" for visit in returns for id in visit.sessions}
    return {
        id: Named(number, one_line(span.label + again.get(id, "")), span)
        for number, (id, span) in enumerate(course.sessions.items(), 1)
    }


def cost_of(spans: Iterable[SessionSpan], run: RunSummary) -> str:
    """A span does not say whether all its calls had a price, so it is a lower bound if any call of the run had none."""
    known = [span.usd for span in spans if span.usd is not None]
    return cost(UsageView(usd=sum(known) if known else None, unpriced_calls=run.usage.unpriced_calls))


def seconds_of(span: SessionSpan, now: datetime) -> float:
    """From its first start, so with any time that it was set aside."""
    return ((span.ended_at or now) - span.started_at).total_seconds()
