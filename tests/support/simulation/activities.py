"""Stand-ins for the activities of one run. An agent is a function of a `Session`, and a command one of the files."""

import asyncio
import inspect
from dataclasses import dataclass

from doggedly.core.checks.metric import meets
from doggedly.core.checks.ratchet import mocked
from doggedly.core.fake_data import fabricate
from doggedly.core.paths import matching
from doggedly.core.sessions import budget
from doggedly.core.sessions.recovery import INTERRUPTIONS
from doggedly.model.agents import Ending
from doggedly.model.payloads import requests as r
from doggedly.model.payloads.notifications import Notification
from doggedly.model.payloads.proof import AgentReport
from doggedly.model.payloads.run import Origin
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.limits import Spent
from doggedly.model.task.scripts import ShellResult
from tests.support.simulation.repository import BASE

REQUESTS = {
    "register": r.Registration,
    "record": r.Batch,
    "pin": r.PinRequest,
    "set_up": r.SetUpRequest,
    "warm_up": r.WarmUpRequest,
    "session": r.SessionRequest,
    "shell": r.ShellRequest,
    "check": r.CheckRequest,
    "poll": r.PollRequest,
    "vacate": r.LaneRequest,
    "merge": r.MergeRequest,
    "changes": r.ChangesRequest,
    "standing": r.QuestionContextRequest,
    "artifacts": r.Artifacts,
    "deliver": r.Delivery,
    "notify": Notification,
    "finish": type(None),
}
"""By the activity's name, which is also that of its method in `StandIns`."""


@dataclass(frozen=True)
class Exit:
    """What a command may return, besides a bool for its success or a number that it prints."""

    code: int
    output: str = ""


class Session:
    """What an agent's function is called with. That may be async, and returns None, its last words or an `Ending`."""

    def __init__(self, request, files, spent):
        self.request, self.files, self._spent = request, files, spent
        self.role, self.goal, self.attempt = request.role, request.goal, request.attempt
        self.model, self.state = request.agent.model, request.visit and request.visit.state
        self.starts = 0
        """More than 1 once it has carried on after an interruption."""
        self.submission, self.said = None, AgentReport()

    @property
    def prompt(self):
        return "\n\n".join(filter(None, [self.request.prompt, self.request.follow_up, self.request.decision]))

    def touch(self, *paths):
        for path in paths:
            self.files.setdefault(str(path), "")

    def submit(self, value):
        self.submission = r.Submission(value=value)

    def report(self, **fields):
        self.said = AgentReport(**{"outcome": "done", "summary": "It is done."} | fields)

    def spend(self, usd):
        self._spent.usd += usd


class StandIns:
    def __init__(self, repository, agents, commands, set_up):
        self._set_up = set_up
        self.repository, self._agents, self._commands = repository, agents, commands
        self.events, self.saved, self.spent = {}, None, Spent()
        self.sessions, self.checks, self.working = {}, [], set()
        self.requests, self.delivered = [], None
        self._results = {}
        self._paused = asyncio.Event()

    async def register(self, request):
        self.events[f"{request.execution}:started"] = request.started
        self._paused.clear()
        return r.Registered(accepted=True, searchable=False)

    async def record(self, batch, execution, *, side_job):
        for key, event in batch.events.items():
            if side_job and not event.type.startswith("check."):
                continue
            self.events.setdefault(f"{execution}:{key}", event)
            if event.type == "order" and event.kind == "pause":
                self._paused.set()
            elif event.type == "order" and event.kind == "resume":
                self._paused.clear()
        if batch.saved and not side_job:
            self.saved = batch.saved

    async def pin(self, request):
        return Origin(repo="/repo", is_git=True, hub="/hub", base=BASE)

    async def set_up(self, request):
        return self._set_up

    async def session(self, request):
        """Like the real one, it gives a finished session's result again, and carries an interrupted one on."""
        if request.id in self._results:
            return self._results[request.id]
        session = self.sessions.get(request.id)
        if mark := self._threshold(request, starting=session is None):
            return r.SessionResult(
                ending=Ending(kind="over_budget"), start=request.commit, commit=request.commit, mark=mark
            )
        if session is None:
            session = self.sessions[request.id] = Session(request, self.repository.files(request.commit), self.spent)
            self.spent.sessions += 1
        start = session.request.commit
        session.request, session.starts = request.model_copy(update={"commit": start}), session.starts + 1
        ending = await self._until_paused(session)
        result = r.SessionResult(ending=ending, start=start, commit=start, conversation=request.id)
        if ending.kind == "over_budget":
            result.mark = self._threshold(request, starting=False)
        if ending.kind in INTERRUPTIONS:
            return result
        if request.access == "write":
            result.commit = self.repository.commit(start, session.files, request.label)
        if ending.kind == "timeout":
            result.seconds = request.guards.timeout
        result.submission, result.report = session.submission, session.said if request.reports else None
        self._results[request.id] = result
        return result

    async def shell(self, request):
        if request.id in self._results:
            return self._results[request.id]
        files = self.repository.files(request.commit)
        done = self._exit_of(await _call(self._command(request.command), files))
        result = ShellResult(exit_code=done.code, stdout=done.output, output=done.output)
        outcome = r.ShellOutcome(result=result, start=request.commit, commit=request.commit)
        if done.code == 0:
            outcome.commit = self.repository.commit(request.commit, files, request.command)
            self._results[request.id] = outcome
        return outcome

    async def check(self, request):
        verdicts = [await self._judge(gate, request) for gate in request.gates]
        for verdict in verdicts:
            verdict.clean = request.stage in ("final", "on_demand")
            self.checks.append((request.stage, verdict))
        return verdicts

    async def poll(self, request):
        return await self._verdict("poll", request.command, request.commit)

    async def merge(self, request):
        if request.resolved:
            return self.repository.settle(request.ours, request.theirs, request.resolved.commit, request.message)
        return self.repository.merge(request.ours, request.theirs, request.message, squash=request.squash)

    async def changes(self, request):
        return self.repository.changed(request.since, request.commit)

    async def standing(self, request):
        changes = self.repository.changed(request.head, request.commit) if request.commit else []
        return r.QuestionContext(changes="\n".join(changes), spent=self.spent)

    async def deliver(self, request):
        self.delivered = request.commit

    async def finish(self, request):
        """The real one moves the branch to the last accepted commit among the events."""
        accepted = [event.commit for event in self.events.values() if event.type == "work.accepted"]
        self.delivered = accepted[-1] if accepted else BASE

    async def _nothing(self, request):
        pass

    warm_up = vacate = artifacts = notify = _nothing

    def _threshold(self, request, *, starting):
        return budget.exhausted(self.spent, request.guards.resources, starting=starting, early=request.guards.early)

    async def _until_paused(self, session):
        spec = session.request.agent
        agent = _mock_agent if spec.type == "mock" else self._agents[spec.extra["command"][0]]
        work, pause = asyncio.create_task(_call(agent, session)), asyncio.create_task(self._paused.wait())
        self.working.add(session)
        try:
            await asyncio.wait([work, pause], return_when=asyncio.FIRST_COMPLETED)
            ending = work.result() if work.done() else Ending(kind="paused")
        finally:
            self.working.discard(session)
            work.cancel()
            pause.cancel()
        return ending if isinstance(ending, Ending) else Ending(text=ending or "")

    async def _judge(self, gate, request):
        validator, commit = gate.validator, request.commit
        if request.mock:
            return mocked(gate.id, commit)
        if paths := getattr(validator, "paths", None):
            touched = matching(self.repository.changed(BASE, commit), paths)
            return Verdict(gate=gate.id, commit=commit, passed=not touched, summary=f"changed {touched}")
        config = validator.config
        verdict = await self._verdict(gate.id, config.command, commit)
        if validator.type == "metric" and verdict.number is not None:
            verdict.score, verdict.passed = verdict.number, meets(verdict.number, config.direction, config.threshold)
        return verdict

    async def _verdict(self, gate, command, commit):
        returned = await _call(self._command(command), self.repository.files(commit))
        done = self._exit_of(returned)
        verdict = Verdict(gate=gate, commit=commit, passed=done.code == 0, summary=f"exit {done.code}", command=command)
        verdict.output = verdict.stdout = done.output
        verdict.number = None if isinstance(returned, bool | Exit) else returned
        return verdict

    def _command(self, line):
        if line in ("true", "false"):
            return lambda files: line == "true"
        if line.startswith("test -f "):
            return lambda files: line.removeprefix("test -f ") in files
        return self._commands[line]

    @staticmethod
    def _exit_of(returned):
        if isinstance(returned, bool):
            return Exit(0 if returned else 1)
        return returned if isinstance(returned, Exit) else Exit(0, "" if returned is None else str(returned))


async def _call(function, argument):
    returned = function(argument)
    return await returned if inspect.isawaitable(returned) else returned


def _mock_agent(session):
    if schema := session.request.result_schema:
        session.submit(fabricate(schema))
