"""Signals to an open run (answers, messages and orders), `resume`, and checks on demand."""

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from doggedly.client import arguments, waiting
from doggedly.client.errors import TooLate, Unknown
from doggedly.client.reader import RunReader
from doggedly.core.forges.address import issue_of, without_tokens
from doggedly.core.forks.follow_ups import without_update
from doggedly.core.tasks.faults import printable, quoted
from doggedly.core.tasks.parse import parse_task
from doggedly.core.tasks.walk import parts
from doggedly.core.text import one_line, storable
from doggedly.host.secrets.answers import save_secret
from doggedly.host.secrets.shell_env import drop_env, save_env
from doggedly.model.base import StoredModel
from doggedly.model.errors import InputError, SetupError
from doggedly.model.events import Event, MessageArrived, OrderGiven, QuestionAnswered, QuestionClosed, RunEnded
from doggedly.model.payloads.automation import Step
from doggedly.model.payloads.questions import Answer
from doggedly.model.payloads.run import RunOptions, RunState
from doggedly.model.payloads.signals import MAX_MESSAGE_CHARS, MAX_MESSAGES, Message, Order, OrderKind
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.strategies import StrategyBase
from doggedly.model.views.run import RunView
from doggedly.store.runs import Store
from doggedly.telemetry.variables import validate_telemetry

if TYPE_CHECKING:
    from doggedly.client.temporal import Server

WorkflowInput = tuple[dict[str, Any], RunOptions]

_MORE = "For more work on its branch: doggedly continue {} --prompt TEXT"
_ABOUT_KEYS = ("key", "account")
_SETTLING_TYPES = ("question.answered", "question.closed")


async def answer(reader: RunReader, run: str, typed: Answer, env: Mapping[str, str] | None) -> Answer:
    """Signals an answer. `typed.question` is empty for the one open question."""
    view = await asyncio.to_thread(reader.view, run)
    wanted = typed.question.strip().casefold()
    not_open = wanted and all(question.id.casefold() != wanted for question in view.questions)
    if not_open and (settled := await asyncio.to_thread(_settling_event, reader, run, wanted, 0, _SETTLING_TYPES)):
        raise _too_late(run, settled)
    question = arguments.open_question(view, typed.question or None)
    sent = arguments.answer_to(run, question, typed)
    server = await waiting.reach(reader)
    if question.secret and sent.choice != f"${question.secret_variable}":
        if view.origin and view.origin.shared:
            name = question.secret_variable
            raise InputError(f"a secret cannot travel to a cluster. Set {name} on its workers, and answer '${name}'.")
        sent.choice = save_secret(reader.settings, run, question, sent.choice)
    if env is not None and question.key in _ABOUT_KEYS:
        _save_env(reader, view, env)
    try:
        await server.signal(run, "answer", sent)
    except Unknown:
        await waiting.reconcile(reader, server, run)
        raise TooLate(f"run {run} has ended, so the answer changes nothing.") from None

    settled = await waiting.receipt(
        lambda: _settling_event(reader, run, question.id, view.cursor, (*_SETTLING_TYPES, "run.ended"))
    )
    if settled is None or (isinstance(settled, QuestionAnswered) and settled.answer == sent):
        return sent
    raise _too_late(run, settled)


def _save_env(reader: RunReader, view: RunView, env: Mapping[str, str]) -> None:
    """Text from a forge reaches the agents of a run with a pull request or an issue, so they get no token of it."""
    followed = reader.settings.run_dir(Step(kind="pull-request", name=view.id).key).exists()
    withheld = view.pull_request or followed or issue_of(view.tags)
    save_env(reader.settings, view.id, without_tokens(env) if withheld else env)


def _settling_event(reader: RunReader, run: str, question: str, after: int, types: tuple[str, ...]) -> Event | None:
    """The first event beyond `after` that answers or closes the question, or ends the run."""
    for event in reader.store.events(run, after, types):
        match event:
            case QuestionAnswered(answer=Answer(question=id)) | QuestionClosed(question=id) if id != question:
                continue
        return event
    return None


def _too_late(run: str, settled: Event) -> TooLate:
    if isinstance(settled, QuestionAnswered):
        won = settled.answer
        who = f" by {one_line(won.by, 60)}" if won.by else ""
        why = f"question {won.question} was already answered{who} (via {one_line(won.via)}): {one_line(won.choice, 60)}"
    elif isinstance(settled, QuestionClosed):
        why = f"question {settled.question} is closed: {one_line(settled.reason).rstrip('.')}"
    else:
        assert isinstance(settled, RunEnded)
        why = f"run {run} has ended ({settled.status})"
    return TooLate(f"{why}. Your answer changes nothing.")


async def check(reader: RunReader, run: str, wanted: str, env: Mapping[str, str]) -> Verdict:
    task, options = await asyncio.to_thread(_check_input, reader, run)
    validator = _validator(run, task, wanted.strip())
    server = await waiting.reach(reader)
    name = f"{run}/check-{secrets.token_hex(4)}"
    save_env(reader.settings, name, env)
    try:
        return await server.check(name, task, options, validator)
    except BaseException:
        with suppress(SetupError):
            await server.cancel(name)
        drop_env(reader.settings, name)
        raise


def _check_input(reader: RunReader, run: str) -> tuple[Any, RunOptions]:
    """The task and options of a check on demand. The view wins, as the state is saved only at checkpoints."""
    view = reader.view(run)
    if view.origin is None or view.commit is None:
        raise InputError(f"run {run} has no commit to check: it has not pinned its base (status: {view.status}).")
    state = without_update(reader.store.saved(run) or RunState())
    state.origin = view.origin
    state.head = view.commit
    state.progress = {}
    state.open_questions = []
    state.goals = {goal.id: (goal.status, goal.attempts) for goal in view.goals}
    state.links = {goal.id: (goal.parent_id, goal.depends_on) for goal in view.goals}
    return reader.store.definition(run)[0], RunOptions(saved=state, mock=view.mock, unattended=True)


def _validator(run: str, task: Any, wanted: str) -> str:
    ids = [validator.id for validator in parse_task(task).milestone_validators]
    alike = [wanted] if wanted in ids else [id for id in ids if id.casefold() == wanted.casefold()]
    if len(alike) != 1:
        known = f"Choose one of {quoted(*ids)}" if ids else "Its task has none"
        raise InputError(f"run {run} has no validator {printable(wanted)!r}. {known}.")
    return alike[0]


async def send(reader: RunReader, view: RunView, name: str, text: str, by: str | None) -> bool:
    """Signals a message. False if no worker has taken it yet."""
    run = view.id
    try:
        message = Message(name=name, text=storable(text.strip()), by=by)
    except ValidationError:
        limits = f"at most {MAX_MESSAGE_CHARS:,} characters of text, and a name of letters, digits, `_`, `.` and `-`"
        raise InputError(f"a message takes {limits}.") from None
    task = parse_task((await asyncio.to_thread(reader.store.definition, run))[0])
    if not any(strategy.listens for _, strategy in parts(task, StrategyBase)):
        raise InputError(
            f"run {run} has no monitor or machine, so nothing would respond. To tell its agents: doggedly steer"
        )
    await signal(reader, view, "message", message)

    def taken() -> bool:
        for event in reader.store.events(run, view.cursor, ("message", "run.ended")):
            if not isinstance(event, MessageArrived):
                raise TooLate(f"run {run} has ended, so the message changes nothing.")
            if event.message == message:
                if event.dropped:
                    raise InputError(f"run {run} has {MAX_MESSAGES} messages waiting, and dropped this one. Try later.")
                return True
        return False

    return bool(await waiting.receipt(taken))


async def signal(reader: RunReader, view: RunView, name: str, payload: StoredModel) -> None:
    run = view.id
    if view.ended:
        again = _MORE.format(run) if view.status == "succeeded" else f"To carry on: doggedly resume {run}"
        raise TooLate(f"run {run} has ended ({view.status}). {again}")
    server = await waiting.reach(reader)
    try:
        await server.signal(run, name, payload)
    except Unknown:
        await waiting.reconcile(reader, server, run)
        raise TooLate(f"run {run} has ended, so the order changes nothing.") from None


async def send_order(reader: RunReader, view: RunView, kind: OrderKind, order: Order) -> bool:
    """Signals an order. False if no worker has taken it yet."""
    run = view.id
    await signal(reader, view, kind, order)

    def taken() -> bool:
        for event in reader.store.events(run, view.cursor, ("order", "run.ended")):
            if not isinstance(event, OrderGiven):
                raise TooLate(f"run {run} has ended, so the order changes nothing.")
            if (event.kind, event.text, event.session) == (kind, order.text, order.session):
                return True
        return False

    return bool(await waiting.receipt(taken))


async def resume(
    reader: RunReader,
    run: str,
    options: RunOptions,
    by: str,
    env: Mapping[str, str],
    task: dict[str, object] | None = None,
) -> None:
    """Resumes a run with what the person asked for in `options`. Returns once the store has the run as open."""
    if not reader.settings.hub:
        validate_telemetry(env)
    view = await asyncio.to_thread(reader.follow_move, await asyncio.to_thread(reader.view, run))
    if not view.ended:  # It may have been terminated.
        await waiting.reconcile(reader, await waiting.reach(reader), run)
        view = await asyncio.to_thread(reader.view, run)
    if view.status == "succeeded":
        raise InputError(f"run {run} has succeeded, so there is nothing to resume. {_MORE.format(run)}")
    if view.ended:
        if await start_again(reader, view, env, lambda ended: resume_input(reader.store, ended, options, task)):
            return
        reader.warn(f"someone else has just resumed run {run}.")
        view = await asyncio.to_thread(reader.view, run)
        if view.ended and not (options.limits or options.answers):
            return
    elif task is not None:
        raise InputError(f"an open run keeps its task. To end it first: doggedly stop {run}")
    if options.unattended or options.yolo:
        flag = "--yolo" if options.yolo else "--unattended"
        raise InputError(f"{flag} cannot change a run that is still open. To end it first: doggedly stop {run}")
    if not view.ended:
        _save_env(reader, view, env)
    await send_order(reader, view, "resume", Order(by=by, limits=options.limits, answers=options.answers))


async def start_again(
    reader: RunReader, ended: RunView, env: Mapping[str, str], input_of: Callable[[RunView], WorkflowInput]
) -> bool:
    """Starts a new execution. False if another client did so first: Temporal allows one open execution an id."""
    run = ended.id
    started = False
    begun = time.monotonic()
    try:
        while True:
            server = await waiting.reach(reader)
            closed = await _is_closed(server, run)
            view = await asyncio.to_thread(reader.view, run)
            if view.execution != ended.execution or not view.ended:
                return started
            if started and closed:
                raise SetupError(f"run {run} did not begin again: {(await server.describe(run)).problem}")
            if closed:
                # Not sooner: the old workflow's last act is to delete its variables.
                _save_env(reader, view, env)
                data, resumed = await asyncio.to_thread(input_of, view)
                started = await server.start(run, parse_task(data), data, resumed)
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


def resume_input(
    store: Store, view: RunView, options: RunOptions, task: dict[str, object] | None = None
) -> WorkflowInput:
    """The task and options of a resumed run. A terminated run's state is that of its last checkpoint."""
    data, previous = store.definition(view.id)
    state = store.saved(view.id) or RunState()
    if state.origin is None and view.origin is not None:
        state.origin, state.head = view.origin, view.origin.base
    state.paused = False
    state.open_questions = []
    state.early_answers = []
    return task or data, options.model_copy(update={"saved": state, "mock": previous.mock, "dirty": previous.dirty})
