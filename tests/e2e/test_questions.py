"""A stuck goal, and what a person can say to it."""

from tests.support.project import goal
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


def test_stop_ends_the_agent_and_keeps_the_accepted_work(p):
    script = "touch $GOAL; if [ $GOAL = g.b ]; then setsid sleep 200 & mark asleep; sleep 200; fi"
    run = p.start(p.task(script, goals=[goal("a"), goal("b")]))
    p.until_marked("asleep")
    until(lambda: [each.info["name"] for each in p.processes(run)].count("sleep") == 2)
    p.cli("stop", run)
    view = p.wait(run, code=1)
    assert (view["status"], p.files(view), p.processes(run)) == ("stopped", {"g.a"}, [])
