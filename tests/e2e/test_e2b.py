"""`environment.type: e2b`, with the real SDK against a stand-in."""

import subprocess

import pytest

from doggedly.testing import bash
from tests.support.project import gate
from tests.support.servers.e2b import running_e2b
from tests.support.stack import until

E2B = {"type": "e2b", "image": "my-template"}


@pytest.fixture
def e2b():
    if subprocess.run("unshare -rmpf --mount-proc true", shell=True).returncode:
        pytest.skip("the stand-in needs user namespaces")
    with running_e2b() as service:
        yield service


def seen(p, run, text):
    return text in str(p.events(run, "step"))


def test_a_task_outlasts_a_killed_worker_in_its_session_and_in_its_check(alone, e2b):
    p = alone
    p.env |= e2b.env
    script = """
        if ! [ -e early ]; then git log --format=%s > early; tool first early; sleep 200; fi
        rm README; printf '\\0\\377' > 'odd name'; ln -s early link; git add -A; git commit -qm Mine
        pgrep -x sleep -a | grep -c 200 > left; env | grep -c E2B_API >> left; touch "$MARKS/escaped"; true
    """
    hold = "echo >> /tmp/starts; echo > checking.out; until [ -e /tmp/go ]; do sleep 0.1; done; wc -l < /tmp/starts"
    check = f"test -e left && test -e .venv/tool && if mkdir /tmp/once; then {hold}; else echo again; fi"
    environment = E2B | {"setup_commands": ["mkdir -p .venv && touch .venv/tool"], "network": ["example.com"]}
    run = p.start(p.task(script, gate(check, clean=False), environment=environment))
    until(lambda: seen(p, run, "early"))
    p.home.kill(*p.home.status()["pids"]["workers"])
    [sandbox] = e2b.sandboxes.values()
    until(lambda: (sandbox.root / "tmp/starts").exists())
    p.home.kill(*p.home.status()["pids"]["workers"])
    (sandbox.root / "tmp/go").touch()

    view = p.wait(run)
    assert (view["verified"], view["sessions"], p.files(view)) == (True, 1, {"early", "left", "link", "odd name"})
    assert (p.read(view, "early"), p.read(view, "left"), p.marked("escaped")) == ("Add files\n", "0\n0\n", [])
    assert [event["verdict"]["output"] for event in p.events(run, "check.ended")][1] == "1"
    assert (sandbox.request.template_id, e2b.sandboxes) == ("my-template", {})
    assert "example.com" in sandbox.request.network.allow_out


def test_a_sandbox_pauses_while_its_run_waits_and_a_lost_one_is_set_up_again(p, e2b):
    p.env |= e2b.env
    script = """request ask '{"text":"Which?"}' > a"""
    environment = E2B | {"setup_commands": ["mkdir -p .venv && touch .venv/tool"]}
    run = p.run(p.task(script, gate("test -e .venv/tool && grep that a"), environment=environment), code=3)["id"]
    [sandbox] = e2b.sandboxes.values()
    until(lambda: sandbox.state == "paused")
    e2b.kill(sandbox.id)
    p.cli("answer", run, "that")
    assert (p.wait(run)["verified"], e2b.sandboxes) == (True, {})


def test_a_missing_or_wrong_key_stops_the_run_before_any_spend(p, e2b):
    task = p.task("touch a", environment=E2B)
    assert "Export E2B_API_KEY" in p.refusal(task)
    p.env |= e2b.env | {"E2B_API_KEY": "e2b_" + "1" * 40}
    assert "Correct E2B_API_KEY" in p.refusal(task)


@pytest.mark.slow
def test_claude_code_is_sent_there_and_a_suite_is_heard(p, e2b, model):
    p.env |= e2b.env | model.env(p.root / "home")
    p.env["ANTHROPIC_BASE_URL"] = model.url.replace("127.0.0.1", "127.1")  # The stand-in does reach loopback.
    p.commit({"test_a.py": "import os, unittest\nclass T(unittest.TestCase):\n  def test(self): os.stat('a')\n"})
    model.script = [bash("touch a"), "Done."]
    suite = {"id": "tests", "config": {"command": "python3 -m unittest"}}
    view = p.run(p.task("", suite, agent="claude_code", environment=E2B))
    assert (view["proof"], view["proof_tests"], view["usage"]["tokens"]) == ("fixed", ["test_a.py::T::test"], 2200)
