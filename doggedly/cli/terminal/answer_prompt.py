"""Puts a run's question to the person at the terminal."""

import os
import sys
import time
from collections.abc import Callable

from rich.text import Text

from doggedly.cli.common import say
from doggedly.cli.terminal.keyboard import forget_typed, read, read_unseen
from doggedly.cli.terminal.questions import question_lines
from doggedly.cli.terminal.summary import print_lines, terminal
from doggedly.client.arguments import needs_advice, spelled
from doggedly.client.errors import TooLate
from doggedly.client.sync_client import Run
from doggedly.core.answers import meaning
from doggedly.core.text import one_line
from doggedly.model.errors import InputError
from doggedly.model.payloads.questions import Question

_OPTIONAL_TEXT = {"raise": "The new limit (Enter for the one offered): ", "deny": "Your reason (Enter for none): "}


def ask(run: Run, question: Question, deadline: float | None) -> bool:
    """Takes the answer to one question. False if the person leaves it open. Raises `TimeoutError` at the deadline."""

    def still_wanted() -> None:
        if deadline is not None and time.monotonic() >= deadline:
            raise TimeoutError
        if all(other.id != question.id for other in run.view().questions):
            forget_typed()
            raise TooLate("\nThe question is no longer open.")

    width = min(30, max(map(len, question.choices), default=0))
    menu = [
        Text.assemble(
            f"  {n}  ", (one_line(choice).ljust(width), "bold"), (f"  {one_line(meaning(question, choice))}", "dim")
        )
        for n, choice in enumerate(question.choices, 1)
    ]
    forget_typed()
    print_lines(terminal(err=True), [Text(), *question_lines(run.id, question), Text(), *menu])
    print("\a", end="", file=sys.stderr, flush=True)
    while True:
        try:
            return _take_answer(run, question, still_wanted)
        except TooLate as error:
            say(str(error), err=True)
            return True
        except InputError as error:
            say(str(error), err=True)
        except EOFError:
            return False


def _take_answer(run: Run, question: Question, still_wanted: Callable[[], None]) -> bool:
    if question.secret:
        choice = read_unseen("Your answer, which is not shown (Enter to leave it open): ", still_wanted)
    else:
        own = ", a number or your own words" if question.open_ended and question.choices else ""
        typed = read(f"Your answer{own} (Enter to leave it open): ", still_wanted).strip()
        numbered = {str(n): choice for n, choice in enumerate(question.choices, 1)}
        picked = [part.strip() for part in typed.split(",")]
        if question.multiple and numbered.keys() >= set(picked):
            typed = ", ".join(numbered[number] for number in picked)
        elif typed not in question.choices:
            typed = numbered.get(typed, typed)
        choice = spelled(question, typed) if typed else ""
    if not choice:
        return False
    text = None
    if needs_advice(question, choice):
        if not (text := read("Your advice for the agent: ", still_wanted).strip()):
            raise InputError("`modify` needs your advice.")
    elif choice in question.choices and choice in _OPTIONAL_TEXT and not question.open_ended:
        text = read(_OPTIONAL_TEXT[choice], still_wanted)
    run.answer(choice, text, question=question.id, via="cli", env=os.environ)
    return True
