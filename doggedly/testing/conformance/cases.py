"""One case for each capability."""

import asyncio
import json
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import pytest

from doggedly.activities.agents.protocol import CAPABILITIES, Agent
from doggedly.activities.agents.registry import capabilities_of, load_agent
from doggedly.core.sessions.own_tools import REPORT
from doggedly.model.agents import AgentSpec, Ending, Permission
from doggedly.model.payloads.proof import AgentReport
from doggedly.testing import script
from doggedly.testing.conformance.recorder import Recorder, until
from doggedly.testing.conformance.trial import Trial, reach
from doggedly.testing.script import Answer, Call, HttpError, Reply, Request, Tokens
from doggedly.testing.server import ScriptedModel

SCHEMA = {"type": "object", "properties": {"answer": {"type": "integer"}}, "required": ["answer"]}
SIDE_TOKENS = 100
"""An agent may or may not count its side requests, such as a title."""


class Conformance:
    """Subclass this as `TestYourAgent`, and override the members above `trial`.

    The defaults fit Claude Code. A case is skipped as a gap unless the agent declares its capability.
    """

    spec: AgentSpec | Mapping[str, Any] | str
    """The agent, as a task would name it."""
    session: Mapping[str, Any] = {}
    """Fields of every `Session`, such as `role`."""
    sandbox: bool = False
    """Whether the agent runs in the sandbox."""

    def agent(self) -> Agent:
        return load_agent(AgentSpec.model_validate(self.spec).type)

    def model(self) -> ScriptedModel:
        return ScriptedModel()

    def env(self, model: ScriptedModel, home: Path) -> Mapping[str, str]:
        """The variables that point the agent at `model`. It may also write settings into the empty `home`."""
        return model.env(home)

    def command(self, line: str) -> Call:
        """How the agent's model runs a shell command."""
        return script.bash(line)

    def edit(self, path: Path, text: str) -> Call:
        """How it writes a new file. `path` is absolute, and `text` is one line with its line end."""
        return Call("Write", {"file_path": str(path), "content": text})

    def submit(self, value: dict[str, Any]) -> Answer:
        """How it hands in a result."""
        return script.submit(value)

    def report(self, outcome: str, summary: str, **more: Any) -> Answer:
        """How it gives its report."""
        return script.report(outcome, summary, **more)

    @pytest.fixture
    def trial(self, request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Trial]:
        agent, case = self.agent(), request.node.originalname.removeprefix("test_")
        if case in CAPABILITIES and case not in capabilities_of(agent):
            pytest.skip(f"gap: {AgentSpec.model_validate(self.spec).type} does not declare {case}")
        (tmp_path / "home").mkdir()
        with self.model() as model:
            env = self.env(model, tmp_path / "home")
            trial = Trial(agent, AgentSpec.model_validate(self.spec), model, tmp_path, env)
            trial.defaults.update(self.session)
            if self.sandbox:
                trial.confine()
            yield trial

    def test_every_declared_capability_has_a_case(self) -> None:
        assert [name for name in capabilities_of(self.agent()) if name not in CAPABILITIES] == []

    def test_edit(self, trial: Trial) -> None:
        ending = trial.run([self.edit(trial.lane / "note.txt", "written\n"), "Done."], runtime := Recorder())
        assert (ending.kind, ending.text) == ("completed", "Done."), ending.detail
        assert (trial.lane / "note.txt").read_text().strip() == "written"
        assert "note.txt" in json.dumps(runtime.contents("tool_call") + runtime.contents("file_change"))

    def test_command(self, trial: Trial) -> None:
        ending = trial.run([self.command("touch ran; printf '%s-%s' one two"), "Done."], runtime := Recorder())
        assert (ending.kind, ending.text) == ("completed", "Done."), ending.detail
        assert (trial.lane / "ran").exists()
        assert "touch ran" in json.dumps(runtime.contents("tool_call"))
        assert "one-two" in json.dumps(runtime.contents("observation"))
        assert _saw(trial, "one-two")

    def test_submit(self, trial: Trial) -> None:
        runtime = _RefusingRecorder(SCHEMA)
        answers = [self.submit({"answer": answer}) for answer in (2, 1, "a word")]
        for _ in range(3):  # An agent that ends its turn after a refusal is told of it, as the runtime would.
            runtime.steers, told = asyncio.Queue(), runtime.refusal
            again = {"prompt": f"Do the work. {told}", "follow_up": told, "conversation": runtime.last_conversation}
            ending = trial.run(lambda _: answers.pop() if answers else "Done.", runtime, None, schema=SCHEMA, **again)
            if runtime.submitted:
                break
        assert (ending.kind, runtime.submitted) == ("completed", [{"answer": 2}]), ending.detail
        assert _saw(trial, _RefusingRecorder.REFUSAL)

    def test_report(self, trial: Trial) -> None:
        answers = [self.report("perhaps", "Unsure."), self.report("blocked", "No database.", caveats=["Untested."])]
        ending = trial.run([*answers, "Done."], runtime := Recorder(), reports=True)
        assert ending.kind == "completed", ending.detail
        assert runtime.reports == [AgentReport(outcome="blocked", summary="No database.", caveats=["Untested."])]
        assert all(tool == REPORT for tool, _, _ in runtime.permits)  # The one name that the policy always allows.

    def test_read_only(self, trial: Trial) -> None:
        def try_to_write(request: Request) -> Answer:
            tries = [self.edit(trial.lane / "edited", "x\n"), self.command("touch touched")]
            return next(iter([call for call in tries if call.name in request.tools][request.step :]), "Done.")

        ending = trial.run(try_to_write, Recorder(), access="read", role="critic")
        assert ending.kind == "completed", ending.detail
        assert [name for name in ("edited", "touched") if (trial.lane / name).exists()] == []

    def test_denial(self, trial: Trial) -> None:
        runtime = _deciding(Permission(decision="deny", reason="Not today."), "forbidden")
        ending = trial.run([self.command("touch forbidden"), self.command("touch allowed"), "Done."], runtime)
        assert ending.kind == "completed", ending.detail
        assert not (trial.lane / "forbidden").exists()
        assert (trial.lane / "allowed").exists()

    def test_deferral(self, trial: Trial) -> None:
        def insist(request: Request) -> Answer:
            return "Done." if (trial.lane / "gated").exists() else self.command("echo x >> gated")

        first = _deciding(Permission(decision="defer"), "gated")
        assert trial.run(insist, first).kind == "deferred"
        assert not (trial.lane / "gated").exists()
        conversation = first.last_conversation
        ending = trial.run(insist, second := Recorder(), conversation=conversation, follow_up="It is approved.")
        assert ending.kind == "completed", ending.detail
        assert (trial.lane / "gated").read_text() == "x\n"
        assert "gated" in json.dumps(second.permits)

    def test_steer(self, trial: Trial) -> None:
        runtime, release = Recorder(), threading.Event()

        async def steer(working: asyncio.Task[Ending]) -> None:
            await reach(lambda: trial.model.requests, working)
            runtime.steers.put_nowait("Use tabs.")
            await reach(runtime.steers.empty, working)
            release.set()

        ending = trial.run([Reply(calls=[self.command("sleep 0.3")], wait=release), "Done."], runtime, steer)
        assert ending.kind == "completed", ending.detail
        assert _saw(trial, "Use tabs.")

    def test_cancel(self, trial: Trial) -> None:
        # The command is found by its argument, because a sandbox gives it another process id.
        seconds = f"600.{uuid.uuid4().int % 10**9}"
        others, started = psutil.Process().children(recursive=True), list[psutil.Process]()

        async def cancel(working: asyncio.Task[Ending]) -> None:
            await reach(lambda: _sleeping(seconds), working)
            started.extend({*_sleeping(seconds), *psutil.Process().children(recursive=True)} - {*others})
            working.cancel()
            await trial.kill()
            await until(working.done, seconds=30)
            assert working.cancelled()

        trial.run([self.command(f"sleep {seconds}"), Reply("Never.", wait=threading.Event())], Recorder(), cancel)
        asyncio.run(until(lambda: not any(map(_is_alive, started)), seconds=30))

    def test_resume(self, trial: Trial) -> None:
        async def kill(working: asyncio.Task[Ending]) -> None:
            await reach(lambda: any(request.step == 2 for request in trial.model.requests), working)
            await trial.kill()

        # The second command gives the agent the time to save the first.
        work = [self.command("echo x >> ran; printf '%s-%s' one two"), self.command("sleep 1")]
        ending = trial.run([*work, Reply("Never.", wait=threading.Event())], first := Recorder(), kill)
        assert ending.kind == "crashed", ending.detail
        ending = trial.run(lambda _: "Done.", Recorder(), conversation=first.conversations[-1], follow_up="Go on.")
        assert (ending.kind, ending.text) == ("completed", "Done."), ending.detail
        assert (trial.lane / "ran").read_text() == "x\n"
        assert _saw(trial, "one-two")
        assert _saw(trial, "Go on.")

    def test_usage(self, trial: Trial) -> None:
        declared, runtime, tokens = capabilities_of(self.agent()), Recorder(), Tokens(3000, 700, cache_read=2000)
        work = [Reply(calls=[self.command("true")], tokens=tokens)] if "command" in declared else []
        trial.run([*work, Reply("Done.", tokens=tokens)], runtime)
        if "resume" in declared:  # Agents tell of earlier calls again when they resume.
            again = {"conversation": runtime.conversations[-1], "follow_up": "Go on."}
            runtime.steers = asyncio.Queue()  # A queue belongs to one event loop.
            trial.run(lambda _: Reply("Done again.", tokens=tokens), runtime, None, **again)
        calls, counted = len(trial.model.requests), runtime.calls.values()
        assert calls == len(work) + (2 if "resume" in declared else 1)
        assert sum(usage.input_tokens for usage in counted) == pytest.approx(3000 * calls, abs=SIDE_TOKENS)
        assert sum(usage.output_tokens for usage in counted) == pytest.approx(700 * calls, abs=SIDE_TOKENS)
        assert sum(usage.cache_read_tokens for usage in counted) == 2000 * calls

    def test_key_refused(self, trial: Trial) -> None:
        _ends_as("key_refused", trial, HttpError(401))

    def test_rate_limit(self, trial: Trial) -> None:
        _ends_as("rate_limited", trial, HttpError(429, headers={"retry-after": "1"}))

    def test_server_error(self, trial: Trial) -> None:
        _ends_as("unavailable", trial, HttpError(500))

    def test_cut_stream(self, trial: Trial) -> None:
        _ends_as("unavailable", trial, Reply("Half an", cut="inside"))


class _RefusingRecorder(Recorder):
    """Refuses a result that fits the schema, which only the runtime can know to be wrong."""

    REFUSAL = "The answer must be even."
    refusal = ""

    def submit(self, value: Any) -> str | None:
        self.refusal = self.REFUSAL if value == {"answer": 1} else super().submit(value) or ""
        return self.refusal or None


def _deciding(permission: Permission, word: str) -> Recorder:
    async def decide(tool: str, arguments: dict[str, Any]) -> Permission:
        return permission if word in json.dumps(arguments) else Permission(decision="allow")

    return Recorder(decide=decide)


def _saw(trial: Trial, text: str) -> bool:
    """Whether the model's last request holds the text."""
    return text in json.dumps(trial.model.requests[-1].body)


def _ends_as(kind: str, trial: Trial, answer: Answer) -> None:
    ending = trial.run(lambda _: answer, Recorder())
    assert ending.kind == kind, ending.detail
    assert trial.model.requests


def _sleeping(seconds: str) -> list[psutil.Process]:
    return [p for p in psutil.process_iter(["name"]) if p.info["name"] == "sleep" and seconds in _arguments(p)]


def _arguments(process: psutil.Process) -> list[str]:
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
