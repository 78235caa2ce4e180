"""Shows a run as it goes: a line for each thing that happens and, in a terminal, a live panel below them."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from doggedly.cli.terminal.summary import colour, goal_lines, phase_lines, print_lines, totals
from doggedly.client.sync_client import Run
from doggedly.core.text import duration, one_line
from doggedly.model import events as e
from doggedly.model.views.run import RunView
from doggedly.views.projections.run import check_key
from doggedly.views.wording import event_line, step_line

_GOAL_ROWS = 12
_ACTIVITIES = 4


class ProgressDisplay:
    def __init__(
        self,
        run: Run,
        console: Console,
        after: int,
        hint: str = "Ctrl-C detaches, and the run goes on",
        *,
        live: bool = True,
    ) -> None:
        """`after` is the cursor of the last event not to print."""
        self._run, self._console, self._cursor = run, console, after
        self._hint = hint
        self._live = live and console.is_terminal and not console.is_dumb_terminal
        self._view: RunView | None = None
        self._steps: dict[str, str] = {}
        self._since: dict[str, datetime] = {}
        self._spinner = Spinner("dots", style="cyan")

    @contextmanager
    def shown(self) -> Iterator[None]:
        if not self._live:
            yield
            return
        # Stdout is left alone, as with --json it must hold one value.
        with Live(
            console=self._console,
            get_renderable=self._panel,
            refresh_per_second=8,
            transient=True,
            redirect_stdout=False,
        ):
            yield

    def update(self, view: RunView) -> None:
        lines = []
        for event in self._run.events(self._cursor):
            if event.cursor > view.cursor:
                break
            self._cursor = event.cursor
            self._track(event)
            if not (self._live and isinstance(event, e.StepRecorded)) and (line := event_line(event)):
                lines.append(Text.assemble((f"{event.at.astimezone():%H:%M:%S} ", "dim"), (line, _style(event))))
        self._view = view
        if lines:
            print_lines(self._console, lines)

    def _track(self, event: e.Event) -> None:
        match event:
            case e.StepRecorded() if line := step_line(event.step):
                self._steps[event.session] = line
            case e.SessionStarted():
                self._since[event.session] = event.at
            case e.CheckStarted():
                self._since[check_key(event.gate, event.commit)] = event.at

    def _panel(self) -> Group:
        view = self._view
        if view is None:
            return Group()
        doing = []
        for key, label in list(view.doing.items())[:_ACTIVITIES]:
            since = self._since.get(key)
            took = f"  {duration((datetime.now(UTC) - since).total_seconds())}" if since else ""
            doing.append(Text.assemble("  ", (one_line(label), "cyan"), (took, "dim")))
            if key in self._steps:
                doing.append(Text(f"    {self._steps[key]}"))
        if len(view.doing) > _ACTIVITIES:
            doing.append(Text(f"  and {len(view.doing) - _ACTIVITIES} more", "dim"))
        if view.reason or not (doing or view.goals or view.sessions or view.phase):
            doing.append(Text(f"  {one_line(view.reason or 'setting up')}", colour(view)))
        spinner = self._spinner.render(self._console.get_time())
        assert isinstance(spinner, Text)
        rows = [
            Text(),
            Text.assemble(spinner, " ", (view.id, "bold"), f"  {totals(view)}"),
            *phase_lines(view),
            *goal_lines(view, max(3, min(_GOAL_ROWS, self._console.height - len(doing) - 5))),
            *doing,
            Text(f"  {self._hint}", "dim"),
        ]
        for row in rows:
            row.no_wrap, row.overflow = True, "ellipsis"
        return Group(*rows)


def _style(event: e.Event) -> str:
    match event:
        case e.WorkAccepted(overridden=False):
            return "green"
        case e.AttemptRejected() | e.GoalChanged():
            return "red"
        case e.WorkAccepted() | e.Notice(level="warning") | e.RunDelayed() | e.SessionEnded() | e.QuestionAsked():
            return "yellow"
    return ""
