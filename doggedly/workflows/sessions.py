"""The `agent` primitive: one call, however many sessions, waits and repairs it takes."""

import hashlib
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any, TypedDict, TypeVar, Unpack, overload

from pydantic import TypeAdapter, ValidationError
from temporalio import workflow

from doggedly.model.agents import Access, AgentSpec, Role
from doggedly.model.errors import InputError, RunFailed
from doggedly.model.requests import SessionRequest, SessionResult
from doggedly.rules import prompts
from doggedly.rules.recovery import INTERRUPTIONS, AskPerson, recover
from doggedly.rules.text import clip, headline
from doggedly.workflows.flow import sleep
from doggedly.workflows.kernel import Kernel, current
from doggedly.workflows.questions import ask
from doggedly.workflows.workspace import Workspace

T = TypeVar("T")

MAX_SUBMIT_TURNS = 3
MAX_ROLLOVERS = 20


class AgentFailed(RunFailed):
    """The agent gave up, ran out of time, or never submitted a valid result."""


class AgentOptions(TypedDict, total=False):
    label: str
    """Names the session in views, and its commit."""
    agent: str | Mapping[str, Any] | AgentSpec
    """By default the run's."""
    model: str
    access: Access
    workspace: Workspace
    """Gets the edits, even those of a failed agent. By default the run's, which gets them only on success."""
    role: Role
    goal: str | None
    attempt: int
    handoff: bool
    """Adds the notes of earlier sessions to the prompt."""
    key: str
    """A name that no other call of this run has. A finished call is never repeated under its name."""


@overload
async def agent(prompt: str, **options: Unpack[AgentOptions]) -> str: ...
@overload
async def agent(
    prompt: str, *, schema: type[T], validate: Callable[[T], object] | None = None, **options: Unpack[AgentOptions]
) -> T: ...
async def agent(
    prompt: str,
    *,
    schema: type[Any] | None = None,
    validate: Callable[[Any], object] | None = None,
    **options: Unpack[AgentOptions],
) -> Any:
    """Has an agent work on the prompt. Returns its final text, or an instance of `schema`.

    A result that misses the schema, or for which `validate` raises `ValueError`, goes back to the agent for repair.
    """
    kernel = current()
    target = options.get("workspace") or kernel.root
    work = target.fork()
    adapter = TypeAdapter(schema) if schema else None
    with kernel.lane(work.lane) as work.lane:
        request = _request(kernel, prompt, work, adapter.json_schema() if adapter else None, options)
        result, value, failure = await _converse(kernel, request, lambda raw: _parse(adapter, validate, raw))
    kernel.saved.sessions += request.role == "worker"
    if request.access == "write" and (failure is None or "workspace" in options):
        # After a resume, the session may be one that began at an older commit.
        work = work if result.start == work.commit else Workspace(result.commit)
        work.commit = result.commit
        await target.adopt(work, message=request.label)
    if failure:
        raise AgentFailed(failure)
    return value if adapter else result.ending.text


def _request(
    kernel: Kernel, prompt: str, work: Workspace, schema: dict[str, Any] | None, options: AgentOptions
) -> SessionRequest:
    spec = AgentSpec.model_validate(options.get("agent", kernel.task.agent))
    assert work.lane
    request = SessionRequest(
        site=kernel.site,
        lane=work.lane,
        commit=work.commit,
        id="",
        agent=AgentSpec(type="mock")
        if kernel.launch.mock
        else spec.model_copy(update={"model": options.get("model", spec.model)}),
        prompt=prompt,
        label=options.get("label") or headline(prompt),
        role=options.get("role", "worker"),
        goal=options.get("goal"),
        attempt=options.get("attempt", 1),
        access=options.get("access", "write"),
        result_schema=schema,
        handoff=options.get("handoff", False),
    )
    name = options.get("key") or kernel.call_id(
        request.model_dump_json(exclude={"site", "lane"}, exclude_defaults=True)
    )
    request.id = f"sess-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return request


async def _converse(
    kernel: Kernel, request: SessionRequest, parse: Callable[[Any], Any]
) -> tuple[SessionResult, Any, str | None]:
    """Runs sessions until there is a result. Returns the last session, the parsed value, and what went wrong."""
    first_id, turns, start = request.id, 0, None
    for number in range(2, MAX_ROLLOVERS + 2):
        result = await _see_through(kernel, request)
        result.start = start = start or result.start
        ending = result.ending
        onward: dict[str, Any] = {"id": f"{first_id}.{number}", "commit": result.commit}
        if ending.kind == "context_full":
            request = request.model_copy(update=onward | {"conversation": None, "follow_up": prompts.CARRIED_OVER})
            continue
        if ending.kind != "completed":
            what = "ran out of time" if ending.kind == "timeout" else "failed"
            return result, None, f"the agent {what}" + (f": {clip(ending.detail, 1000)}" if ending.detail else "")
        if request.result_schema is None:
            return result, None, None
        refusal = result.refusal
        if result.submission:
            try:
                return result, parse(result.submission.value), None
            except (ValueError, InputError) as error:
                refusal = clip(str(error), 4000)
        if (turns := turns + 1) == MAX_SUBMIT_TURNS:
            return result, None, f"the agent gave no valid result in {turns} turns: {refusal or 'it submitted nothing'}"
        follow_up = prompts.refused(refusal)
        request = request.model_copy(update=onward | {"conversation": result.conversation, "follow_up": follow_up})
    return result, None, f"the agent did not finish in {MAX_ROLLOVERS} sessions"


async def _see_through(kernel: Kernel, request: SessionRequest) -> SessionResult:
    """Runs one session to its end, through crashes, outages and usage limits."""
    streak, previous = 0, None
    while True:
        result = await kernel.call("session", request, SessionResult, f"{request.role}: {request.label}")
        if result.ending.kind not in INTERRUPTIONS:
            return result
        streak, previous = streak + 1 if result.ending.kind == previous else 1, result.ending.kind
        move = recover(result.ending, streak, workflow.time())
        if isinstance(move, AskPerson):
            if await ask(move.text, key=move.key, choices=["retry", "abort"], goal=request.goal) == "abort":
                raise RunFailed(f"aborted: {headline(move.text, 300)}")
            streak = 0
        elif move.seconds:
            until = workflow.now() + timedelta(seconds=move.seconds)
            await sleep(move.seconds, reason=f"{move.reason}; sleeping until {until:%Y-%m-%d %H:%M:%S} UTC")


def _parse(adapter: TypeAdapter[Any] | None, validate: Callable[[Any], object] | None, raw: Any) -> Any:
    assert adapter
    try:
        value = adapter.validate_python(raw)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'the result'}: {fault['msg']}" for fault in error.errors())
        raise ValueError("; ".join(faults)) from None
    if validate:
        validate(value)
    return value
