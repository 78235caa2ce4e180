"""The dialogs behind the keys that act on a run."""

import asyncio
import os
from collections.abc import Callable
from functools import partial

from rich.text import Text

from doggedly.cli.terminal.questions import question_lines
from doggedly.cli.watch.dialog import Dialog
from doggedly.client.arguments import needs_advice
from doggedly.client.sync_client import Run
from doggedly.core.answers import meaning
from doggedly.core.text import one_line
from doggedly.model.errors import InputError
from doggedly.model.payloads.questions import Question
from doggedly.views.report.sessions import NumberedSession


class Actions:
    def __init__(self, run: Run, show_message: Callable[[str], None]) -> None:
        self._run, self._show_message = run, show_message

    async def send_order(self, order: Callable[[], bool | None], done: str) -> None:
        kept = await asyncio.to_thread(order) is False
        self._show_message(f"{done} It is kept until a worker takes it." if kept else done)

    def answer(self, question: Question) -> Dialog:
        def deliver(choice: str, text: str | None) -> bool:
            self._run.answer(choice, text, question=question.id, via="cli", env=os.environ)
            return all(other.id != question.id for other in self._run.view().questions)

        async def send(choice: str | None, text: str) -> None:
            if choice is None and not (own_words and text.strip()):
                raise InputError("Type your answer." if not choices else "Choose an answer with ↑ and ↓.")
            if choice and needs_advice(question, choice) and not text.strip():
                raise InputError("`modify` needs your advice for the agent.")
            await self.send_order(partial(deliver, choice or text, text if choice else None), "Sent the answer.")

        own_words = question.open_ended or question.secret or not question.choices
        width = min(30, max(map(len, question.choices), default=0))
        choices = {
            choice: Text.assemble((one_line(choice).ljust(width), "bold"), f"  {one_line(meaning(question, choice))}")
            for choice in ([] if question.secret else question.choices)
        }
        prompt = "Your answer" if own_words else "Your advice, your reason or a new limit, if you have one"
        title, text, _, *facts = question_lines(self._run.id, question)
        first, *rest = text.split("\n")
        body = Text("\n").join([title, first, *facts, *rest])  # A long text must not push the facts out of sight.
        body.rstrip()
        return Dialog(body, send, choices, prompt=prompt, secret=question.secret)

    def steer(self, session: NumberedSession | None) -> Dialog:
        async def send(_: str | None, text: str) -> None:
            await self.send_order(
                partial(self._run.steer, text, session=session.span.id if session else None), "Sent the steer."
            )

        whom = _name(session) if session else "the running sessions, and those to come"
        return Dialog(Text(f"Steer {whom}", "bold"), send, prompt="What the agent should know")

    def stop(self, session: NumberedSession) -> Dialog:
        effect = "Its work is committed and the checks judge it. The run goes on."
        return self._confirm("Stop", session, effect, self._run.stop_session)

    def restart(self, session: NumberedSession) -> Dialog:
        return self._confirm(
            "Restart", session, "A fresh conversation takes over its files.", self._run.restart_session
        )

    def _confirm(self, verb: str, session: NumberedSession, effect: str, order: Callable[[str], bool]) -> Dialog:
        async def send(choice: str | None, _: str) -> None:
            if choice == "yes":
                await self.send_order(partial(order, session.span.id), f"Told the session to {verb.lower()}.")

        body = Text.assemble((f"{verb} {_name(session)}?", "bold"), f"\n{effect}")
        return Dialog(body, send, {"yes": Text(f"{verb} it"), "no": Text("Leave it running")})


def _name(session: NumberedSession) -> str:
    return f"session {session.number} ({one_line(session.title, 60)})"
