"""Takes a lane for one activity attempt, and lets go of it with none of its processes left."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from filelock import FileLock, Timeout

from doggedly.activities.context import Context, blocking
from doggedly.activities.lanes.lease import LaneLease
from doggedly.host.keep_awake import awake
from doggedly.host.lanes import make_lanes_folder
from doggedly.model.payloads.requests import LaneRequest


@asynccontextmanager
async def lease_lane(context: Context, request: LaneRequest) -> AsyncIterator[LaneLease]:
    """Takes the lane's lock, and ends the processes that its last holder left running."""
    lanes = make_lanes_folder(context.settings.home, context.folder)
    lock = FileLock(lanes / f"{request.lane}.lock", thread_local=False)
    while not _acquire(lock):
        await asyncio.sleep(0.1)
    try:
        lease = LaneLease(context, request, lanes)
        held = lanes / f"{request.lane}.held"
        if held.exists():  # The last attempt died, perhaps with its processes running.
            await lease.end_processes(here_only=True)
        held.touch()
        await blocking(lease.prepare)
        try:
            with awake.held() if context.settings.keep_awake else nullcontext():
                async with lease.clock.running():
                    yield lease
        except BaseException:
            await lease.end_processes()
            raise
        if lease.serving:
            await lease.end_processes()
        lease.note_not_results()
        held.unlink(missing_ok=True)
    finally:
        lock.release()


def _acquire(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True
