"""Resets a run to any workflow task of its history, as an operator can."""

import asyncio
import json
import os
import subprocess

from benchmarks.chaos.user import Followed

_COMMAND_SECONDS = 20


class Resetter:
    def __init__(self) -> None:
        self._env: dict[str, str] | None = None
        """How `temporal` reaches the server. It is asked for again when a command fails."""

    async def reset(self, run: Followed, pick: float) -> str | None:
        if run.resetting.locked():
            return None
        async with run.resetting:
            history = None if run.over else await self._temporal("show", run.id, "--output", "json")
            events = json.loads(history)["events"] if history else []
            points = [event["eventId"] for event in events if event["eventType"].endswith("WORKFLOW_TASK_COMPLETED")]
            if not points:
                return None
            point = points[int(pick * len(points))]
            done = await self._temporal("reset", run.id, "--event-id", point, "--reason", "chaos")
            return None if done is None else f"{run.id} to event {point} of {len(events)}"

    async def _temporal(self, verb: str, run: str, *args: str) -> bytes | None:
        if self._env is None:
            status = json.loads(await _output(["doggedly", "status", "--json"], {}) or "{}")
            if not status.get("address"):
                return None
            self._env = {"TEMPORAL_ADDRESS": status["address"], **(status.get("client_env") or {})}
        output = await _output(["temporal", "workflow", verb, "--workflow-id", run, *args], self._env)
        if output is None:
            self._env = None
        return output


async def _output(command: list[str], env: dict[str, str]) -> bytes | None:
    try:
        done = await asyncio.to_thread(
            subprocess.run, command, env=os.environ | env, capture_output=True, timeout=_COMMAND_SECONDS
        )
    except subprocess.TimeoutExpired:
        return None
    return None if done.returncode else done.stdout
