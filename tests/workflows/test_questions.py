"""A stuck goal, and what a person can say to it."""

from tests.support.project import gate, goal
from tests.support.simulation import touch_goal

ONCE = {"config": {"max_attempts_per_goal": 1}}


def test_approval_delivers_the_commit_that_was_asked_about_and_clears_verified(sim):
    run = sim.run(sim.task(touch_goal, gate("false"), strategy=ONCE), "waiting")
    commit = run.question.commit
    run.answer("approve").wait()
    assert (run.view.commit, run.view.verified, len(run.sessions)) == (commit, False, 1)


def test_re_decompose_splits_the_goal_and_its_check_still_holds(sim):
    def agent(session):
        return session.submit({"goals": [goal("x"), goal("y")]}) if session.role == "planner" else touch_goal(session)

    task = sim.task(agent, goals=[goal("a", check="test -f g.a.2")], strategy=ONCE)
    run = sim.run(task, answers={"g.a": "re_decompose"})
    assert (run.view.verified, set(run.files)) == (True, {"g.a.1", "g.a.2"})


def test_only_the_first_valid_signal_counts(sim):
    run = sim.run(sim.task(touch_goal, gate("false"), strategy=ONCE), "waiting")
    question = run.question
    for payload in (
        "approve",
        {"question": "other", "choice": "approve"},
        {"question": question.id, "choice": "maybe"},
    ):
        run.signal("answer", payload)
    assert run.wait("waiting").question == question
    assert "not worth it" in run.answer("abort", "not worth it").wait("failed").view.reason


def test_a_goal_that_nobody_can_be_asked_about_blocks_only_what_depends_on_it(sim):
    goals = [goal("a", check="false"), goal("b", depends_on="g.a"), goal("c")]
    run = sim.run(sim.task(touch_goal, goals=goals, strategy=ONCE), "failed", unattended=True)
    assert (run.goals, set(run.files)) == ({"g.a": "failed", "g.b": "blocked", "g.c": "done"}, {"g.c"})


def test_triggers_say_what_a_person_is_asked_about(sim):
    keys = {"hitl": {"triggers": ["budget_threshold_75"]}, "resources": {"max_total_usd": 10}}
    run = sim.run(sim.task(lambda s: s.spend(4), gate("false", on_fail="pause_for_hitl"), **keys), "waiting")
    assert (run.question.key, len(run.sessions)) == ("budget_75", 2)
    run.answer("continue").wait("failed")
    assert len(run.sessions) == 3
    assert "hitl.triggers lacks subgoal_max_attempts" in run.view.reason


def test_the_tasks_timeout_holds_a_default_back(sim):
    source = """
        @script(agent=AGENT, hitl={"timeout_minutes": 60})
        async def main():
            return await ask("Go on?", key="go", choices=["yes", "no"], default="no")
    """
    run = sim.run(sim.script(source), "waiting")
    assert run.question.deadline
    assert run.answer("yes").wait().view.result == "yes"
