"""Tells a running agent, and the user, what the sandbox has refused it."""

import asyncio
from collections.abc import Callable

from doggedly.activities.context import blocking, retry_outages
from doggedly.activities.environments.venue import Sandbox
from doggedly.activities.lanes.lease import LaneLease
from doggedly.core.sandbox.refusals import for_agent

_MAX_TOLD = 10


async def explain_refusals(
    lease: LaneLease, sandbox: Sandbox, outputs: asyncio.Queue[str], steer: Callable[[str], None]
) -> None:
    """Reads the results of the agent's calls until it is cancelled."""
    told: set[str] = set()
    while True:
        output = await outputs.get()
        if sandbox.confined and len(told) < _MAX_TOLD:
            new = [refusal for refusal in await blocking(sandbox.refusals, output) if refusal.setting not in told]
            told.update(refusal.setting for refusal in new)
            if new:
                steer(for_agent(new))
                await retry_outages(lease.tell_of, new)
        outputs.task_done()
