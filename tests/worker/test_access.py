"""Who gets into the local Temporal server, on each port that the test's own stack listens on."""

import json
import subprocess
from datetime import datetime, timedelta

import httpx
import psutil
import pytest

from doggedly.client import automation
from doggedly.core.schedules import is_listed
from doggedly.host.stack.cluster import cluster_config, unused_profile
from doggedly.model.payloads.automation import Step
from tests.support.project import gate
from tests.support.stack import until

WORD = "quokka"


def ports(home):
    supervisor = psutil.Process(home.status()["pids"]["supervisor"])
    sockets = [each for process in (supervisor, *supervisor.children()) for each in process.net_connections("tcp")]
    return {each.laddr.port for each in sockets if each.status == "LISTEN"}


def stranger(home, address, *args):
    command = ["temporal", *args, "--address", address, "--command-timeout", "20s"]
    done = subprocess.run(command, env=home.env, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_a_stranger_can_neither_read_nor_answer_nor_start_a_run(p):
    task = p.task('request ask \'{"text": "Which?"}\' > a; mark ran', gate("true"), prompt=f"Work.\n{WORD}")
    view, state = p.run(task, code=3), p.home.state
    show = ("workflow", "show", "-w", view["id"], "--detailed")
    assert "needs its API key" in stranger(p.home, state.address, *show)
    seen = stranger(p.home, state.server_address, *show)
    assert ("WorkflowExecutionStarted" in seen, WORD in seen) == (True, False)

    answer = {"question": view["questions"][0]["id"], "choice": "the stranger's"}
    signal = ("workflow", "signal", "-w", view["id"], "--name")
    stranger(p.home, state.server_address, *signal, "answer", "--input", json.dumps(answer))
    stranger(p.home, state.server_address, *signal, "pause")
    theirs = json.loads(p.task("mark intruder", workspace={"repo": str(p.repo)}).read_text())
    start = ("workflow", "execute", "--type", "task", "--task-queue", "doggedly", "-w", f"{view['id']}-2")
    assert "FAILED" in stranger(p.home, state.server_address, *start, "--input", json.dumps(theirs))
    assert (p.marked("intruder"), p.json("show", view["id"])["questions"]) == ([], view["questions"])

    assert WORD in p.home.command(*show).decode()
    p.cli("stop", view["id"])


def test_no_port_gives_a_page_of_another_site_a_run(p):
    run = p.run(p.task("touch a", gate("true")))["id"]
    status, path = p.home.status(), f"/api/v1/namespaces/default/workflows/{run}/history"
    link = next(word for word in p.cli("status").stdout.split() if "?token=" in word)
    with httpx.Client(base_url=status["ui"], timeout=100, trust_env=False) as browser:
        assert browser.get(path).status_code == 401
        assert "<html" in browser.get(link, follow_redirects=True).text
        assert "binary/sealed" not in (history := browser.get(path)).text
        assert history.json()["history"]["events"]
        for headers in ({"Host": "site.example"}, {"Origin": "http://site.example"}):
            assert browser.get(path, headers=headers).status_code == 403
    for port in ports(p.home):
        for host in ("site.example", f"127.0.0.1:{port}"):
            try:
                answer = httpx.get(f"http://127.0.0.1:{port}{path}", headers={"Host": host}, trust_env=False)
            except httpx.TransportError:
                continue
            assert answer.status_code >= 400, port


def test_the_owners_variables_reach_no_agent_and_keep_the_stack_local(p):
    p.home.up()
    exports = p.cli("env").stdout
    p.env |= dict(line.removeprefix("export ").split("=", 1) for line in exports.splitlines())
    assert p.json("status")["client_env"].items() <= p.env.items()
    view = p.run(p.task(f"env > a; {p.home.program} env >> a; {p.home.program} status >> a; true", gate("true")))
    assert p.env["TEMPORAL_API_KEY"][-40:] not in p.read(view, "a")


def test_a_forgotten_run_leaves_temporal(p):
    run = p.run(p.task("touch a", gate("true")))["id"]
    p.cli("clean", run, "--forget")
    until(lambda: not p.home.temporal("workflow", "list", "--query", f"WorkflowId = '{run}'"), interval=1)


@pytest.mark.parametrize(("profile", "taken"), [("default", False), ("doggedly", True)])
def test_only_a_profile_that_is_meant_for_doggedly_takes_its_runs(tmp_path, monkeypatch, profile, taken):
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "temporalio").mkdir()
    (tmp_path / "temporalio/temporal.toml").write_text(f'[profile.{profile}]\naddress = "work.example:7233"\n')
    assert (bool(cluster_config()), bool(unused_profile())) == (taken, not taken)


def test_a_stranger_cannot_make_a_schedule_start_a_run(p):
    p.cli("schedule", "add", "guarded", p.task("mark ran; touch a"), "--cron", "0 3 * * *", "--zone", "UTC")
    key, refusals = ("--schedule-id", "schedule=guarded"), [""]
    days = ("--start-time", "2020-01-01T00:00:00Z", "--end-time", "2020-01-02T00:00:00Z")
    action = ("--type", "scheduled", "--task-queue", "doggedly", "--workflow-id", "schedule=guarded")
    for command in (
        ("trigger", *key),
        ("backfill", *key, *days, "--overlap-policy", "AllowAll"),
        ("update", *key, *action, "--interval", "3s"),
    ):
        stranger(p.home, p.home.state.server_address, "schedule", *command)
        refusals.append(until(lambda: (now := p.json("schedule", "list")[0]["problem"]) not in refusals and now))
    assert ("was refused" in refusals[-1], p.json("schedule", "list")[0]["runs"], p.marked("ran")) == (True, [], [])
    p.cli("schedule", "remove", "guarded")


def test_a_schedule_starts_at_the_times_that_temporal_reads_from_its_text(p):
    p.cli("schedule", "add", "timed", p.task("mark ran; touch a"), "--cron", "@every 3s/1s")
    p.until_marked("ran", 2)
    p.cli("schedule", "remove", "timed")
    for name, cron in {"named": "*/20 3-5 * JAN-jun sun,7,wed", "weekly": "@weekly"}.items():
        p.cli("schedule", "add", name, p.task("true"), "--cron", cron, "--zone", "Asia/Kathmandu")
        times = automation.read(p.home.settings, Step(kind="schedule", name=name)).permits.times
        coming = p.home.temporal("schedule", "describe", "-s", f"schedule={name}")["info"]["futureActionTimes"]
        p.cli("schedule", "remove", name)
        moments = [datetime.fromisoformat(each) + timedelta(minutes=late) for each in coming for late in (0, 1)]
        assert [is_listed(times, each, "Asia/Kathmandu") for each in moments] == [True, False] * 10
