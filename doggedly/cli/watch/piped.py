"""`watch` with no terminal: a plain line for each thing that happens."""

from contextlib import suppress
from time import monotonic, sleep

from doggedly.cli.common import say
from doggedly.cli.terminal.progress import ProgressDisplay
from doggedly.cli.terminal.questions import commands, listed, rows
from doggedly.cli.terminal.summary import print_lines, terminal
from doggedly.cli.watch.feed import POLL_SECONDS, TAIL, Feed
from doggedly.client.sync_client import Run
from doggedly.views.wording import ASLEEP


def print_until_ended(run: Run, timeout: float | None) -> bool:
    """Prints the run's events. True if the time ran out before the run ended."""
    console = terminal()
    feed = Feed(run)
    begun = monotonic()
    view = run.view()
    printed = set[str]()
    if skipped := max(0, view.cursor - TAIL):
        say(f"… {skipped:,} earlier events: doggedly export {run.id} --format html")
    progress = ProgressDisplay(run, console, skipped, live=False)
    with suppress(KeyboardInterrupt):
        while True:
            progress.update(view)
            if view.ended:
                return False
            was_asleep = feed.asleep
            feed.check_stack(view)
            if feed.asleep and not was_asleep:
                say(ASLEEP, err=True)
            if timeout is not None and monotonic() - begun >= timeout:
                return True
            for question in view.questions:
                if question.id not in printed:
                    printed.add(question.id)
                    print_lines(console, rows(listed("Answer", commands(run.id, question, named=True))))
            sleep(POLL_SECONDS)
            view = run.view()
    return False
