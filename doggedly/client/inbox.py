"""What waits for a person, across runs."""

from collections.abc import Iterable
from datetime import datetime

from doggedly.model.base import StoredModel
from doggedly.model.events import QuestionAsked
from doggedly.model.payloads.questions import Question
from doggedly.model.views.run import RunView
from doggedly.store.runs import Store


class InboxItem(StoredModel):
    run: str
    name: str
    since: datetime
    question: Question | None = None
    """None for a run that is paused."""


def inbox(store: Store, views: Iterable[RunView]) -> list[InboxItem]:
    """Oldest first."""
    items = []
    for view in views:
        if view.status == "paused":
            items.append(InboxItem(run=view.id, name=view.name, since=store.latest(view.id, "run.status", 1)[0].at))
        if view.questions:
            events = store.events(view.id, types=["question.asked"])
            asked = {event.question.id: event.at for event in events if isinstance(event, QuestionAsked)}
            items += [InboxItem(run=view.id, name=view.name, since=asked[q.id], question=q) for q in view.questions]
    return sorted(items, key=lambda item: item.since)
