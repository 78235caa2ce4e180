"""Plans, the order of goals, attempts, the ratchet and the escalation ladder."""

import pytest

from doggedly.model.agents import Ending
from tests.support.project import gate, goal
from tests.support.simulation import forever, idle, touch_goal


def plan_of(*names):
    return {"goals": [goal(name) for name in names]}


def planning(plan):
    """An agent that plans with this function of the session, and makes a file for each goal."""
    return lambda session: session.submit(plan(session)) if session.role == "planner" else touch_goal(session)


def rejections(run):
    return [(event.goal, event.reason) for event in run.events("attempt.rejected")]


def test_a_plan_with_a_cycle_goes_back_to_the_planner_and_its_checks_verify_nothing(sim):
    cycle = {"goals": [goal("a", depends_on=["g.b"]), goal("b", depends_on=["g.a"])]}
    sound = {"goals": [goal("a", check="test -f g.a")]}
    run = sim.run(sim.task(planning(lambda s: sound if "cycle of goals" in s.prompt else cycle), goals=None))
    assert (set(run.files), run.view.verified, len(run.sessions)) == ({"g.a"}, False, 3)


def test_a_planners_check_that_is_green_is_sent_back_and_then_dropped(sim):
    plan = {"goals": [goal("a", check="true"), goal("b", check="test -f g.b")]}
    run = sim.run(sim.task(planning(lambda s: plan), goals=None))
    assert [each.check for each in run.view.goals] == [None, "test -f g.b"]
    plans = [session.prompt for session in run.sessions if session.role == "planner"]
    assert ["- g.a: `true` passes already" in prompt for prompt in plans] == [False, True]


def test_a_plan_can_be_sent_back_before_anything_is_built(sim):
    agent = planning(lambda s: plan_of("careful" if "g.rash" in s.prompt and "go slowly" in s.prompt else "rash"))
    run = sim.run(sim.task(agent, goals=None, hitl={"triggers": ["plan_review"]}), "waiting")
    assert "g.rash" in run.question.text
    assert "g.careful" in run.answer("modify", "go slowly").wait("waiting").question.text
    assert set(run.answer("approve").wait().files) == {"g.careful"}


def test_decomposition_bounds_the_plan_and_builds_nothing_until_it_is_approved(sim):
    agent = planning(lambda s: plan_of(*"ab") if "Join some" in s.prompt else plan_of(*"abc"))
    strategy = {"kind": "decomposition", "config": {"max_subgoals": 2, "decomposer_model": "small"}}
    run = sim.run(sim.task(agent, goals=None, strategy=strategy), "waiting")
    assert [(session.role, session.model) for session in run.sessions] == [("planner", "small")] * 2
    assert set(run.answer("approve").wait().files) == {"g.a", "g.b"}


def test_an_agent_that_fails_closes_no_goal_on_gates_that_were_green_anyway(sim):
    task = sim.task(lambda s: Ending(kind="errored", detail="exited with code 3"), gate("true"))
    run = sim.run(task, "failed", unattended=True)
    assert (len(run.sessions), run.goals) == (3, {"g.a": "failed"})
    assert "exited with code 3" in run.view.reason


def test_a_goal_must_change_something_or_say_that_it_need_not(sim):
    run = sim.run(sim.task(lambda s: s.report(outcome="nothing_to_do") if s.attempt > 1 else None, gate("true")))
    assert (len(run.sessions), run.view.verified, run.view.reason) == (
        2,
        False,
        "not verified: the run changed nothing",
    )
    assert "changed no file" in rejections(run)[0][1]


def test_a_gate_may_be_red_until_it_has_been_green(sim):
    def agent(session):
        touch_goal(session)
        if (session.goal, session.attempt) == ("g.c", 1):
            del session.files["feature"]
        elif session.goal in ("g.b", "g.c"):
            session.touch("feature")

    run = sim.run(sim.task(agent, gate("test -f feature"), goals=[goal(name) for name in "abcd"]))
    assert (run.view.verified, rejections(run)) == (True, [("g.c", "tests failed")])


def test_the_last_goal_may_not_break_an_earlier_goals_check(sim):
    def agent(session):
        session.touch("g.a", session.goal)
        if (session.goal, session.attempt) == ("g.b", 1):
            del session.files["g.a"]

    run = sim.run(sim.task(agent, goals=[goal("a", check="test -f g.a"), goal("b")]))
    assert rejections(run) == [("g.b", "the check of g.a failed in a clean checkout")]


@pytest.mark.parametrize(
    ("on_fail", "status"), [("continue", "succeeded"), ("abort", "failed"), ("pause_for_hitl", "waiting")]
)
def test_on_fail_decides_what_a_failure_leads_to(sim, on_fail, status):
    run = sim.run(sim.task(touch_goal, gate("true"), gate("false", "style", on_fail=on_fail)), status)
    assert (run.view.verified, len(run.sessions)) == (on_fail == "continue", 1)


def test_a_final_gate_that_aborts_has_nobody_mend_the_result(sim):
    flow = sim.script("@script(agent=AGENT)\nasync def main():\n    await agent('Go.')", lambda s: s.touch("work"))
    strategy = {"kind": "script", "config": {"file": str(flow)}}
    task = sim.task(lambda s: s.touch("work"), gate("test -f absent", on_fail="abort"), goals=None, strategy=strategy)
    run = sim.run(task, "failed")
    assert ("its on_fail is abort" in run.view.reason, len(run.sessions)) == (True, 1)


def test_a_failing_goal_climbs_the_ladder_and_then_asks(sim):
    others = []
    ladder = [{"split": True}, {"model": "large"}, {"strategy": {"kind": "single", "agent": others.append}}]
    strategy = {"config": {"max_attempts_per_goal": 2, "escalation": ladder}}
    task = sim.task(lambda s: s.submit(plan_of("part")), goals=[goal("a", check="false")], strategy=strategy)
    run = sim.run(task, "waiting")
    assert [(s.role, s.goal, s.model) for s in run.sessions if s not in others] == [
        *[("worker", "g.a", None)] * 2,
        ("planner", "g.a", None),
        *[("worker", "g.a.1", None)] * 2,
        ("worker", "g.a.1", "large"),
    ]
    assert (others, run.question.goal) == (run.sessions[-1:], "g.a.1")


def test_switch_strategy_splits_the_goal(sim):
    def agent(session):
        if (session.role, session.goal) == ("worker", "g.a"):
            return Ending(kind="spinning", detail="cat gone.py")
        return planning(lambda s: plan_of("x", "y"))(session)

    run = sim.run(sim.task(agent, spin_detection={"on_spin": "switch_strategy"}), unattended=True)
    assert set(run.files) == {"g.a.1", "g.a.2"}


def test_a_plateau_is_told_and_then_the_work_begins_afresh(sim):
    def agent(session):
        if "Start afresh" in session.prompt and "tinkered" not in session.files:
            session.files["score"] = "9"
        session.touch("tinkered")

    sim.commit({"score": "1"})
    metric = {"id": "score", "type": "metric", "config": {"command": lambda files: int(files["score"]), "threshold": 5}}
    run = sim.run(sim.task(agent, metric, goals=[goal("a", max_attempts=9)]), unattended=True)
    spins = [(event.spin.layer, event.spin.hard) for event in run.events("spin.detected")]
    assert (spins[0], spins[-1]) == (("score_plateau", False), ("score_plateau", True))


def test_the_review_adds_work_twice_and_then_only_a_caveat(sim):
    def judge(session):
        session.submit({"missing": ["There is no mul."], "caveats": []})

    run = sim.run(sim.task(touch_goal, gate("true"), judge=judge), unattended=True)
    assert (run.view.proof, set(run.files)) == ("nothing_broke", {"g.a", "g.review-1", "g.review-2"})
    assert run.view.caveats == ["Not done: There is no mul."]
    assert [session.role for session in run.sessions] == ["worker", "judge"] * 3
    assert "There is no mul." in run.sessions[2].prompt


@pytest.mark.parametrize(("check", "limits"), [("test -f g.a", {}), ("true", {"sessions": 1})])
def test_neither_a_proved_fix_nor_a_spent_budget_is_reviewed(sim, check, limits):
    run = sim.run(sim.task(touch_goal, gate(check), judge=idle), limits=limits)
    assert (run.view.verified, len(run.sessions)) == (True, 1)


def test_an_inner_strategy_does_each_goal_and_resumes_where_it_was(sim):
    steps = []

    async def agent(session):
        if session.role == "planner":
            session.submit(plan_of("x", "y"))
            return
        steps.append(f"{'a' if 'ID: g.a' in session.prompt else 'b'}-{session.goal}")
        if len(steps) == 4:
            await forever()
        session.touch(steps[-1])

    run = sim.start(
        sim.task(agent, goals=[goal("a"), goal("b")], strategy={"kind": "sequential", "inner": "sequential"})
    )
    run.until(lambda: len(steps) == 4)
    run.stop().resume().wait()
    assert steps == ["a-g.x", "a-g.y", "b-g.x", "b-g.y", "b-g.y"]
    assert (set(run.files), run.view.goals_total) == (set(steps), 2)


def test_a_validator_on_demand_sees_the_accepted_head_and_leaves_the_run_as_it_is(sim):
    gates = gate("test -f g.a", "has-a", runs="on_demand"), gate("test -f g.b", "has-b", runs="on_demand")
    run = sim.run(sim.task(touch_goal, *gates, goals=[goal("a"), goal("b", check="false", max_attempts=1)]), "waiting")
    before = run.view
    verdicts = [run.check("has-a"), run.check("has-b")]
    assert [(each.passed, each.commit) for each in verdicts] == [(True, before.commit), (False, before.commit)]
    assert run.view == before
