"""One call of an agent: its request, its session id, and the adoption of its edits."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any, TypedDict

from pydantic import TypeAdapter, ValidationError

from doggedly.core.checks.verification import with_earlier
from doggedly.core.text import headline
from doggedly.model.agents import Access, AgentSpec, Role
from doggedly.model.errors import AgentFailed
from doggedly.model.payloads.requests import Evidence, Guards, SessionRequest
from doggedly.workflows.primitives.base_workspace import BaseWorkspace, adopt_result, in_lane, note_merges, prefer_lane
from doggedly.workflows.primitives.scope import scope
from doggedly.workflows.primitives.sessions.approvals import ActionCheck
from doggedly.workflows.primitives.sessions.retries import Conversation, Outcome
from doggedly.workflows.runtime.kernel import Kernel, current


class AgentOptions(TypedDict, total=False):
    label: str
    """Names the session in views, and its commit."""
    agent: str | Mapping[str, Any] | AgentSpec
    """By default the run's."""
    model: str | None
    access: Access
    workspace: BaseWorkspace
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


async def call_agent(
    prompt: str,
    target: BaseWorkspace,
    check_action: ActionCheck,
    options: AgentOptions,
    schema: type[Any] | None = None,
    validate: Callable[[Any], object] | None = None,
) -> Any:
    """Returns the agent's final text, or an instance of `schema`. Raises `AgentFailed`."""
    adapter = TypeAdapter(schema) if schema else None
    fields = {"result_schema": adapter.json_schema()} if adapter else {}
    outcome = await run_call(prompt, target, check_action, options, fields, lambda raw: _parse(adapter, validate, raw))
    if outcome.failure:
        raise outcome.failure
    return outcome.value if adapter else outcome.last.ending.text


async def run_call(
    prompt: str,
    target: BaseWorkspace,
    check_action: ActionCheck,
    options: AgentOptions,
    fields: dict[str, Any],
    parse: Callable[[Any], Any] = lambda raw: raw,
) -> Outcome:
    """The one path to a session. `fields` are added to the request, and `target` adopts the edits."""
    kernel, work = current(), target.fork()
    with in_lane(work) as lane:
        prefer_lane(work, lane)
        request = _request(kernel, prompt, lane, work.commit, options).model_copy(update=fields)
        # A finished session is found again by this name. Renaming or reordering a field of the request changes it.
        key = options.get("key") or kernel.calls.name_for(
            request.model_dump_json(exclude={"site", "lane", "guards"}, exclude_defaults=True)
        )
        name = hashlib.sha256(kernel.calls.in_this_request(key).encode()).hexdigest()[:12]
        failures = kernel.calls.failures_of(name)
        request.id = f"sess-{name}-{failures + 1}" if failures else f"sess-{name}"
        outcome = await Conversation(kernel, request, parse, check_action).run()
    if request.role == "worker":
        kernel.calls.count_worker_session()
    if request.access == "write" and (outcome.failure is None or "workspace" in options):
        await adopt_result(target, work, outcome.last.start, outcome.last.commit, request.label)
    if request.reports:
        note_merges(target, outcome.last.merges)
        target.report = with_earlier(outcome.last.report, target.report)
    if outcome.failure:
        kernel.calls.note_failures({name: failures + 1})
    return outcome


def as_judge(options: AgentOptions) -> AgentOptions:
    """The options of a read-only session of the task's judge."""
    if (spec := current().judge()) is None:
        raise AgentFailed("the task has no judge. Add one, such as `judge: claude_code`")
    defaults: AgentOptions = {"agent": spec, "role": "judge", "access": "read"}
    return defaults | options


def _request(kernel: Kernel, prompt: str, lane: str, commit: str, options: AgentOptions) -> SessionRequest:
    spec = AgentSpec.model_validate(options.get("agent") or scope().agent or kernel.task.agent)
    task, spin = kernel.task, kernel.spin
    request = SessionRequest(
        site=kernel.start.lane_config,
        lane=lane,
        commit=commit,
        id="",
        agent=AgentSpec(type="mock")
        if kernel.options.mock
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
            yolo=kernel.options.yolo,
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
