import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.checks.ratchet import GateDecision
from doggedly.core.goals.attempts import GoalProgress, Rejection, parts_of, rejection_of
from doggedly.core.goals.graph import Graph
from doggedly.core.goals.validate import graph_faults
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import MAX_ID_LENGTH, Goal
from doggedly.model.task.strategies import Rung


def failed(gate, **fields):
    return Verdict(gate=gate, commit="c", passed=False, output="boom", **fields)


def fail(pursuit, gate="t", **fields):
    pursuit.attempts += pursuit.waived is None
    pursuit.set_back(Rejection(reason="no", failures=[failed(gate)], **fields), "c", allowed=2)
    return pursuit.stuck


def test_a_person_is_asked_when_attempts_run_out_and_grants_one_more():
    pursuit = GoalProgress()
    assert [fail(pursuit), fail(pursuit)] == [False, True]
    pursuit.decide("modify", "Try the lexer.")
    assert (pursuit.stuck, pursuit.advice, fail(pursuit)) == (False, ["Try the lexer."], True)
    pursuit.decide("re_decompose", None)
    assert (pursuit.stuck, pursuit.replan) == (False, True)


def test_an_approval_covers_only_the_failures_that_were_shown_on_that_commit():
    pursuit = GoalProgress()
    assert fail(pursuit, needs_person=True)
    pursuit.decide("approve", None)
    assert (pursuit.waived, fail(pursuit, "other")) == (["t"], True)
    pursuit.decide("approve", None)
    assert pursuit.waived == ["t", "other"]
    pursuit.decide("modify", None)
    assert pursuit.waived is None


def test_after_an_agents_error_a_check_must_show_progress():
    assert rejection_of(GateDecision(commit="c", action="accept"), None) is None
    assert rejection_of(GateDecision(commit="c", action="accept"), "it gave up") == Rejection(reason="it gave up")
    assert rejection_of(GateDecision(commit="c", action="accept", progress=True), "it gave up") is None


def test_a_setback_holds_every_failure_but_few_outputs():
    setback = rejection_of(GateDecision(commit="c", action="ask", failures=[*map(failed, "abcdefg")]), None)
    assert (setback.reason, setback.needs_person, setback.fatal) == ("a, b, c, d, e and 2 more failed", True, False)
    assert [verdict.output for verdict in setback.failures] == ["boom"] * 5 + [""] * 2
    setback = rejection_of(
        GateDecision(commit="c", action="abort", failures=[failed("goal:a", clean=True)]), "a timeout"
    )
    assert (setback.reason, setback.fatal) == ("the check of a failed in a clean checkout, after a timeout", True)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(["g", "g" * MAX_ID_LENGTH]), st.lists(st.integers(0, 99), min_size=1, max_size=6))
def test_splitting_again_and_again_keeps_the_graph_valid(first, picks):
    plan = [Goal(id="g", children=[Goal(id="g.1")]), Goal(id="later", depends_on=["g"])]
    goals = [Goal(id=first), Goal(id="g.2")]
    for pick in picks:
        graph = Graph(goals)
        whole = graph.leaves[pick % len(graph.leaves)]
        group, child, later = parts = parts_of(whole, plan, graph.goals)
        assert (group.parent_id, child.parent_id, later.depends_on, later.name) == (
            whole,
            group.id,
            [group.id],
            "later",
        )
        goals += [Goal.model_validate(part.model_dump()) for part in parts]
        assert not list(graph_faults(goals))


@pytest.mark.parametrize("on_spin", [None, "switch_strategy", "terminate_and_retry"])
@pytest.mark.parametrize("ladder", [[], [Rung(split=True)], [Rung(split=True), Rung(model="large")]])
def test_a_goal_that_brings_in_a_commit_never_loses_it(on_spin, ladder):
    pursuit = GoalProgress(commit="theirs", given="theirs")
    while not pursuit.stuck:
        pursuit.attempts += 1
        pursuit.set_back(Rejection(reason="red", on_spin=on_spin), "merged", 2, ladder)
        assert (pursuit.replan, pursuit.commit in ("theirs", "merged")) == (False, True)
    assert "re_decompose" not in pursuit.choices
