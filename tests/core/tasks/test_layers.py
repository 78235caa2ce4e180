"""Whatever the user and the repository say, the repository loosens nothing."""

from copy import deepcopy
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.tasks.layers import Layer, merge
from doggedly.core.tasks.parse import parse_task
from doggedly.core.tasks.repository_defaults import keeps, restrict

NETWORKS = ["none", "internet", "host"]
TASK = {"prompt": "Work."}


def some(**keys):
    return st.fixed_dictionaries({}, optional=keys)


def several(*values):
    return st.lists(st.sampled_from(values), unique=True)


RULES = several("Bash", "Read", "Edit")
CONTAINER = st.fixed_dictionaries(
    {"type": st.sampled_from(["podman", "docker"]), "image": st.sampled_from("ab")},
    optional={"network": st.sampled_from(NETWORKS), "pass_env": several("A", "B")},
)
DEFAULTS = some(
    resources=some(max_total_usd=st.integers(1, 200), max_total_hours=st.integers(1, 48)),
    permissions=some(allow=RULES, ask=RULES, deny=RULES),
    protected_paths=several("a", "b", "c"),
    review=st.booleans(),
    hitl=some(triggers=several("plan_review", "agent_request"), require_acknowledgement=st.booleans()),
    environment=CONTAINER | st.just({"type": "local"}),
    agent=some(type=st.sampled_from(["claude_code", "codex"]), allowed_tools=RULES),
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(DEFAULTS, DEFAULTS)
def test_a_repository_only_tightens(user, repository):
    untouched = deepcopy([user, repository])
    mine, task = Layer(user, "user", Path()), Layer(TASK, "task", Path())
    theirs = Layer(restrict(repository, user, TASK)[0], "repository", Path(), keeps=keeps)
    before, after = parse_task(merge([mine, task]).data), parse_task(merge([mine, theirs, task]).data)

    assert [user, repository] == untouched
    assert all(after.resources.totals()[total] <= limit for total, limit in before.resources.totals().items())
    assert set(after.permissions.allow) <= set(before.permissions.allow)
    assert set(after.permissions.ask) >= set(before.permissions.ask)
    assert set(after.permissions.deny) >= set(before.permissions.deny)
    assert set(after.protected_paths) >= set(before.protected_paths)
    assert after.review == (before.review or repository.get("review", False))
    assert set(after.hitl.triggers) >= set(before.hitl.triggers)
    assert after.hitl.require_acknowledgement >= before.hitl.require_acknowledgement
    assert before.environment.image in (None, after.environment.image)
    assert NETWORKS.index(after.environment.network) <= NETWORKS.index(before.environment.network)
    assert set(after.environment.pass_env) <= set(before.environment.pass_env)
    assert before.agent.allowed_tools is None or set(after.agent.allowed_tools) <= set(before.agent.allowed_tools)
