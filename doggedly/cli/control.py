"""The commands that act on runs: answer, approve, stop and clean."""

import os
from typing import Annotated

import typer

from doggedly.cli.common import AsJson, RunId, Timeout, can_ask, open_client, say, say_json
from doggedly.model.errors import InputError

app = typer.Typer()
PANEL = "Control"

Advice = Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Your advice, or your reason.")]
QuestionId = Annotated[str | None, typer.Option(metavar="ID", help="Which question, if several are open.")]


@app.command(rich_help_panel=PANEL)
def answer(
    run: RunId,
    choice: Annotated[str, typer.Argument(metavar="CHOICE", help="One of the question's choices.")],
    text: Advice = None,
    question: QuestionId = None,
) -> None:
    """Answer a run's open question."""
    with open_client() as client:
        found = client.get(run)
        sent = found.answer(choice, text, question=question, via="cli", env=os.environ)
    say(f"Answered {sent.question}: {sent.choice}. To follow the run: doggedly wait {found.id}")


@app.command(rich_help_panel=PANEL)
def approve(run: RunId, text: Advice = None, question: QuestionId = None) -> None:
    """Answer with `approve`: accept the work as it stands."""
    answer(run, "approve", text, question)


@app.command(rich_help_panel=PANEL)
def stop(run: RunId, timeout: Timeout = None, as_json: AsJson = False) -> None:
    """End a run and its agents. Accepted work stays on its branch."""
    from doggedly.cli.summary import next_steps, print_lines, standing, terminal

    with open_client() as client:
        found = client.get(run)
        try:
            view = found.stop(timeout)
        except TimeoutError:
            say(f"The run was told to stop, and has not yet. To follow it: doggedly wait {found.id}", err=True)
            view = found.view()
        if as_json:
            say_json(view.model_dump(mode="json"))
        else:
            print_lines(terminal(), [*standing(view), *(next_steps(view) if view.ended else [])])
    raise typer.Exit(0 if view.ended else 4)


@app.command(rich_help_panel=PANEL)
def clean(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Which runs.", show_default="all that have ended")
    ] = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Also delete their records and rejected attempts, for good.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Forget all ended runs without asking.")] = False,
) -> None:
    """Free the working copies of runs that have ended. Your branches and reports stay."""
    from doggedly.cli.asking import confirm
    from doggedly.rules.lines import counted

    with open_client() as client:
        names = runs or [run.id for run in client.list(reconcile=True) if run.ended]
        chosen = {run.id: run for run in map(client.get, names)}
        for run in chosen.values() if runs else []:
            if not (view := run.view(reconcile=True)).ended:
                raise InputError(f"run {run.id} is still {view.status}. To end it first: doggedly stop {run.id}")
        if forget and chosen and not (runs or yes):
            if not can_ask():
                raise InputError("--forget with no RUN deletes the record of every ended run. Add --yes to do that.")
            if not confirm(f"Delete the records of {counted(len(chosen), 'run')} for good?", default=False):
                raise typer.Exit(1)
        cleaned = counted(sum(run.clean(forget=forget) for run in chosen.values()), "run")
    say(f"Forgot {cleaned}." if forget else f"Freed the working copies of {cleaned}.")
