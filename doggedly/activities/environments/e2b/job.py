"""The program that stands for one process at e2b: it carries the streams, the files, SIGTERM and the exit code.

The process writes to files there. So if this program dies with its worker, the next one picks a command up.
"""

import base64
import os
import shlex
import signal
import stat
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from doggedly.activities.environments.container_rules import exports
from doggedly.activities.environments.e2b.machine import FOLDER, TIMEOUT_SECONDS, Address, Machine
from doggedly.activities.environments.e2b.mirror import Folders, Mirror
from doggedly.model.errors import EngineDown, SetupError

T = TypeVar("T")

JOB_VARIABLE = "DOGGEDLY_E2B_JOB"
_OUTAGE_SECONDS = 60
_EXCHANGE_SECONDS, _LANE_SECONDS = 0.5, 20
_CHUNK_BYTES = 1 << 20


class Job(BaseModel):
    address: Address
    folders: Folders
    key: str
    """The same for the same command on the same commit."""
    attempt: str
    argv: list[str]
    cwd: str
    env: dict[str, str]
    programs: list[Path]


def ending_script(keep: str = "-") -> str:
    """Kills every process of every job, and drops the jobs' files, but for the jobs of the attempt `keep`."""
    return f"""
        for job in {FOLDER}/jobs/*; do
            [ -d $job ] && [ "$(cat $job/attempt)" != {keep} ] || continue
            while found=$(grep -lszx "{JOB_VARIABLE}=$job" /proc/[0-9]*/environ | cut -d/ -f3); [ "$found" ]; do
                kill -9 $found
            done
            rm -r $job
        done 2>/dev/null; :
    """


def winner_flag(state: Path) -> Path:
    """Exists from a checkout until the next exchange, in which the worker's files replace the sandbox's."""
    return state / "checked-out"


def failure_file(state: Path) -> Path:
    return state / "failure"


def run(job: Job) -> int:
    machine = _patiently(lambda: Machine.open(job.address))
    mirror, folder, flag = Mirror(machine, job.folders), f"{FOLDER}/jobs/{job.key}", winner_flag(machine.state)
    has_input = not stat.S_ISCHR(os.fstat(0).st_mode)
    ended = threading.Event()
    threading.Thread(target=_keep_alive, args=[machine], daemon=True).start()
    # An agent's streams cannot be taken up halfway. It is ended, and resumes its conversation.
    if not has_input and machine.run(f"! [ -e {folder}/pid ] || {{ echo {job.attempt} > {folder}/attempt; echo 1; }}"):
        machine.run(ending_script(keep=job.attempt))
        mirror.exchange("there")
    else:
        machine.run(ending_script(keep=job.attempt))
        mirror.send_programs(job.programs)
        mirror.exchange("here" if flag.exists() else "changed")
        pid = _start(machine, job, folder, has_input=has_input)
        if has_input:
            threading.Thread(target=_carry_input, args=[machine, pid], daemon=True).start()
    flag.unlink(missing_ok=True)
    threading.Thread(target=_keep_exchanging, args=[mirror, ended], daemon=True).start()
    code = _follow(machine, folder)
    ended.set()
    _patiently(mirror.exchange)
    return code


def _start(machine: Machine, job: Job, folder: str, *, has_input: bool) -> int:
    machine.run(f"rm -rf {folder} && mkdir {folder} && cd {folder} && touch out err && echo {job.attempt} > attempt")
    start = f"{exports(job.env)}rm $0\necho $$ > {folder}/pid\ncd {shlex.quote(job.cwd)} && exec {shlex.join(job.argv)}"
    machine.write(f"{folder}/start", os.fsencode(start))
    script = f"cd {folder}; env -i {JOB_VARIABLE}={folder} /bin/sh {folder}/start >out 2>err; echo $? >new; mv new code"
    return machine.start(script, stdin=has_input)


def _follow(machine: Machine, folder: str) -> int:
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    offsets = [0, 0]
    while True:
        script = f"""
            cd {folder} || exit; {"kill $(cat pid)" if stopping.is_set() else ""}
            for _ in 1 2 3 4 5 6 7 8 9 10; do
                [ -e code ] || [ $(($(stat -c %s out) + $(stat -c %s err))) -gt {sum(offsets)} ] && break; sleep 0.05
            done
            echo $(cat code 2>/dev/null)
            tail -c +{offsets[0] + 1} out | head -c {_CHUNK_BYTES} | base64 -w 0; echo
            tail -c +{offsets[1] + 1} err | head -c {_CHUNK_BYTES} | base64 -w 0; echo
        """
        stopping.clear()
        code, *streams = _patiently(partial(machine.run, script)).split("\n")[-4:-1]
        chunks = list(map(base64.b64decode, streams))
        for index, stream in enumerate((sys.stdout.buffer, sys.stderr.buffer)):
            stream.write(chunks[index])
            stream.flush()
            offsets[index] += len(chunks[index])
        if code and max(map(len, chunks)) < _CHUNK_BYTES:
            return int(code)


def _carry_input(machine: Machine, pid: int) -> None:
    with suppress(SetupError):  # The process has ended.
        while data := os.read(0, _CHUNK_BYTES):
            machine.send(pid, data)
        machine.send(pid, b"")


def _keep_alive(machine: Machine) -> None:
    while True:
        time.sleep(TIMEOUT_SECONDS / 4)
        with suppress(SetupError):
            machine.keep_for(TIMEOUT_SECONDS)


def _keep_exchanging(mirror: Mirror, ended: threading.Event) -> None:
    """Steers and replies travel in the scratch folder. The lane is needed here only for checkpoints."""
    due = time.monotonic() + _LANE_SECONDS
    while not ended.wait(_EXCHANGE_SECONDS):
        with suppress(SetupError, OSError):
            mirror.exchange(with_lane=(is_due := time.monotonic() > due))
            due = time.monotonic() + _LANE_SECONDS if is_due else due


def _patiently(call: Callable[[], T]) -> T:
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return call()
        except EngineDown:
            if time.monotonic() > deadline:
                raise
        time.sleep(1)


if __name__ == "__main__":
    given = Path(sys.argv[1])
    wanted = Job.model_validate_json(given.read_bytes())
    given.unlink()
    try:
        os._exit(run(wanted))
    except Exception as error:  # The worker reads this, so that it is not taken for the process's own failure.
        failure_file(wanted.address.state).write_text(f"{type(error).__name__}: {error}")
        os._exit(125)
