"""Goals that end side by side: the merge queue, the default width, and lanes that are set up ahead."""

import asyncio
import random

import pytest

from doggedly.model.agents import Ending
from doggedly.model.payloads.requests import SetUpResult
from tests.support.project import gate, goal
from tests.support.simulation import Exit, touch_goal

FAULT = Exit(1, "AssertionError")


def wide(count):
    return {"config": {"max_parallel": count}}


def all_at_once(count, work=touch_goal):
    """An agent whose first sessions end together."""
    together = asyncio.Barrier(count)

    async def agent(session):
        if session.role == "worker" and session.attempt == 1 and session.starts == 1:
            await together.wait()
        return work(session)

    return agent


def slow(judge):
    """A check that takes long enough for the queue to wait for work."""

    async def check(files):
        await asyncio.sleep(0.6)
        return judge(files)

    return check


def require_checked_heads(run):
    passed = {verdict.commit for _, verdict in run.stand_ins.checks if verdict.gate == "tests" and verdict.passed}
    heads = {event.commit for event in run.events("work.accepted")} | {each.commit for each in run.requests("deliver")}
    assert heads <= passed


def test_work_that_is_ready_is_checked_once_and_keeps_a_commit_for_each_goal(sim):
    goals = [goal(n, check=f"test -f g.{n}") for n in range(5)]
    run = sim.run(sim.task(all_at_once(5), gate(slow(lambda files: True)), goals=goals, strategy=wide(5)))
    assert (run.view.verified, set(run.goals.values())) == (True, {"done"})
    assert len([each for each in run.requests("check") if each.stage == "attempt"]) <= 2
    assert len({event.own_commit or event.commit for event in run.events("work.accepted")}) == 5
    require_checked_heads(run)


@pytest.mark.parametrize("count", [4, 11])
def test_only_the_goal_at_fault_is_sent_back_and_on_accepted_work(sim, count):
    def work(session):
        session.files[session.goal] = "broken" if (session.goal, session.attempt) == ("g.2", 1) else "fine"

    check = slow(lambda files: FAULT if "broken" in files.values() else True)
    run = sim.run(
        sim.task(all_at_once(count, work), gate(check), goals=[*map(goal, range(count))], strategy=wide(count))
    )
    [rejected] = run.events("attempt.rejected")
    assert (rejected.goal, len(run.sessions), run.view.verified) == ("g.2", count + 1, True)
    earlier = run.events()[: run.events().index(rejected)]
    accepted = {event.goal for event in earlier if event.type == "work.accepted"}
    assert set(sim.repository.files(rejected.commit)) == {"g.2", *accepted}
    require_checked_heads(run)


def test_a_failure_that_only_the_checks_beside_it_caused_costs_no_attempt(sim):
    running = []

    async def check(files):
        running.append(me := object())
        await asyncio.sleep(0.6)
        crowded = len(running) > 1
        running.remove(me)
        if crowded:
            return Exit(1, "EADDRINUSE")
        return FAULT if files.get("g.1") == "broken" else True

    def work(session):
        session.files[session.goal] = "broken" if session.attempt == 1 else "fine"

    run = sim.run(sim.task(all_at_once(3, work), gate(check), goals=[*map(goal, range(3))], strategy=wide(3)))
    assert [event.goal for event in run.events("attempt.rejected")] == ["g.1"]


def test_a_goal_that_changed_nothing_does_not_pass_with_a_batch(sim):
    def work(session):
        if session.goal != "g.1" or session.attempt > 1:
            touch_goal(session)

    task = sim.task(
        all_at_once(3, work), gate(slow(lambda files: True)), goals=[*map(goal, range(3))], strategy=wide(3)
    )
    [rejected] = sim.run(task).events("attempt.rejected")
    assert (rejected.goal, "changed no file" in rejected.reason) == ("g.1", True)


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_faults_and_conflicts_ends_with_every_goal_and_only_checked_heads(sim, seed):
    rng = random.Random(seed)
    sim.new_histories = seed % 2
    goals = [goal(n, depends_on=[f"g.{rng.randrange(n)}"] if n > 3 else []) for n in range(7)]
    broken, clashing = rng.sample([each["id"] for each in goals], 2), rng.sample([each["id"] for each in goals], 2)

    def agent(session):
        if session.role == "resolver":
            session.files["shared"] = "both"
            return
        session.files[session.goal] = "broken" if session.goal in broken and session.attempt == 1 else "fine"
        if session.goal in clashing:
            session.files["shared"] = session.goal

    async def check(files):
        await asyncio.sleep(0.2)
        return FAULT if "broken" in files.values() else True

    run = sim.run(sim.task(agent, gate(check), goals=goals, strategy=wide(4)))
    assert sorted(event.goal for event in run.events("attempt.rejected")) == sorted(broken)
    assert (run.view.verified, [run.files[each["id"]] for each in goals]) == (True, ["fine"] * 7)
    require_checked_heads(run)


def most_at_once(sim, *, rate_limited=False, count=4, **keys):
    """Runs so many goals, and gives how many were at work as each began."""
    working, seen = set(), []

    async def agent(session):
        if session.role == "planner":
            return session.submit({"goals": [goal(n) for n in range(count)]})
        if rate_limited and session.goal == "g.0" and session.starts == 1:
            return Ending(kind="rate_limited", resets_at=1)
        working.add(session)
        seen.append(len(working))
        await asyncio.sleep(0.5)
        working.remove(session)
        return touch_goal(session)

    run = sim.run(sim.task(agent, **{"goals": None} | keys))
    return run, seen


@pytest.mark.parametrize(
    ("keys", "most"),
    [
        ({}, 3),
        ({"goals": [*map(goal, range(4))]}, 1),
        ({"strategy": wide(1)}, 1),
        ({"environment": {"services": [{"name": "db", "command": "serve 5432"}]}}, 1),
    ],
    ids=["planned", "listed", "told", "a fixed port"],
)
def test_only_a_planners_goals_are_side_by_side_by_default(sim, keys, most):
    sim.set_up = SetUpResult(room=3)
    assert max(most_at_once(sim, **keys)[1]) == most


def test_a_rate_limit_narrows_the_run(sim):
    run, _ = most_at_once(sim, rate_limited=True, count=5, strategy=wide(4))
    events = run.events()
    begun = next(
        n for n, event in enumerate(events) if (event.type, getattr(event, "goal", "")) == ("goal.changed", "g.4")
    )
    assert sum(event.type == "work.accepted" for event in events[:begun]) >= 2
    assert any("rate limit" in event.text for event in run.events("notice"))


def test_slow_lanes_are_set_up_while_agents_work(sim):
    async def agent(session):
        await asyncio.sleep(0.5)
        touch_goal(session)

    sim.set_up = SetUpResult(is_slow=True)
    run = sim.run(sim.task(agent, gate("true"), goals=[goal("a"), goal("b", depends_on=["g.a"])], strategy=wide(2)))
    warmed = [(each.lane, each.purpose, each.commit) for each in run.requests("warm_up")]
    assert warmed == [("2", "work", "c0"), ("clean1", "files", "c0"), ("clean1", "clean", run.view.commit)]
    assert run.requests("check")[-1].lane == "clean1"
