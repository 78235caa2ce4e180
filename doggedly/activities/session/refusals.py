"""Tells a running agent, and the user, what the sandbox has refused it."""

import asyncio
from collections.abc import Callable

from doggedly.activities.context import Context, blocking, retry_outages
from doggedly.activities.environments.venue import Sandbox
from doggedly.activities.lanes.lease import LaneLease
from doggedly.core.sandbox.refusals import Refusal, for_agent, is_refusal
from doggedly.model.events import Notice

_MAX_TOLD = 10


async def explain_refusals(
    lease: LaneLease, sandbox: Sandbox, outputs: asyncio.Queue[str], steer: Callable[[str], None] | None
) -> None:
    """Reads the results of the agent's calls until it is cancelled."""
    told: set[str] = set()
    while True:
        batch = [await outputs.get()]
        batch += [outputs.get_nowait() for _ in range(outputs.qsize())]
        if sandbox.confined and len(told) < _MAX_TOLD:
            found = await blocking(_refusals_in, sandbox, batch)
            new = [refusal for refusal in found if refusal.setting not in told][: _MAX_TOLD - len(told)]
            told.update(refusal.setting for refusal in new)
            if new:
                if steer:
                    steer(for_agent(refusal.text for refusal in new))
                await retry_outages(lease.sandboxes.tell_of, new)
        for _ in batch:
            outputs.task_done()


def _refusals_in(sandbox: Sandbox, outputs: list[str]) -> list[Refusal]:
    """One for each setting that would lift some."""
    return list({refusal.setting: refusal for output in outputs for refusal in sandbox.refusals(output)}.values())


def earlier_refusals(context: Context) -> str:
    """What a new session is told, so that it does not take the same refusals for faults to mend."""
    notices = context.store.events(context.run, types=["notice"])
    texts = [event.text for event in notices if isinstance(event, Notice) and is_refusal(event.text)]
    return for_agent(texts[-_MAX_TOLD:]) if texts else ""
