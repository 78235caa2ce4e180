"""The `agent` primitive: one call, however many sessions, waits and repairs it takes."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any, TypedDict, TypeVar, Unpack, overload

from pydantic import TypeAdapter, ValidationError

from doggedly.core.checks.verification import with_earlier
from doggedly.core.text import headline
from doggedly.model.agents import Access, AgentSpec, Role
from doggedly.model.errors import AgentFailed
from doggedly.model.payloads.machines import SUBMIT_SCHEMA, Visit
from doggedly.model.payloads.requests import Evidence, Guards, SessionRequest
from doggedly.workflows.primitives.checkpoints import scope
from doggedly.workflows.primitives.sessions.retries import Conversation, Outcome
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.runtime.kernel import Kernel, current

T = TypeVar("T")

_FAILURES_KEPT = 5000


class AgentOptions(TypedDict, total=False):
    label: str
    """Names the session in views, and its commit."""
    agent: str | Mapping[str, Any] | AgentSpec
    """By default the run's."""
    model: str | None
    access: Access
    workspace: Workspace
    """Gets the edits, even those of a failed agent. By default the run's, which gets them only on success."""
    role: Role
    goal: str | None
    attempt: int
    phase: str | None
    handoff: bool
    """Adds the notes of earlier sessions to the prompt."""
    evidence: Evidence
    """Adds a diff or an agent's steps to the prompt."""
    timeout: float | None
    """Seconds of work, after which the call fails."""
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
    adapter = TypeAdapter(schema) if schema else None
    fields = {"result_schema": adapter.json_schema()} if adapter else {}
    outcome = await _call(prompt, fields, lambda raw: _parse(adapter, validate, raw), options)
    if outcome.failure:
        raise outcome.failure
    return outcome.value if adapter else outcome.last.ending.text


async def turn(prompt: str, visit: Visit, conversation: str | None, **options: Unpack[AgentOptions]) -> Outcome:
    """One turn in a machine's state, in the given conversation, whether or not it ends with a submit."""
    fields = {"result_schema": SUBMIT_SCHEMA, "visit": visit, "conversation": conversation}
    return await _call(prompt, fields, lambda raw: raw, options)


async def step(prompt: str, **options: Unpack[AgentOptions]) -> None:
    """Work on a goal, of which the agent gives a report. That is left in the workspace, also if the agent fails."""
    if failure := (await _call(prompt, {"reports": True}, lambda raw: raw, options)).failure:
        raise failure


async def _call(prompt: str, fields: dict[str, Any], parse: Callable[[Any], Any], options: AgentOptions) -> Outcome:
    kernel = current()
    target = options.get("workspace") or scope().workspace or kernel.root
    work = target.fork()
    with work.in_lane() as work.lane:
        request = _request(kernel, prompt, work, options).model_copy(update=fields)
        name = options.get("key") or kernel.call_id(
            request.model_dump_json(exclude={"site", "lane", "guards"}, exclude_defaults=True)
        )
        failures = kernel.saved.failed.get(name := hashlib.sha256(name.encode()).hexdigest()[:12], 0)
        request.id = f"sess-{name}" + (f"-{failures + 1}" if failures else "")
        outcome = await Conversation(kernel, request, parse).run()
    kernel.saved.sessions += request.role == "worker"
    if request.access == "write" and (outcome.failure is None or "workspace" in options):
        await target.take_in(work, outcome.last.start, outcome.last.commit, request.label)
    if request.reports:
        target.report = with_earlier(outcome.last.report, target.report)
    if outcome.failure:
        kernel.saved.failed = dict([*kernel.saved.failed.items(), (name, failures + 1)][-_FAILURES_KEPT:])
    return outcome


async def judge(prompt: str, *, schema: type[T], **options: Unpack[AgentOptions]) -> T:
    """Has the task's judge answer, in a read-only session."""
    if (spec := current().judge()) is None:
        raise AgentFailed("the task has no judge. Add one, such as `judge: claude_code`")
    defaults: AgentOptions = {"agent": spec, "role": "judge", "access": "read"}
    return await agent(prompt, schema=schema, **(defaults | options))


def _request(kernel: Kernel, prompt: str, work: Workspace, options: AgentOptions) -> SessionRequest:
    spec = AgentSpec.model_validate(options.get("agent") or scope().agent or kernel.task.agent)
    task, spin = kernel.task, kernel.spin
    assert work.lane
    request = SessionRequest(
        site=kernel.site,
        lane=work.lane,
        commit=work.commit,
        id="",
        agent=AgentSpec(type="mock")
        if kernel.launch.mock
        else spec.model_copy(update={"model": options.get("model") or spec.model}),
        prompt=prompt,
        label=options.get("label") or headline(prompt),
        role=options.get("role", "worker"),
        goal=options.get("goal"),
        attempt=options.get("attempt", 1),
        phase=options.get("phase"),
        access=options.get("access", "write"),
        handoff=options.get("handoff", False),
        evidence=options.get("evidence"),
        guards=Guards(
            spin=spin,
            summarizer=task.summarizer,
            timeout=options.get("timeout") or scope().timeout,
            permissions=task.permissions,
            yolo=kernel.launch.yolo,
            unattended=not kernel.may_ask(),
            may_ask=kernel.may_ask("agent_request") and options.get("role") != "judge",
            vetted=any(validator.runs == "before_destructive_action" for validator in task.milestone_validators),
        ),
    )
    if spin.enabled and spin.semantic_layer_enabled and request.role != "judge":
        request.guards.onlooker = kernel.judge(spin.semantic_model)
    return request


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
