"""The real workflows with stand-ins for all activities, for tests of control flow. No git, no agent program, no CLI."""

import asyncio
import itertools
import json
import textwrap

from doggedly.core.tasks.parse import task_data
from doggedly.loading.target import load
from doggedly.model.payloads.requests import SetUpResult
from tests.support.project import goal
from tests.support.simulation.activities import Exit, StandIns
from tests.support.simulation.repository import BASE, Repository
from tests.support.simulation.run import Run

__all__ = ["Exit", "Simulation", "forever", "idle", "touch_goal"]

_AGENT_KEYS = ("agent", "judge", "navigator")
_numbers = itertools.count(1)


def idle(session):
    """An agent that does nothing."""


def touch_goal(session):
    """An agent that makes a file with its goal's id."""
    session.touch(session.goal)


async def forever():
    """For an agent or a command to await, until the run is paused or stopped."""
    await asyncio.Future()


class Simulation:
    """Where a task wants an agent or a command, give a function.

    The commands `true`, `false` and `test -f PATH` are known. Put others that a script names into `commands`.
    """

    def __init__(self, server, folder):
        self.commands, self.runs, self.repository = {}, [], Repository()
        self.set_up = SetUpResult()
        self.new_histories = False
        """Whether runs continue-as-new at every quiet point."""
        self._server, self._folder, self._agents = server, folder, {}

    def commit(self, files):
        """Adds files to the base."""
        self.repository.commits[BASE].files.update(files)

    def task(self, agent, *gates, **keys):
        """With the one goal `g.a`, unless `goals` says otherwise. A key that is None is left out."""
        task = {"prompt": "Work.", "agent": agent, "goals": [goal("a")], "milestone_validators": gates} | keys
        task = {key: value for key, value in task.items() if value is not None}
        return self.write("task.yaml", json.dumps(self._with_names(task)))

    def script(self, source, agent=idle, name="flow.py"):
        """A file that has imported all of `doggedly`, and in which AGENT is the given function."""
        spec = self._with_names(agent, "agent")
        return self.write(name, f"from doggedly import *\nAGENT = {spec!r}\n{textwrap.dedent(source)}")

    def write(self, name, text):
        (self._folder / name).write_text(textwrap.dedent(text))
        return self._folder / name

    def start(self, path, **options):
        """`options` are those of `RunOptions`."""
        id, server = f"run-{next(_numbers)}", self._server
        server.stand_ins[id] = StandIns(self.repository, self._agents, self.commands, self.set_up)
        if self.new_histories:
            server.new_histories.runs[id] = {}
        task = task_data(load(path, repo=self._folder, defaults=False))
        self.runs.append(Run(server, id, task, server.stand_ins[id]))
        return self.runs[-1].start(**options)

    def run(self, path, status="succeeded", **options):
        return self.start(path, **options).wait(status)

    def call_soon(self, function):
        """Agents and commands run on the worker's thread, and so must what wakes them."""
        self._server.call_soon(function)

    def close(self):
        for run in self.runs:
            run.close()
        errors, self._server.errors = self._server.errors, []
        assert not errors

    def _with_names(self, value, key=None):
        if isinstance(value, dict):
            return {key: self._with_names(part, key) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [self._with_names(part) for part in value]
        if not callable(value):
            return value
        if key in _AGENT_KEYS:
            return {"type": "custom", "extra": {"command": [_name_in(self._agents, value)]}}
        return _name_in(self.commands, value)


def _name_in(known, function):
    name = next((name for name, other in known.items() if other is function), f"function-{len(known)}")
    known[name] = function
    return name
