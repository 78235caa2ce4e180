"""The messages that have been sent to the run, until a strategy takes them."""

from collections.abc import Container
from typing import Any

from pydantic import ValidationError
from temporalio import workflow

from doggedly.model.events import MessageArrived
from doggedly.model.payloads.run import RunState
from doggedly.model.payloads.signals import MAX_MESSAGES, TRIGGER, Message
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter

SIGNALS = ("message", TRIGGER)


class Inbox:
    """Owns `inbox` of the run's state."""

    def __init__(self, state: RunState, events: WorkflowEventWriter) -> None:
        self._state = state
        self._events = events

    def receive(self, signal: str, payload: Any) -> None:
        """Takes one of `SIGNALS`. A malformed one changes nothing."""
        fields = {"text": payload} if isinstance(payload, str) else payload or {}
        if signal == TRIGGER and isinstance(fields, dict):
            fields = fields | {"name": TRIGGER}
        try:
            message = Message.model_validate(fields)
        except ValidationError:
            return
        full = len(self._state.inbox) >= MAX_MESSAGES
        self._events.emit(MessageArrived(at=workflow.now(), message=message, dropped=full))
        if not full:
            self._state.inbox.append(message)
            self._events.save_state()

    def has(self, names: Container[str]) -> bool:
        return any(message.name in names for message in self._state.inbox)

    def take_oldest(self, names: Container[str]) -> Message:
        message = next(message for message in self._state.inbox if message.name in names)
        self._state.inbox.remove(message)
        return message
