"""Sets lanes up ahead of their use, in a project whose set-up takes long."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from doggedly.model.errors import RunFailed, SetupError
from doggedly.model.payloads.activities import WARM_UP
from doggedly.model.payloads.requests import EARLIER_LANE, WarmUpRequest
from doggedly.workflows.runtime.kernel import current
from doggedly.workflows.runtime.lanes import FIRST_CLEAN_LANE
from doggedly.workflows.runtime.tasks import join


@asynccontextmanager
async def warming_lanes(count: int) -> AsyncIterator[None]:
    """While the block runs: lanes for so many goals, the one for earlier code, and the files of the clean checkout."""
    kernel = current()
    head, has_suite = kernel.acceptance.head, any(each.suite for each in kernel.task.milestone_validators)
    wanted = [(str(number), head, "work") for number in range(2, count + 1)]
    wanted.append((FIRST_CLEAN_LANE, head, "files"))
    if has_suite:
        wanted.append((EARLIER_LANE, kernel.start.origin.base, "work"))
    async with _in_background(wanted):
        yield


@asynccontextmanager
async def warming_clean_checkout(commit: str) -> AsyncIterator[None]:
    """Its set-up must see this very commit, as it may build the project. If it is cut short, it is begun anew."""
    async with _in_background([(FIRST_CLEAN_LANE, commit, "clean")]) as tasks:
        yield
        await join(tasks, cancel=False)


@asynccontextmanager
async def _in_background(lanes: Sequence[tuple[str, str, str]]) -> AsyncIterator[list[asyncio.Task[None]]]:
    kernel = current()

    async def warm_up() -> None:
        for lane, commit, purpose in lanes:
            fields = {"site": kernel.start.lane_config, "lane": lane, "commit": commit, "purpose": purpose}
            with suppress(RunFailed, SetupError):  # The lane's first real use meets the same fault, and reports it.
                await kernel.activities.run(WARM_UP, WarmUpRequest.model_validate(fields), f"set up lane {lane}")

    tasks = [asyncio.create_task(warm_up())] if kernel.start.has_slow_setup and not kernel.parent else []
    try:
        yield tasks
    finally:
        await join(tasks, cancel=True)
