"""Asks the person at the terminal. Prompts go to stderr, so that stdout can be a pipe."""

import os
import select
import sys
import termios
import time
from collections.abc import Callable

from rich.text import Text

from doggedly.cli.common import say
from doggedly.cli.summary import MEANINGS, print_lines, question_lines, terminal
from doggedly.client.blocking import Run
from doggedly.model.errors import InputError
from doggedly.model.questions import Question
from doggedly.model.task import Task
from doggedly.rules.goal_check import flatten
from doggedly.rules.lines import counted, one_line
from doggedly.rules.task_check import can_be_verified


class _Withdrawn(Exception):
    """The question was answered elsewhere."""


def confirm(prompt: str, *, default: bool) -> bool:
    while True:
        try:
            typed = _read(f"{prompt} [{'Y/n' if default else 'y/N'}] ").casefold()
        except EOFError:
            return False
        if typed in ("", "y", "yes", "n", "no"):
            return typed.startswith("y") if typed else default


def consent(task: Task, *, dirty: bool) -> bool:
    checks = [gate.describe() for gate in task.milestone_validators if gate.runs != "on_demand"]
    if own := sum(bool(entry.goal.check) for entry in flatten(task.goals or [])):
        checks.append(f"the own checks of {counted(own, 'goal')}")
    start = "with your uncommitted files" if dirty else f"from {task.workspace.ref}"
    unproven = f"none{' of these can vouch for it' if checks else ''}, so the result will not be verified"
    rows = {
        "Task": [task.title],
        "Agent": [task.agent.type + (f", model {task.agent.model}" if task.agent.model else "")],
        "Folder": [f"{task.workspace.repo}, {start}"],
        "Set-up": task.environment.setup_commands,
        "Checks": checks if can_be_verified(task) else [*checks, unproven],
        "Protected": task.protected_paths,
    }
    lines = [
        Text.assemble((f"  {'' if index else name:<11}", "dim"), one_line(value))
        for name, values in rows.items()
        for index, value in enumerate(values)
    ]
    warning = "The agent works in a copy. It runs commands without asking, with your rights and your environment."
    print_lines(terminal(err=True), [*lines, Text(), Text(warning)])
    return confirm("Start?", default=True)


def ask(run: Run, question: Question, deadline: float | None) -> bool:
    """Takes the answer to one question. False if the person leaves it open, or the deadline passes."""

    def still_wanted() -> None:
        if deadline is not None and time.monotonic() >= deadline:
            raise TimeoutError
        if all(other.id != question.id for other in run.view().questions):
            raise _Withdrawn

    width = max(map(len, question.choices), default=0)
    menu = [
        Text.assemble(f"  {n}  ", (one_line(choice).ljust(width), "bold"), (f"  {MEANINGS.get(choice, '')}", "dim"))
        for n, choice in enumerate(question.choices, 1)
    ]
    if question.goal:
        menu += [Text(), Text(one_line(f"To see the work: doggedly diff {run.id} --goal {question.goal}"), "dim")]
    print_lines(terminal(err=True), [Text(), *question_lines(question), *menu])
    # Keys that were pressed while the run worked are no answer.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    while True:
        try:
            return _take_answer(run, question, still_wanted)
        except InputError as error:
            say(str(error), err=True)
        except _Withdrawn:
            say("\nThe question is no longer open.", err=True)
            return True
        except EOFError:
            return False


def _take_answer(run: Run, question: Question, still_wanted: Callable[[], None]) -> bool:
    typed = _read("Your answer (Enter to leave it open): ", still_wanted)
    if not typed:
        return False
    numbered = {str(n): choice for n, choice in enumerate(question.choices, 1)}
    choice = typed if typed in question.choices else numbered.get(typed, typed)
    advising = choice.casefold() == "modify" and "modify" in question.choices
    text = _read("Your advice for the agent: ", still_wanted) if advising else None
    run.answer(choice, text, question=question.id, via="cli", env=os.environ)
    return True


def _read(prompt: str, meanwhile: Callable[[], None] = lambda: None) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    while not select.select([sys.stdin], [], [], 0.5)[0]:
        meanwhile()
    line: str = sys.stdin.readline()
    if not line:
        print(file=sys.stderr)
        raise EOFError
    return line.strip()
