"""The commands that act on runs: answer, approve, steer, trigger, send, pause, restart, stop, clean and check."""

import os
import sys
from typing import Annotated

import typer

from doggedly.cli.common import AsJson, RunId, Timeout, can_ask, open_client, say, say_json
from doggedly.model.errors import InputError

app = typer.Typer()
PANEL = "Control"

Advice = Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Your advice, your reason, or a new limit.")]
QuestionId = Annotated[str | None, typer.Option(metavar="ID", help="Which question, if several are open.")]
Session = Annotated[str | None, typer.Option(metavar="ID", help="One running session. `doggedly show` lists them.")]


@app.command(rich_help_panel=PANEL)
def answer(
    run: RunId,
    choice: Annotated[str, typer.Argument(metavar="CHOICE", help="A choice, or your text. With -, read from stdin.")],
    text: Advice = None,
    question: QuestionId = None,
) -> None:
    """Answer a run's open question."""
    with open_client() as client:
        found = client.get(run)
        asked = found.view().questions
        named = [q for q in asked if question is None or q.id.casefold() == question.strip().casefold()]
        secret = len(named) == 1 and named[0].secret
        if len(named) == 1:  # Reading may take a while, in which another question may take its place.
            question = named[0].id
        if choice == "-":
            choice = _from_stdin(secret=secret) if len(named) == 1 else ""
        elif secret:
            raise InputError(f"this answer is secret, and a command line is not. Use: doggedly answer {found.id} -")
        sent = found.answer(choice, text, question=question, via="cli", env=os.environ)
        taken = all(q.id != sent.question for q in found.view().questions)
    what = f"{sent.question}: {'(secret)' if secret else sent.choice}"
    _report(found.id, f"Answered {what}." if taken else f"Sent the answer to {what}.", taken)


def _from_stdin(*, secret: bool) -> str:
    from doggedly.cli.terminal.keyboard import read, read_unseen
    from doggedly.model.payloads.questions import MAX_ANSWER_CHARS

    if sys.stdin is None:
        return ""
    if not sys.stdin.isatty():
        return sys.stdin.buffer.read(4 * MAX_ANSWER_CHARS + 8).decode("utf-8-sig", errors="replace").rstrip("\r\n")
    try:
        return read_unseen("Your answer, which is not shown: ") if secret else read("Your answer: ")
    except EOFError:
        return ""


def _report(run: str, what: str, taken: bool) -> None:
    kept = "" if taken else " No worker has taken it yet, and Temporal keeps it until one does."
    say(f"{what}{kept} To follow the run: doggedly wait {run}")


@app.command(rich_help_panel=PANEL)
def approve(run: RunId, text: Advice = None, question: QuestionId = None) -> None:
    """Answer with `approve`: accept the work or the plan, or let the tool call run."""
    answer(run, "approve", text, question)


@app.command(rich_help_panel=PANEL)
def steer(
    run: RunId,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What the agent should know.", show_default=False)],
    session: Session = None,
) -> None:
    """Tell a run's agents something, now and in later sessions."""
    with open_client() as client:
        found = client.get(run)
        _report(found.id, "Sent the steer.", found.steer(text, session=session))


@app.command(rich_help_panel=PANEL)
def trigger(
    run: RunId, text: Annotated[str, typer.Argument(metavar="[TEXT]", help="What the responder should know.")] = ""
) -> None:
    """Fire a run's monitor."""
    with open_client() as client:
        found = client.get(run)
        _report(found.id, "Sent the trigger.", found.trigger(text))


@app.command(rich_help_panel=PANEL)
def send(
    run: RunId,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The exit of a `Wait` state that it is for.")],
    text: Annotated[str, typer.Argument(metavar="[TEXT]", help="Its payload, as text or JSON.")] = "",
) -> None:
    """Send a run's machine a message."""
    with open_client() as client:
        found = client.get(run)
        _report(found.id, "Sent the message.", found.send(name, text))


@app.command(rich_help_panel=PANEL)
def pause(run: RunId) -> None:
    """Set a run's sessions aside until `resume`. Checks that are running finish."""
    with open_client() as client:
        found = client.get(run)
        _report(found.id, "Told the run to pause.", found.pause())
    say(f"To carry on: doggedly resume {found.id}")


@app.command(rich_help_panel=PANEL)
def restart(run: RunId, session: Session = None) -> None:
    """Have a fresh conversation take over a running session's files."""
    with open_client() as client:
        found = client.get(run)
        _report(found.id, "Told the session to restart.", found.restart_session(session))


@app.command(rich_help_panel=PANEL)
def stop(run: RunId, session: Session = None, timeout: Timeout = None, as_json: AsJson = False) -> None:
    """End a run and its agents, or with --session one attempt. Accepted work stays on its branch."""
    from doggedly.cli.terminal.summary import next_steps, outcome_lines, print_lines, terminal

    with open_client() as client:
        found = client.get(run)
        if session is not None:
            if timeout is not None:
                raise InputError("`stop --session` does not wait. Leave out --timeout.")
            taken = found.stop_session(session)
            if as_json:
                say_json(found.view().model_dump(mode="json"))
            else:
                _report(found.id, "Told the session to stop, which ends its attempt.", taken)
            return
        try:
            view = found.stop(timeout)
        except TimeoutError:
            say(f"The run was told to stop, and has not yet. To follow it: doggedly wait {found.id}", err=True)
            view = found.view()
        if as_json:
            say_json(view.model_dump(mode="json"))
        else:
            print_lines(terminal(), [*outcome_lines(view), *(next_steps(view) if view.ended else [])])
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
    force: Annotated[bool, typer.Option("--force", help="Forget even work that cannot be delivered.")] = False,
) -> None:
    """Free the working copies of runs that have ended. Your branches and reports stay."""
    from doggedly.cli.terminal.keyboard import confirm
    from doggedly.core.text import counted

    with open_client() as client:
        names = runs or [run.id for run in client.list(reconcile=True) if run.ended]
        chosen = {run.id: run for run in map(client.get, names)}
        for run in chosen.values():
            if runs and not (view := run.view(reconcile=True)).ended:
                raise InputError(f"run {run.id} is still {view.status}. To end it first: doggedly stop {run.id}")
        if forget and chosen and not (runs or yes):
            if not can_ask():
                raise InputError("--forget with no RUN deletes the record of every ended run. Add --yes to do that.")
            if not confirm(f"Delete the records of {counted(len(chosen), 'run')} for good?"):
                raise typer.Exit(1)
        count, refusals = 0, []
        for run in chosen.values():
            try:
                count += run.clean(forget=forget, force=force)
            except InputError as error:
                refusals.append(str(error))
    if count or not refusals:
        say(f"Forgot {counted(count, 'run')}." if forget else f"Freed the working copies of {counted(count, 'run')}.")
    if refusals:
        raise InputError("\n".join(dict.fromkeys(refusals)))


@app.command(rich_help_panel=PANEL)
def check(
    run: RunId,
    validator: Annotated[str, typer.Argument(metavar="ID", help="One of the run's validators.", show_default=False)],
    as_json: AsJson = False,
) -> None:
    """Run a validator on a run's accepted work. Exits 0 if it passes, and 1 if it fails."""
    from doggedly.views.wording import finding

    with open_client() as client:
        verdict = client.get(run).check(validator)
    if as_json:
        say_json(verdict.model_dump(mode="json"))
    else:
        if verdict.output:
            say(verdict.output)
        say(f"{verdict.gate} {'passed' if verdict.passed else 'failed'} on {verdict.commit[:8]}{finding(verdict)}")
    raise typer.Exit(0 if verdict.passed else 1)
