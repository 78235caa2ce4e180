"""A state in which an agent works: one turn at a time, until it submits an exit that holds."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from doggedly.core.fake_data import fabricate
from doggedly.core.machines import hooks, prompts, step
from doggedly.core.machines.definition import Deny, Refuse, State
from doggedly.core.machines.graph import exits_toward_success
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import Halted, RunFailed
from doggedly.model.payloads.machines import Visit
from doggedly.workflows.machines.execution import Thread, Walk
from doggedly.workflows.primitives.checkpoints import checkpoint, log, place
from doggedly.workflows.primitives.questions import ask
from doggedly.workflows.primitives.sessions.call import turn
from doggedly.workflows.primitives.sessions.retries import Outcome
from doggedly.workflows.runtime.kernel import current

MAX_MISSES = 3


async def attend(walk: Walk, node: State) -> None:
    """Does the next thing that the state needs, and checkpoints."""
    stay, spec = walk.state.stay, AgentSpec.model_validate(node.agent or walk.job.task.agent)
    if current().launch.mock or spec.type == "mock":
        await _make_up(walk, node)
        return
    if stay.said is not None:
        _hear(walk, node, await ask(stay.said, key=walk.position.path))
    elif stay.misses >= MAX_MISSES:
        await _consult(walk, node)
    else:
        await _take_turn(walk, node, spec)
    if walk.state.stay is stay:
        await checkpoint(walk.state)


async def _take_turn(walk: Walk, node: State, spec: AgentSpec) -> None:
    stay, outcome = walk.state.stay, await _session(walk, node, spec)
    result = outcome.last
    stay.seconds += outcome.seconds
    try:
        if result.submission and not outcome.failure:
            exit = result.submission.value["exit"]
            await walk.take(exit, step.read(node, exit, result.submission.value.get("data", {})))
            return
        miss = str(outcome.failure or "") or (result.refusal and prompts.refused(result.refusal))
    except Refuse as refusal:
        miss = prompts.refused(str(refusal))
    stay.turns += 1
    if node.timeout is not None and stay.seconds >= node.timeout:
        await walk.time_out(node)
    elif node.open and not miss:
        stay.said, stay.misses = result.ending.text.strip() or "The agent waits for your message.", 0
    else:
        stay.news, stay.misses = miss or prompts.NO_SUBMIT, stay.misses + 1
        log(f"{walk.position.path}: {stay.news}")


async def _session(walk: Walk, node: State, spec: AgentSpec) -> Outcome:
    stay, path, data = walk.state.stay, walk.position.path, walk.data()
    thread = _thread(walk, node, spec)
    checks = {name: step.rendered(way.check, data) for name, way in node.on.items() if way.check is not None}
    purpose = "" if thread.conversation else step.machine_at(walk.machine, walk.position).description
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
    with _hooked(walk, node):
        outcome = await turn(
            f"{prompt}\n\n{stay.news}".strip(),
            visit,
            thread.conversation,
            agent=spec.model_copy(update={key: value for key, value in settings.items() if value}),
            access=node.access,
            workspace=walk.work,
            label=path,
            timeout=None if node.timeout is None else node.timeout - stay.seconds,
            key=f"{place()} {walk.state.steps} {stay.turns}",
        )
    thread.conversation = outcome.last.conversation
    return outcome


def _thread(walk: Walk, node: State, spec: AgentSpec) -> Thread:
    thread = walk.state.threads.setdefault(hashlib.sha256(spec.model_dump_json().encode()).hexdigest()[:12], Thread())
    thread.model, thread.effort = node.model or thread.model, node.effort or thread.effort
    if node.clear and not walk.state.stay.turns:
        folder = PurePosixPath(step.rendered(node.folder or "", walk.data()))
        if folder.is_absolute() or {"..", ".git"} & set(folder.parts):
            raise RunFailed(f"{node.where}: the folder {str(folder)!r} is not inside the workspace")
        thread.conversation, thread.folder = None, "/".join(folder.parts)
    return thread


@contextmanager
def _hooked(walk: Walk, node: State) -> Iterator[None]:
    """While the session runs, it asks the hooks through the workflow's `hook` query."""
    served, name = current().hooks, place()
    if own := node.hooks:
        served[name] = lambda call: hooks.consult(own, walk.data, call)
    try:
        yield
    finally:
        served.pop(name, None)


async def _consult(walk: Walk, node: State) -> None:
    stay, path = walk.state.stay, walk.position.path
    text = f"The agent has not left the state {path} in {MAX_MISSES} turns.\n\n{stay.news}"
    reply = await ask(text, key=path, choices=["retry", "modify", "abort"], commit=walk.work.commit)
    if reply == "abort":
        raise Halted(f"aborted in the state {path}" + (f": {reply.text}" if reply.text else ""))
    if not reply.text or _hear(walk, node, reply.text):
        stay.misses = 0


def _hear(walk: Walk, node: State, text: str) -> bool:
    """False if the hook keeps the words from the agent, and the person is then asked again."""
    stay, heard = walk.state.stay, hooks.on_message(node.hooks, walk.data, str(text))
    if isinstance(heard, Deny):
        log(f"Your message was not passed on: {heard.reason}")
        return False
    stay.news, stay.said = prompts.from_owner(heard), None
    return True


async def _make_up(walk: Walk, node: State) -> None:
    """Takes the exits in turn, beginning with the one nearest to success, so that a guard cannot hold it for ever."""
    frame, schemas = walk.position.frames[-1], prompts.schemas(node.on)
    exits = exits_toward_success(step.machine_at(walk.machine, walk.position), frame.state)
    first, refusals = (frame.visits[frame.state] - 1) % len(exits), []
    for exit in exits[first:] + exits[:first]:
        payload: Any = fabricate(schemas[exit]) if schemas[exit] else {}
        try:
            await walk.take(exit, step.read(node, exit, payload))
        except Refuse as refusal:
            refusals.append(f"{exit}: {refusal}")
        else:
            return
    raise RunFailed(f"no made-up submit gets out of the state `{frame.state}`. {'; '.join(refusals)}")
