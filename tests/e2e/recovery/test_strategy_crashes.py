"""kill -9 of the workers in the middle of every strategy, against a run that nothing disturbs."""

import json
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.project import Project, gate, goal
from tests.support.stack import Home

PLAN = json.dumps({"goals": [goal("a"), goal("b", depends_on=["g.a"])]})
AGENT = f"""
    STEP=$ROLE-$GOAL-$ATTEMPT
    if [ $ROLE = worker ]; then touch $STEP; echo 0.$ATTEMPT > $GOAL.score; fi
    if [[ " $HOLD " == *" $STEP "* ]] && first $STEP; then mark held; sleep 600; fi
    case $ROLE-$ATTEMPT in
        planner-*) say submit '{PLAN}' ;;
        critic-1) say submit '{{"score": 0.2, "verdict": "revise"}}' ;;
        critic-*) say submit '{{"score": 1, "verdict": "accept"}}' ;;
    esac
    mark finished $STEP
"""
OWN = """
    from pydantic import BaseModel

    from doggedly.strategy import Job, checkpoint, place, work


    class Steps(BaseModel):
        done: int = 0


    async def run(state: Steps, job: Job[None]) -> None:
        for n in range(state.done + 1, 4):
            key = f"{place()} {n}"
            await work(job, "Work.", workspace=job.workspace, key=key, label="Step", goal="g.task", attempt=n)
            state.done = n
            await checkpoint(state)
"""
SCORE = "cat g.task.score || echo 0"
THIRD = "worker-g.task-3"

# For each kind: its config, the sessions that are under way at the kill, and the file that its gate wants.
CASES = {
    "single": ({}, "worker-g.task-2", THIRD),
    "sequential": ({"max_parallel": 2}, "worker-g.b-1 worker-g.c-1", "worker-g.d-1"),
    "ralph": ({"metric": {"command": SCORE, "direction": "maximize"}, "max_iterations": 3}, "worker-g.task-2", THIRD),
    "tree": ({"width": 2, "scorer_command": SCORE}, f"{THIRD} worker-g.task-4", "worker-g.task-4"),
    "monitor": ({"trigger_command": "true", "poll_interval_seconds": 0.1, "max_triggers": 3}, "worker-g.task-2", THIRD),
    "decomposition": ({}, "worker-g.b-1", "worker-g.b-1"),
    "pair": ({}, "critic-g.task-2", "worker-g.task-2"),
    "self_critique": ({"critic_type": "shell", "critic_command": f"ls {THIRD}"}, "worker-g.task-2", THIRD),
    "composite": ({"stages": ["single", "pair"]}, "worker-g.s2.task-2", "worker-g.s2.task-2"),
    "custom": ({"function": "own.py:run"}, "worker-g.task-2", THIRD),
}
DIAMOND = [goal("a"), goal("b", depends_on="g.a"), goal("c", depends_on="g.a"), goal("d", depends_on=["g.b", "g.c"])]


def start(home, root, kind, *, held):
    config, hold, wanted = CASES[kind]
    (root / kind).mkdir()
    p = Project(home, root / kind)
    p.env["HOLD"] = hold if held else ""
    (p.root / "own.py").write_text(textwrap.dedent(OWN))
    goals, strategy = DIAMOND if kind == "sequential" else None, {"kind": kind, "config": config}
    p.start(p.task(AGENT, gate(f"ls {wanted}"), goals=goals, strategy=strategy), "--answers", '{"plan": "approve"}')
    return p


def result(p):
    view = p.wait(p.runs[0])
    return {
        "verified": view["verified"],
        "files": p.git("ls-tree", "-r", view["branch"]),
        "goals": [(goal["id"], goal["status"], goal["attempts"]) for goal in view["goals"]],
        "sessions": view["sessions"],
        "finished": sorted(p.marked("finished")),
        "processes": p.processes(view["id"]),
    }


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    """A disturbed and a calm run of each kind. The calm ones run while the others wait to be missed."""
    first, second = tmp_path_factory.mktemp("disturbed"), tmp_path_factory.mktemp("calm")
    with closing(Home(tmp_path_factory.mktemp("home"))) as home, ThreadPoolExecutor(2) as pool:
        home.up()
        disturbed = list(pool.map(lambda kind: start(home, first, kind, held=True), CASES))
        for p, (_, hold, _) in zip(disturbed, CASES.values(), strict=True):
            p.until_marked("held", len(hold.split()))
        home.kill(*home.status()["pids"]["workers"])
        calm = pool.map(lambda kind: start(home, second, kind, held=False), CASES)
        yield dict(zip(CASES, zip(disturbed, calm, strict=True), strict=True))


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.slow
def test_killing_the_workers_changes_no_result_and_repeats_no_finished_session(projects, kind):
    disturbed, calm = map(result, projects[kind])
    assert disturbed == calm
    assert (calm["verified"], calm["processes"]) == (True, [])
