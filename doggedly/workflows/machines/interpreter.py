"""Takes a machine from state to state. What follows what is decided in `rules.machines.step`."""

import base64
from typing import Any

from pydantic_core import to_jsonable_python
from temporalio import workflow

from doggedly.core.fake_data import fabricate
from doggedly.core.machines import prompts, step
from doggedly.core.machines.definition import Action, Choice, Embed, Final, Input, Refuse, State, Timed, Wait, exits_of
from doggedly.core.machines.graph import exits_toward_success
from doggedly.model.errors import RunFailed, Unanswered
from doggedly.model.payloads.requests import Artifacts
from doggedly.model.task.scripts import MAX_VALUE_BYTES
from doggedly.workflows.machines.agent_state import attend
from doggedly.workflows.machines.execution import Walk
from doggedly.workflows.primitives.checkpoints import checkpoint, log
from doggedly.workflows.primitives.messages import receive
from doggedly.workflows.primitives.questions import ask
from doggedly.workflows.runtime.kernel import current
from doggedly.workflows.scripts.values import as_json

MAX_MOCK_STEPS = 200


async def interpret(walk: Walk, inputs: dict[str, Any]) -> None:
    if walk.state.position is None:
        await walk.move(step.start(walk.machine, inputs), "start")
    while not (isinstance(node := walk.node, Final) and len(walk.position.frames) == 1):
        if current().launch.mock and walk.state.steps > MAX_MOCK_STEPS:
            raise RunFailed(f"made-up submits reached no final state in {MAX_MOCK_STEPS} steps")
        try:
            await _advance(walk)
        except Refuse as refusal:  # Nobody is there to be told, and to try again.
            raise RunFailed(f"{node.where}: the state `{walk.position.path}` cannot be left: {refusal}") from None
        await current().recorder.flush()  # A loop of states that never waits would hold the worker.
    assert isinstance(node, Final)
    await _hand_over(walk, node)
    current().saved.result = as_json(step.output_of(walk.machine, walk.position), f"{node.where}: the output")
    if node.outcome == "failure":
        raise RunFailed(f"the machine ended in the state `{walk.position.path}`, which is a failure")


async def _advance(walk: Walk) -> None:
    node = walk.node
    if isinstance(node, Final):
        await _hand_over(walk, node)
        name, output = walk.position.frames[-1].state, step.output_of(walk.machine, walk.position)
        outer = step.ascend(walk.position)
        host = step.node_at(walk.machine, outer)
        typed = exits_of(host)[name].payload
        await walk.take(name, step.read(host, name, to_jsonable_python(output)) if typed else output, outer)
    elif walk.state.stay.since is None:
        if entry := node.entry:
            data = walk.data()
            returned = await walk.call("entry", lambda: entry(data))
            walk.state.position = step.with_data(walk.machine, walk.position, step.changed(data, returned))
        walk.state.stay.since = workflow.now()
        if entry or (isinstance(node, Timed) and node.timeout is not None):
            await checkpoint(walk.state)
    elif isinstance(node, State):
        await attend(walk, node)
    elif isinstance(node, Choice | Input):
        await _ask(walk, node)
    elif isinstance(node, Wait):
        await _wait(walk, node)
    elif isinstance(node, Embed):
        await walk.move(step.descend(walk.machine, walk.position), "embed")
    else:
        assert isinstance(node, Action)
        await walk.take("then", None)


async def _ask(walk: Walk, node: Choice | Input) -> None:
    position, default = walk.position, node.default
    choices, secret = (list(node.options), False) if isinstance(node, Choice) else ([], node.secret)
    if current().launch.mock and default is None and not secret:
        near = exits_toward_success(step.machine_at(walk.machine, position), position.frames[-1].state)
        default = near[0] if choices else "mock"
    try:
        reply = await ask(
            step.rendered(node.question, walk.data()),
            key=position.path,
            choices=choices,
            default=default,
            secret=secret,
            timeout=walk.seconds_left(node.timeout),
            commit=walk.work.commit,
        )
    except Unanswered:
        if node.timed_out is None:
            raise
        await walk.time_out(node)
        return
    try:
        exit = str(reply) if choices else "then"
        await walk.take(exit, step.read(node, exit, str(reply)) if exits_of(node)[exit].payload else reply)
    except Refuse as refusal:
        if reply == default and reply.by is None:
            raise
        await _stay_on(walk, f"The answer to {position.path} was refused: {refusal}")


async def _wait(walk: Walk, node: Wait) -> None:
    if current().launch.mock:
        exit = exits_toward_success(step.machine_at(walk.machine, walk.position), walk.position.frames[-1].state)[0]
        schema = prompts.schemas(node.on)[exit]
        await walk.take(exit, step.read(node, exit, fabricate(schema)) if schema else "")
        return
    stay = walk.state.stay
    if (message := stay.message) is None or message.name not in node.on:
        with current().idling(f"waiting for a message: {', '.join(node.on)}"):
            stay.message = await receive(*node.on, timeout=walk.seconds_left(node.timeout))
        await (checkpoint(walk.state) if stay.message else walk.time_out(node))
        return
    try:
        typed = node.on[message.name].payload
        await walk.take(message.name, step.read(node, message.name, message.text or {}) if typed else message.text)
    except Refuse as refusal:
        await _stay_on(walk, f"The message {message.name} was refused: {refusal}")


async def _stay_on(walk: Walk, why: str) -> None:
    """As a new turn, so that the next effect does not get the refused one's results."""
    log(why)
    walk.state.stay.turns += 1
    walk.state.stay.message = None
    await checkpoint(walk.state)


async def _hand_over(walk: Walk, node: Final) -> None:
    for name, make in node.artifacts.items():
        content = make(walk.data())
        if not isinstance(content, str | bytes) or len(content) > MAX_VALUE_BYTES:
            raise RunFailed(f"{node.where}: the artifact {name} must be text or bytes of at most 1 MB")
        encoded = base64.b64encode(content.encode(errors="replace") if isinstance(content, str) else content)
        request = Artifacts(origin=current().site.origin, files={name: encoded.decode()})
        await current().call("artifacts", request, type(None), f"write {name}")
