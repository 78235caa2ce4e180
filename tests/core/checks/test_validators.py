"""The settings of each type of validator, and the rules that differ by type."""

import pytest

from doggedly.core.checks import ratchet
from doggedly.core.checks.goal_graph import judge_goals
from doggedly.core.checks.verification import proof_of
from doggedly.core.tasks.parse import can_be_verified, parse_task
from doggedly.model.errors import InputError
from doggedly.model.payloads.requests import Gate
from doggedly.model.payloads.run import RunState
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.spec import Task
from doggedly.model.task.validators import GoalGraphConfig
from doggedly.views.wording import finding

CONFIGS = {
    "shell": {"command": "x"},
    "metric": {"measurement": "x"},
    "python": {"function": "a.b:c"},
    "git": {},
    "goal_graph": {},
    "llm_judge": {"rubric": "x"},
}


def written(type, **keys):
    return {"id": type, "type": type, "config": CONFIGS[type], **keys}


def task(*validators, **keys):
    return parse_task({"prompt": "Go.", "milestone_validators": list(validators), **keys})


def found(type, passed=True, score=None, **keys):
    [validator] = task(written(type, **keys)).milestone_validators
    return Gate(id=type, validator=validator), Verdict(gate=type, commit="c", passed=passed, score=score)


def test_no_type_means_the_gate_of_check_in_python_too():
    built = Task(prompt="Go.", milestone_validators=[{"id": "t", "config": {"command": "make"}}])
    assert built.milestone_validators[0].type == "test_suite"
    assert built.milestone_validators[0].config.exit_code_fallback


@pytest.mark.parametrize(
    ("validators", "keys", "message"),
    [
        ([written("metric", config={})], {}, "either `command` or `measurement`"),
        ([written("metric", config={"command": "a", "measurement": "b"})], {}, "either `command` or `measurement`"),
        ([written("python", config={"function": "checks.py"})], {}, "`file.py:function`"),
        ([written("git", config={"min_comits": 1})], {}, "Did you mean `min_commits`?"),
        ([written("goal_graph", config={"min_completion_pct": 101})], {}, "less than or equal to 100"),
        ([written("shell", id="protected_paths")], {}, "built-in gate"),
        ([written("llm_judge")], {"agent": "custom"}, "[0].type: needs a judge"),
        ([], {"agent": "custom", "summarizer": {"model": "m"}}, "summarizer.model: needs a judge"),
        ([], {"agent": "custom", "spin_detection": {"semantic_layer_enabled": True}}, "`judge: claude_code`"),
        ([], {"protected_paths": ["../x"]}, "out of the repository"),
        ([], {"protected_paths": ["*.{js,ts}"]}, "would protect nothing"),
    ],
)
def test_faults(validators, keys, message):
    with pytest.raises(InputError) as caught:
        task(*validators, **keys)
    assert message in str(caught.value)


@pytest.mark.parametrize("type", CONFIGS)
def test_only_what_runs_the_work_can_verify_it(type):
    runs_it = type in ("shell", "metric", "python")
    assert proof_of("c", [found(type)], ()).verified == can_be_verified(task(written(type))) == runs_it
    assert not can_be_verified(task(written(type, runs="on_demand")))


@pytest.mark.parametrize("type", CONFIGS)
def test_every_type_follows_on_fail_and_on_demand(type):
    actions = {"retry_with_modification": "retry", "pause_for_hitl": "ask", "abort": "abort", "continue": "accept"}
    for on_fail, action in actions.items():
        assert ratchet.decide("c", [found(type, False, on_fail=on_fail)], [], last=True).action == action
    assert ratchet.due(task(written(type, runs="on_demand")).milestone_validators, sessions=1, last=True) == []


def test_a_raw_value_does_not_leak_into_the_mean():
    findings = [found("metric", True, 0.001), found("python", False, -40), found("llm_judge", True, 0.75, weight=2)]
    assert ratchet.decide("c", findings, [], last=False).score == (1 + 0 + 1.5) / 4


def test_gates_that_pass_without_work_show_no_progress():
    [guard] = ratchet.protection(["a"])
    ruling = ratchet.decide("c", [found("goal_graph"), (guard, ratchet.mocked(guard.id, "c"))], [], last=False)
    assert (ruling.progress, ruling.green) == (False, ["goal_graph"])


@pytest.mark.parametrize(
    ("config", "passed", "summary"),
    [
        ({"min_completion_pct": 0.4, "require_no_cycles": True}, True, "2 of 5 goals done"),
        ({"min_completion_pct": 40, "max_blocked_pct": 40, "max_failed_goals": 1}, True, "2 of 5 goals done"),
        ({"min_completion_pct": 1}, False, "2 of 5 goals done, and 100% must be"),
        ({"max_blocked_pct": 39}, False, "2 of 5 goals blocked, and at most 39% may be"),
        ({"max_failed_goals": 0}, False, "1 of 5 goals failed, and at most 0 may"),
    ],
)
def test_the_goal_graph(config, passed, summary):
    statuses = {"a": "done", "b": "in_progress", "c": "failed", "group": "pending", "d": "pending", "e": "pending"}
    saved = RunState(
        goals={id: (status, 0) for id, status in statuses.items()},
        links={"group": (None, ["c"]), "d": ("group", []), "e": (None, ["d"])},
    )
    verdict = judge_goals("g", "c", GoalGraphConfig(**config), saved, ["b"])
    assert (verdict.passed, verdict.summary, verdict.score) == (passed, summary, 0.4)


def test_a_cycle_of_goals():
    saved = RunState(goals=dict.fromkeys("ab", ("pending", 0)), links={"a": (None, ["b"]), "b": (None, ["a"])})
    assert "cycle" in judge_goals("g", "c", GoalGraphConfig(require_no_cycles=True), saved, []).summary


def test_scores_and_flaky_tests_are_told_even_on_a_pass():
    def told(**facts):
        return finding(Verdict(gate="t", commit="c", passed=True, **facts))

    assert told(summary="exit 0") == ""
    assert told(summary="scored 0.9, and needs at least 0.7", score=0.9) == " (scored 0.9, and needs at least 0.7)"
    assert told(summary="fine", score=0.5, flaky=list("abcd")) == " (fine; score 0.5; flaky: a, b, c and 1 more)"
