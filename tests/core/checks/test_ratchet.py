from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.checks import ratchet
from doggedly.core.checks.verification import proof_of
from doggedly.model.payloads.requests import Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.validators import OnFail, ShellValidator


def validator(id, **options):
    return ShellValidator(id=id, config={"command": "true"}, **options)


def found(id, passed, score=None, **options):
    gate = Gate(id=id, validator=validator(id.removeprefix("goal:"), **options))
    return gate, Verdict(gate=id, commit="c", passed=passed, score=score)


@pytest.mark.parametrize(
    ("findings", "green", "last", "action"),
    [
        ([found("t", False)], [], False, "accept"),
        ([found("t", False)], ["t"], False, "retry"),
        ([found("t", False)], [], True, "retry"),
        ([found("t", False, runs="after_every_session")], [], False, "retry"),
        ([found("goal:a", False)], [], False, "retry"),
        ([found("t", False, on_fail="continue")], ["t"], True, "accept"),
        ([found("t", False), found("u", False, on_fail="pause_for_hitl")], [], True, "ask"),
        ([found("t", False, on_fail="pause_for_hitl"), found("u", False, on_fail="abort")], [], True, "abort"),
        ([found("t", False, on_fail="abort"), found("u", False)], ["u"], False, "retry"),
    ],
)
def test_what_blocks(findings, green, last, action):
    assert ratchet.decide("c", findings, green, last=last).action == action


@settings(derandomize=True, deadline=None)
@given(
    st.dictionaries(st.sampled_from(["a", "b", "goal:g"]), st.tuples(st.booleans(), st.sampled_from(get_args(OnFail)))),
    st.sets(st.sampled_from("abc")),
    st.booleans(),
)
def test_accepted_work_never_loses_a_binding_green_gate(results, green, last):
    ruling = ratchet.decide("c", [found(id, ok, on_fail=how) for id, (ok, how) in results.items()], green, last=last)
    passed = {id for id, (ok, _) in results.items() if ok}
    broken = {id for id, (ok, how) in results.items() if not ok and how != "continue"}
    assert ruling.accepted == (not ruling.failures) == (not (broken if last else broken & {*green, "goal:g"}))
    assert set(ruling.green) == (green - set(results)) | (passed - {"goal:g"})
    assert ruling.progress == bool(passed - green)


def test_when_validators_are_due():
    given = [validator("a"), validator("n", runs="every_n_sessions", n=3), validator("f", runs="final")]
    moments = [(1, False), (6, False), (1, True)]
    due = ["".join(gate.id for gate in ratchet.due(given, sessions=n, last=last)) for n, last in moments]
    assert due == ["a", "an", "anf"]


def test_only_a_goal_check_that_repeats_another_exactly_is_dropped():
    goals = [Goal(id="a", check="x"), Goal(id="b", check="x"), Goal(id="c", check="x", clean=False), Goal(id="d")]
    gates = [*ratchet.goal_gates(goals), found("t", True)[0], found("u", True)[0]]
    assert [gate.id for gate in ratchet.distinct(gates)] == ["goal:a", "goal:c", "t", "u"]


def test_verified_needs_a_passing_check():
    advice = found("lint", False, on_fail="continue")
    assert proof_of("c", [found("t", True), advice], ()).verified
    for verdicts in ([], [advice], [found("t", True), found("u", False)]):
        assert not proof_of("c", verdicts, ()).verified


def test_the_score_is_a_weighted_mean():
    assert (
        ratchet.decide("c", [found("a", True, weight=3), found("b", False, score=0.5)], [], last=False).score == 0.875
    )
    assert ratchet.decide("c", [found("a", True, weight=0)], [], last=False).score is None
