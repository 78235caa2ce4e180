"""The harness in benchmarks/chaos: that each of its checkers can fail, and a short round of it."""

import itertools
import os
import random
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from benchmarks.chaos.faults import schedule
from benchmarks.chaos.invariants import INVARIANTS, Evidence, Mark, violations
from benchmarks.chaos.rig import WORKLOADS, Rig
from doggedly.model import events as e
from doggedly.model.agents import Usage
from doggedly.model.payloads.questions import Answer
from doggedly.model.task.limits import Spent
from doggedly.model.views.run import GoalView, RunView, UsageView
from tests.support.paths import ROOT
from tests.support.stack import until


def sound():
    """A session that was cut short, carried on, and finished at the time 30."""

    def at(seconds):
        return datetime.fromtimestamp(seconds, UTC)

    began = [Mark(seconds, "began", ["g.a#1", "s1", "1"]) for seconds in (10, 20)]
    events = [
        e.UsageRecorded(at=at(11), session="s1", usage=Usage(input_tokens=1, usd=0.25)),
        e.SessionEnded(at=at(12), session="s1", outcome="crashed"),
        e.SessionEnded(at=at(30), session="s1", outcome="completed"),
        e.QuestionAnswered(at=at(40), answer=Answer(question="q1", choice="yes")),
    ]
    view = RunView(id="r", status="succeeded", verified=True, sessions=1, usage=UsageView(usd=0.25, tokens=1))
    view.goals = [GoalView(id="g.a", status="done", attempts=1)]
    marks = [*began, Mark(11, "called", ["1"])]
    return Evidence(view, "tree", events, Spent(usd=0.25, tokens=1), marks, ["which"], files={"a": "1"})


DAMAGE = [
    ("same_result", lambda run: setattr(run, "tree", "another")),
    ("same_result", lambda run: setattr(run.view, "verified", False)),
    ("same_result", lambda run: setattr(run.view.goals[0], "attempts", 2)),
    ("files_have_their_content", lambda run: run.files.update(a=None)),
    ("no_session_repeated", lambda run: run.marks.append(Mark(31, "began", ["g.a#1", "s2", "1"]))),
    ("no_session_repeated", lambda run: setattr(run.view, "sessions", 2)),
    ("no_cost_counted_twice", lambda run: run.events.append(run.events[0])),
    ("no_cost_counted_twice", lambda run: run.marks.pop()),
    ("no_cost_counted_twice", lambda run: setattr(run.spent, "usd", 0.5)),
    ("no_answer_lost", lambda run: run.events.pop()),
    ("no_answer_lost", lambda run: (run.answered.append("which"), run.events.append(run.events[-1]))),
    ("one_writer_in_a_lane", lambda run: run.marks.append(Mark(15, "intruded", ["1"]))),
    ("no_process_left", lambda run: run.processes.append("sleep")),
]


@pytest.mark.parametrize(("invariant", "damage"), DAMAGE)
def test_each_checker_sees_its_own_kind_of_damage_and_no_other(invariant, damage):
    assert {name for name, _ in DAMAGE} == {checker.__name__ for checker in INVARIANTS}
    run = sound()
    assert violations(run, sound()) == []
    damage(run)
    assert {wrong.partition(":")[0] for wrong in violations(run, sound())} == {invariant}


@pytest.mark.program
@pytest.mark.skipif(sys.platform != "linux", reason="the harness needs Linux")
def test_the_witness_sees_a_process_that_stays_a_second_writer_and_a_checkout(tmp_path):
    rig, lane = Rig(tmp_path, None, None, None), tmp_path / "runs" / "r" / "lanes" / "1"
    (lane / ".git").mkdir(parents=True)
    env = {"PATH": os.environ["PATH"], "CHAOS_MARKS": str(tmp_path / "marks"), "CHAOS_AGENT_SECONDS": "0"}

    def intrusions_after(*command):
        subprocess.run([WORKLOADS / "witness.sh", *command], cwd=lane, env=env, input=b"Step one", check=True)
        return sum(mark.kind == "intruded" for mark in rig.marks("r"))

    assert intrusions_after("true") == 0
    assert intrusions_after("rm -r .git; mkdir .git") == 1
    assert intrusions_after() == 1
    [daemon] = rig.processes("r")
    try:
        assert intrusions_after("true") == 2
    finally:
        daemon.kill()
    until(lambda: not rig.processes())


def test_a_seed_fixes_the_faults_and_deals_every_kind_before_any_comes_again():
    first, again, other = (list(itertools.islice(schedule(random.Random(n), [*"abcd"], 1), 40)) for n in (1, 1, 2))
    assert first == again != other
    assert {fault.kind for fault in first[:4]} == {*"abcd"}
    assert min(fault.seconds for fault in first) < 12 < max(fault.seconds for fault in first)


@pytest.mark.program
@pytest.mark.skipif(sys.platform != "linux", reason="the harness needs Linux")
@pytest.mark.timeout(600)
@pytest.mark.slow
def test_a_short_round():
    options = "--seed 158 --faults 6 --gap 1 --agent-seconds 0.3 --rounds sqlite --workloads parallel machine"
    command = [sys.executable, "-m", "benchmarks.chaos", *options.split()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, "\n6 faults\n" in done.stdout) == (0, True), done.stdout + done.stderr
