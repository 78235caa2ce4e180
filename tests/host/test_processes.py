import asyncio
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.host.containers import end_abandoned
from doggedly.host.process_ids import identify, living_pid
from doggedly.host.processes import TAG_VARIABLE, Tag, current_tag, end_processes, new_tag
from doggedly.host.settings import Settings
from tests.support.stack import until


@pytest.fixture
def tag(tmp_path):
    return new_tag(Settings(home=tmp_path), "run", "lane")


@pytest.fixture
def start(tmp_path, tag):
    started = []

    def start(script, env=None):
        env = {"PATH": os.defpath, **(tag.env() if env is None else env)}
        started.append(subprocess.Popen(["sh", "-c", script], cwd=tmp_path, env=env, start_new_session=True))
        return started[-1]

    yield start
    end_processes(lambda found: found.home == tag.home)
    for process in started:
        process.kill()
        process.wait()


def noted_pids(path, count):
    until(lambda: path.exists() and len(path.read_text().split()) >= count)
    return [int(pid) for pid in path.read_text().split()]


@settings(derandomize=True, deadline=None)
@given(st.builds(Tag, *[st.text()] * 5))
def test_any_tag_survives_the_environment(tag):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(TAG_VARIABLE, tag.env()[TAG_VARIABLE])
        assert current_tag() == tag


@pytest.mark.parametrize("value", ["", "junk", "[]", "{}", '"abcde"', "[" * 5000])
def test_a_malformed_tag_is_no_tag(monkeypatch, value):
    monkeypatch.setenv(TAG_VARIABLE, value)
    assert current_tag() is None


def test_tags_of_one_worker_differ_in_their_nonce(tmp_path, tag):
    other = new_tag(Settings(home=tmp_path), "run", "lane")
    assert other != tag
    assert replace(other, nonce=tag.nonce) == tag


def test_ends_those_that_left_the_session_lost_their_parent_or_dropped_the_tag(tmp_path, tag, start):
    detach = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)"
    untagged = "env -i /bin/sh -c 'echo $$; exec /bin/sleep 600'"
    parent = start(f"exec >> pids; ({sys.executable} -c '{detach}' &); {untagged} & ({untagged} &); wait")
    pids = noted_pids(tmp_path / "pids", 3)

    assert end_processes(tag.__eq__) >= 4
    assert [identify(pid) for pid in [parent.pid, *pids]] == [None] * 4


def test_spares_other_tags_and_strangers(tag, start):
    others = [
        start("exec sleep 600", env)
        for env in ({}, replace(tag, nonce="other").env(), {f"NOT_{TAG_VARIABLE}": tag.env()[TAG_VARIABLE]})
    ]
    start("exec sleep 600")

    assert end_processes(tag.__eq__) == 1
    assert end_processes(tag.__eq__) == 0
    assert [process.poll() for process in others] == [None] * 3


def test_no_parent_sees_its_child_die(tmp_path, tag, start):
    for _ in range(10):
        start("sleep 600 & echo $! >> pids; wait; echo carried on > after")
    noted_pids(tmp_path / "pids", 10)

    assert end_processes(tag.__eq__) == 20
    assert not (tmp_path / "after").exists()


@pytest.mark.parametrize(
    "loop",
    ["while [ -e go ]; do sleep 5 & echo $! >> pids; sleep 0.002; done", "echo $$ >> pids; [ -e go ] && sh loop &"],
)
def test_a_forking_loop_does_not_escape(tmp_path, tag, start, loop):
    (tmp_path / "loop").write_text(loop)
    (tmp_path / "go").touch()
    reading, writing = os.pipe()  # Open for as long as any descendant lives.
    first = subprocess.Popen(["sh", "loop"], cwd=tmp_path, env={"PATH": os.defpath, **tag.env()}, stdout=writing)
    os.close(writing)
    try:
        noted_pids(tmp_path / "pids", 20)
        end_processes(tag.__eq__)
        os.set_blocking(reading, False)
        assert os.read(reading, 1) == b""
    finally:
        (tmp_path / "go").unlink()
        os.close(reading)
        first.wait()


@pytest.mark.program
async def test_leaves_the_exit_status_to_asyncio(tag):
    process = await asyncio.create_subprocess_exec("/bin/sleep", "600", env=tag.env())
    assert await asyncio.to_thread(end_processes, tag.__eq__) == 1
    assert await process.wait() == -signal.SIGKILL


def test_a_sweep_ends_only_what_dead_workers_of_this_home_left(tmp_path, tag, start):
    reused_pid = f"{os.getpid()}-1-00000000"
    assert living_pid(reused_pid) is None
    abandoned = start("exec sleep 600", replace(tag, worker=reused_pid).env())
    kept = [start("exec sleep 600"), start("exec sleep 600", replace(tag, worker=reused_pid, home="/other").env())]

    end_abandoned(tmp_path.resolve())
    assert abandoned.wait() == -signal.SIGKILL
    assert [process.poll() for process in kept] == [None, None]
