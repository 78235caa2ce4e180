import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.goals.graph import Graph
from doggedly.core.goals.plans import read_plan
from doggedly.core.goals.validate import graph_faults
from doggedly.model.errors import InputError
from doggedly.model.task.goals import MAX_GOAL_DEPTH, MAX_GOALS, Goal


def goal(id, needs="", children=(), parent=None):
    return Goal(id=id, depends_on=needs.split(), children=list(children), parent_id=parent)


def test_groups_pass_dependencies_down_and_completion_up():
    graph = Graph(
        [goal("z", "top"), goal("top", "first", [goal("in", "", [goal("a")]), goal("b", "a")]), goal("first")]
    )
    assert list(graph.goals) == ["z", "top", "in", "a", "b", "first"]
    assert graph.leaves == ["z", "a", "b", "first"]
    assert (graph.goals["a"].parent_id, graph.goals["top"].children) == ("in", [])
    assert (graph.ancestors("a"), graph.leaves_of("top"), graph.leaves_of("z")) == (["in", "top"], ["a", "b"], ["z"])
    order = ["first", "a", "b", "z"]
    assert [list(graph.ready(set(order[:n]))) for n in range(5)] == [["first"], ["a"], ["b"], ["z"], []]
    assert (graph.completes("a", set()), graph.completes("a", {"b"})) == (["in"], ["in", "top"])


def test_a_flat_list_keeps_its_order_with_groups_first():
    graph = Graph([goal("a", parent="top"), goal("x"), goal("top"), goal("b", parent="top")])
    assert list(graph.goals) == ["top", "a", "x", "b"]


@pytest.mark.parametrize(
    ("goals", "path", "words"),
    [
        ([goal("a"), goal("b", "", [goal("a")])], (1, "children", 0, "id"), "duplicate goal id `a`"),
        ([goal("g.final")], (0, "id"), "reserved"),
        ([goal("g.lexer"), goal("b", "g.lexr")], (1, "depends_on", 0), "Did you mean `g.lexer`?"),
        ([goal("group"), goal("b", parent="Group")], (1, "parent_id"), "Did you mean `group`?"),
        ([goal("a", "a")], (0, "depends_on", 0), "a -> a"),
        ([goal("a", "b"), goal("b", "c"), goal("c", "a")], (0, "depends_on", 0), "a -> b -> c -> a"),
        ([goal("g", "", [goal("a", "g")])], (0, "children", 0, "depends_on", 0), "a -> g -> its child a"),
        ([goal("g", "a", [goal("a")])], (0, "depends_on", 0), "g -> a -> its group g"),
        ([goal("a", parent="b"), goal("b", parent="a")], (0, "parent_id"), "a -> b -> a"),
        ([goal("x"), goal("g", "", [goal("a", parent="x")])], (1, "children", 0, "parent_id"), "Remove `parent_id`"),
    ],
)
def test_a_fault_has_its_place_and_its_fix(goals, path, words):
    [fault] = graph_faults(goals)
    assert fault.path == path
    assert words in fault.message


def test_the_longest_chain_and_the_longest_cycle():
    chain = [goal(f"g{i}", f"g{i + 1}") for i in range(MAX_GOALS - 1)]
    last = f"g{MAX_GOALS - 1}"
    assert graph_faults([*chain, goal(last)]) == []
    assert list(Graph([*chain, goal(last)]).ready(set())) == [last]
    [fault] = graph_faults([*chain, goal(last, "g0")])
    assert "cycle" in fault.message
    assert len(fault.message) < 300
    assert "more than 5,000 goals" in graph_faults([*chain, goal(last), goal("x")])[0].message


@pytest.mark.parametrize("depth", [MAX_GOAL_DEPTH, MAX_GOAL_DEPTH + 1])
def test_depth_is_limited_in_both_forms(depth):
    nested = []
    for level in range(depth):
        nested = [goal(f"g{level}", "", nested)]
    flat = [goal(f"g{level}", parent=f"g{level - 1}" if level else None) for level in range(depth)]
    for goals in (nested, flat):
        assert ["nested" in fault.message for fault in graph_faults(goals)] == [True] * (depth - MAX_GOAL_DEPTH)


@st.composite
def graphs(draw):
    ids = [f"g{i}" for i in range(draw(st.integers(1, 7)))]
    needs = st.lists(st.sampled_from(ids), max_size=1).map(" ".join)
    goals = [goal(id, draw(needs), parent=draw(st.sampled_from([None, *ids[:i]]))) for i, id in enumerate(ids)]
    return draw(st.permutations(goals))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(graphs())
def test_a_graph_has_no_fault_exactly_when_it_can_be_finished(goals):
    graph, done, completed = Graph(goals), set(), []
    while leaf := next(graph.ready(done), None):
        completed += [leaf, *graph.completes(leaf, done)]
        done.add(leaf)
    assert (sorted(completed) == sorted(graph.goals)) == (not graph_faults(goals))


def test_a_horizonx_plan_gives_goals_and_no_progress():
    nodes = {
        "g.root": {"name": "All", "children": ["g.a"], "status": "done", "parent_id": None},
        "g.a": {"id": "g.a", "status": "done", "attempts": 9, "notes": "", "max_attempts": 2},
        "g.b": {"parent_id": "g.root", "depends_on": ["g.a"]},
    }
    graph = Graph(read_plan({"version": 1, "root": "g.root", "nodes": nodes}))
    assert graph.leaves_of("g.root") == ["g.a", "g.b"]
    assert list(graph.ready(set())) == ["g.a"]
    assert graph.goals["g.a"].max_attempts == 2


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ("prose", ['{"goals"']),
        ({"goals": []}, ["too few"]),
        ({"goals": [{"id": "a", "depends": ["b"]}, {"name": "B"}]}, ["`depends_on`", "goals[1].id: is required"]),
        ({"goals": [{"id": "a", "depends_on": ["a"]}]}, ["goals[0].depends_on[0]: cycle"]),
        ({"goals": [{"id": "a", "description": "x" * 1_500_000}]}, ["1.5 MB"]),
        ({"nodes": []}, ["nodes: must map"]),
        ({"nodes": {"a": {"children": ["x"], "depends_on": ["y"]}}}, ["goal `x`", "nodes.a.depends_on[0]"]),
        ({"nodes": {"a": {"children": ["c"]}, "b": {"children": ["c"]}, "c": {}}}, ["another parent"]),
        ({"nodes": {"a": {"id": "b"}}}, ["nodes.a.id: differs"]),
    ],
)
def test_a_bad_plan_is_refused_with_all_its_faults(plan, words):
    with pytest.raises(InputError) as caught:
        read_plan(plan)
    assert [word for word in words if word not in str(caught.value)] == []
