"""A Runtime that records what a driver reports, and a Session to go with it."""

import asyncio

import jsonschema

from doggedly.activities.agents.protocol import Session
from doggedly.model.agents import AgentSpec, Permission


class Recorder:
    def __init__(self, schema=None, decide=None, answer=None):
        self.steps, self.submitted, self.permits, self.questions, self.conversations = [], [], [], [], []
        self.calls, self.windows = {}, []
        self.steers = asyncio.Queue()
        self.schema, self.decide, self.answer = schema, decide, answer

    def step(self, step):
        self.steps.append(step)

    def usage(self, call, usage, *, model=None, context_window=None, settles=0):
        self.calls.setdefault(call, usage)
        self.windows.append(context_window)

    def alive(self):
        pass

    async def conversation(self, conversation):
        self.conversations.append(conversation)

    def submit(self, value):
        for error in jsonschema.Draft202012Validator(self.schema or {}).iter_errors(value):
            return error.message
        self.submitted.append(value)
        return None

    async def permit(self, tool, arguments, call):
        self.permits.append((tool, arguments, call))
        return await self.decide(tool, arguments) if self.decide else Permission(decision="allow")

    async def ask(self, question, choices, call, *, key="agent", secret=False):
        self.questions.append((question, choices, call))
        return self.answer

    async def next_steer(self):
        return await self.steers.get()

    def contents(self, kind):
        return [step.content for step in self.steps if step.type == kind]

    @property
    def usd(self):
        known = [usage.usd for usage in self.calls.values() if usage.usd is not None]
        return sum(known) if known else None


def make_session(root, spec, prompt="Do the work.", env=None, **fields):
    for name in ("lane", "scratch", "home"):
        (root / name).mkdir(exist_ok=True)
    return Session(
        id="s1",
        run_id="run-1",
        spec=AgentSpec.model_validate(spec),
        prompt=prompt,
        cwd=root / "lane",
        env={"PATH": "/usr/bin:/bin", "HOME": str(root / "home"), **(env or {})},
        scratch=root / "scratch",
        handoff_dir=root / "lane" / ".doggedly",
        **fields,
    )


async def until(condition, seconds=120):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.02)
