import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.goals import handoff
from doggedly.model.events import AttemptRejected
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.views.run import GoalView
from tests.support.events import AT


@pytest.mark.parametrize(
    ("name", "laid", "found", "added"),
    [
        ("progress.md", "", "new", "new\n"),
        ("progress.md", "old\n", "old\n\n## New\n\nold\n\n", "\n## New\n\nold\n"),
        ("progress.md", "old\n", "", None),
        ("progress.md", "old\n", "new\r\nold\r\n", "new\n"),
        ("progress.md", "# A\n- tested\n", "# B\n- tested\n# A\n- tested\n", "# B\n- tested\n"),
        ("decisions.jsonl", "{}\n", '\n"a\u2028b"\n\n{}\n', '"a\u2028b"\n'),
        ("summary.md", "old", "new", "new"),
        ("summary.md", "old", "old", None),
        ("goals.json", "old", "new", None),
    ],
)
def test_additions(name, laid, found, added):
    assert handoff.addition(name, laid, found) == added


LINES = st.lists(st.sampled_from(["a\n", "b\n", "  c\n"]))


@settings(derandomize=True)
@given(LINES, LINES, st.randoms())
def test_a_log_gains_exactly_the_new_lines_however_it_is_rewritten(old, new, random):
    assert (handoff.addition("progress.md", "".join(old), "".join(old + new)) or "") == "".join(new)
    shuffled = "".join(random.sample(old + new, len(old + new))).replace("\n", "\r\n")
    assert sorted((handoff.addition("progress.md", "".join(old), shuffled) or "").splitlines(True)) == sorted(new)


def test_each_failed_check_is_one_json_line():
    event = AttemptRejected(at=AT, goal="g", attempt=2, commit="c", reason="it gave up")
    assert json.loads(handoff.failure_lines(event))["outcome"] == "it gave up"
    event.failures = [Verdict(gate=gate, commit="c", passed=False, output='"\n\u2028\0') for gate in "ab"]
    lines = map(json.loads, handoff.failure_lines(event).splitlines())
    assert [(line["check"], line["output"]) for line in lines] == [(gate, '"\n\u2028\0') for gate in "ab"]


@pytest.mark.parametrize("root", [[], [GoalView(id="g.root")]])
def test_the_goals_file_is_one_tree(root):
    goals = [*root, GoalView(id="top", name='"\n'), GoalView(id="a", parent_id="top", status="done")]
    nodes = json.loads(handoff.goals_file(goals))["nodes"]
    assert {id: (node["parent_id"], node["children"]) for id, node in nodes.items()} == {
        "g.root": (None, ["top"]),
        "top": ("g.root", ["a"]),
        "a": ("top", []),
    }
    assert (nodes["top"]["name"], nodes["a"]["status"]) == ('"\n', "done")


def test_listed_files_join_the_standard_ones():
    assert handoff.file_names(["plan.md", "progress.md"]) == [*handoff.STANDARD, "plan.md"]
