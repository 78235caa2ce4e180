"""Gathers what the pages show. It reads the store, and needs neither Temporal nor a worker."""

import asyncio
import threading
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import quote

import structlog
from fastapi import Depends, HTTPException, Request
from pydantic import TypeAdapter

from doggedly.client.arguments import needs_advice
from doggedly.client.async_client import AsyncClient
from doggedly.client.inbox import InboxItem, inbox
from doggedly.client.listed_repos import ListedRepos
from doggedly.client.reader import RunReader
from doggedly.client.waiting import reconcile_views
from doggedly.core.answers import OVERRIDE_WARNING, is_about_failed_work, meaning
from doggedly.core.text import clip
from doggedly.host.settings import Settings
from doggedly.host.stack.connect import StackStatus, owner_token, stack_status
from doggedly.model.errors import InputError
from doggedly.model.events import MachineDrawn
from doggedly.model.views.run import RunView
from doggedly.store.ledger import Ledger
from doggedly.views.drawing.figure import Figure
from doggedly.views.drawing.runs import run_figure
from doggedly.views.outcome import caveats, evidence, explanation, outcome
from doggedly.views.outputs import result_text
from doggedly.views.wording import question_text
from doggedly.web.layout import laid_out
from doggedly.web.schemas import Bootstrap, Card, Choice

MAX_SESSIONS = 200
_RESULT_CHARS = 20_000
_RECONCILE_SECONDS = 30
_FIGURE = TypeAdapter(Figure)
_log = structlog.get_logger()


class DashboardQueries:
    def __init__(self, settings: Settings, temporal_ui: str | None = None, repos: Sequence[str] = ()) -> None:
        self.repos = ListedRepos(repos)
        self.reader = RunReader(settings.home, _log.warning)
        self.client = AsyncClient(settings.home, on_warning=_log.warning)
        self.store, self.streams = self.reader.store, 0
        self._temporal_ui = temporal_ui
        self._views = dict[str, RunView]()
        self._listing = threading.Lock()

    async def close(self) -> None:
        self.store.close()
        await self.client.close()

    def views(self) -> list[RunView]:
        """The runs, newest first. Pages ask every few seconds, so only the runs that have moved are read again."""
        with self._listing:
            known = self._views
            self._views = {
                run: known[run] if run in known and known[run].cursor == cursor else self.store.view(run)
                for run, cursor in self.store.cursors().items()
            }
            return list(self._views.values())

    def open_views(self) -> list[RunView]:
        return [self.store.view(run) for run in self.store.open_ids()]

    async def reconcile(self) -> None:
        """Reconciles the open runs now and then, as a workflow that is terminated in Temporal records no end."""
        while True:
            await asyncio.sleep(_RECONCILE_SECONDS)
            try:
                if views := await asyncio.to_thread(self.open_views):
                    await reconcile_views(self.reader, views)
            except Exception:
                _log.exception("could not ask Temporal about the open runs")

    def cards(self, views: Iterable[RunView]) -> list[Card]:
        by_id = {view.id: view for view in views}
        return [_card(item, by_id[item.run]) for item in inbox(self.store, by_id.values())]

    def bootstrap(self, run: str) -> Bootstrap:
        view = self.store.view(run)
        timeline = self.store.timeline(run)
        stack = stack_status(self.reader.settings)
        drawn = self.store.event(run, timeline.drawn) if timeline.drawn else None
        machine = _FIGURE.validate_python(drawn.figure) if isinstance(drawn, MachineDrawn) else None
        spans = list(timeline.sessions.values())
        last = self.store.event(run, view.cursor)
        return Bootstrap(
            run=view,
            badge=outcome(view, brief=True),
            headline=outcome(view),
            explanation=explanation(view),
            evidence=evidence(view),
            caveats=caveats(view),
            result="" if view.result is None else clip(result_text(view.result), _RESULT_CHARS),
            cards=self.cards([view]),
            spent=Ledger(self.store.db, run).spent().totals(),
            limits=self.reader.limits(view),
            graph=laid_out(*run_figure(view, timeline, machine)),
            sessions=[span for span in spans[:-MAX_SESSIONS] if span.last is None] + spans[-MAX_SESSIONS:],
            checks=timeline.checks,
            red=timeline.red,
            spins=timeline.spins,
            spend=timeline.spend,
            metrics=timeline.metrics,
            last_event_at=last.at if last else None,
            now=datetime.now(UTC),
            asleep=not (stack.running or view.ended),
            temporal_url=self._temporal_url(stack, run),
        )

    def _temporal_url(self, stack: StackStatus, run: str) -> str | None:
        """With the local Web UI's token, which allows no more than the dashboard's does."""
        ui = self._temporal_ui or stack.ui
        token = None if self._temporal_ui else owner_token(self.reader.settings)
        path = f"namespaces/{quote(stack.namespace)}/workflows/{quote(run)}"
        return ui and f"{ui.rstrip('/')}/{path}{f'?token={token}' if token else ''}"


def _card(item: InboxItem, view: RunView) -> Card:
    card = Card(choices=[], **dict(item))
    if question := item.question:
        card.choices = [
            Choice(name=name, meaning=meaning(question, name), needs_text=needs_advice(question, name))
            for name in question.choices
        ]
        card.text = question_text(question)
        card.warning = OVERRIDE_WARNING if is_about_failed_work(question) else ""
        card.has_changes = bool(view.origin and (question.commit or view.commit != view.origin.base))
    return card


async def _dashboard(request: Request) -> DashboardQueries:
    dashboard: DashboardQueries = request.app.state.dashboard
    return dashboard


Dashboard = Annotated[DashboardQueries, Depends(_dashboard)]


def _run_id(run: str, dashboard: Dashboard) -> str:
    try:
        return dashboard.store.find(run)
    except InputError as error:
        raise HTTPException(404, str(error)) from None


RunId = Annotated[str, Depends(_run_id)]
