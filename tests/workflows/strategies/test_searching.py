"""The control flow of `ralph`, `tree` and `monitor`."""

import pytest

from tests.support.project import gate
from tests.support.simulation import Exit


def task(sim, agent, kind, config, *gates, **keys):
    return sim.task(agent, *gates, goals=None, strategy={"kind": kind, "config": config}, **keys)


def touch_attempt(session):
    session.touch(session.attempt)


def count(files):
    return len(files)


def test_a_tree_whose_judge_prunes_every_trial_adopts_nothing(sim):
    def judge(session):
        if "1" in session.files:
            session.submit({"score": 0.2, "reason": "Thin."})

    config = {"width": 2, "max_depth": 1, "prune_below": 0.5, "scorer_model": "small"}
    run = sim.run(task(sim, touch_attempt, "tree", config, judge=judge), "failed")
    assert (run.files, {session.model for session in run.sessions if session.role == "judge"}) == ({}, {"small"})
    first, second = (event.reason for event in sorted(run.events("attempt.rejected"), key=lambda e: e.attempt))
    assert (first, second.startswith("the judge gave no score")) == ("it scored 0.2, below prune_below", True)


def test_a_tree_with_no_scorer_goes_by_the_gates(sim):
    gates = gate("test -f 1", "a"), gate("test -f 2", "b")
    run = sim.run(task(sim, lambda s: s.touch(1, s.attempt), "tree", {"width": 2}, *gates))
    assert (set(run.files), len(run.sessions), run.view.verified) == ({"1", "2"}, 2, True)


@pytest.mark.slow
def test_nothing_fires_in_a_cooldown(sim):
    polls = []
    config = {"trigger_command": polls.append, "poll_interval_seconds": 0.01, "cooldown_seconds": 3600}
    run = sim.start(task(sim, touch_attempt, "monitor", config))
    run.until(lambda: run.events("work.accepted"))
    run.signal("trigger").until(lambda: run.stand_ins.saved.inbox)
    run.stop()
    assert (len(run.sessions), len(polls), len(run.stand_ins.saved.inbox)) == (1, 1, 1)


def test_a_monitor_says_once_that_it_is_blind_and_fires_at_its_threshold(sim):
    readings = [Exit(1), Exit(1), 3, 9]
    config = {"trigger_metric_command": lambda files: readings.pop(0), "trigger_threshold": 5}
    config |= {"poll_interval_seconds": 0.01, "max_triggers": 1}
    run = sim.run(task(sim, touch_attempt, "monitor", config))
    assert [notice.text for notice in run.events("notice")][:3] == [
        "trigger_metric_command gives no number: exit 1. The monitor goes on polling.",
        "The monitor's commands work again.",
        "Trigger 1: the metric is 9.",
    ]


def test_they_nest_and_a_mock_run_of_them_ends(sim):
    def agent(session):
        session.touch(*(f"{session.request.id}-{number}" for number in range(session.attempt)))

    tree = {"kind": "tree", "config": {"width": 2, "scorer_command": count}}
    config = {"metric": {"command": count, "direction": "maximize"}, "max_iterations": 2}
    monitor = {"kind": "monitor", "config": {"trigger_command": "true", "max_triggers": 1}}
    path = task(sim, agent, "composite", {"stages": [{"kind": "ralph", "config": config, "inner": tree}, monitor]})
    run = sim.run(path)
    assert (len(run.files), list(run.goals)) == (5, ["g.s1.task", "g.s2.task"])
    sim.run(path, mock=True)
