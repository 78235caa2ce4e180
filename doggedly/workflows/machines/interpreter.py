"""The interpreter, which takes a machine from state to state. `core.machines.step` decides the transitions."""

from typing import Any

from pydantic_core import to_jsonable_python
from temporalio import workflow

from doggedly.core.fake_data import fabricate
from doggedly.core.machines import prompts, step
from doggedly.core.machines.definition import Action, Choice, Embed, Final, Input, Refuse, State, Timed, Wait, exits_of
from doggedly.core.machines.graph import exits_toward_success
from doggedly.model.errors import RunFailed, Unanswered
from doggedly.workflows.machines.agent_state import run_agent_state
from doggedly.workflows.machines.execution import MachineExecution
from doggedly.workflows.primitives import (
    ask,
    checkpoint,
    flush,
    idle,
    is_mock,
    log,
    receive,
    set_result,
    write_artifact,
)

MAX_MOCK_STEPS = 200


async def interpret(execution: MachineExecution, inputs: dict[str, Any]) -> None:
    if execution.state.position is None:
        await execution.move(step.start(execution.machine, inputs), "start")
    while not (isinstance(node := execution.node, Final) and len(execution.position.frames) == 1):
        if is_mock() and execution.state.steps > MAX_MOCK_STEPS:
            raise RunFailed(f"made-up submits reached no final state in {MAX_MOCK_STEPS} steps")
        try:
            await _advance(execution)
        except Refuse as refusal:  # Nobody is there to be told, and to try again.
            raise RunFailed(f"{node.where}: the state `{execution.position.path}` cannot be left: {refusal}") from None
        await flush()  # A loop of states that never waits would hold the worker.
    assert isinstance(node, Final)
    await _write_artifacts(execution, node)
    set_result(step.output_of(execution.machine, execution.position), what=f"{node.where}: the output")
    if node.outcome == "failure":
        raise RunFailed(f"the machine ended in the state `{execution.position.path}`, which is a failure")


async def _advance(execution: MachineExecution) -> None:
    node = execution.node
    if isinstance(node, Final):
        await _write_artifacts(execution, node)
        name, output = execution.position.frames[-1].state, step.output_of(execution.machine, execution.position)
        outer = step.ascend(execution.position)
        host = step.node_at(execution.machine, outer)
        typed = exits_of(host)[name].payload
        await execution.take(name, step.read(host, name, to_jsonable_python(output)) if typed else output, outer)
    elif execution.state.stay.since is None:
        if entry := node.entry:
            data = execution.data()
            returned = await execution.call("entry", lambda: entry(data))
            execution.state.position = step.with_data(
                execution.machine, execution.position, step.changed(data, returned)
            )
        execution.state.stay.since = workflow.now()
        if entry or (isinstance(node, Timed) and node.timeout is not None):
            await checkpoint(execution.state)
    elif isinstance(node, State):
        await run_agent_state(execution, node)
    elif isinstance(node, Choice | Input):
        await _ask(execution, node)
    elif isinstance(node, Wait):
        await _wait(execution, node)
    elif isinstance(node, Embed):
        await execution.move(step.descend(execution.machine, execution.position), "embed")
    else:
        assert isinstance(node, Action)
        await execution.take("then", None)


async def _ask(execution: MachineExecution, node: Choice | Input) -> None:
    position, default = execution.position, node.default
    choices, secret = (list(node.options), False) if isinstance(node, Choice) else ([], node.secret)
    if is_mock() and default is None and not secret:
        near = exits_toward_success(step.machine_at(execution.machine, position), position.frames[-1].state)
        default = near[0] if choices else "mock"
    try:
        reply = await ask(
            step.rendered(node.question, execution.data()),
            key=position.path,
            choices=choices,
            default=default,
            secret=secret,
            timeout=execution.seconds_left(node.timeout),
            commit=execution.work.commit,
        )
    except Unanswered:
        if node.timed_out is None:
            raise
        await execution.time_out(node)
        return
    try:
        exit = str(reply) if choices else "then"
        await execution.take(exit, step.read(node, exit, str(reply)) if exits_of(node)[exit].payload else reply)
    except Refuse as refusal:
        if reply == default and reply.by is None:
            raise
        await _stay_in_state(execution, f"The answer to {position.path} was refused: {refusal}")


async def _wait(execution: MachineExecution, node: Wait) -> None:
    if is_mock():
        exit = exits_toward_success(
            step.machine_at(execution.machine, execution.position), execution.position.frames[-1].state
        )[0]
        schema = prompts.schemas(node.on)[exit]
        await execution.take(exit, step.read(node, exit, fabricate(schema)) if schema else "")
        return
    stay = execution.state.stay
    if (message := stay.message) is None or message.name not in node.on:
        with idle(f"waiting for a message: {', '.join(node.on)}"):
            stay.message = await receive(*node.on, timeout=execution.seconds_left(node.timeout))
        await (checkpoint(execution.state) if stay.message else execution.time_out(node))
        return
    try:
        typed = node.on[message.name].payload
        await execution.take(message.name, step.read(node, message.name, message.text or {}) if typed else message.text)
    except Refuse as refusal:
        await _stay_in_state(execution, f"The message {message.name} was refused: {refusal}")


async def _stay_in_state(execution: MachineExecution, why: str) -> None:
    """Counts a new turn, so that the next effect does not get the refused one's results."""
    log(why)
    execution.state.stay.turns += 1
    execution.state.stay.message = None
    await checkpoint(execution.state)


async def _write_artifacts(execution: MachineExecution, node: Final) -> None:
    for name, make in node.artifacts.items():
        await write_artifact(name, make(execution.data()), what=f"{node.where}: the artifact")
