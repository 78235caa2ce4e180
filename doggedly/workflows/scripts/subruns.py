"""The caller's side of `subrun`: starts the child workflow, and asks people on its behalf."""

import asyncio
import posixpath
from typing import Any

from pydantic import TypeAdapter
from temporalio import workflow
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ChildWorkflowError

from doggedly.model import errors
from doggedly.model.payloads.subruns import SUBRUN_WORKFLOW, Invocation, SubrunInput, SubrunResult
from doggedly.model.task.scripts import ScriptConfig
from doggedly.model.task.strategies import Single
from doggedly.workflows import user_code
from doggedly.workflows.primitives.base_workspace import adopt_result, lane_of
from doggedly.workflows.primitives.results import as_json
from doggedly.workflows.primitives.scope import scope
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.runtime.tasks import join
from doggedly.workflows.scripts.api import Arguments
from doggedly.workflows.scripts.child_signals import ChildLink
from doggedly.workflows.scripts.definition import Script, script_of
from doggedly.workflows.scripts.engine import DurableEngine
from doggedly.workflows.scripts.values import arguments_for

_AT_ONCE = 16
ERROR_KINDS = (errors.Halted, errors.AgentFailed, errors.CommandFailed, errors.RunFailed)
"""The errors that keep their class on the way from a child to its parent. Histories hold their names."""


class Subruns:
    def __init__(self, config: ScriptConfig) -> None:
        assert config.bundle
        self._config, self._bundle = config, config.bundle
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def start(self, engine: DurableEngine, target: Script[Any] | str, given: Arguments) -> Any:
        script, invocation = self._find(target)
        invocation.args = as_json(given or {}, "what is given to `subrun`")
        arguments_for(script, invocation.args)
        name = engine.name("subrun", invocation.file, invocation.function, invocation.args)
        async with self._slots:
            invocation.scope, invocation.calls_left = f"/sub-{name}", max(0, engine.max_calls - engine.calls)
            with engine.workspace.fork().reserved() as work:
                result = await self._run_child(engine.kernel, invocation, work.commit, lane_of(work) or "")
                engine.calls += result.calls
                engine.kernel.calls.note_failures(result.failed)
                await adopt_result(engine.workspace, work, work.commit, result.commit, f"Run {invocation.file}")
        if result.error is not None:
            raise next(kind for kind in ERROR_KINDS if kind.__name__ == result.error_kind)(result.error)
        returns = script.hint("return")
        return TypeAdapter(returns).validate_python(result.value, by_name=True) if returns else result.value

    def _find(self, target: Script[Any] | str) -> tuple[Script[Any], Invocation]:
        if isinstance(target, str):
            return script_of(user_code.load(self._bundle, target), target), Invocation(file=target)
        file, name = target.function.__code__.co_filename, target.function.__name__
        return script_of(user_code.load(self._bundle, file), file, name), Invocation(file=file, function=name)

    async def _run_child(self, kernel: Kernel, invocation: Invocation, commit: str, lane: str) -> SubrunResult:
        id = workflow.info().workflow_id.partition("/")[0] + invocation.scope
        task = kernel.task.model_copy(update={"agent": scope().agent or kernel.task.agent})
        request = SubrunInput(
            task=task.model_copy(update={"strategy": Single(), "goals": None}),
            launch=kernel.options_for_child(commit),
            config=self._config.model_copy(update={"args": {}}),
            invocation=invocation,
            lane=lane,
        )
        child = ChildLink(kernel, id)
        with child.connected():
            await kernel.activities.make_room(request)
            running = asyncio.create_task(
                workflow.execute_child_workflow(
                    SUBRUN_WORKFLOW,
                    request,
                    id=id,
                    # After a reset in Temporal, the child that the earlier execution started may still be open.
                    id_reuse_policy=WorkflowIDReusePolicy.TERMINATE_IF_RUNNING,
                    result_type=SubrunResult,
                    static_summary=posixpath.basename(invocation.file),
                )
            )
            serving = asyncio.create_task(child.serve())
            try:
                await join([running], cancel=False)
            finally:
                await join([serving], cancel=True)
        try:
            result: SubrunResult = running.result()
        except ChildWorkflowError as error:
            raise errors.RunFailed(f"the subrun of {invocation.file} was ended: {error.cause}") from None
        return result
