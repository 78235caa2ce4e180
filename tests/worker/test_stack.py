"""The local stack, with the real server and the real workers."""

import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from doggedly.host.process_ids import identify, living_pid
from doggedly.host.processes import Tag, new_tag
from doggedly.host.stack.binary import SERVER
from doggedly.host.stack.connect import connect, stack_status
from doggedly.host.stack.state import StackState, database, make_folders, write_state
from doggedly.model.errors import SetupError
from doggedly.worker.ports import claim_port, port_of
from doggedly.worker.restarting_process import restart_delay
from tests.support.stack import Home, until

pytestmark = pytest.mark.stack

OPEN_RUN = ("workflow", "start", "--type", "idle", "--task-queue", "unserved", "--workflow-id", "open")


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    yield home
    home.close()


@pytest.fixture
def other(tmp_path):
    home = Home(tmp_path / "other")
    yield home
    home.close()


@pytest.fixture
def in_process(home, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("TEMPORAL_", "DOGGEDLY_", "XDG_")):
            monkeypatch.delenv(name)
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)


def everything(status):
    return [status["pids"]["supervisor"], status["pids"]["server"], *status["pids"]["workers"]]


def agent_of(home, worker):
    tag = Tag(str(home.settings.home), worker, "run", "lane", "nonce")
    return subprocess.Popen(["/bin/sleep", "300"], env=tag.env(), start_new_session=True)


def test_up_gives_a_prepared_server_and_down_leaves_nothing(home):
    assert home.status()["pids"] == {"supervisor": None, "server": None, "workers": []}
    assert not home.settings.home.exists()
    (home.root / "psutil.py").write_text("raise SystemExit('imported from the working folder')")
    outer = Tag("/other", "worker", "run", "lane", "nonce")

    status = home.up(PYTHONPATH="", **outer.env())

    assert (status["running"], status["namespace"], len(status["pids"]["workers"])) == (True, "default", 2)
    assert home.settings.home.stat().st_mode & 0o777 == 0o700
    for process in map(psutil.Process, everything(status)):
        env = process.environ()
        assert (process.cwd(), env["PYTHONHASHSEED"], env.get("DOGGEDLY_TAG")) == ("/", "0", None)
        assert {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"} <= {"127.0.0.1"}
    attributes = home.temporal("operator", "search-attribute", "list")["customAttributes"]
    assert {"DoggedlyStatus", "DoggedlyStrategy"} <= set(attributes)
    until(lambda: "31536000s" in str(home.temporal("operator", "namespace", "describe", "-n", "default")))
    assert Path(f"{database(home.settings)}-wal").exists()
    until(lambda: len(home.temporal("task-queue", "describe", "--task-queue", "doggedly")["pollers"] or []) == 2)
    assert "Temporal answers" in home.cli("doctor")
    assert "may not stop" in home.cli("down", code=2, **new_tag(home.settings, "run", "lane").env())
    assert "another DOGGEDLY_STORE" in home.cli("up", code=2, DOGGEDLY_STORE="sqlite:///other.db")
    assert home.up() == status
    agent = agent_of(home, home.state.workers[1])

    assert "Stopped" in home.cli("down")
    assert (home.processes(), agent.poll()) == ([], -signal.SIGKILL)
    assert "not running" in home.cli("down")


def test_racing_commands_start_one_stack_for_each_home(home, other):
    commands = [each.start("up") for each in (home, other) * 2]
    outputs = [command.communicate()[0] for command in commands]

    assert [command.returncode for command in commands] == [0] * 4, outputs
    assert outputs[:2] == outputs[2:]
    assert len({port for each in (home, other) for port in (each.state.port, each.state.ui_port)}) == 4
    home.temporal(*OPEN_RUN)
    assert other.temporal("workflow", "list") == []


def test_what_dies_is_started_again(home):
    before = home.up()
    home.temporal(*OPEN_RUN)
    home.kill(*everything(before)[1:])

    after = home.up()
    until(lambda: len(list(filter(living_pid, home.state.workers))) == 2)
    assert (after["address"], after["pids"]["supervisor"]) == (before["address"], before["pids"]["supervisor"])
    assert "RUNNING" in str(home.temporal("workflow", "describe", "--workflow-id", "open"))


def test_agents_die_with_their_worker_and_orphans_are_replaced(home):
    before = home.up()
    until(lambda: home.worker_starts("activity"))
    agent = agent_of(home, home.state.workers[1])

    home.kill(before["pids"]["supervisor"], before["pids"]["workers"][1])
    assert agent.wait(120) == -signal.SIGKILL
    assert not home.status()["running"]

    assert home.up()["running"]
    assert not set(everything(before)) & set(home.processes())


async def test_connect_brings_back_a_dead_stack_with_its_runs(home, in_process):
    with pytest.raises(SetupError, match="doggedly up"):
        await connect(home.settings, start=False)
    client = await connect(home.settings)
    await client.start_workflow("idle", id="open", task_queue="unserved")
    home.kill(*everything(home.status()))
    assert not stack_status(home.settings).running

    await connect(home.settings)
    client = await connect(home.settings, start=False)
    assert (await client.get_workflow_handle("open").describe()).status.name == "RUNNING"


def test_stale_records_reused_pids_and_a_half_made_database_do_no_harm(home):
    stranger = subprocess.Popen(["/bin/sleep", "300"])
    stale = f"{stranger.pid}-1-00000000"
    make_folders(home.settings)
    write_state(home.settings, StackState(supervisor=stale, server=stale, workers=[stale], ready=True))
    database(home.settings).touch()
    (home.settings.stack_dir / "creating").touch()
    abandoned = agent_of(home, stale)
    try:
        assert not home.status()["running"]
        assert home.up()["running"]
        assert abandoned.wait(120) == -signal.SIGKILL
        home.cli("down")
        assert stranger.poll() is None
    finally:
        stranger.kill()
        stranger.wait()


@pytest.mark.slow
def test_ports_are_kept_while_they_are_free(home):
    with claim_port() as first, claim_port() as second:
        ports = {"port": port_of(first), "ui_port": port_of(second)}
    make_folders(home.settings)
    write_state(home.settings, StackState(**ports))
    assert home.up()["address"] == f"127.0.0.1:{ports['port']}"
    home.cli("down")

    with socket.create_server(("127.0.0.1", ports["port"])):
        home.up()
        assert home.state.port != ports["port"]
        assert home.state.ui_port == ports["ui_port"]


async def test_another_version_is_replaced_once_and_not_by_an_agent(home, in_process, monkeypatch):
    old = home.up()
    monkeypatch.setattr("doggedly.host.stack.connect.installed_build", lambda: "another")
    with monkeypatch.context() as patch:
        patch.setenv(*new_tag(home.settings, "run", "lane").env().popitem())
        await connect(home.settings)
        assert home.status() == old
    monkeypatch.setattr("doggedly.host.stack.connect._met", set())

    await connect(home.settings)
    new = home.state.supervisor
    await connect(home.settings)

    assert not set(everything(old)) & set(home.processes())
    assert home.state.supervisor == new


@pytest.mark.slow
def test_it_exits_when_idle_but_not_with_an_open_run(home):
    home.up(DOGGEDLY_IDLE_SECONDS="3600")
    used = home.settings.stack_dir / "used"
    home.temporal(*OPEN_RUN)
    until(lambda: home.temporal("workflow", "count").get("count"))

    def an_hour_passes():
        os.utime(used, (0, 0))
        until(lambda: used.stat().st_mtime > 0 or not home.processes())
        return not home.processes()

    assert not an_hour_passes()
    home.command("workflow", "terminate", "-w", "open")
    until(an_hour_passes)
    assert home.up()["running"]


def test_it_exits_when_its_home_is_deleted(home):
    home.up()
    until(lambda: home.worker_starts("activity") and home.worker_starts("workflow"))
    shutil.rmtree(home.settings.home)
    until(lambda: not home.processes())
    assert not home.settings.home.exists()


@pytest.mark.slow
def test_a_server_that_cannot_start_is_reported_and_then_repaired(home):
    broken = home.root / "bin" / "temporal"
    broken.parent.mkdir()
    broken.write_text(f"#!/bin/sh\necho '(Server {SERVER}.0)'\necho no such flag >&2\nexit 1\n")
    broken.chmod(0o755)

    assert "server fails to start: no such flag" in home.cli("up", code=2, PATH=str(broken.parent))
    assert "no such flag" in home.cli("doctor", code=2)
    assert home.up()["running"]


@pytest.mark.slow
def test_a_cluster_is_served_in_the_foreground_and_nothing_else_starts(home, other):
    address = other.up()["address"]
    assert "TEMPORAL_ADDRESS" in home.cli("worker", code=2)
    profile = home.root / "temporal.toml"
    key = other.cluster_env["TEMPORAL_API_KEY"]
    profile.write_text(f'[profile.default]\naddress = "{address}"\napi_key = "{key}"\ntls.disabled = true\n')
    assert address in home.cli("up", TEMPORAL_CONFIG_FILE=str(profile))
    assert address in home.cli("up", **other.cluster_env)
    assert "needs its API key" in home.cli("up", code=2, TEMPORAL_ADDRESS=address)
    assert not home.settings.home.exists()

    command = home.start("worker", **other.cluster_env)
    for _ in range(2):
        assert any("worker started" in line for line in command.stdout)
    workers = psutil.Process(command.pid).children()
    command.terminate()
    assert command.wait(120) == 0
    assert [identify(worker.pid) for worker in workers] == [None, None]


@pytest.mark.slow
def test_a_cluster_that_cannot_be_used_is_an_error(home):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for command in (["up"], ["worker"], ["worker", "--role", "workflow"]):
            assert f"{address} does not answer" in home.cli(*command, code=2, TEMPORAL_ADDRESS=address)
    assert "client configuration" in home.cli("status", code=2, TEMPORAL_PROFILE="unknown")


def test_doctor_gives_each_problem_its_fix(home):
    git = home.root / "git"
    git.write_text('#!/bin/sh\n[ "$1" = --version ] && echo git version 2.30.2\n')
    git.chmod(0o755)

    report = home.cli("doctor", code=2, PATH=str(home.root), DOGGEDLY_HOME=str(git / "home"), DOGGEDLY_STORE="what")

    for advice in ("Install git 2.38", "Install git-lfs", "installs it", "Set DOGGEDLY_HOME", "DOGGEDLY_STORE must"):
        assert advice in report


def test_a_crash_loop_backs_off():
    delays = [restart_delay(deaths) for deaths in range(1, 2000)]
    assert (delays[0], delays[-1]) == (0, 10)
    assert delays == sorted(delays)
