"""A state in which an agent works: one turn at a time, until it submits an exit that holds."""

import hashlib
from pathlib import PurePosixPath
from typing import Any

from doggedly.core.fake_data import fabricate
from doggedly.core.machines import hooks, prompts, step
from doggedly.core.machines.definition import Deny, Refuse, State
from doggedly.core.machines.graph import exits_toward_success
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import Halted, RunFailed
from doggedly.model.payloads.machines import Visit
from doggedly.workflows.machines.execution import MachineExecution, Thread
from doggedly.workflows.primitives import Outcome, ask, checkpoint, is_mock, log, place, turn

MAX_MISSES = 3


async def run_agent_state(execution: MachineExecution, node: State) -> None:
    """Does the next thing that the state needs, and checkpoints."""
    stay, spec = execution.state.stay, AgentSpec.model_validate(node.agent or execution.job.task.agent)
    if is_mock() or spec.type == "mock":
        await _mock_submit(execution, node)
        return
    if stay.said is not None:
        _accept_message(execution, node, await ask(stay.said, key=execution.position.path))
    elif stay.misses >= MAX_MISSES:
        await _consult(execution, node)
    else:
        await _take_turn(execution, node, spec)
    if execution.state.stay is stay:
        await checkpoint(execution.state)


async def _take_turn(execution: MachineExecution, node: State, spec: AgentSpec) -> None:
    stay, outcome = execution.state.stay, await _session(execution, node, spec)
    result = outcome.last
    stay.seconds += outcome.seconds
    try:
        if result.submission and not outcome.failure:
            exit = result.submission.value["exit"]
            await execution.take(exit, step.read(node, exit, result.submission.value.get("data", {})))
            return
        miss = str(outcome.failure or "") or (result.refusal and prompts.refused(result.refusal))
    except Refuse as refusal:
        miss = prompts.refused(str(refusal))
    stay.turns += 1
    if node.timeout is not None and stay.seconds >= node.timeout:
        await execution.time_out(node)
    elif node.open and not miss:
        stay.said, stay.misses = result.ending.text.strip() or "The agent waits for your message.", 0
    else:
        stay.news, stay.misses = miss or prompts.NO_SUBMIT, stay.misses + 1
        log(f"{execution.position.path}: {stay.news}")


async def _session(execution: MachineExecution, node: State, spec: AgentSpec) -> Outcome:
    stay, path, data = execution.state.stay, execution.position.path, execution.data()
    thread = _thread(execution, node, spec)
    checks = {name: step.rendered(way.check, data) for name, way in node.on.items() if way.check is not None}
    purpose = "" if thread.conversation else step.machine_at(execution.machine, execution.position).description
    prompt = prompts.orientation(purpose, path, step.rendered(node.prompt, data), node.on, checks, chat=node.open)
    prompt += "" if thread.conversation and stay.turns else prompts.skills(node.skills)
    settings = {"model": thread.model, "reasoning_effort": thread.effort}
    visit = Visit(
        state=path,
        exits=prompts.schemas(node.on),
        folder=thread.folder,
        machine=place(),
        hooks=hooks.kinds(node.hooks),
    )
    own_hooks = node.hooks
    outcome = await turn(
        f"{prompt}\n\n{stay.news}".strip(),
        visit,
        thread.conversation,
        (lambda call: hooks.consult(own_hooks, execution.data, call)) if own_hooks else None,
        agent=spec.model_copy(update={key: value for key, value in settings.items() if value}),
        access=node.access,
        workspace=execution.work,
        label=path,
        timeout=None if node.timeout is None else node.timeout - stay.seconds,
        key=f"{place()} {execution.state.steps} {stay.turns}",
    )
    thread.conversation = outcome.last.conversation
    return outcome


def _thread(execution: MachineExecution, node: State, spec: AgentSpec) -> Thread:
    thread = execution.state.threads.setdefault(
        hashlib.sha256(spec.model_dump_json().encode()).hexdigest()[:12], Thread()
    )
    thread.model, thread.effort = node.model or thread.model, node.effort or thread.effort
    if node.clear and not execution.state.stay.turns:
        folder = PurePosixPath(step.rendered(node.folder or "", execution.data()))
        if folder.is_absolute() or {"..", ".git"} & set(folder.parts):
            raise RunFailed(f"{node.where}: the folder {str(folder)!r} is not inside the workspace")
        thread.conversation, thread.folder = None, "/".join(folder.parts)
    return thread


async def _consult(execution: MachineExecution, node: State) -> None:
    stay, path = execution.state.stay, execution.position.path
    text = f"The agent has not left the state {path} in {MAX_MISSES} turns.\n\n{stay.news}"
    reply = await ask(text, key=path, choices=["retry", "modify", "abort"], commit=execution.work.commit)
    if reply == "abort":
        raise Halted(f"aborted in the state {path}" + (f": {reply.text}" if reply.text else ""))
    if not reply.text or _accept_message(execution, node, reply.text):
        stay.misses = 0


def _accept_message(execution: MachineExecution, node: State, text: str) -> bool:
    """False if the hook keeps the words from the agent, and the person is then asked again."""
    stay, heard = execution.state.stay, hooks.on_message(node.hooks, execution.data, str(text))
    if isinstance(heard, Deny):
        log(f"Your message was not passed on: {heard.reason}")
        return False
    stay.news, stay.said = prompts.from_owner(heard), None
    return True


async def _mock_submit(execution: MachineExecution, node: State) -> None:
    """Takes the exits in turn, beginning with the one nearest to success, so that a guard cannot hold it for ever."""
    frame, schemas = execution.position.frames[-1], prompts.schemas(node.on)
    exits = exits_toward_success(step.machine_at(execution.machine, execution.position), frame.state)
    first, refusals = (frame.visits[frame.state] - 1) % len(exits), []
    for exit in exits[first:] + exits[:first]:
        payload: Any = fabricate(schemas[exit]) if schemas[exit] else {}
        try:
            await execution.take(exit, step.read(node, exit, payload))
        except Refuse as refusal:
            refusals.append(f"{exit}: {refusal}")
        else:
            return
    raise RunFailed(f"no made-up submit gets out of the state `{frame.state}`. {'; '.join(refusals)}")
