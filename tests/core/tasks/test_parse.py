import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.tasks.editor_schema import task_schema
from doggedly.core.tasks.json_schema import schema_reader
from doggedly.core.tasks.parse import parse_task
from doggedly.model.errors import InputError
from doggedly.model.task.spec import Task

GATE = {"id": "t", "config": {"command": "make"}}
EDITOR = jsonschema.Draft202012Validator(task_schema())


def faults(**keys):
    with pytest.raises(InputError) as caught:
        parse_task({"prompt": "Go.", **keys})
    return str(caught.value).splitlines()


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ({"strategy": "single"}, {"strategy": {"kind": "single"}}),
        (
            {"strategy": {"config": {"target_subgoals": [2, 3]}}},
            {"strategy": {"kind": "sequential", "config": {"target_subgoals": (2, 3)}}},
        ),
        ({"agent": "mock"}, {"agent": {"type": "mock"}}),
        ({"agent": None, "tags": None, "goals": None, "strategy": {"kind": None, "config": None}}, {}),
        ({"id": 7, "name": 1.5, "tags": "a"}, {"id": "7", "name": "1.5", "tags": ["a"]}),
        ({"environment": {"env": {"A": 1, "B": True}}}, {"environment": {"env": {"A": "1", "B": "true"}}}),
        (
            {"goals": [{"id": 1}, {"id": "é", "depends_on": 1}]},
            {"goals": [{"id": "1"}, {"id": "é", "depends_on": ["1"]}]},
        ),
    ],
)
def test_a_short_form_means_the_full_one_and_editors_take_it(short, full):
    task = parse_task({"prompt": "Go.", **short})
    assert task == Task.model_validate({"prompt": "Go.", **full})
    assert parse_task(task.model_dump(mode="json")) == task
    EDITOR.validate({"prompt": "Go.", **short})
    EDITOR.validate(task.model_dump(mode="json"))


@pytest.mark.parametrize(
    "keys",
    [
        {"nme": "x"},
        {"environment": {"type": "vm"}},
        {"strategy": {"config": {"max_parallel": 65}}},
        {"goals": [{"name": "x"}]},
    ],
)
def test_editors_mark_what_is_refused(keys):
    assert faults(**keys)
    assert not EDITOR.is_valid({"prompt": "Go.", **keys})


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ({"prompt": " "}, "prompt: is empty"),
        ({"prompt": None}, "prompt: is required"),
        ({"prompt": "a\0"}, "prompt: has a NUL"),
        ({"prompt": "x" * 1_500_001}, "the limit is 1.5 MB"),
        ({"agent": {"extra": {"a": "\ud83d"}}}, "surrogate"),
        ({"Goals": []}, "Did you mean `goals`?"),
        ({"setup_commands": []}, "It belongs under `environment`"),
        ({"max_total_usd": 5}, "It belongs under `resources`"),
        ({"agent": {"prompt": "x"}}, "It belongs at the top level"),
        ({"milestone_validators": [{"id": "t", "command": "x"}]}, "under `milestone_validators.config`"),
        ({"strategy": {"kind": "single", "config": {"max_parallel": 1}}}, "does not apply to this kind"),
        ({"hitl": {"zzz": 1}}, "The keys here are `enabled`"),
        ({"resorces": {}}, "Did you mean `resources`?"),
        ({"hitl": {"trigers": []}}, "Did you mean `triggers`?"),
        ({"strategy": "Single"}, "strategy.kind: unknown value `Single`. Did you mean `single`?"),
        ({"strategy": {"kind": ["single"]}}, "strategy.kind: must be one of"),
        ({"strategy": {"kind": "script", "config": {"file": "a.py"}, "inner": "pair"}}, "Remove `inner`"),
        ({"environment": {"type": "e3b"}}, "Did you mean `e2b`?"),
        ({"strategy": {"config": {"target_subgoals": [5, 2]}}}, "smaller number first"),
        ({"strategy": {"config": {"target_subgoals": 0}}}, "greater than 0"),
        ({"strategy": {"config": {"max_attempts_per_goal": True}}}, "must be a number"),
        ({"estimated_duration_hours": [1]}, "two numbers"),
        ({"milestone_validators": [GATE | {"n": 2}]}, "give both or neither"),
        ({"milestone_validators": [GATE, GATE]}, "[1].id: duplicate validator id"),
        ({"milestone_validators": GATE}, "must be a list"),
        ({"strategy": "single", "goals": [{"id": "a"}]}, "takes no goals"),
        ({"goals": [{"id": "a b"}]}, "goals[0].id: `a b` is not a valid id"),
        ({"goals": [{"id": "a", "check": True}]}, "not a switch"),
        ({"goals": [{"id": "a", "check_timeout_seconds": "5m"}]}, "number with no unit"),
        ({"workspace": {"copy": ".env, data"}}, "`[.env, data]`"),
        ({"workspace": {"copy": ["/etc"]}}, "workspace.copy[0]: `/etc` may lead out"),
        ({"workspace": {"keep": ["a/../.."]}}, "may lead out"),
        ({"workspace": {"keep": ["./"]}}, "whole repository"),
        ({"handoff_files": ["sub/.GIT/config"]}, "git's own"),
        ({"environment": {"env": {"A=B": "x"}}}, "not a variable's name"),
        ({"environment": {"env": {"A": "\0"}}}, "NUL"),
        ({"environment": {"env": {"A": None}}}, "environment.env.A: has no value"),
        ({"environment": {"env": ["A=1"]}}, "must be a mapping"),
        ({"\x1b[2J": 1}, "unknown key `\\x1b[2J`"),
    ],
)
def test_one_mistake_gives_one_fault(keys, line):
    [fault] = faults(**keys)
    assert line in fault


def test_faults_of_all_kinds_come_at_once():
    found = faults(prompt=[], nam="x", goals=[{"id": "a", "depends_on": ["b"]}], workspace={"copy": ["../x"]})
    assert {line.partition(":")[0] for line in found} == {
        "prompt",
        "nam",
        "goals[0].depends_on[0]",
        "workspace.copy[0]",
    }


def test_a_flood_of_faults_is_cut_short():
    found = faults(**{f"key{i}": 1 for i in range(10_000)})
    assert (len(found), found[-1]) == (51, "There are more faults. Correct these first.")


def test_deep_nesting_is_refused():
    value = {}
    for _ in range(5000):
        value = {"a": value}
    assert "levels deep" in faults(agent={"extra": value})[0]


WORDS = st.sampled_from([*schema_reader(Task).homes, "single", "ralph", "shell", "git", "", "\0", "a,b"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(list(schema_reader(Task).places())), JSON)
def test_any_value_anywhere_gives_a_stable_task_or_a_message(home, value):
    for key in reversed([*filter(None, home[0].split(".")), home[1]]):
        value = {key: [value] if key in ("goals", "milestone_validators") and isinstance(value, dict) else value}
    try:
        task = parse_task({"prompt": "Go.", **value})
    except InputError as error:
        message = str(error)
    else:
        assert parse_task(task.model_dump(mode="json")) == task
        return
    assert message
    assert message.replace("\n", "").isprintable()
