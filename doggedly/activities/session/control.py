"""Passes steers, pauses and stops to a session. The workflow records these orders, and the session polls the store."""

import asyncio
from collections.abc import Callable

from doggedly.activities.context import Context, retry_outages
from doggedly.model.events import OrderGiven

_POLL_SECONDS = 0.4
_ORDERS_READ = 200
_MAX_STEERS = 20


class SessionControl:
    def __init__(self, context: Context, session: str) -> None:
        self._store, self._run, self._session = context.store, context.run, session
        self.cursor = self._store.cursor(self._run)
        """Orders up to here were given before this attempt began."""
        latest = self._store.latest(self._run, "order", _ORDERS_READ)
        self._past = [order for order in latest if isinstance(order, OrderGiven) and order.cursor <= self.cursor]

    @property
    def steers(self) -> list[str]:
        """The latest steers, which apply to later sessions too."""
        steers = (order for order in self._past if order.kind == "steer")
        return [order.text for order in steers if self._session.startswith(order.session or "")][-_MAX_STEERS:]

    def paused(self) -> bool:
        """Whether the run was paused, perhaps after this attempt was scheduled. A new start lifts a pause."""
        switches = [order for order in self._past if order.kind in ("pause", "resume")]
        if not switches or switches[-1].kind == "resume":
            return False
        return switches[-1].cursor > self._store.latest(self._run, "run.started", 1)[0].cursor

    async def follow(self, seen: int, apply: Callable[[OrderGiven], None]) -> None:
        """Passes on the orders beyond the cursor `seen`, also those given while the session was suspended."""
        orders = [order for order in self._past if order.cursor > seen and order.kind != "pause"]
        cursor = self.cursor
        while True:
            for order in orders:
                if order.session in (None, self._session):
                    apply(order)
            await asyncio.sleep(_POLL_SECONDS)
            orders, cursor = await retry_outages(self._since, cursor)

    def _since(self, cursor: int) -> tuple[list[OrderGiven], int]:
        until = self._store.cursor(self._run)
        events = self._store.events(self._run, cursor, ["order"]) if until > cursor else ()
        return [event for event in events if isinstance(event, OrderGiven) and event.cursor <= until], until
