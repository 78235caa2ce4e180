"""A stuck goal, and what a person can say to it."""

import json

from tests.support.project import gate, goal
from tests.support.stack import until

ONCE = {"config": {"max_attempts_per_goal": 1}}


def test_advice_reaches_the_next_attempt_while_other_goals_went_on(p):
    script = 'touch $GOAL; [[ $PROMPT == *"use {{ tabs }}"* ]] && touch fixed; true'
    goals = [goal("a", check="test -f fixed"), goal("b", depends_on="g.a"), goal("c")]
    view = p.run(p.task(script, goals=goals, strategy=ONCE), code=3)
    assert [goal["status"] for goal in view["goals"]] == ["in_progress", "pending", "done"]
    assert p.files(view) == {"g.c"}
    assert "b/g.a" in p.cli("diff", view["id"], "--goal", "g.a").stdout
    p.cli("answer", view["id"], "modify", "--text", "use {{ tabs }}")
    view = p.wait(view["id"])
    assert (view["verified"], p.files(view)) == (True, {"g.a", "g.b", "g.c", "fixed"})


def test_approval_delivers_the_commit_that_was_asked_about_and_clears_verified(p):
    waiting = p.run(p.task("touch built", gate("false"), strategy=ONCE), code=3)
    p.cli("approve", waiting["id"])
    view = p.wait(waiting["id"])
    assert (view["commit"], view["verified"], view["sessions"]) == (waiting["questions"][0]["commit"], False, 1)


def test_re_decompose_splits_the_goal_and_its_check_still_holds(p):
    plan = json.dumps({"goals": [goal("x"), goal("y")]})
    script = f"if [ $ROLE = planner ]; then say submit '{plan}'; else touch $GOAL; fi"
    task = p.task(script, goals=[goal("a", check="test -f g.a.2")], strategy=ONCE)
    view = p.run(task, "--answers", '{"g.a": "re_decompose"}')
    assert (view["verified"], p.files(view)) == (True, {"g.a.1", "g.a.2"})


def test_only_the_first_valid_signal_counts(p):
    view = p.run(p.task("true", gate("false"), strategy=ONCE), code=3)
    question = view["questions"][0]["id"]
    for payload in ("approve", {"question": "other", "choice": "approve"}, {"question": question, "choice": "maybe"}):
        p.home.signal(view["id"], "answer", payload)
    assert p.wait(view["id"], code=3)["questions"] == view["questions"]
    p.home.signal(view["id"], "answer", {"question": question, "choice": "abort", "text": "not worth it"})
    assert "not worth it" in p.wait(view["id"], code=1)["reason"]


def test_stop_ends_the_agent_and_keeps_the_accepted_work(p):
    script = "touch $GOAL; if [ $GOAL = g.b ]; then setsid sleep 200 & mark asleep; sleep 200; fi"
    run = p.start(p.task(script, goals=[goal("a"), goal("b")]))
    p.until_marked("asleep")
    until(lambda: len(p.processes(run)) == 3)
    p.cli("stop", run)
    view = p.wait(run, code=1)
    assert (view["status"], p.files(view), p.processes(run)) == ("stopped", {"g.a"}, [])


def test_a_plan_can_be_sent_back_before_anything_is_built(p):
    first, second = (json.dumps({"goals": [goal(name)]}) for name in ("rash", "careful"))
    script = f"""
        if [ $ROLE = worker ]; then touch $GOAL
        elif [[ $PROMPT == *g.rash*"go slowly"* ]]; then say submit '{second}'
        else say submit '{first}'; fi
    """
    view = p.run(p.task(script, goals=None, hitl={"triggers": ["plan_review"]}), code=3)
    assert "g.rash" in view["questions"][0]["text"]
    p.cli("answer", view["id"], "modify", "--text", "go slowly")
    assert "g.careful" in p.wait(view["id"], code=3)["questions"][0]["text"]
    p.cli("approve", view["id"])
    assert p.files(p.wait(view["id"])) == {"g.careful"}


def test_triggers_say_what_a_person_is_asked_about(p):
    script = """say usage '{"usd":4}'; sleep 0.3"""
    hitl = {"triggers": ["budget_threshold_75"]}
    task = p.task(script, gate("false", on_fail="pause_for_hitl"), hitl=hitl, resources={"max_total_usd": 10})
    view = p.run(task, code=3)
    assert (view["questions"][0]["key"], view["sessions"]) == ("budget_75", 2)
    p.cli("answer", view["id"], "continue")
    view = p.wait(view["id"], code=1)
    assert view["sessions"] == 3
    assert "hitl.triggers lacks subgoal_max_attempts" in view["reason"]


def test_the_tasks_timeout_holds_a_default_back(p):
    source = """
        @script(agent=AGENT, hitl={"timeout_minutes": 60})
        async def main():
            return await ask("Go on?", key="go", choices=["yes", "no"], default="no")
    """
    run = p.start(p.script(source))
    assert p.wait(run, code=3)["questions"][0]["deadline"]
    p.cli("answer", run, "yes")
    assert p.wait(run)["result"] == "yes"
