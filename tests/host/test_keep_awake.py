"""With a stand-in for the inhibitor, which like the real ones lasts as long as the command that it is given."""

import asyncio

import pytest

from doggedly.host.keep_awake import Awake
from tests.support.stack import until

pytestmark = pytest.mark.program


def inhibitor(folder):
    log, program = folder / "inhibited", folder / "inhibit"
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
