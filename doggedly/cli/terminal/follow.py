"""Follows a run until it ends or needs a person, and turns that into an exit code."""

import time
from collections.abc import Collection

from rich.text import Text

from doggedly.cli.common import can_ask, say, say_json
from doggedly.cli.terminal.answer_prompt import ask
from doggedly.cli.terminal.progress import ProgressDisplay
from doggedly.cli.terminal.summary import (
    next_steps,
    outcome_lines,
    output_lines,
    print_lines,
    result_lines,
    terminal,
    unmerged_lines,
)
from doggedly.client.sync_client import Run
from doggedly.model.errors import DoggedlyError
from doggedly.model.payloads.questions import Question
from doggedly.model.views.run import RunView

BAD_SETUP, TIMED_OUT = 2, 4
_EXIT_CODES = {"succeeded": 0, "running": 0, "failed": 1, "stopped": 1, "waiting": 3, "paused": 3}


def follow(
    run: Run, *, as_json: bool = False, timeout: float | None = None, after: int = 0, publishes: bool = False
) -> int:
    """Shows what happens beyond the cursor `after`, asks at the terminal if there is one, and prints the end.

    With `publishes`, the end has the pull request.
    """
    progress = ProgressDisplay(run, terminal(err=as_json), after)
    deadline = None if timeout is None else time.monotonic() + timeout
    left_open: set[str] = set()

    def to_ask(view: RunView) -> list[Question]:
        return [question for question in view.questions if question.id not in left_open and can_ask()]

    try:
        while True:
            with progress.shown():
                left = None if deadline is None else max(0, deadline - time.monotonic())
                view = run.wait(left, on_change=progress.update, until=lambda view: bool(to_ask(view)))
            if not (questions := to_ask(view)):
                published = not publishes or _publish(run, view)
                code = conclude(run.view() if publishes else view, as_json=as_json, shown=left_open, run=run)
                return code or (0 if published else BAD_SETUP)
            if not ask(run, questions[0], deadline):
                left_open.add(questions[0].id)
    except TimeoutError:
        say(f"\nThe {timeout:g} s of --timeout have passed. The run goes on.", err=True)
        conclude(run.view(), as_json=as_json)
        return TIMED_OUT
    except KeyboardInterrupt:
        view = run.view()
        if view.ended:
            return conclude(view, as_json=as_json)
        say(f"\nDetached. The run goes on until it ends, or until: doggedly stop {run.id}", err=True)
        conclude(view, as_json=as_json)
        return 0


def _publish(run: Run, view: RunView) -> bool:
    try:
        if view.ended and view.status != "stopped" and view.has_changes:
            run.pull_request()
    except DoggedlyError as error:
        say(f"error: the pull request was not opened: {error}\nTo try again: doggedly pr {run.id} --follow", err=True)
        return False
    return True


def exit_code(view: RunView, code: int, *, require_verified: bool) -> int:
    return 1 if require_verified and code == 0 and not view.verified else code


def conclude(view: RunView, *, as_json: bool, shown: Collection[str] = (), run: Run | None = None) -> int:
    """Prints how the run stands, and returns its exit code."""
    if as_json:
        say_json(view.model_dump(mode="json"))
    if view.bad_setup:
        say(f"error: {view.reason}", err=True)
        return BAD_SETUP
    if not as_json:
        lines = [*result_lines(view), Text(), *outcome_lines(view), *(output_lines(run, view) if run else [])]
        print_lines(
            terminal(), [*lines, *next_steps(view, shown), *(unmerged_lines(run) if run and view.ended else [])]
        )
    return _EXIT_CODES[view.status]
