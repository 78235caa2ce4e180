import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.goals.critique import verdict_from
from doggedly.core.tasks.parse import parse_task
from doggedly.model.errors import InputError
from doggedly.model.task.strategy_configs import Critique, Issue


@settings(derandomize=True, max_examples=50)
@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 500))
def test_revise_never_passes_and_accept_needs_its_score(score, threshold, issues):
    listed = [Issue(description="Wrong. " * 20)] * issues
    accept, revise = (
        verdict_from(Critique(score=score, verdict=word, issues=listed), "c", threshold)
        for word in ("accept", "revise")
    )
    assert (accept.passed, revise.passed) == (score >= threshold, False)
    assert len(revise.output) <= 8000


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"critic_type": "shell"}, "go together"),
        ({"critic_command": "make lint"}, "go together"),
        ({"critic_type": "shell", "critic_command": "make lint", "critic_model": "opus"}, "has no model"),
        ({"critic_type": "agent", "accept_threshold": 85}, "accept_threshold"),
        ({}, "needs a judge"),
    ],
)
def test_a_critic_that_cannot_work_is_refused(config, message):
    strategy = {"kind": "single", "inner": {"kind": "self_critique", "config": config}}
    with pytest.raises(InputError, match=message):
        parse_task({"prompt": "Work.", "agent": "custom", "strategy": strategy})
