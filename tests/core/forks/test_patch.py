"""How a fork's mutation changes a task."""

import pytest

from doggedly.core.forks.patch import mutated
from doggedly.model.errors import InputError

AGENT, STRATEGY = {"type": "claude_code", "model": "haiku"}, {"kind": "sequential", "config": {"max_parallel": 2}}
TASK = {"prompt": "Work.", "agent": AGENT, "strategy": STRATEGY, "goals": [{"id": "g.a"}], "tags": ["a"]}


@pytest.mark.parametrize(
    ("mutation", "changed"),
    [
        ({"prompt": "More."}, {"prompt": "More."}),
        ({"agent": {"model": None}, "tags": ["b"]}, {"agent": {"type": "claude_code"}, "tags": ["b"]}),
        ({"agent": {"type": "mock"}}, {"agent": {"type": "mock"}}),
        ({"strategy": {"kind": "sequential"}}, {}),
        ({"kind": "sequential", "prompt": "Slowly."}, {"strategy": {"kind": "sequential", "prompt": "Slowly."}}),
        ({"strategy": {"kind": "single"}}, {"strategy": {"kind": "single"}, "goals": None}),
    ],
)
def test_a_mutation_is_a_merge_patch_or_a_strategy(mutation, changed):
    assert mutated(TASK, mutation) == {key: value for key, value in (TASK | changed).items() if value is not None}


def test_a_deep_mutation_is_refused():
    mutation = {}
    for _ in range(5000):
        mutation = {"a": mutation}
    with pytest.raises(InputError, match="levels deep"):
        mutated(TASK, mutation)
