"""Dispatch of events to a projection's handlers."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from doggedly.model.events import BaseEvent, Event

State = TypeVar("State")
E = TypeVar("E", bound=BaseEvent)


class EventHandlers(Generic[State]):
    """A projection's handlers by event type. The types that the store loads for the projection derive from them."""

    def __init__(self) -> None:
        self._by_type: dict[str, list[Callable[[State, Any], None]]] = {}

    def on(self, kind: type[E]) -> Callable[[Callable[[State, E], None]], Callable[[State, E], None]]:
        """Registers a handler. Several handlers of one event run in the order of their definitions."""

        def register(handler: Callable[[State, E], None]) -> Callable[[State, E], None]:
            self._by_type.setdefault(kind.model_fields["type"].default, []).append(handler)
            return handler

        return register

    def types(self) -> frozenset[str]:
        """The event types that have a handler. A reader need not load the others."""
        return frozenset(self._by_type)

    def dispatch(self, state: State, event: Event) -> None:
        for handler in self._by_type.get(event.type, ()):
            handler(state, event)
