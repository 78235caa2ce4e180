"""Whole runs in real podman containers."""

import json
import os
import shutil

import psutil
import pytest

from doggedly.testing import Call, bash, codex
from tests.support.paths import SUPPORT
from tests.support.project import gate
from tests.support.servers.podman import IMAGE, PYTHON, boxed, own_podman
from tests.support.stack import until

pytestmark = pytest.mark.skipif(not shutil.which("podman"), reason="podman is not installed")

SMALL_AGENT = SUPPORT / "acp_agent.py"


@pytest.fixture(scope="module")
def podman(tmp_path_factory):
    with own_podman(tmp_path_factory.mktemp("pod")) as podman:
        yield podman


def test_a_container_sees_only_what_it_is_given(p, podman):
    (p.root / 'a "b",c').mkdir()
    (p.root / 'a "b",c/rows').write_text("three rows\n")
    token = "it's $two\nlines"
    p.env |= {"TOKEN": token, "UNLISTED": "x", "https_proxy": "http://127.0.0.1:1"}
    environment = boxed(
        p,
        podman,
        {"src": 'a "b",c', "dst": "/data", "read_only": True},
        pass_env=["TOKEN"],
        limits={"cpus": 1.5, "memory": "300 MB", "processes": 99},
        setup_commands=["touch ~/kept /tmp/lost"],
    )
    port = p.home.up() and p.home.state.address.rpartition(":")[2]
    script = f"""
        try() {{ (eval "$2") 2>/dev/null >&2 && mark could "$1"; }}
        try checkout "ls '{p.repo}'"
        try store "ls '{p.home.settings.home}/store.db'"
        try temporal "echo > /dev/tcp/127.0.0.1/{port}"
        try route "grep -P '^\\w+\\t00000000' /proc/net/route"
        try hub 'touch "$(cat .git/objects/info/alternates)/new"'
        try data "touch /data/new"
        try kept 'ls "$HOME/kept"'
        try lost "ls /tmp/lost"
        try unlisted 'test "$UNLISTED$https_proxy"'
        for path in /opt/tool /marks/new; do mark replies "$(request permit '{{"command":"touch '$path'"}}')"; done
        echo -n "$TOKEN" > /marks/token; cat /data/rows > rows; git add rows; git commit -qm Rows || exit
        mark waiting; until [ -f /marks/seen ]; do sleep 0.1; done
    """
    check = gate("test -f rows && test -d /data && test -f ~/kept")
    run = p.start(p.task(script, check, environment=environment), "--unattended")
    until(lambda: p.marked("waiting") or p.json("show", run)["ended_at"])
    [container] = podman.containers()
    described = podman("inspect", container)
    lines = [" ".join(process.info["cmdline"] or []) for process in psutil.process_iter(["cmdline"])]
    (p.marks / "seen").touch()
    view = p.wait(run)

    assert view["verified"]
    assert p.marked("could") == ["route", "kept"]
    assert [json.loads(reply)["allow"] for reply in p.marked("replies")] == [True, False]
    assert ((p.marks / "token").read_text(), p.read(view, "rows")) == (token, "three rows\n")
    assert [text for text in (described, *lines) if "$two" in text] == []
    config = json.loads(described)[0]["HostConfig"]
    assert (config["NanoCpus"], config["Memory"], config["PidsLimit"]) == (1.5e9, 300 * 2**20, 99)
    assert (p.marks / "waiting").stat().st_uid == os.getuid()
    assert (podman.containers(), p.processes(run)) == ([], [])


def test_suites_and_functions_are_judged_inside_with_no_network(p, podman):
    test = "from calc import half\ndef test_half(): assert half(8) == 4\ndef test_other(): pass\n"
    p.commit({"calc.py": "def half(a): return a * 2\n", "test_calc.py": test})
    (p.root / "checks.py").write_text(
        "from pathlib import Path\nfrom doggedly import CheckResult\n"
        "def inside(context):\n"
        "    return CheckResult(Path('/marks').is_dir() and '00000000' not in Path('/proc/net/route').read_text())\n"
    )
    environment = boxed(p, podman, *PYTHON, network="none")
    environment["env"]["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    script = """
        grep -q 'test_calc.py::test_half' <<< "$PROMPT" && mark told
        echo 'def half(a): return a / 2' > calc.py
    """
    gates = [
        gate("python3 -m pytest -q", type="test_suite"),
        {"id": "inside", "type": "python", "runs": "final", "config": {"function": "checks.py:inside"}},
    ]
    view = p.run(p.task(script, *gates, environment=environment), "--unattended")
    final = [event["verdict"] for event in p.events(view["id"], "check.ended") if event["stage"] == "final"]
    assert view["verified"]
    assert [verdict["passed"] for verdict in final] == [True, True]
    assert "2 passed" in final[0]["summary"]


@pytest.mark.slow
def test_claude_code_works_inside_and_resumes_after_its_worker_is_killed(alone, podman, model):
    p = alone
    p.env |= model.env(p.home.root)
    model.script = [
        bash("echo x >> /marks/done; touch early; setsid sleep 200 >/dev/null 2>&1 &"),
        bash("echo x >> /marks/busy; until [ -f /marks/killed ]; do sleep 0.1; done"),
        bash("touch late"),
        "Done.",
    ]
    check = gate('ls early late && test -z "$ANTHROPIC_API_KEY"')
    run = p.start(p.task("", check, agent="claude_code", environment=boxed(p, podman, network="host")), "--yolo")
    until(lambda: p.marked("busy") or p.json("show", run)["ended_at"])
    [first] = podman.containers()
    p.home.kill(*p.home.status()["pids"]["workers"])
    until(lambda: first not in podman.containers())
    (p.marks / "killed").touch()

    view = p.wait(run)
    assert (view["verified"], view["sessions"], p.marked("done"), len(model.requests)) == (True, 1, ["x"], 4)
    assert (podman.containers(), p.processes(run)) == ([], [])
    assert not (p.home.root / ".claude").exists()


def test_an_acp_agent_works_and_submits_inside(p, podman, model):
    def script(request):
        if (submit := "mcp__doggedly__submit") in request.tools:
            plans = [{"goals": "none"}, {"goals": [{"id": "g.a", "description": "Make ä."}]}]
            return [*(Call(submit, plan) for plan in plans), "Planned."][request.step]
        return "Done." if request.step else bash("test -d /marks && touch made")

    model.script = script
    p.env["ANTHROPIC_BASE_URL"] = model.url
    agent = {"type": "acp", "extra": {"command": ["python3", str(SMALL_AGENT)], "asks_first": True}}
    environment = boxed(p, podman, *PYTHON, network="host", pass_env=["ANTHROPIC_BASE_URL"])
    view = p.run(p.task("", gate("ls made"), agent=agent, goals=None, environment=environment), "--yes")
    assert (view["verified"], view["goals"][0]["description"], podman.containers()) == (True, "Make ä.", [])
    assert "Refused" in model.requests[1].results[0]
    notices = " ".join(event["text"] for event in p.events(view["id"], "notice"))
    assert "max_total_usd and max_total_tokens cannot count it" in notices
    assert "max_total_tokens still holds" not in notices


@pytest.mark.slow
def test_no_container_outlives_a_stop_a_dead_worker_or_down(alone, podman):
    p = alone
    task = p.task("trap '' TERM; mark started; sleep 200", environment=boxed(p, podman, network="none"))
    run = p.start(task)
    p.until_marked("started")
    p.cli("stop", run)
    p.until_ended(run)
    assert podman.containers() == []

    def crash(*others):
        pids = p.home.status()["pids"]
        assert len(podman.containers()) == 1
        p.home.kill(pids["supervisor"], *others, *pids["workers"])

    p.start(task)
    p.until_marked("started", 2)
    crash()
    until(lambda: not podman.containers())

    p.home.up()
    p.until_marked("started", 3)
    crash(*(pid for pid in p.home.processes() if "doggedly.host.reaper" in psutil.Process(pid).cmdline()))
    assert len(podman.containers()) == 1
    p.cli("down")
    assert podman.containers() == []


@pytest.mark.slow
def test_what_is_missing_is_named_before_any_spend(p, podman, model):
    def refusal(*mounts, agent=None, **keys):
        agents = {"agent": agent} if agent else {}
        return p.refusal(p.task("mark started", environment=boxed(p, podman, *mounts, **keys), **agents))

    assert "podman pull localhost/absent" in refusal(image="localhost/absent")
    assert "would show the Doggedly home" in refusal({"src": str(p.home.root), "read_only": True})
    assert "cargo is missing" in refusal(agent={"type": "custom", "extra": {"command": "cargo"}}, network="none")
    assert "needs its model's provider" in refusal(agent="claude_code", network="none")
    assert "Export one of ANTHROPIC_API_KEY" in refusal(agent="claude_code")
    assert "opencode is not installed there" in refusal(agent="opencode")
    assert "Set agent.model" in refusal(agent="openhands")
    p.env["GITHUB_TOKEN"] = "dummy"
    assert "Export one of COPILOT_GITHUB_TOKEN" in refusal(agent="copilot")
    p.env["COPILOT_GITHUB_TOKEN"] = "dummy"
    assert "Copilot needs root certificates" in refusal(agent="copilot")
    p.env |= model.env(p.home.root)
    assert "ANTHROPIC_BASE_URL names this machine's loopback" in refusal(agent="claude_code")

    (p.root / "git").symlink_to(shutil.which("git"))
    task = p.task("mark started", environment={"type": "docker", "image": IMAGE})
    p.env["PATH"] = str(p.root)
    assert "docker, which is not on PATH" in p.refusal(task)
    assert (p.marked("started"), model.requests) == ([], [])


@pytest.mark.slow
def test_codex_works_inside(alone, podman, model):
    p = alone
    p.env |= {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{model.url}/v1"}
    model.script = [codex.command("test -d /marks && touch made"), "Done."]
    extra = {"sandbox": "danger-full-access", "config_overrides": codex.QUIET.replace(" = ", "=").splitlines()}
    agent = {"type": "codex", "model": "gpt-5.5", "extra": extra}
    view = p.run(p.task("", gate("ls made"), agent=agent, environment=boxed(p, podman, network="host")))
    assert (view["verified"], podman.containers()) == (True, [])


@pytest.mark.slow
def test_a_run_waits_for_an_engine_that_has_gone_away(p, podman):
    environment = boxed(p, podman)
    (front := p.root / "bin/podman").parent.mkdir()
    front.write_text(f"""#!/bin/sh
        [ ! -f {p.marks}/down ] || {{ echo "$1" >> {p.marks}/refused; exit 125; }}
        exec {podman.program} "$@"
    """)
    front.chmod(0o755)
    p.env["PATH"] = f"{front.parent}:{p.env['PATH']}"
    run = p.start(p.task("touch work; if first; then mark down; fi", gate("test -f work"), environment=environment))
    p.until_marked("refused", 14)
    (p.marks / "down").unlink()
    view = p.wait(run)
    assert (view["verified"], view["goals"][0]["attempts"]) == (True, 1)


def test_a_service_runs_in_each_container_on_its_own_loopback(p, podman):
    get = "echo > /dev/tcp/127.0.0.1/$DOGGEDLY_PORT"
    service = {"name": "web", "command": "python3 -m http.server $DOGGEDLY_PORT", "ready": get}
    environment = boxed(p, podman, *PYTHON, services=[service], network="none")
    assert p.run(p.task(f"{get} && touch built", gate(f"{get} && test -f built"), environment=environment))["verified"]
