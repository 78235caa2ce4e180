"""Runs a script in this process with scripted answers: no Temporal, no git, no agent and no waiting."""

import asyncio
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from doggedly.core import fake_data
from doggedly.core.answers import chosen, take_given
from doggedly.core.checks.metric import read_number
from doggedly.core.text import headline
from doggedly.loading.bundle import collect, inspect_bundle
from doggedly.model.errors import Halted, Unanswered
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.task.limits import Resources
from doggedly.model.task.scripts import Budget, Checked, ShellResult
from doggedly.workflows.primitives.questions import Reply
from doggedly.workflows.primitives.results import as_json
from doggedly.workflows.primitives.workspace import REHEARSED_ROOT, Workspace
from doggedly.workflows.scripts.api import ENGINE, Arguments, Options, Restart
from doggedly.workflows.scripts.definition import DEFAULT_MAX_CALLS, Script, script_of
from doggedly.workflows.scripts.values import arguments_for

MAX_RESTARTS = 1000
Scripted = Mapping[str, Any] | Callable[["Recorded"], Any]
_NONE = object()


class Unscripted(Halted, AssertionError):
    """The test has no fitting answer for a call. The script cannot catch it for good."""


@dataclass(frozen=True)
class Recorded:
    """One call of a script."""

    kind: str
    """`agent`, `ask`, `check`, `shell`, `sleep`, `subrun`, `restart` or `adopt`."""
    text: str
    """Its prompt, question, command, file or message."""
    phase: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Rehearsal:
    """What a script did."""

    result: Any = None
    """As JSON, like a run's."""
    calls: list[Recorded] = field(default_factory=list)
    phases: list[str] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)

    def texts(self, kind: str = "agent") -> list[str]:
        return [call.text for call in self.calls if call.kind == kind]


class InTurn:
    """One answer for each call that fits, in order."""

    def __init__(self, *answers: Any) -> None:
        self._left = iter(answers)

    def __call__(self, call: Recorded) -> Any:
        return next(self._left, _NONE)


def rehearse(
    path: str | Path,
    args: Arguments = None,
    *,
    agents: Scripted | None = None,
    commands: Scripted | None = None,
    answers: Mapping[str, str | list[str]] | None = None,
    fabricate: bool = False,
) -> Rehearsal:
    """Runs the script in a file or folder, and raises what it raises.

    `agents` and `commands` map a part of a prompt or command to its answer, and the first that fits counts. An answer
    is a value, an exception to raise, or a function of the call. A command's is an exit code, its stdout, or a
    `ShellResult`. `answers` is as `--answers`. With `fabricate`, a call that has no answer gets a valid one.
    """
    bundle = collect(Path(path))
    engine = _Engine(inspect_bundle(bundle), agents or {}, commands or {}, dict(answers or {}), fabricate)
    script = engine.find(bundle.entry)
    engine.max_calls = script.settings.get("max_calls", DEFAULT_MAX_CALLS)
    engine.resources = Resources.model_validate(script.settings.get("resources", {}))

    class RehearsedWorkspace(Workspace):
        async def adopt(self, other: Workspace, *, check: Any = None, **options: Any) -> bool:
            await engine.note("adopt", options.get("message", "Merge work"), options)
            if check and not await check(other):
                return False
            self._commit = other.commit
            return True

        async def changed_since(self, commit: str) -> list[str]:
            if not fabricate:
                raise engine.halt(Unscripted("a rehearsal has no files. With fabricate=True, `changed_since` is empty"))
            return []

    async def run() -> Any:
        REHEARSED_ROOT.set(RehearsedWorkspace("base"))
        return await engine.run(script, args)

    engine.record.result = asyncio.run(run())
    return engine.record


class _Engine:
    def __init__(
        self, module: Any, agents: Scripted, commands: Scripted, answers: dict[str, str | list[str]], fabricate: bool
    ) -> None:
        self._program, self._agents, self._commands = module.__program__, agents, commands
        self._answers, self._fabricate = answers, fabricate
        self.record, self.random, self.resources = Rehearsal(), random.Random(0), Resources()
        self.max_calls, self._calls = DEFAULT_MAX_CALLS, 0
        self._now = datetime(2030, 1, 1, tzinfo=UTC)
        self._halt: Halted | None = None

    def find(self, file: str) -> Script[Any]:
        return script_of(self._program.load(file), file)

    def halt(self, error: Halted) -> Halted:
        self._halt = self._halt or error
        return self._halt

    async def run(self, script: Script[Any], args: Arguments) -> Any:
        ENGINE.set(self)
        for _ in range(MAX_RESTARTS + 1):
            try:
                result = await script(*arguments_for(script, as_json(args or {}, "the arguments")))
            except Restart as again:
                args = args if again.arguments is None else again.arguments
                await self.note("restart", script.function.__code__.co_filename, as_json(args or {}, "the arguments"))
            else:
                if self._halt:
                    raise self._halt
                return as_json(result, f"{script.where}: the result")
        raise self.halt(Unscripted(f"the script restarted more than {MAX_RESTARTS:,} times"))

    async def note(self, kind: str, text: str, options: Mapping[str, Any]) -> Recorded:
        if self._halt:
            raise self._halt
        phase = options.get("phase") or next(reversed(self.record.phases), None)
        self.record.calls.append(call := Recorded(kind, text, phase, options))
        await asyncio.sleep(0)  # So that branches take turns, as they do in a run.
        return call

    def _answer(self, scripted: Scripted, call: Recorded) -> Any:
        answer: Any = scripted
        if isinstance(scripted, Mapping):
            answer = next((value for part, value in scripted.items() if part in call.text), _NONE)
        answer = answer(call) if callable(answer) else answer
        if isinstance(answer, Exception):
            raise self.halt(answer) if isinstance(answer, Halted) else answer
        if answer is _NONE and not self._fabricate:
            advice = f"Add one to `{'agents' if call.kind == 'agent' else 'commands'}`, or pass fabricate=True"
            raise self.halt(Unscripted(f"no answer for {call.kind}({headline(call.text, 200)!r}). {advice}"))
        return answer

    async def agent(self, prompt: str, schema: Any, validate: Callable[[Any], object] | None, options: Options) -> Any:
        self._calls += 1
        if self._calls > self.max_calls:
            raise self.halt(Halted(f"the script made more than {self.max_calls:,} agent calls"))
        answer = self._answer(self._agents, await self.note("agent", prompt, {**options, "schema": schema}))
        adapter: TypeAdapter[Any] = TypeAdapter(schema or str)
        raw = fake_data.fabricate(adapter.json_schema()) if answer is _NONE else to_jsonable_python(answer)
        try:
            value = adapter.validate_python(raw)
            if validate:
                validate(value)
        except ValueError as error:
            raise self.halt(Unscripted(f"the answer for agent({headline(prompt)!r}) is not valid: {error}")) from None
        return value

    async def ask(self, text: str, **options: Any) -> Reply:
        await self.note("ask", text, options)
        question = Question(
            id="q", text=text, key=options["key"], choices=options["choices"], open_ended=options["allow_other"]
        )
        given = take_given(self._answers, question.key)
        given = options["default"] if given is None else given
        if given is None and options["timeout"] is not None and not self._fabricate:
            self._now += timedelta(seconds=options["timeout"])
            raise Unanswered(f"nobody answered {headline(text)!r} in time", question.key)
        if given is None and self._fabricate:
            given = next(iter(question.choices), "an answer")
        if given is None or (choice := chosen(question, given)) is None:
            raise self.halt(Unscripted(f"`answers` has no valid answer for {headline(text)!r} under {question.key!r}"))
        return Reply(Answer(question=question.id, choice=choice))

    async def _command(self, kind: str, command: str, workspace: Workspace | None, timeout: float) -> ShellResult:
        answer = self._answer(
            self._commands, await self.note(kind, command, {"workspace": workspace, "timeout": timeout})
        )
        if isinstance(answer, str):
            return ShellResult(exit_code=0, stdout=answer, output=answer)
        if type(answer) is int or answer is _NONE:
            return ShellResult(exit_code=0 if answer is _NONE else answer)
        if not isinstance(answer, ShellResult):
            raise self.halt(Unscripted(f"a command's answer is an exit code, text or a ShellResult, not {answer!r}"))
        return answer

    async def check(self, command: str, workspace: Workspace | None, timeout: float) -> Checked:
        done = await self._command("check", command, workspace, timeout)
        return Checked(
            gate="check",
            commit=(workspace or Workspace.root()).commit,
            passed=done.exit_code == 0,
            summary=f"exit {done.exit_code}",
            command=command,
            output=done.output,
            stdout=done.stdout,
            number=read_number(done.stdout) if done.exit_code == 0 else None,
        )

    async def shell(self, command: str, workspace: Workspace | None, timeout: float) -> ShellResult:
        return await self._command("shell", command, workspace, timeout)

    async def sleep(self, seconds: float) -> None:
        await self.note("sleep", f"{seconds:g}", {"seconds": seconds})
        self._now += timedelta(seconds=seconds)

    async def budget(self) -> Budget:
        spent = {"usd": 0, "tokens": 0, "hours": 0, "sessions": self._calls}
        left = {f"{total}_left": max(0, limit - spent[total]) for total, limit in self.resources.totals().items()}
        return Budget.model_validate(spent | left)

    async def subrun(self, target: Script[Any] | str, args: Arguments) -> Any:
        script = self.find(target) if isinstance(target, str) else target
        await self.note("subrun", script.function.__code__.co_filename, as_json(args or {}, "the arguments"))
        result, returns = await self.run(script, args), script.hint("return")
        return TypeAdapter(returns).validate_python(result, by_name=True) if returns else result

    def phase(self, name: str) -> None:
        if self.record.phases[-1:] != [name]:
            self.record.phases.append(name)

    def log(self, text: str) -> None:
        self.record.logs.append(text)

    def now(self) -> datetime:
        return self._now
