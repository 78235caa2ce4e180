"""Planning, the order of goals, and what one session hands to the next."""

import json

from tests.support.project import gate, goal


def test_nested_goals_are_done_in_the_order_of_their_dependencies(p):
    front = goal(
        "front", check="test -f g.lex -a -f g.parse", children=[goal("parse", depends_on="g.lex"), goal("lex")]
    )
    view = p.run(p.task("mark order $GOAL; touch $GOAL", goals=[goal("eval", depends_on="g.front"), front]))
    assert p.marked("order") == ["g.lex", "g.parse", "g.eval"]
    assert view["verified"]
    assert {goal["status"] for goal in view["goals"]} == {"done"}
    assert p.git("log", "--format=%s", f"main..{view['branch']}").split() == ["g.eval", "g.parse", "g.lex"]
    assert "g.parse" in (p.repo / ".doggedly/runs" / view["id"] / "report.md").read_text()
    assert p.git("status", "--porcelain") == ""


def test_a_planner_may_write_goals_json(p):
    plan = json.dumps({"version": 1, "root": "g.root", "nodes": {"g.root": {"children": ["g.x"]}, "g.x": {}}})
    script = f"if [ $ROLE = planner ]; then echo '{plan}' > goals.json; else touch $GOAL; fi"
    assert p.files(p.run(p.task(script, goals=None))) == {"g.x"}


def test_notes_and_failures_reach_later_sessions_and_no_commit(p):
    script = """
        cd "$DOGGEDLY_HANDOFF_DIR"
        echo "note of $GOAL $ATTEMPT" >> progress.md
        if [ $GOAL = g.b ]; then echo "$PROMPT" > "$MARKS/prompt"; cp failures.jsonl goals.json "$MARKS"; fi
        echo $ATTEMPT > "$DOGGEDLY_WORKSPACE/$GOAL"
    """
    goals = [goal("a", check="grep 2 g.a || { echo not-$((1+1)); false; }"), goal("b")]
    view = p.run(p.task(script, goals=goals))
    assert p.files(view) == {"g.a", "g.b"}
    assert {"note of g.a 1", "note of g.a 2"} <= set(p.marked("prompt"))
    [failure] = map(json.loads, p.marked("failures.jsonl"))
    assert failure["goal"] == "g.a"
    assert "not-2" in json.dumps(failure)
    assert json.loads((p.marks / "goals.json").read_text())["nodes"]["g.a"]["status"] == "done"


def test_single_needs_no_plan_and_can_squash_its_sessions(p):
    strategy = {"kind": "single", "config": {"git_commit_each_session": False}}
    view = p.run(p.task("mark roles $ROLE; touch $ATTEMPT", gate("test -f 2"), goals=None, strategy=strategy))
    assert (p.marked("roles"), p.files(view)) == (["worker", "worker"], {"1", "2"})
    assert p.git("rev-list", "--count", f"main..{view['branch']}").strip() == "1"


def test_a_mock_run_starts_nothing_and_delivers_nothing(p):
    view = p.run(p.task("mark sessions", gate('touch "$MARKS/checked"'), goals=None), "--mock")
    assert (view["status"], view["verified"], view["branch"]) == ("succeeded", False, None)
    assert not list(p.marks.iterdir())
    assert p.git("branch", "--list", "doggedly/*") == ""


def test_a_planner_that_carries_on_is_not_taken_to_have_written_goals_json(p):
    script = f"""
        [ $ROLE = planner ] || exec touch made
        mark planner; first && sleep 100
        first silence || say submit '{json.dumps({"goals": [goal("planned")]})}'
    """
    run = p.start(p.task(script, goals=None))
    p.until_marked("planner")
    p.cli("pause", run)
    p.wait(run, code=3)
    assert [goal["id"] for goal in p.json("resume", run)["goals"]] == ["g.planned"]
