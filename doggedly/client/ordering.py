"""Gives an open run an order, and starts an ended one again."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from doggedly.client import waiting
from doggedly.client.errors import TooLate, Unknown
from doggedly.client.records import Records
from doggedly.host.shell_env import save_env
from doggedly.host.telemetry import vet_telemetry
from doggedly.model.base import Record
from doggedly.model.errors import InputError, SetupError
from doggedly.model.events import OrderGiven
from doggedly.model.orders import Order, OrderKind
from doggedly.model.run import Launch, Saved
from doggedly.model.view import RunView
from doggedly.rules.task_check import parse_task

if TYPE_CHECKING:
    from doggedly.client.server import Server


async def signal(records: Records, view: RunView, name: str, payload: Record) -> None:
    run = view.id
    if view.ended:
        again = "" if view.status == "succeeded" else f" To carry on: doggedly resume {run}"
        raise TooLate(f"run {run} has ended ({view.status}).{again}")
    server = await waiting.reach(records)
    try:
        await server.signal(run, name, payload)
    except Unknown:
        await waiting.reconcile(records, server, run)
        raise TooLate(f"run {run} has ended, so the order changes nothing.") from None


async def give(records: Records, view: RunView, kind: OrderKind, order: Order) -> bool:
    """False if no worker has taken it yet."""
    run = view.id
    await signal(records, view, kind, order)

    def taken() -> bool:
        for event in records.store.events(run, view.cursor, ("order", "run.ended")):
            if not isinstance(event, OrderGiven):
                raise TooLate(f"run {run} has ended, so the order changes nothing.")
            if (event.kind, event.text, event.session) == (kind, order.text, order.session):
                return True
        return False

    return bool(await waiting.receipt(taken))


async def resume(
    records: Records, run: str, launch: Launch, by: str, env: Mapping[str, str], task: dict[str, object] | None = None
) -> None:
    """`launch` holds what the person asked for. Returns once the store has the run as open."""
    if not records.settings.hub:
        vet_telemetry(env)
    view = await asyncio.to_thread(records.view, run)
    if not view.ended:  # It may have been terminated.
        await waiting.reconcile(records, await waiting.reach(records), run)
        view = await asyncio.to_thread(records.view, run)
    if view.status == "succeeded":
        raise InputError(f"run {run} has succeeded, so there is nothing to resume. `doggedly run` starts a new one.")
    if view.ended:
        if await _start_again(records, view, launch, env, task):
            return
        records.warn(f"someone else has just resumed run {run}.")
        view = await asyncio.to_thread(records.view, run)
        if view.ended and not (launch.limits or launch.answers):
            return
    elif task is not None:
        raise InputError(f"an open run keeps its task. To end it first: doggedly stop {run}")
    if launch.unattended or launch.yolo:
        flag = "--yolo" if launch.yolo else "--unattended"
        raise InputError(f"{flag} cannot change a run that is still open. To end it first: doggedly stop {run}")
    if not view.ended:
        save_env(records.settings, run, env)
    await give(records, view, "resume", Order(by=by, limits=launch.limits, answers=launch.answers))


async def _start_again(
    records: Records, ended: RunView, launch: Launch, env: Mapping[str, str], task: dict[str, object] | None
) -> bool:
    """False if another client did so first. Temporal lets only one execution be open under an id."""
    run, started, begun = ended.id, False, time.monotonic()
    try:
        while True:
            server = await waiting.reach(records)
            closed = await _is_closed(server, run)
            view = await asyncio.to_thread(records.view, run)
            if view.execution != ended.execution or not view.ended:
                return started
            if started and closed:
                raise SetupError(f"run {run} did not begin again: {(await server.describe(run)).trouble}")
            if closed:
                # Not sooner: the old workflow's last act is to delete its variables.
                save_env(records.settings, run, env)
                data, carried = await asyncio.to_thread(_carried, records, view, launch)
                started = await server.start(run, parse_task(task or data), task or data, carried)
            if time.monotonic() - begun > waiting.PICKUP_SECONDS:
                seconds = waiting.PICKUP_SECONDS
                raise SetupError(f"no worker took up run {run} within {seconds} s. Try `doggedly doctor`.")
            await asyncio.sleep(waiting.POLL_SECONDS)
    except BaseException:
        if started:  # The store says that it has ended, so `stop` would not end it once a worker appears.
            with suppress(SetupError, Unknown):
                await server.cancel(run)
        raise


async def _is_closed(server: "Server", run: str) -> bool:
    with suppress(Unknown):  # Temporal forgets a closed workflow after a while.
        return (await server.describe(run)).end is not None
    return True


def _carried(records: Records, view: RunView, launch: Launch) -> tuple[dict[str, object], Launch]:
    """A terminated run left its state as it was at the last checkpoint."""
    data, before = records.store.definition(view.id)
    saved = records.store.saved(view.id) or Saved()
    if saved.origin is None and view.origin is not None:
        saved.origin, saved.head = view.origin, view.origin.base
    saved.paused, saved.open_questions, saved.early_answers = False, [], []
    return data, launch.model_copy(update={"saved": saved, "mock": before.mock, "dirty": before.dirty})
