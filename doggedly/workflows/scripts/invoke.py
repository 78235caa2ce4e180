"""Calls user code that may make a script's calls: a script's function, or a machine's effect."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from doggedly.model.agents import AgentSpec
from doggedly.model.payloads.subruns import Invocation
from doggedly.model.task.bundle import Bundle
from doggedly.model.task.scripts import ScriptConfig
from doggedly.workflows import user_code
from doggedly.workflows.primitives.results import as_json
from doggedly.workflows.primitives.scope import entered, scope
from doggedly.workflows.runtime.kernel import current
from doggedly.workflows.scripts.api import ENGINE, Restart
from doggedly.workflows.scripts.definition import DEFAULT_CONCURRENCY, DEFAULT_MAX_CALLS, Script, script_of
from doggedly.workflows.scripts.engine import DurableEngine
from doggedly.workflows.scripts.subruns import Subruns
from doggedly.workflows.scripts.values import arguments_for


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
            own = script.settings.get("agent") if current().parent else None
            with entered(replace(scope(), agent=AgentSpec.model_validate(own) if own else scope().agent)):
                try:
                    return as_json(await script(*arguments_for(script, invocation.args)), f"{script.where}: the result")
                except Restart as again:
                    given = invocation.args if again.arguments is None else again.arguments
                    args = as_json(given, f"{script.where}: what is given to `restart`")
                    return invocation.model_copy(update={"args": args, "restarts": invocation.restarts + 1})

        with current().quiescence.uninterruptible():  # The script's state is on the stack, which is not saved.
            try:
                result = await user_code.guarded(call)
            finally:
                self.calls += engine.calls
                await engine.close()
        if engine.halt:
            raise engine.halt
        return result


def forget_calls() -> None:
    """For a script that restarts: its answers and failures name calls that cannot come again."""
    kernel = current()
    kernel.questions.forget_answers()
    kernel.calls.forget_failures()


async def call_effect(config: ScriptConfig, name: str, function: Callable[[], Awaitable[Any]]) -> Any:
    """Awaits a function that may make a script's calls. Begun again under `name`, it repeats no finished call."""
    kernel, concurrency = current(), config.concurrency or DEFAULT_CONCURRENCY
    engine = DurableEngine(Invocation(file="", scope=name), concurrency, DEFAULT_MAX_CALLS, Subruns(config).start)
    with kernel.questions.forgetting_new_answers():
        token = ENGINE.set(engine)
        with kernel.quiescence.uninterruptible():
            try:
                result = await function()
            finally:
                await engine.close()
        ENGINE.reset(token)
        if engine.halt:
            raise engine.halt
    return result
