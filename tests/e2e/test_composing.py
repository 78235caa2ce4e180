"""Strategies in sequence and within each other, plan review, and the escalation ladder."""

import json

from tests.support.project import gate, goal
from tests.support.stack import until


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


def test_an_inner_strategy_does_each_goal_and_resumes_where_it_was(p):
    script = f"""
        if [ $ROLE = planner ]; then say submit '{plan_of("x", "y")}'; exit; fi
        OUTER=$(grep -o -m1 'ID: g.[ab]' <<< "$PROMPT" | cut -c7); mark steps $OUTER-$GOAL
        if [ $OUTER-$GOAL = b-g.y ] && first; then sleep 100; fi
        touch $OUTER-$GOAL
    """
    run = p.start(p.task(script, goals=[goal("a"), goal("b")], strategy={"kind": "sequential", "inner": "sequential"}))
    p.until_marked("steps", 4)
    p.cli("stop", run)
    view = p.json("resume", run)
    assert p.marked("steps") == ["a-g.x", "a-g.y", "b-g.x", "b-g.y", "b-g.y"]
    assert (p.files(view), view["goals_total"]) == ({"a-g.x", "a-g.y", "b-g.x", "b-g.y"}, 2)


def test_a_failing_goal_climbs_the_ladder_and_then_asks(p):
    script = f"""mark tries $ROLE:$GOAL:$DOGGEDLY_MODEL; [ $ROLE = worker ] || say submit '{plan_of("part")}'"""
    ladder = [
        {"split": True},
        {"model": "large"},
        {"strategy": {"kind": "single", "agent": p.agent("mark tries other", "b")}},
    ]
    strategy = {"config": {"max_attempts_per_goal": 2, "escalation": ladder}}
    view = p.run(p.task(script, goals=[goal("a", check="false")], strategy=strategy), code=3)
    retries = ["worker:g.a:"] * 2 + ["planner:g.a:"] + ["worker:g.a.1:"] * 2
    assert p.marked("tries") == [*retries, "worker:g.a.1:large", "other"]
    assert view["questions"][0]["goal"] == "g.a.1"


def test_an_inner_step_that_resumes_keeps_what_was_accepted_beside_it(p):
    script = """
        [ $ROLE = critic ] || { touch $GOAL; exit; }
        [ $GOAL = g.b ] || [ -f "$MARKS/go" ] || { mark waiting; sleep 100; }
        say submit '{"verdict":"accept","score":1,"issues":[]}'
    """
    strategy = {"kind": "sequential", "inner": "pair", "config": {"max_parallel": 2}}
    run = p.start(p.task(script, goals=[goal("a"), goal("b")], strategy=strategy))
    until(lambda: p.marked("waiting") and p.events(run, "work.accepted"))
    p.cli("stop", run)
    (p.marks / "go").touch()
    assert p.files(p.json("resume", run)) == {"g.a", "g.b"}


def test_a_final_gate_that_aborts_has_nobody_mend_the_result(p):
    flow = p.script("@script(agent=AGENT)\nasync def main():\n    await agent('Go.')", "mark sessions; touch work")
    strategy = {"kind": "script", "config": {"file": str(flow)}}
    task = p.task("mark sessions", gate("test -f absent", on_fail="abort"), goals=None, strategy=strategy)
    assert ("its on_fail is abort" in p.run(task, code=1)["reason"], p.marked("sessions")) == (True, ["x"])
