"""What a fork keeps of each strategy's state."""

import inspect

import pytest

from doggedly.core.forks.fork import ForkPoint, forked
from doggedly.core.forks.merge import merged
from doggedly.core.tasks.parse import parse_task
from doggedly.model.payloads.forks import Parent
from doggedly.model.payloads.run import RunState
from doggedly.model.task.goals import Goal
from doggedly.model.task.strategies import DEFAULT_KIND, STRATEGY_CLASSES, kind_of
from doggedly.workflows.strategies.registry import function_of


def state_model(strategy):
    function = function_of(strategy.model_construct())
    return next(iter(inspect.get_annotations(function, eval_str=True).values()))


def point(progress, done=(), **keys):
    state = RunState(progress=progress, goals=dict.fromkeys(done, ("done", 1)))
    return ForkPoint(Parent(run="r", commit="c", cursor=1), parse_task({"prompt": "Go.", **keys}), state, [])


@pytest.mark.parametrize("strategy", STRATEGY_CLASSES, ids=kind_of)
def test_the_state_fields_that_a_strategy_names_exist_on_its_state_model(strategy):
    added = [Goal(id="g.b")]
    written = strategy.state_with(done=["g.a"], added=added)
    assert {*strategy.in_progress_fields, *written} <= state_model(strategy).model_fields.keys()
    assert strategy.added_goals(written) == (added if strategy.runs_goal_loop else [])


def test_the_default_kind_is_that_of_a_task_without_a_strategy():
    assert parse_task({"prompt": "Go."}).strategy.kind == kind_of(STRATEGY_CLASSES[0]) == DEFAULT_KIND


def test_a_fork_drops_the_work_in_progress_of_each_stage():
    progress = {
        "/composite": {"done": 1},
        "/composite/1.sequential": {"done": ["g.a"], "begun": {"g.b": {}}},
        "/composite/2.pair": {"pursuit": {}, "built": True, "error": "x", "done": False},
    }
    assert point(progress).progress == {
        "/composite": {"done": 1},
        "/composite/1.sequential": {"done": ["g.a"]},
        "/composite/2.pair": {"done": False},
    }


def test_the_goals_that_are_done_go_to_the_stage_that_takes_goals():
    inner = {"kind": "composite", "config": {"stages": ["sequential"]}}
    strategy = {"kind": "composite", "config": {"stages": ["single", inner]}}
    parent = point({}, done=["g.a"], goals=[{"id": "g.a"}])
    task = parse_task({"prompt": "Go.", "goals": [{"id": "g.a"}, {"id": "g.b"}], "strategy": strategy})
    assert forked(parent, task)[1].progress == {"/composite/2.composite/1.sequential": {"done": ["g.a"]}}


def test_a_merge_keeps_the_goals_that_a_planner_added():
    ours = point({"/decomposition": {"added": [{"id": "g.a"}]}}, done=["g.a"], strategy="decomposition")
    [(place, checkpoint)] = merged(ours, point({}))[1].progress.items()
    assert place == "/sequential"
    assert [goal["id"] for goal in checkpoint["added"]] == checkpoint["done"] == ["g.a", "g.merge"]
