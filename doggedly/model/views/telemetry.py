"""The spans and the trace state that a run's events are projected to for OpenTelemetry."""

from datetime import datetime
from typing import Literal

from doggedly.model.base import StoredModel

Attributes = dict[str, str | bool | int | float]


class Caller(StoredModel):
    """A client's request to start or resume a run."""

    at: datetime
    traceparent: str | None = None
    """The span that the client itself ran in, in W3C's form."""


class Span(StoredModel):
    id: int
    parent: int | None
    name: str
    kind: Literal["INTERNAL", "CLIENT"] = "INTERNAL"
    start: datetime
    end: datetime
    """While it is open, the last time that it was heard of."""
    attributes: Attributes = {}
    error: str | None = None
    link: str | None = None
    """A `traceparent`."""


class OpenSession(StoredModel):
    span: Span
    calls: dict[str, Span] = {}
    """Tool calls with no result yet, by their id."""


class Trace(StoredModel):
    """The spans that are open after some event. It is all that the next event needs."""

    execution: str = ""
    """The run's first, which tells it from a run of the same name elsewhere."""
    root: int | None = None
    workflow: Span | None = None
    """The latest, which stays the parent of what is recorded after its end."""
    ended: bool = False
    sessions: dict[str, OpenSession] = {}
    questions: dict[str, Span] = {}
    wait: Span | None = None
