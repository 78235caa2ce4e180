"""The live view of one run."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from time import monotonic

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Footer
from textual.worker import WorkerFailed

from doggedly.cli.watch import lines
from doggedly.cli.watch.actions import Actions
from doggedly.cli.watch.dialog import Dialog
from doggedly.cli.watch.feed import POLL_SECONDS, Feed
from doggedly.cli.watch.panes import Listing, Transcript
from doggedly.client.sync_client import Run
from doggedly.core.text import one_line
from doggedly.model.errors import DoggedlyError
from doggedly.views.report.sessions import NumberedSession

_MESSAGE_SECONDS = 8


class WatchApp(App[bool | BaseException]):
    """The Textual app of `watch`. The result is True if the time ran out, or the error that ended the app."""

    CSS_PATH = "screen.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]
    VERTICAL_BREAKPOINTS = [(0, "low"), (40, "tall")]
    BINDINGS = [
        Binding("up,k", "select(-1)", show=False),
        Binding("down,j", "select(1)", "session", key_display="↑↓"),
        Binding("escape", "select_all", show=False),
        Binding("pageup", "transcript('page_up')", show=False),
        Binding("pagedown", "transcript('page_down')", show=False),
        Binding("home", "transcript('scroll_home')", show=False),
        Binding("end", "transcript('scroll_end')", show=False),
        Binding("left_square_bracket", "plan('page_up')", show=False),
        Binding("right_square_bracket", "plan('page_down')", show=False),
        Binding("d", "details", "details"),
        Binding("a", "answer", "answer"),
        Binding("s", "steer", "steer"),
        Binding("p", "pause", "pause"),
        Binding("p", "resume", "resume"),
        Binding("x", "session('stop')", "stop"),
        Binding("r", "session('restart')", "restart"),
        Binding("q", "quit", "leave"),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(self, run: Run, timeout: float | None = None, *, stay: bool = False) -> None:
        super().__init__()
        self._run, self._limit, self._stay = run, timeout, stay
        self._feed = Feed(run)
        self._actions = Actions(run, self._show_message)
        self._snapshot = self._feed.snapshot()
        self._cursor = 0
        self._selected: str | None = None
        self._listed: list[str | None] = [None]
        self._message = Text()
        self._message_until = 0.0
        self._reading = asyncio.Lock()
        self._heading = Listing(id="heading")
        self._plan = Listing(id="plan")
        self._sessions = Listing(id="sessions")
        self._transcript = Transcript(f"… earlier: doggedly export {one_line(run.id)} --format html")
        self._transcript.border_subtitle = Text(one_line(run.id), "dim")
        self._keys = self._offered()
        self.theme, self.animation_level = "ansi-dark", "none"

    def compose(self) -> ComposeResult:
        yield self._heading
        with Container(id="panes"):
            yield Container(self._plan, self._sessions, id="lists")
            yield self._transcript
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._draw()
        self._follow()
        self.set_interval(1, self._draw)
        if self._limit is not None:
            self.set_timer(max(self._limit, POLL_SECONDS), lambda: self.exit(True))

    @property
    def _session(self) -> NumberedSession | None:
        return self._snapshot.sessions.get(self._selected or "")

    @work
    async def _follow(self) -> None:
        await self._read(afresh=True)
        while self._stay or not self._snapshot.view.ended:
            await asyncio.to_thread(self._feed.check_stack, self._snapshot.view)
            await asyncio.sleep(POLL_SECONDS)
            before = self._snapshot
            self._snapshot = await asyncio.to_thread(self._feed.snapshot, self._snapshot)
            if self._snapshot is not before:
                self._draw()
                await self._read()
            if any(question not in before.view.questions for question in self._snapshot.view.questions):
                self.bell()
        self.exit(False)

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print the local variables, among which can be a secret answer or the shell's keys."""
        self.exit(error.error if isinstance(error, WorkerFailed) else error)

    async def _read(self, *, afresh: bool = False) -> None:
        async with self._reading:
            after = 0 if afresh else self._cursor
            until = self._snapshot.view.cursor
            rows, cut = await asyncio.to_thread(self._feed.rows, after, until, self._session)
            self._cursor, self._transcript.sessions = until, self._snapshot.sessions
            if afresh or cut:
                self._transcript.replace(rows, cut=cut)
            else:
                self._transcript.add(rows)

    def _draw(self) -> None:
        snapshot = self._snapshot
        view = self._snapshot.view
        now = datetime.now(UTC)
        message = self._message if monotonic() < self._message_until else None
        top = [lines.heading(view, snapshot.limits), *lines.notice(view, message, asleep=self._feed.asleep)]
        self._heading.show(top, lambda line: line)

        self._plan.border_title = snapshot.plan_title
        self._plan.display = bool(snapshot.plan)
        current = (n for status in lines.CURRENT for n, one in enumerate(snapshot.plan) if one.status == status)
        self._plan.show(snapshot.plan, lines.plan_item, next(current, 0))

        running_first = sorted(snapshot.sessions.values(), key=lambda one: (bool(one.span.last), -one.number))
        self._listed = [None, *(one.span.id for one in running_first)]
        self._sessions.border_title = f"Sessions, {len(snapshot.running)} running" if snapshot.running else "Sessions"
        self._sessions.show(
            self._listed,
            lambda id: lines.session(snapshot.sessions[id], now) if id else lines.everything(),
            self._listed.index(self._selected),
            marked=bool(self._selected),
        )
        self._transcript.border_title = Text(lines.about(self._session) if self._session else "Transcript")
        if (offered := self._offered()) != self._keys:
            self._keys = offered
            self.refresh_bindings()

    def _show_message(self, text: str, style: str = "cyan") -> None:
        """Shows a message below the heading for a few seconds. A toast would cover the newest lines."""
        self._message = Text(one_line(text), style)
        self._message_until = monotonic() + _MESSAGE_SECONDS
        self._draw()

    def _offered(self) -> dict[str, bool]:
        """A key that can do nothing now is not offered."""
        view = self._snapshot.view
        return {
            "answer": bool(view.questions),
            "steer": not view.ended,
            "pause": not view.ended and view.status != "paused" and not view.pausing,
            "resume": view.status == "paused" or view.pausing,
            "session": bool(self._snapshot.running),
        }

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._keys.get(action, True)

    def on_listing_clicked(self, message: Listing.Clicked) -> None:
        if message.pane is self._sessions:
            self._select(message.index)

    def action_select(self, step: int) -> None:
        self._select(max(0, min(self._listed.index(self._selected) + step, len(self._listed) - 1)))

    def action_select_all(self) -> None:
        self._select(0)

    def _select(self, index: int) -> None:
        if self._listed[index] != self._selected:
            self._selected = self._listed[index]
            self._draw()
            self._reread()

    @work(group="transcript", exclusive=True)
    async def _reread(self) -> None:
        await self._read(afresh=True)

    async def action_transcript(self, action: str) -> None:
        await self._transcript.run_action(action)

    async def action_plan(self, action: str) -> None:
        await self._plan.run_action(action)

    def action_details(self) -> None:
        self._transcript.toggle_details()

    @work
    async def action_answer(self) -> None:
        questions = {question.id: question for question in self._snapshot.view.questions}
        picked = list(questions)[:1] if len(questions) == 1 else []

        async def pick(choice: str | None, _: str) -> None:
            picked.append(choice or "")

        if not picked:
            menu = {id: Text(one_line(question.text, 70)) for id, question in questions.items()}
            await self.push_screen_wait(Dialog(Text("Which question?", "bold"), pick, menu))
        if picked:
            self.push_screen(self._actions.answer(questions[picked[0]]))

    def action_steer(self) -> None:
        self.push_screen(self._actions.steer(self._session if self._session in self._snapshot.running else None))

    def action_session(self, verb: str) -> None:
        fitting = [one for one in self._snapshot.running if self._selected in (None, one.span.id)]
        if len(fitting) == 1:
            self.push_screen((self._actions.stop if verb == "stop" else self._actions.restart)(fitting[0]))
        else:
            self._show_message(f"Choose the running session to {verb}, with ↑ and ↓.")

    def action_pause(self) -> None:
        self._send_order(self._run.pause, "Told the run to pause.")

    def action_resume(self) -> None:
        self._send_order(self._run.resume, "Told the run to resume.")

    @work
    async def _send_order(self, order: Callable[[], bool | None], done: str) -> None:
        try:
            await self._actions.send_order(order, done)
        except DoggedlyError as error:
            self._show_message(str(error), "red")


def show_until_ended(run: Run, timeout: float | None, *, stay: bool) -> bool:
    """Shows the live view. True if the time ran out before the run ended."""
    result = WatchApp(run, timeout, stay=stay).run()
    if isinstance(result, BaseException):
        raise result
    return bool(result)
