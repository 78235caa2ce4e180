"""With a stand-in for the inhibitor, which like the real ones lasts as long as the command that it is given."""

import asyncio
import sys

import pytest

from doggedly.host.awake import INHIBITORS, Awake
from tests.support.stack import until


def inhibitor(folder, name="inhibit"):
    log, program = folder / "inhibited", folder / name
    program.write_text(f'#!/bin/bash\necho begun >> "{log}"\n"${{@: -1}}"\necho ended >> "{log}"\n')
    program.chmod(0o755)
    return [str(program)], lambda: log.read_text().split() if log.exists() else []


async def test_one_inhibitor_spans_work_that_overlaps_or_follows_closely(tmp_path):
    command, log = inhibitor(tmp_path)
    awake = Awake(command, linger=0.05)
    with awake.held():
        pass
    with awake.held():
        with awake.held():
            await asyncio.to_thread(until, log)
        await asyncio.sleep(0.15)
        assert log() == ["begun"]
    await asyncio.to_thread(until, lambda: log() == ["begun", "ended"])
    with awake.held():
        pass
    await asyncio.to_thread(until, lambda: log() == ["begun", "ended"] * 2)


async def test_work_goes_on_where_there_is_no_inhibitor(tmp_path):
    with Awake([str(tmp_path / "absent")]).held():
        worked = True
    assert worked


@pytest.mark.slow
def test_the_machine_is_held_during_a_session_until_the_worker_dies(alone):
    p, name = alone, INHIBITORS[sys.platform][0]
    _, log = inhibitor(p.root, name)
    p.env |= {"PATH": f"{p.root}:{p.env['PATH']}", "DOGGEDLY_KEEP_AWAKE": "true"}
    p.start(p.task("mark working; sleep 600"))
    p.until_marked("working")
    assert until(log) == ["begun"]
    pids = p.home.status()["pids"]
    p.home.kill(pids["supervisor"], *pids["workers"])
    until(lambda: log() == ["begun", "ended"])
