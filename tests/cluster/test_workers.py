"""Workers that share no folder, each in a network namespace of its own."""

import subprocess

import httpx
import pytest

from tests.support.project import gate, goal
from tests.support.servers.cluster import running_cluster
from tests.support.stack import until

# The second goal hangs the first time, after an edit that only a checkpoint can carry to another worker.
HANGS_ONCE = """
    mark "$GOAL" "$WORKER $(ls | tr '\\n' ' ')"
    say usage '{"input_tokens": 10, "output_tokens": 1, "usd": 0.5}'
    if [ $GOAL = g.b ] && first hang; then echo > draft; mark hanging $WORKER; sleep 600; fi
    echo $WORKER > $GOAL
"""
THREE = [goal("a"), goal("b", depends_on=["g.a"]), goal("c", depends_on=["g.b"])]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.worker("east"), cluster.worker("west")
        yield cluster


@pytest.fixture
def cluster(running):
    for worker in running.workers:
        if worker.process is None or worker.process.poll() is not None:
            worker.start("--label", worker.name, "--slots", "1")
    return running


@pytest.fixture
def p(cluster, request):
    return cluster.project(request.node.name)


def hang(cluster, p):
    """A run in its second goal, the worker that has it, and the other."""
    run = p.start(p.task(HANGS_ONCE, gate("test -f g.c"), goals=THREE))
    name = p.until_marked("hanging")[0]
    until(lambda: p.json("show", run)["usage"]["usd"] == 1)
    return run, *sorted(cluster.workers, key=lambda worker: worker.name != name)


def assert_moved(p, view, first, second):
    assert view["verified"]
    assert [p.read(view, name).strip() for name in ("g.a", "g.b", "g.c")] == [first.name, second.name, second.name]
    assert [len(p.marked(name)) for name in ("g.a", "g.b", "g.c")] == [1, 2, 1]
    assert (view["sessions"], view["usage"]["usd"], [each["attempts"] for each in view["goals"]]) == (3, 2, [1, 1, 1])


def probe(worker, path):
    return httpx.get(f"http://{worker.address}:8080{path}", trust_env=False, timeout=30)


def test_a_run_stays_on_one_worker_and_comes_back_whole(cluster, p, tmp_path):
    p.git("tag", "-a", "v1", "-m", "One")
    (p.repo / "uncommitted").write_text("mine\n")
    script = "mark where $WORKER; env > $MARKS/env; git describe > $GOAL; echo model > model.out"
    task = p.task(script, gate("test -f uncommitted"), goals=THREE, workspace={"keep": ["model.out"]})
    p.env["LAPTOP_ONLY"] = "1"

    view = p.run(task, "--dirty")

    assert view["verified"]
    assert len(set(p.marked("where"))) == 1
    assert p.read(view, "g.c").startswith("v1-")
    assert not [line for line in p.marked("env") if line.startswith(("LAPTOP_", "DOGGEDLY_STORE", "TEMPORAL_"))]
    assert (p.repo / ".doggedly/runs" / view["id"] / "artifacts/model.out").read_text() == "model\n"

    # A colleague has another home and another clone.
    subprocess.run(["git", "clone", "-q", "--no-local", "--single-branch", p.repo, tmp_path / "clone"], check=True)
    p.env["DOGGEDLY_HOME"] = str(tmp_path / "home")
    assert "+v1-" in p.cli("diff", view["id"]).stdout
    p.cli("pull", view["id"], "--repo", tmp_path / "clone")
    assert p.git("-C", tmp_path / "clone", "rev-parse", view["branch"]).strip() == view["commit"]

    fork = p.json("fork", view["id"], "--at", "g.a", "--yes")
    p.cli("clean", view["id"], "--forget", "--yes")
    assert (fork["verified"], cluster.refs(view["id"])) == (True, [])
    assert "+v1-" in p.cli("diff", fork["id"]).stdout


@pytest.mark.slow
def test_labels_route_a_run_and_a_full_worker_leaves_the_next_waiting(cluster, p):
    task = p.task("mark at $WORKER; until [ -e $MARKS/go ]; do sleep 0.1; done; touch done", runs_on=["West"])
    first = p.start(task)
    p.until_marked("at")
    second = p.start(task)
    until(lambda: p.json("show", second)["reason"] == "waiting for a free worker that has west")
    nowhere = p.start(task, "--runs-on", "gpu")

    (p.marks / "go").touch()

    assert [p.wait(run)["status"] for run in (first, second)] == ["succeeded"] * 2
    assert p.marked("at") == ["west", "west"]
    assert p.json("show", nowhere)["reason"] == "waiting for a free worker that has gpu, west"
    p.cli("stop", nowhere)


def test_what_cannot_travel_is_refused_before_a_run_starts(cluster, p):
    (p.repo / "key.out").write_text("secret")
    assert "cannot reach a cluster" in p.refusal(p.task("true", workspace={"copy": ["key.out"]}))
    p.env["DOGGEDLY_HUB"] += "-misspelt"
    assert "Check that DOGGEDLY_HUB" in p.refusal(p.task("true"))
    assert "Check that DOGGEDLY_HUB" in p.cli("worker", "--role", "activity", code=2).stderr


@pytest.mark.slow
def test_on_sigterm_a_worker_checkpoints_and_hands_over(cluster, p):
    run, first, second = hang(cluster, p)
    assert [probe(first, path).status_code for path in ("/healthz", "/readyz", "/other")] == [200, 200, 404]

    first.process.terminate()

    assert first.process.wait(60) == 0
    view = p.wait(run)
    assert_moved(p, view, first, second)
    assert "draft" in p.marked("g.b")[1]
    assert any("is shutting down" in event["text"] for event in p.events(run, "notice"))


@pytest.mark.slow
def test_a_run_moves_when_its_worker_is_killed(cluster, p):
    run, first, second = hang(cluster, p)

    first.process.kill()

    assert_moved(p, p.wait(run), first, second)
    assert p.processes(run) == []


@pytest.mark.slow
def test_a_worker_that_was_cut_off_changes_nothing_when_it_returns(cluster, p):
    # These workers see each other's processes, and with homes of one path each would end the other's agents.
    (one := cluster.workers[0]).process.terminate()
    one.process.wait()
    one.start("--label", one.name, "--slots", "1", DOGGEDLY_HOME=str(cluster.root / "worker-home" / "apart"))
    run, first, second = hang(cluster, p)

    first.cut_off()
    try:
        view = p.wait(run)
        until(lambda: not p.processes(run))  # It has ended its agent by itself.
    finally:
        first.reconnect()

    assert_moved(p, view, first, second)
    until(lambda: probe(first, "/readyz").status_code == 200)
    assert p.run(p.task("echo $WORKER > at", runs_on=[first.name]))["status"] == "succeeded"
    after = p.json("show", run)
    assert (after["commit"], after["usage"], after["status"]) == (view["commit"], view["usage"], "succeeded")
    assert [event["outcome"] for event in p.events(run, "session.ended")] == ["completed"] * 3


@pytest.mark.slow
def test_scripts_and_machines_run_there_too(cluster, p):
    script = """
        @script()
        async def inner() -> None:
            await agent("inner")

        @script(agent=AGENT, runs_on=["east"], checks=["test -f inner"])
        async def main() -> None:
            await parallel([subrun(inner), agent("outer"), shell("echo $WORKER > shell")])
    """
    view = p.run(p.script(script, "echo $WORKER > $PROMPT"))
    assert [p.read(view, name) for name in ("inner", "outer", "shell")] == ["east\n"] * 3
    p.cli("check", view["id"], p.events(view["id"], "check.ended")[0]["verdict"]["gate"])

    machine = 'machine = Machine(initial="end", states={"end": Final("success", artifacts={"a.md": lambda data: "A"})})'
    view = p.run(p.script(machine, name="machine.py"), "--agent", "mock")
    assert (p.repo / ".doggedly/runs" / view["id"] / "artifacts/a.md").read_text() == "A"
