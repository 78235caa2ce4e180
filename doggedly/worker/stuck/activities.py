"""Keeps one activity from holding the event loop that all the activities of a worker share."""

import asyncio
import faulthandler
import signal
import time
from types import FrameType

from doggedly.activities.retained import current_work
from doggedly.model.errors import SetupError

CPU_SECONDS = 5
_LAST_RESORT_CPU_SECONDS = 30
"""A call into C may not look at signals. After this long the kernel ends the process, and another takes its place."""


class LoopWatch:
    def __init__(self) -> None:
        self._holder: asyncio.Task[object] | None = None
        self._since = 0.0

    async def run(self) -> None:
        """Winds the timers back, so that they run out only while the loop stands still."""
        signal.signal(signal.SIGVTALRM, self._interrupt)
        faulthandler.register(signal.SIGPROF, all_threads=True, chain=True)
        while True:
            self._holder = None
            signal.setitimer(signal.ITIMER_VIRTUAL, 1, 0.5)
            signal.setitimer(signal.ITIMER_PROF, _LAST_RESORT_CPU_SECONDS)
            await asyncio.sleep(0.25)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        """Runs inside the code that holds the loop. Python's regular expressions look at signals too."""
        task = asyncio.current_task()
        if task is not self._holder:
            self._holder = task
            self._since = time.thread_time()
        elif frame and time.thread_time() - self._since >= CPU_SECONDS - 1 and (work := current_work()):
            self._holder = None
            work.fail(
                fault := SetupError(
                    f"{frame.f_code.co_name} in {frame.f_code.co_filename} computed for {CPU_SECONDS} s, and held up "
                    "every other run. The usual cause is a pattern that backtracks, in a result's schema. Simplify it."
                )
            )
            raise fault
