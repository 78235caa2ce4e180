"""Pauses, and halts: a spent budget, a refused key and an agent that goes round in circles."""

import asyncio
import time

import pytest

from doggedly.model.agents import Ending
from tests.support.project import gate, goal
from tests.support.simulation import forever, touch_goal


def test_a_pause_costs_no_attempt_and_the_same_session_carries_on(sim):
    async def agent(session):
        session.touch(session.starts)
        if session.starts == 1:
            await forever()

    run = sim.start(sim.task(agent, gate("test -f 2")))
    run.until(lambda: run.sessions)
    run.signal("pause").wait("paused")
    assert not run.stand_ins.working
    run.signal("resume").wait()
    assert (set(run.files), len(run.sessions), run.view.goals[0].attempts) == ({"1", "2"}, 1, 1)


def test_the_session_cap_lets_the_last_session_finish_and_a_resume_can_raise_it(sim):
    task = sim.task(touch_goal, goals=[goal(name) for name in "abc"], resources={"max_sessions": 2})
    run = sim.run(task, "failed", unattended=True)
    assert (len(run.sessions), set(run.files)) == (2, {"g.a", "g.b"})
    run.resume(limits={"sessions": 3}).wait()
    assert (len(run.sessions), set(run.files)) == (3, {"g.a", "g.b", "g.c"})


@pytest.mark.parametrize("kind", ["sequential", "pair", "self_critique"])
def test_a_spent_budget_with_nobody_to_ask_leaves_the_goal_pending(sim, kind):
    def agent(session):
        session.spend(2)
        return Ending(kind="over_budget")

    goals = [goal("a")] if kind == "sequential" else None
    task = sim.task(agent, goals=goals, strategy=kind, judge=agent, resources={"max_total_usd": 1})
    run = sim.run(task, "failed", unattended=True)
    assert "max_total_usd is spent" in run.view.reason
    assert list(run.goals.values()) == ["pending"]
    assert [status for status, _ in run.stand_ins.saved.goals.values()] == ["pending"]


def test_parallel_sessions_share_one_question_about_the_budget(sim):
    together = asyncio.Barrier(4)

    async def agent(session):
        if session.starts > 1:
            return touch_goal(session)
        await together.wait()
        session.spend(3)
        return Ending(kind="over_budget")

    keys = {"strategy": {"config": {"max_parallel": 4}}, "resources": {"max_total_usd": 1}}
    run = sim.run(sim.task(agent, goals=[*map(goal, range(4))], **keys), "waiting")
    run.answer("raise", "$20").wait()
    assert (len(run.events("question.asked")), len(run.sessions), len(run.files)) == (1, 4, 4)


@pytest.mark.parametrize(("ending", "key"), [("key_refused", "key"), ("account_empty", "account")])
@pytest.mark.parametrize(("choice", "status"), [("retry", "succeeded"), ("abort", "failed")])
def test_trouble_with_the_account_asks_at_once_and_costs_no_attempt(sim, ending, key, choice, status):
    run = sim.run(sim.task(lambda s: Ending(kind=ending) if s.starts == 1 else touch_goal(s)), "waiting")
    assert run.question.key == key
    assert len(run.answer(choice).wait(status).sessions) == 1


def test_advice_on_a_spin_reaches_a_fresh_session(sim):
    def agent(session):
        return touch_goal(session) if "it moved" in session.prompt else Ending(kind="spinning", detail="cat gone.py")

    run = sim.run(sim.task(agent, spin_detection={"on_spin": "terminate_and_hitl"}), "waiting")
    assert "cat gone.py" in run.question.text
    assert len(run.answer("modify", "it moved").wait().sessions) == 2


def test_a_long_wait_is_told_at_once(sim):
    run = sim.start(sim.task(lambda _: Ending(kind="rate_limited", resets_at=time.time() + 5 * 3600)))
    run.until(lambda: run.events("run.delayed"))
    assert "usage limit" in str(run.events("run.delayed")[0])
