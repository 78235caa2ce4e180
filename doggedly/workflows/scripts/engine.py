"""Carries out a script's calls on the primitives, and names each by its content, so that a resume repeats none."""

import asyncio
import hashlib
import json
import random
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from temporalio import workflow

from doggedly.core.text import bounded, headline
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import Halted, InputError
from doggedly.model.events import PhaseStarted
from doggedly.model.payloads.subruns import Invocation
from doggedly.model.task.scripts import MAX_VALUE_BYTES, Budget, Checked, ShellResult
from doggedly.workflows import primitives
from doggedly.workflows.primitives import AgentOptions
from doggedly.workflows.primitives.questions import Reply
from doggedly.workflows.primitives.scope import scope, set_scope
from doggedly.workflows.primitives.workspace import Workspace, default_workspace
from doggedly.workflows.runtime.kernel import current
from doggedly.workflows.runtime.tasks import join
from doggedly.workflows.scripts.api import Arguments, Options
from doggedly.workflows.scripts.definition import Script

MAX_HISTORY_EVENTS = 44_000
MAX_HISTORY_BYTES = 40_000_000
"""Temporal ends a workflow at 51,200 events or 50 MiB. The rest is for the calls in flight."""
_MAX_LOG_CHARS = 10_000


StartSubrun = Callable[["DurableEngine", Script[Any] | str, Arguments], Awaitable[Any]]


class DurableEngine:
    def __init__(self, invocation: Invocation, concurrency: int, max_calls: int, start_subrun: StartSubrun) -> None:
        self.kernel = current()
        self.workspace = default_workspace()
        self.calls = 0
        self.max_calls = max_calls
        self.halt: Halted | None = None
        """The run fails with this error, even if the script catches it."""
        self._scope = f"{invocation.scope} {invocation.restarts}"
        self.random = random.Random(f"{workflow.info().workflow_id} {self._scope}")
        self._slots = asyncio.Semaphore(concurrency)
        self._start_subrun = start_subrun
        self._seen: Counter[str] = Counter()
        self._callers: list[asyncio.Task[Any]] = []
        self._cut_short: list[asyncio.Task[Any]] = []
        self._schemas: dict[object, dict[str, Any]] = {}
        self._prompt_bytes = 0
        self._phase: str | None = None

    def name(self, *content: object, workspace: Workspace | None = None) -> str:
        """Equal calls can take each other's results, unless they work in workspaces of their own."""
        parts = [self._scope, scope().branch if workspace else "", *content]
        digest = hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]
        self._seen[digest] += 1
        return f"{digest}.{self._seen[digest]}"

    @asynccontextmanager
    async def call(self) -> AsyncIterator[None]:
        """Wraps each call of the script. A person's `abort` cancels the other calls, which then raise the halt too."""
        caller = asyncio.current_task()
        assert caller
        self._callers.append(caller)
        try:
            self._check_room()
            yield
        except Halted as halt:
            self.halt = self.halt or halt
            if self.kernel.halts.is_aborted and not self._cut_short:
                self._cut_short = [other for other in self._callers if other is not caller]
                for other in self._cut_short:
                    other.cancel()
            raise
        except asyncio.CancelledError:
            if self.halt and caller in self._cut_short:
                raise self.halt from None
            raise
        finally:
            self._callers.remove(caller)

    async def close(self) -> None:
        """Ends the calls of tasks that the script started and did not wait for."""
        await join(list(self._callers), cancel=True)

    async def agent(self, prompt: str, schema: Any, validate: Callable[[Any], object] | None, options: Options) -> Any:
        if (size := len(prompt.encode(errors="replace"))) > MAX_VALUE_BYTES:
            raise InputError(f"the prompt has {size:,} bytes, and the limit is 1 MB. Put the bulk in a file")
        given = AgentSpec.model_validate(options.get("agent") or scope().agent or self.kernel.task.agent)
        chosen: dict[str, Any] = {"model": options.get("model"), "reasoning_effort": options.get("effort")}
        if subagent := options.get("subagent"):
            chosen["extra"] = given.extra | {"subagent": subagent}
        spec = AgentSpec.model_validate(given.model_dump() | {key: value for key, value in chosen.items() if value})
        access, isolation, workspace = (
            options.get("access", "write"),
            options.get("isolation"),
            options.get("workspace"),
        )
        shape = schema and self._json_schema(schema)
        # A finished call stands, whichever agents could have taken it over.
        key = self.name(prompt, shape, spec.model_dump(exclude={"fallback"}), access, isolation, workspace=workspace)
        phase = options.get("phase") or scope().phase or self._phase
        self.calls += 1
        number = self.calls
        async with self.call(), self._slots:
            if number > self.max_calls:
                raise Halted(f"the script made more than {self.max_calls:,} agent calls. Raise `max_calls` in @script")
            self._check_room(size)
            passed: AgentOptions = {"agent": spec, "access": access, "key": key, "phase": phase}
            passed |= {"label": headline(options["label"], 200), "timeout": options.get("timeout")}
            if target := self.workspace.fork() if isolation else workspace:
                passed["workspace"] = target
            self._prompt_bytes += size
            try:
                return await primitives.agent(prompt, schema=schema, validate=validate, **passed)
            finally:
                self._prompt_bytes -= size

    async def ask(self, text: str, **options: Any) -> Reply:
        async with self.call():
            return await primitives.ask(
                text, once=self.name("ask", text, options["key"], options["choices"]), **options
            )

    async def check(self, command: str, workspace: Workspace | None, timeout: float) -> Checked:
        async with self.call(), self._slots:
            self._check_room()
            return await primitives.check(command, workspace=workspace, timeout=timeout)

    async def shell(self, command: str, workspace: Workspace | None, timeout: float) -> ShellResult:
        key = self.name("shell", command, workspace=workspace)
        async with self.call(), self._slots:
            self._check_room()
            return await primitives.shell(
                command, workspace=workspace or self.workspace, timeout=timeout, may_fail=True, key=key
            )

    async def sleep(self, seconds: float) -> None:
        async with self.call():
            await primitives.sleep(max(seconds, 0.001), reason=f"sleeping for {seconds:g} s" if seconds >= 60 else None)

    async def budget(self) -> Budget:
        kernel = self.kernel
        async with self.call():
            spent = (await primitives.spent()).totals()
        left = {
            f"{total}_left": max(0, limit - spent[total]) for total, limit in kernel.halts.resources.totals().items()
        }
        return Budget.model_validate({**spent, **left})

    async def subrun(self, target: Script[Any] | str, args: Arguments) -> Any:
        async with self.call():
            return await self._start_subrun(self, target, args)

    def phase(self, name: str) -> None:
        name = headline(name, 100)
        set_scope(replace(scope(), phase=name))
        if name != self._phase:
            self._phase = name
            primitives.emit(PhaseStarted(at=workflow.now(), name=name))

    def log(self, text: str) -> None:
        primitives.log(bounded(text, _MAX_LOG_CHARS))

    def now(self) -> datetime:
        return workflow.now()

    def _json_schema(self, schema: Any) -> dict[str, Any]:
        """Built once for a type, as all the branches of a fan-out need it for their names at the same moment."""
        if isinstance(schema, dict):
            raise TypeError("`schema` is a type, such as a pydantic model or `list[str]`, and not a JSON Schema")
        # Unions are equal in any order, and their schemas are not.
        key = (schema, repr(schema))
        try:
            hash(key)
        except TypeError:
            return TypeAdapter(schema).json_schema()
        if key not in self._schemas:
            self._schemas[key] = TypeAdapter(schema).json_schema()
        return self._schemas[key]

    def _check_room(self, size: int = 0) -> None:
        if self.halt:
            raise self.halt
        info = workflow.info()
        size += info.get_current_history_size() + self._prompt_bytes
        if info.get_current_history_length() > MAX_HISTORY_EVENTS or size > MAX_HISTORY_BYTES:
            raise Halted(
                "the script has outgrown one Temporal history. Hand batches of its work to `subrun`, each of which "
                "has a history of its own, or have a long loop call `restart`. Its merged work is on the branch"
            )
