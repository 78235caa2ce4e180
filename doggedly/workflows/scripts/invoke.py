"""Calls a script's function, in the run's own workflow or in a child."""

from dataclasses import dataclass, replace
from typing import Any

from doggedly.model.agents import AgentSpec
from doggedly.model.payloads.subruns import Invocation
from doggedly.model.task.bundle import Bundle
from doggedly.model.task.scripts import ScriptConfig
from doggedly.workflows import user_code
from doggedly.workflows.primitives import checkpoints
from doggedly.workflows.runtime.kernel import current
from doggedly.workflows.scripts.api import ENGINE, Restart
from doggedly.workflows.scripts.definition import DEFAULT_CONCURRENCY, DEFAULT_MAX_CALLS, Script, script_of
from doggedly.workflows.scripts.engine import DurableEngine
from doggedly.workflows.scripts.subruns import Subruns
from doggedly.workflows.scripts.values import arguments_for, as_json


@dataclass
class Invoker:
    config: ScriptConfig
    invocation: Invocation
    calls: int = 0

    @property
    def bundle(self) -> Bundle:
        assert self.config.bundle
        return self.config.bundle

    async def script(self) -> Script[Any]:
        async def find() -> Script[Any]:
            file = self.invocation.file
            return script_of(user_code.load(self.bundle, file), file, self.invocation.function)

        return await user_code.guarded(find)

    async def run(self) -> Any:
        """Returns the result as JSON, or the `Invocation` to start again with."""
        script, invocation = await self.script(), self.invocation
        concurrency = self.config.concurrency or script.settings.get("concurrency", DEFAULT_CONCURRENCY)
        most = script.settings.get("max_calls", DEFAULT_MAX_CALLS)
        most = most if invocation.calls_left is None else min(most, invocation.calls_left)
        engine = DurableEngine(invocation, concurrency, most, Subruns(self.config).start)

        async def call() -> Any:
            ENGINE.set(engine)
            own = invocation.scope.count("/sub") and script.settings.get("agent")
            with checkpoints.entered(
                replace(checkpoints.scope(), agent=AgentSpec.model_validate(own) if own else checkpoints.scope().agent)
            ):
                try:
                    return as_json(await script(*arguments_for(script, invocation.args)), f"{script.where}: the result")
                except Restart as again:
                    given = invocation.args if again.arguments is None else again.arguments
                    args = as_json(given, f"{script.where}: what is given to `restart`")
                    return invocation.model_copy(update={"args": args, "restarts": invocation.restarts + 1})

        with current().pinned():  # Its state is on the stack, where no new execution would find it.
            try:
                result = await user_code.guarded(call)
            finally:
                self.calls += engine.calls
                await engine.close()
        if engine.halt:
            raise engine.halt
        return result
