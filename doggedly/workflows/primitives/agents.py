"""The primitives that have an agent work: `agent`, `judge` and `turn`."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar, Unpack, overload

from doggedly.model.payloads.machines import SUBMIT_SCHEMA, HookAnswer, HookCall, Visit
from doggedly.workflows.primitives.base_workspace import BaseWorkspace
from doggedly.workflows.primitives.gates import check_before_action
from doggedly.workflows.primitives.sessions.call import AgentOptions, as_judge, call_agent, run_call
from doggedly.workflows.primitives.sessions.retries import Outcome
from doggedly.workflows.primitives.workspace import default_workspace
from doggedly.workflows.runtime.kernel import current

T = TypeVar("T")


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
    return await call_agent(prompt, _target(options), check_before_action, options, schema, validate)


async def judge(prompt: str, *, schema: type[T], **options: Unpack[AgentOptions]) -> T:
    """Has the task's judge answer, in a read-only session."""
    return await agent(prompt, schema=schema, **as_judge(options))


async def turn(
    prompt: str,
    visit: Visit,
    conversation: str | None = None,
    hook: Callable[[HookCall], HookAnswer] | None = None,
    **options: Unpack[AgentOptions],
) -> Outcome:
    """One turn of an agent in a conversation, which ends with a submit of one of the visit's exits or without one.

    While the session runs, it asks `hook` about the calls that `visit.hooks` names, through the workflow's query.
    """
    fields = {"result_schema": SUBMIT_SCHEMA, "visit": visit, "conversation": conversation}
    with current().hooks.registered(visit.machine, hook) if hook else nullcontext():
        return await run_call(prompt, _target(options), check_before_action, options, fields)


async def agent_with_report(prompt: str, **options: Unpack[AgentOptions]) -> None:
    """Work on a goal. The agent's report is left in the workspace, also if the agent fails."""
    outcome = await run_call(prompt, _target(options), check_before_action, options, {"reports": True})
    if outcome.failure:
        raise outcome.failure


def _target(options: AgentOptions) -> BaseWorkspace:
    return options.get("workspace") or default_workspace()
