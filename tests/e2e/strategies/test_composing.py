"""Strategies in sequence, and plan review."""

import json

from tests.support.project import gate, goal


def plan_of(*names):
    return json.dumps({"goals": [*map(goal, names)]})


def test_decomposition_bounds_the_plan_and_builds_nothing_until_it_is_approved(p):
    script = f"""
        if [ $ROLE = worker ]; then mark built; touch $GOAL
        elif [[ $PROMPT == *"Join some"* ]]; then mark model $DOGGEDLY_MODEL; say submit '{plan_of("a", "b")}'
        else say submit '{plan_of("a", "b", "c")}'; fi
    """
    strategy = {"kind": "decomposition", "config": {"max_subgoals": 2, "decomposer_model": "small"}}
    view = p.run(p.task(script, goals=None, strategy=strategy), code=3)
    assert (p.marked("built"), p.marked("model")) == ([], ["small"])
    p.cli("approve", view["id"])
    assert p.files(p.wait(view["id"])) == {"g.a", "g.b"}


def test_stages_follow_each_other_and_only_the_last_needs_every_gate(p):
    stages = [
        "sequential",
        {"kind": "single", "prompt": "Now polish."},
        {"kind": "single", "agent": p.agent("touch end", "b")},
    ]
    script = 'touch $GOAL; [[ $PROMPT == *"Now polish."* ]] && ls g.a > polished; true'
    view = p.run(p.task(script, gate("test -f end"), strategy={"kind": "composite", "config": {"stages": stages}}))
    assert (view["verified"], view["sessions"], p.read(view, "polished")) == (True, 3, "g.a\n")
    assert [goal["id"] for goal in view["goals"]] == ["g.a", "g.s2.task", "g.s3.task"]
