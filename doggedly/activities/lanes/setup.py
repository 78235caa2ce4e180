"""Runs a lane's set-up: the task's own commands, or those that are detected."""

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from doggedly.activities.context import blocking
from doggedly.activities.environments.local import Finished
from doggedly.core.setup import detection, leftovers
from doggedly.core.setup.project import Project
from doggedly.core.setup.unrunnable import CHECK_OUT_SUBMODULES
from doggedly.core.text import clip
from doggedly.host.processes import command_lines
from doggedly.model.errors import SetupError

if TYPE_CHECKING:
    from doggedly.activities.lanes.lease import LaneLease

SETUP_SECONDS = 3600
_EXIT_SECONDS = 2
"""The time that a finished command's child processes get to exit."""


class SetupFailed(SetupError):
    """Set-up failed, or a service did. On the base commit that is the user's to repair, and later the agent's."""


@dataclass
class Outcome:
    ran: list[str] = field(default_factory=list)
    fallbacks: dict[str, int] = field(default_factory=dict)
    """By the key of a detected step, how many of its commands failed."""
    failures: list[str] = field(default_factory=list)


async def run_own(lease: "LaneLease", commands: list[str], *, at_start: bool) -> Outcome:
    """Runs the task's set-up commands. A process left running is ended, and at the start of a run is an error."""
    for command in commands:
        left: list[str] = []

        async def note_leftovers(left: list[str] = left) -> None:
            for seconds in (0, _EXIT_SECONDS) if at_start else ():
                await asyncio.sleep(seconds)
                left[:] = leftovers.services(await blocking(command_lines, lease.tag))
                if not left:
                    break

        done = await lease.run(lease.relocated(command), SETUP_SECONDS, before_end=note_leftovers)
        if done.code != 0:
            raise SetupFailed(_failure(command, done))
        if at_start and (left or (lease.sandbox.isolated and leftovers.starts_in_background(command))):
            raise SetupFailed(leftovers.refusal(command, lease.redacted(left)))
    if at_start and commands:
        await blocking(_refuse_fetched_submodules, lease)
    return Outcome(ran=commands)


def _refuse_fetched_submodules(lease: "LaneLease") -> None:
    for path in lease.lane.empty_submodules():
        if (lease.path / path / ".git").exists():
            raise SetupFailed(f"set-up fetches the submodule {path}, which no check would see. {CHECK_OUT_SUBMODULES}")


async def run_detected(lease: "LaneLease", project: Project) -> Outcome:
    """A step that worked on the base commit must go on working. Any other may fail, as the checks may not need it."""
    outcome = Outcome()
    base_fallbacks = lease.site.setup_fallbacks
    for step in await blocking(detection.detect, project):
        failed = base_fallbacks.get(step.key, 0)
        for command in step.lines(project.folder)[failed:]:
            done = await lease.run(command, SETUP_SECONDS)
            if done.code and step.key in base_fallbacks:  # A registry that did not answer must not cost an attempt.
                done = await lease.run(command, SETUP_SECONDS)
            if done.code == 0:
                outcome.ran.append(command)
                break
            if step.key in base_fallbacks:
                raise SetupFailed(_failure(command, done))
            failed += 1
            outcome.failures.append(_failure(command, done))
        outcome.fallbacks[step.key] = failed
    return outcome


def _failure(command: str, done: Finished) -> str:
    how = f"ran for more than {SETUP_SECONDS} s" if done.code is None else f"failed with exit {done.code}"
    return f"the set-up command `{command}` {how}:\n{clip(done.output.strip(), 3000)}"
