"""Sends an open run a message."""

import asyncio

from pydantic import ValidationError

from doggedly.client import ordering, waiting
from doggedly.client.errors import TooLate
from doggedly.client.records import Records
from doggedly.model.errors import InputError
from doggedly.model.events import MessageArrived
from doggedly.model.messages import MAX_MESSAGE_CHARS, MAX_MESSAGES, Message
from doggedly.model.strategies import StrategyBase
from doggedly.model.view import RunView
from doggedly.rules.parts import parts
from doggedly.rules.task_check import parse_task
from doggedly.rules.text import storable


async def send(records: Records, view: RunView, name: str, text: str, by: str | None) -> bool:
    """False if no worker has taken it yet."""
    run = view.id
    try:
        message = Message(name=name, text=storable(text.strip()), by=by)
    except ValidationError:
        limits = f"at most {MAX_MESSAGE_CHARS:,} characters of text, and a name of letters, digits, `_`, `.` and `-`"
        raise InputError(f"a message takes {limits}.") from None
    task = parse_task((await asyncio.to_thread(records.store.definition, run))[0])
    if not any(strategy.listens for _, strategy in parts(task, StrategyBase)):
        raise InputError(
            f"run {run} has no monitor or machine, so nothing would respond. To tell its agents: doggedly steer"
        )
    await ordering.signal(records, view, "message", message)

    def taken() -> bool:
        for event in records.store.events(run, view.cursor, ("message", "run.ended")):
            if not isinstance(event, MessageArrived):
                raise TooLate(f"run {run} has ended, so the message changes nothing.")
            if event.message == message:
                if event.dropped:
                    raise InputError(f"run {run} has {MAX_MESSAGES} messages waiting, and dropped this one. Try later.")
                return True
        return False

    return bool(await waiting.receipt(taken))
