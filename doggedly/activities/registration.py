"""What the classes that define activities share."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias, TypeVar

from temporalio import activity

from doggedly.activities.context import Context, context_of
from doggedly.host.settings import Settings
from doggedly.model.payloads.activities import Activity, Request, Result
from doggedly.store.runs import Store

S = TypeVar("S")
Method: TypeAlias = Callable[[S, Request], Awaitable[Result]]


def implements(
    declaration: Activity[Request, Result],
) -> Callable[[Method[S, Request, Result]], Method[S, Request, Result]]:
    """Defines an activity under its declared name. The type checker holds the method to the declaration."""
    return activity.defn(name=declaration.name)


class Services:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store = Store(settings.store_url)

    def _context(self) -> Context:
        return context_of(self._settings, self._store)

    def all(self) -> list[Callable[..., Any]]:
        return [getattr(self, name) for name in vars(type(self)) if not name.startswith("_")]
