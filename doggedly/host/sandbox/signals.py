"""Sends SIGTERM past a sandbox's own processes, which would die of it and not pass it on."""

import os
import signal
from contextlib import suppress

import psutil


def terminate(pid: int, *, group: bool = False) -> None:
    """With `group`, `pid` leads a process group, and the rest of that gets the signal too."""
    with suppress(psutil.Error, OSError):
        process, wrappers = psutil.Process(pid), set[int]()
        while _is_wrapper(process) and (children := process.children()):
            wrappers.add(process.pid)
            process = children[0]
        if not group:
            process.terminate()
        for member in set(psutil.pids()) - wrappers if group else ():
            with suppress(OSError):
                if os.getpgid(member) == pid:
                    os.kill(member, signal.SIGTERM)


def _is_wrapper(process: psutil.Process) -> bool:
    return process.name() == "bwrap" or any(word.endswith("/network_proxy.py") for word in process.cmdline()[:4])
