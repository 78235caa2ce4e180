"""A `Runtime` that records what a driver reports."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import jsonschema

from doggedly.core.sessions import agent_report
from doggedly.model.agents import Permission, Step, Usage
from doggedly.model.payloads.proof import AgentReport


class Recorder:
    """Allows every call unless `decide` is given, and answers every question with `answer`."""

    def __init__(
        self,
        schema: dict[str, Any] | None = None,
        decide: Callable[[str, dict[str, Any]], Awaitable[Permission]] | None = None,
        answer: str | None = None,
    ) -> None:
        self.schema, self.decide, self.answer = schema, decide, answer
        self.steps: list[Step] = []
        self.submitted: list[Any] = []
        self.reports: list[AgentReport] = []
        self.permits: list[tuple[str, dict[str, Any], str]] = []
        self.asked: list[str] = []
        """Why the agent's own settings wanted a person, for each call for which they did."""
        self.questions: list[tuple[str, list[str], str]] = []
        self.conversations: list[str] = []
        self.calls: dict[str, Usage] = {}
        self.windows: list[int | None] = []
        self.steers: asyncio.Queue[str] = asyncio.Queue()

    def step(self, step: Step) -> None:
        self.steps.append(step)

    def usage(
        self, call: str, usage: Usage, *, model: str | None = None, context_window: int | None = None, settles: int = 0
    ) -> None:
        self.calls.setdefault(call, usage)
        self.windows.append(context_window)

    def alive(self) -> None:
        """Signs of life are not recorded."""

    async def conversation(self, conversation: str) -> None:
        self.conversations.append(conversation)

    def submit(self, value: Any) -> str | None:
        for error in jsonschema.Draft202012Validator(self.schema or {}).iter_errors(value):
            return str(error.message)
        self.submitted.append(value)
        return None

    def report(self, value: Any) -> str | None:
        if not (refusal := agent_report.refusal(value)):
            self.reports.append(agent_report.read(value))
        return refusal

    async def permit(self, tool: str, arguments: dict[str, Any], call: str, *, ask: str = "") -> Permission:
        self.permits.append((tool, arguments, call))
        if ask:
            self.asked.append(ask)
        return await self.decide(tool, arguments) if self.decide else Permission(decision="allow")

    async def ask(
        self,
        question: str,
        choices: list[str],
        call: str,
        *,
        key: str = "agent",
        secret: bool = False,
        descriptions: Mapping[str, str] | None = None,
        multiple: bool = False,
    ) -> str | None:
        self.questions.append((question, choices, call))
        return self.answer

    async def next_steer(self) -> str:
        return await self.steers.get()

    def contents(self, kind: str) -> list[dict[str, Any]]:
        return [step.content for step in self.steps if step.type == kind]

    @property
    def last_conversation(self) -> str | None:
        return self.conversations[-1] if self.conversations else None

    @property
    def usd(self) -> float | None:
        known = [usage.usd for usage in self.calls.values() if usage.usd is not None]
        return sum(known) if known else None


async def until(condition: Callable[[], object], seconds: float = 120) -> None:
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.02)
