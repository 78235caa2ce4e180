"""Sessions in words: what to call them, what they cost and how long they took."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from doggedly.core.text import duration, escaped, one_line
from doggedly.model.views.run import UsageView
from doggedly.model.views.timeline import SessionSpan, Timeline
from doggedly.views.report.markdown import ROWS, table
from doggedly.views.wording import cost


@dataclass(frozen=True)
class NumberedSession:
    number: int
    title: str
    span: SessionSpan


def numbered_sessions(timeline: Timeline) -> dict[str, NumberedSession]:
    """The sessions by id, numbered in the order of their starts."""
    returns = (visit for visit in timeline.visits if visit.kind == "state" and visit.number > 1)
    again = {id: f" ({visit.label})" for visit in returns for id in visit.sessions}
    return {
        id: NumberedSession(number, one_line(span.label + again.get(id, "")), span)
        for number, (id, span) in enumerate(timeline.sessions.items(), 1)
    }


def usage_of(spans: Sequence[SessionSpan]) -> UsageView:
    known = [span.usd for span in spans if span.usd is not None]
    return UsageView(usd=sum(known) if known else None, unpriced_calls=sum(span.unpriced_calls for span in spans))


def cost_of(spans: Sequence[SessionSpan]) -> str:
    return cost(usage_of(spans))


def seconds_of(span: SessionSpan, now: datetime) -> float:
    """A session's duration from its first start, so with any time that it was set aside."""
    return ((span.ended_at or now) - span.started_at).total_seconds()


def spending(timeline: Timeline) -> list[str]:
    """A table by goal, state or phase. Sessions that ran side by side each count their own time."""
    groups: dict[str, list[SessionSpan]] = defaultdict(list)
    for visit in timeline.visits:
        for span in (timeline.sessions[id] for id in visit.sessions):
            role = "" if span.role == "worker" else span.role
            groups[", ".join(filter(None, [visit.node, role])) or "agents"].append(span)
    parts = list(groups.items())
    if len(parts) > ROWS:
        parts.sort(key=lambda part: (-sum(span.usd or 0 for span in part[1]), -sum(span.tokens for span in part[1])))
    rows = [
        (
            escaped(name, 80),
            escaped(", ".join(dict.fromkeys(span.model or span.agent for span in spans)), 80),
            f"{len(spans):,}",
            f"{sum(span.tokens for span in spans):,}",
            escaped(cost_of(spans)),
            duration(sum(seconds_of(span, span.started_at) for span in spans)),
        )
        for name, spans in parts
    ]
    return table(("Spent on", "Agent", "Sessions", "Tokens", "Cost", "Time"), rows)
