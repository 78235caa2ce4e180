"""The reaper: a small process that outlives its worker by a moment, to end all that it started and sync the lanes.

It waits for the end of a pipe that only the worker holds. The kernel closes that however the worker dies.
"""

import os
import subprocess
import sys
from pathlib import Path

from doggedly.host.containers import end_attempts
from doggedly.host.power_cuts import flag_lanes_after_power_cut, mark_worker, unmark_worker
from doggedly.host.processes import TAG_VARIABLE, worker_id

MODULE = "doggedly.host.reaper"


def start_reaper(home: Path) -> None:
    """Starts the reaper of this process."""
    flag_lanes_after_power_cut(home)
    marker = mark_worker(home, worker_id())
    watched, _never_closed = os.pipe()
    subprocess.Popen(
        [sys.executable, "-P", "-m", MODULE, worker_id(), str(home)],
        stdin=watched,
        pass_fds=[marker],
        stdout=subprocess.DEVNULL,
        env={name: value for name, value in os.environ.items() if name != TAG_VARIABLE},
        cwd="/",
        start_new_session=True,  # What is sent to the worker's process group must not reach it.
    )
    os.close(watched)
    os.close(marker)


if __name__ == "__main__":
    worker, home = sys.argv[1:]
    sys.stdin.buffer.read()
    end_attempts(Path(home), lambda tag: tag.worker == worker)
    unmark_worker(Path(home), worker)
