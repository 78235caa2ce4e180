"""One case's lane, home and scripted model, in which an agent is run as the runtime would run it."""

import asyncio
import os
import subprocess
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from doggedly.activities.agents.common.sandbox import sandbox_for
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot
from doggedly.activities.agents.protocol import Agent, Session
from doggedly.activities.environments.confined import Confined
from doggedly.activities.environments.host_paths import LanePlaces
from doggedly.activities.environments.local import Local
from doggedly.host.processes import Tag, end_processes, worker_id
from doggedly.host.sandbox.means import means_for
from doggedly.model.agents import AgentSpec, Ending
from doggedly.model.task.environment import Environment
from doggedly.testing.conformance.recorder import Recorder, until
from doggedly.testing.script import Script
from doggedly.testing.server import ScriptedModel

Meanwhile = Callable[[asyncio.Task[Ending]], Awaitable[None]]


class Trial:
    def __init__(self, agent: Agent, spec: AgentSpec, model: ScriptedModel, root: Path, env: Mapping[str, str]) -> None:
        self.model = model
        self.lane = root / "lane"
        self.defaults: dict[str, Any] = {}
        self._agent, self._spec, self._root = agent, agent.resolve(spec, root), root
        self._tag = Tag(home=str(root), worker=worker_id(), run="run-1", lane="1", nonce=os.urandom(8).hex())
        self._env = {"PATH": os.defpath, "HOME": str(root / "home"), **env, **self._tag.env()}
        for name in ("lane", "scratch"):
            (root / name).mkdir(exist_ok=True)
        subprocess.run(["git", "init", "--quiet", self.lane], env={"PATH": os.environ["PATH"]}, check=True)

    def confine(self) -> None:
        """Has the sessions run in the sandbox, as a task's do by default. Raises `SetupError` where none works."""
        spec, root = Environment(sandbox=True), self._root
        scratch = root / "scratch"
        places = LanePlaces(root / "checkout", root / "state", root / "lanes", [self.lane, scratch], [], [], [])
        sandbox = Confined(means_for(spec), spec, Local(self._env), self._env, places, self.lane, scratch)
        venue = sandbox_for(sandbox, self._spec, SettingsSnapshot(self.lane, self.lane, self._env))
        self.defaults["venue"], self._env = venue, venue.env

    def run(self, script: Script, runtime: Recorder, meanwhile: Meanwhile | None = None, **fields: Any) -> Ending:
        """Runs one session. `fields` are those of `Session`."""
        self.model.script = script
        session = Session(
            id="s1",
            run_id="run-1",
            spec=self._spec,
            env=self._env,
            scratch=self._root / "scratch",
            handoff_dir=self.lane / ".doggedly",
            **{"prompt": "Do the work.", "cwd": self.lane, **self.defaults, **fields},
        )
        self._agent.preflight(self._spec, self._env, self.lane)
        return asyncio.run(self._run_agent(session, runtime, meanwhile))

    async def kill(self) -> None:
        """Kills every process that the agent started."""
        await asyncio.to_thread(end_processes, lambda tag: tag == self._tag)

    async def _run_agent(self, session: Session, runtime: Recorder, meanwhile: Meanwhile | None) -> Ending:
        working = asyncio.create_task(self._agent.run(session, runtime))
        try:
            if meanwhile:
                await meanwhile(working)
            await asyncio.wait([working])
            return Ending(kind="paused") if working.cancelled() else working.result()
        finally:
            working.cancel()
            await self.kill()
            await asyncio.gather(working, return_exceptions=True)


async def reach(condition: Callable[[], object], working: asyncio.Task[Ending]) -> None:
    """Waits for something that the agent is to do, and fails at once if it ends instead."""
    await until(lambda: condition() or working.done(), seconds=240)
    if working.done():
        raise AssertionError(f"The agent ended early: {working.result()!r}")
