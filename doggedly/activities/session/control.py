"""Brings a person's orders to a session. The workflow records them, and the session reads the store."""

import asyncio
from collections.abc import Callable

from doggedly.activities.context import Context, retry_outages
from doggedly.model.events import OrderGiven

_POLL_SECONDS = 0.4
_ORDERS_READ = 200
_STANDING_STEERS = 20


class SessionControl:
    def __init__(self, context: Context, session: str) -> None:
        self._store, self._run, self._session = context.store, context.run, session
        self.cursor = self._store.cursor(self._run)
        """Orders up to here were given before this attempt began."""
        latest = self._store.latest(self._run, "order", _ORDERS_READ)
        self._past = [order for order in latest if isinstance(order, OrderGiven) and order.cursor <= self.cursor]

    @property
    def steers(self) -> list[str]:
        """They hold for the sessions that follow too."""
        steers = (order for order in self._past if order.kind == "steer")
        return [order.text for order in steers if self._session.startswith(order.session or "")][-_STANDING_STEERS:]

    def paused(self) -> bool:
        """The pause may have come while this attempt was on its way. A new start of the run lifts it."""
        switches = [order for order in self._past if order.kind in ("pause", "resume")]
        if not switches or switches[-1].kind == "resume":
            return False
        return switches[-1].cursor > self._store.latest(self._run, "run.started", 1)[0].cursor

    async def follow(self, heard: int, obey: Callable[[OrderGiven], None]) -> None:
        """Passes on the orders beyond the cursor `heard`, also those given while the session was set aside."""
        orders = [order for order in self._past if order.cursor > heard and order.kind != "pause"]
        cursor = self.cursor
        while True:
            for order in orders:
                if order.session in (None, self._session):
                    obey(order)
            await asyncio.sleep(_POLL_SECONDS)
            orders, cursor = await retry_outages(self._since, cursor)

    def _since(self, cursor: int) -> tuple[list[OrderGiven], int]:
        until = self._store.cursor(self._run)
        events = self._store.events(self._run, cursor, ["order"]) if until > cursor else ()
        return [event for event in events if isinstance(event, OrderGiven) and event.cursor <= until], until
